"""Which version of which study scores: the one asked for, else the approved one, else the candidate."""

from pathlib import Path

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.models.versions import approval, store
from mortgage_assets.scoring.applications import source_applications
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.warehouse.home import Home


def _current_studies(home: Home) -> list[str]:
    """A removed study's versions can still score, but only when it is named."""
    return [name for name in store.studies_with_versions(home) if home.manifest("study_dataset", name)]


def choose_study(home: Home, name: str | None, version: str | None = None) -> str:
    """The study that is named, or that has the version, or the only one with a model."""
    every = store.studies_with_versions(home)
    if name in every:
        return str(name)
    if name is None and version:
        own_id = version.strip().lower().partition("-")[0]
        holders = [study for study in every if own_id in [kept.version for kept in store.versions_of(home, study)]]
        if holders:
            return holders[0]
    current = _current_studies(home)
    if name is None and len(current) == 1:
        return current[0]
    if name is None and current:
        raise UsageError(f"Name a study: {', '.join(current)}.")
    if name and every and not home.manifest("study_dataset", name):
        raise UsageError(f"No study '{name}' has a model. {nearest(name, every)}")
    study = home.choose_study(name)
    raise MortgageError(_why_no_version(home, study))


def _why_no_version(home: Home, study: str) -> str:
    manifest = home.manifest(store.STORING_STEP, study)
    if manifest and manifest.skipped:
        return f"{study} has no model to score with: {manifest.skipped.rstrip('.')}."
    return f"{study} has no model version to score with. Run `mortgage run`."


def study_for(home: Home, path: Path) -> str | None:
    """The only study whose source a file of applications is from, if there is just one."""
    studies = [name for name in _current_studies(home) if name in home.settings.studies]
    if len(studies) > 1:
        sources = source_applications(path)
        studies = [name for name in studies if home.settings.studies[name].source in sources]
    return studies[0] if len(studies) == 1 else None


def open_scorer(home: Home, study: str | None = None, model: str | None = None, version: str | None = None) -> Scorer:
    """Open a study's version.

    Args:
        home: The home, which may be read-only.
        study: By default the only one.
        model: One of the version's challengers.
        version: An id, as a decision's `model_version` has it. By default the approved one, else the candidate.
    """
    study = choose_study(home, study, version)
    in_force = approval.in_force(home, study)
    if version is not None:
        record = store.find_version(home, study, version)
        challenger = version.strip().partition("-")[2]
        if challenger and model and challenger != model:
            raise UsageError(f"The version {version} is the model {challenger}, not {model}. Give only one of them.")
        model = model or challenger
    elif in_force:
        record = store.find_version(home, study, in_force.version)
    elif latest := store.candidate(home, study):
        record = latest
    else:
        raise MortgageError(_why_no_version(home, study))
    scorer = Scorer(store.folder_of(home, record), model)
    scorer.is_approved = bool(in_force and in_force.version == scorer.version)
    return scorer


def standing(home: Home, scorer: Scorer) -> str:
    """A sentence on whether the version that scores is the approved one."""
    study = scorer.record.study
    in_force = approval.in_force(home, study)
    if not in_force:
        return (
            f"No version of {study} is approved, so this used the candidate {scorer.version}, which is not approved "
            f"for lending. `mortgage approve {study} --by NAME` approves one."
        )
    if scorer.is_approved:
        return f"Version {scorer.version} was approved by {in_force.approved_by} on {in_force.approved_at[:10]}."
    return f"Version {scorer.version} is not the approved version of {study}, which is {in_force.version}."
