"""Nothing of the user's is destroyed, and what the home stored is never taken for whole when it is not."""

import os
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from mortgage_assets.cli import main
from mortgage_assets.defs.instance import open_instance
from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.pipeline import plan, summary
from mortgage_assets.pipeline.outputs import refuse_to_replace_inputs
from mortgage_assets.sources import inventory
from mortgage_assets.sources.freddie import VINTAGES
from mortgage_assets.warehouse import publishing
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.ownership import claim
from mortgage_assets_tests.loan_files import vintage
from mortgage_assets_tests.support import applicants, build, query, save, value

LOANS, ROWS = vintage()


def command(home, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--home", str(home)])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["dagster/definitions.py", "reports/index.html", "warehouse.duckdb", "inputs.json"])
def test_a_project_with_files_where_ours_go_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    done = command(tmp_path, "run")
    assert done.exit_code == 2 and Path(name).parts[0] in done.stderr
    assert contents(tmp_path) == before


def test_code_that_is_later_put_in_the_homes_dagster_folder_is_kept(home):
    claim(Home(home))
    save(home / "dagster", definitions__py="mine")
    with pytest.raises(UsageError, match="did not make"):
        open_instance(Home(home))
    assert (home / "dagster" / "definitions.py").read_text() == "mine"


def test_a_users_document_among_the_reports_is_kept(own_copy):
    own_copy.manifest_file("report", "own").unlink()
    (own_copy.reports / "own.md").write_text("my notes")
    with pytest.raises(MortgageError, match="not replaced"):
        build(own_copy.root, only=None)
    assert (own_copy.reports / "own.md").read_text() == "my notes"


def test_a_new_home_is_private_unless_it_is_made_for_a_group(tmp_path):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    claim(Home(tmp_path / "new"))
    assert mode(tmp_path / "new") == 0o700
    project = save(tmp_path / "project", notes__txt="")
    project.chmod(0o755)
    claim(Home(project))
    assert (mode(project), mode(project / "warehouse"), mode(project / "reports")) == (0o755, 0o700, 0o700)
    (tmp_path / "team").mkdir()
    (tmp_path / "team").chmod(0o2770)
    claim(Home(tmp_path / "team"))
    assert mode(tmp_path / "team") == mode(tmp_path / "team" / "warehouse") == 0o2770


def test_no_output_replaces_an_input_under_any_name(own_copy, tmp_path):
    table = own_copy.root / "own.csv"
    (tmp_path / "link.csv").symlink_to(table)
    os.link(table, tmp_path / "twin.csv")
    watched = save(own_copy.raw, unread__csv="a,b") / "unread.csv"
    stored = own_copy.root / "warehouse" / "metrics" / "own.parquet"
    for out in (table, tmp_path / "link.csv", tmp_path / "twin.csv", watched, stored, own_copy.settings_file):
        with pytest.raises(UsageError):
            refuse_to_replace_inputs(own_copy, out)
    refuse_to_replace_inputs(own_copy, tmp_path / "decisions.csv")
    before = table.read_bytes()
    applicants(20).to_csv(tmp_path / "new.csv", index=False)
    assert command(own_copy.root, "score", tmp_path / "new.csv", "--out", table).exit_code == 2
    assert table.read_bytes() == before


def test_remove_takes_nothing_broader_than_an_input(home, tmp_path, monkeypatch):
    folder = save(tmp_path / "downloads" / "loans", a=LOANS, b=ROWS)
    build(home, folder)
    for place in (tmp_path, home):
        monkeypatch.chdir(place)
        for target in ("", " ", ".", "..", "/", "raw", str(folder.parent)):
            assert command(home, "remove", target).exit_code == 2, target
    assert value(home, "SELECT count(*) FROM freddie_originations") == 40
    Home(home).manifest_file("freddie_cohorts", "2019").write_text("{")
    assert command(home, "remove", folder).exit_code == 0
    assert not list(home.glob("warehouse/*/*")) and (folder / "a").exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:50] + bytes(20) + data[70:]])
def test_a_damaged_file_is_noticed_and_built_again(home, damage):
    save(home / "raw", a=LOANS, b=ROWS)
    build(home)
    file = home / "warehouse" / "freddie_cohorts" / "2019.parquet"
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert "2019.parquet is missing or damaged" in command(home, "status").stdout
    build(home)
    assert file.read_bytes() == whole


def test_a_broken_file_makes_only_its_own_sources_partition_stale(home):
    save(home / "raw", a=LOANS, b=ROWS)
    build(home)
    partition = plan.Partition(VINTAGES, "2019")
    save(home / "raw", hmda_2019_NY__csv="<html>")
    assert not plan.trouble(Home(home), partition, inventory.scan(Home(home)))
    save(home / "raw", sample_2019__zip="<html>")
    assert "sample_2019.zip" in plan.trouble(Home(home), partition, inventory.scan(Home(home)))


def test_a_table_that_moved_away_is_mentioned_and_its_namesake_does_not_replace_the_study(own_copy, tmp_path):
    (own_copy.root / "own.csv").unlink()
    assert any("own.csv, is out of reach" in line for line in summary.status(own_copy))
    applicants(300, seed=9).to_csv(tmp_path / "own.csv", index=False)
    done = command(own_copy.root, "study", tmp_path / "own.csv", "--outcome", "bad", "--bad", 1)
    assert done.exit_code == 2 and "--name own" in done.stderr


def test_a_studys_outputs_agree_wherever_a_refresh_is_cut_short(own_copy, monkeypatch):
    def row_counts():
        views = ("study_dataset", "predictions", "study_funnel")
        dataset, predictions, funnel = (query(own_copy, f"FROM {view}") for view in views)
        return {len(dataset), predictions["row_id"].nunique(), funnel["rows"].iloc[0]}

    [before], report = row_counts(), (own_copy.reports / "own.html").read_bytes()
    table = own_copy.root / "own.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:401]))
    build(own_copy.root, only=["study_dataset", "scorecard"])
    assert row_counts() == {before} and (own_copy.reports / "own.html").read_bytes() == report

    def die_among_the_moves(path, to, replace=Path.replace):
        if (publishing.RELEASE_NOTE in {note.name for note in own_copy.pending.glob("*/*")}) and "predictions" in str(
            to
        ):
            raise KeyboardInterrupt
        return replace(path, to)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die_among_the_moves)
        build(own_copy.root, only=None)
    assert row_counts() == {400} and (own_copy.reports / "own.html").read_bytes() != report
