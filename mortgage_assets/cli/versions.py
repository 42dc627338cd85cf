"""The commands that list, approve and remove a study's versions."""

import click

from mortgage_assets.cli.common import at_home, main
from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.versions import approval, store
from mortgage_assets.pipeline.upgrade import keep_earlier_models
from mortgage_assets.warehouse.home import Home


def _require_versions(home: Home, study: str) -> None:
    studies = store.studies_with_versions(home)
    if study in studies:
        return
    if study in home.built("study_dataset"):
        raise UsageError(f"The study {study} has no version: no model has been fitted for it. See `mortgage status`.")
    raise UsageError(f"No study '{study}' has a model version. {nearest(study, studies)}")


def _when(time: str) -> str:
    return f"{time[:10]} {time[11:16]}"


def _listing(home: Home, study: str) -> list[str]:
    from tabulate import tabulate

    in_force, candidate = approval.in_force(home, study), store.candidate(home, study)
    rows = []
    for version in store.versions_of(home, study):
        if in_force and in_force.version == version.version:
            status = "approved"
        elif version == candidate:
            status = "candidate"
        else:
            status = "approved earlier" if approval.was_approved(home, version) else ""
        review = approval.latest_review(home, version)
        still_open = [len(review.concerns), len(review.missing_evidence)]
        model = version.model + (" (SIMULATED)" if version.is_simulated else "")
        rows.append(
            [version.version, model, _when(version.created_at), f"{version.threshold:.2%}", *still_open, status]
        )
    headers = ["version", "model", "created (UTC)", "declines from", "concerns", "undetermined", "status"]
    lines = [f"Study {study}, in {store.study_folder(home, study)}", tabulate(rows, headers, disable_numparse=True)]
    for entry in approval.history(home, study):
        what = f"approved by {entry.approved_by}" if entry.action == "approved" else "removed while approved"
        lines.append(f"{_when(entry.approved_at)}  {entry.version} {what}" + (f": {entry.note}" if entry.note else ""))
        lines += [f"    Open then: {concern}" for concern in (entry.open_concerns or "").splitlines()]
    return lines


def _remove(home: Home, study: str, name: str, is_confirmed: bool) -> None:
    from mortgage_assets.pipeline.views import refresh_catalogue

    version, manifest = store.find_version(home, study, name), home.manifest(store.STORING_STEP, study)
    approval.remove_version(home, study, name, is_confirmed)
    refresh_catalogue(home)
    click.echo(f"Removed {version.version} of {study}.")
    if manifest and manifest.facts.get("version") == version.version:
        click.echo("The study's data and settings still give it, so `mortgage run` would store it again, unapproved.")


@main.command()
@click.argument("study", required=False)
@click.option("--remove", "doomed", metavar="VERSION", help="Delete this version for good.")
@click.option("--yes", "is_confirmed", is_flag=True, help="Confirm the removal of a version that has been approved.")
@at_home
def models(home: Home, study: str | None, doomed: str | None, is_confirmed: bool) -> None:
    """List the stored versions of a study's model, and their approvals."""
    opened = keep_earlier_models(home)
    if study is not None:
        _require_versions(opened, study)
    if doomed is not None:
        if study is None:
            raise UsageError("Name the study whose version is to be removed.")
        _remove(home, study, doomed, is_confirmed)
        return
    listings = [
        "\n".join(_listing(opened, name)) for name in ([study] if study else store.studies_with_versions(opened))
    ]
    click.echo("\n\n".join(listings) or f"No model has been built in {home.root}.")


@main.command()
@click.argument("study")
@click.option("--by", required=True, metavar="NAME", help="Who approves it.")
@click.option("--version", help="A version's id; an earlier one rolls back. [default: the candidate]")
@click.option("--note", help="Why. Required where the version has a concern or an undetermined question.")
@at_home
def approve(home: Home, study: str, by: str, version: str | None, note: str | None) -> None:
    """Make a version the one that scores. New data then gives a candidate, and never replaces it."""
    from mortgage_assets.pipeline.views import refresh_catalogue

    _require_versions(keep_earlier_models(home), study)
    entry = approval.approve(home, study, by, version, note)
    refresh_catalogue(home)
    click.echo(f"Version {entry.version} of {study} is approved by {entry.approved_by}, and scores from now on.")
    for concern in (entry.open_concerns or "").splitlines():
        click.echo(f"  Recorded as open: {concern}")
    click.echo("`mortgage run` brings the report up to date with the approval.")
