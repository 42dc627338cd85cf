import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.errors import MortgageError
from mortgage_assets.models.versions import approval, store
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.scoring.helpers import SETTINGS, WEAK, command, loans, rebuild
from mortgage_assets_tests.support import build, query, up_to, value

APPROVE = ("approve", "own", "--by", "Model risk committee", "--note", "Reviewed")
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def approved_in_the_view(home):
    return query(home, "FROM model_versions WHERE is_approved")["version"].tolist()


@pytest.fixture(scope="module")
def two_versions(lender, tmp_path_factory):
    home = Home(shutil.copytree(lender.root, tmp_path_factory.mktemp("two") / "home"))
    return rebuild(home, "costs.lgd = 0.05")


@pytest.fixture
def two(two_versions, tmp_path):
    """A home, and the ids of its two versions, oldest first."""
    home = Home(shutil.copytree(two_versions.root, tmp_path / "home"))
    return home, *(version.version for version in store.versions_of(home, "own"))


def test_a_version_is_its_content(two):
    home, first, second = two
    kept = contents(store.study_folder(home, "own") / first)
    assert first != second and load_model(home=home.root).version == second
    shutil.rmtree(home.root / "manifests")
    rebuild(home)
    assert load_model(home=home.root).version == first
    assert query(home, "FROM model_versions")["version"].tolist() == [first, second]
    assert contents(store.study_folder(home, "own") / first) == kept
    assert load_model(home=rebuild(home, "reasons.wording.ltv = 'Too much'").root).version not in (first, second)


def test_a_version_holds_its_report_card_settings_and_inputs(own):
    scorer = load_model(home=own.root)
    assert scorer.version in (scorer.folder / store.REPORT).read_text(encoding="utf-8")
    assert scorer.version in (scorer.folder / store.CARD).read_text(encoding="utf-8")
    assert scorer.record.settings["outcome"] == "bad" and list(scorer.record.inputs) == ["own.csv"]


def test_new_data_never_changes_the_approved_versions_decisions(copy, tmp_path):
    loans(300, 8).to_csv(tmp_path / "new.csv", index=False)

    def score(*options):
        said = command(copy, "score", tmp_path / "new.csv", "--out", tmp_path / "out.csv", *options)
        return pd.read_csv(tmp_path / "out.csv"), said

    challenger = score("--model", "xgboost")[0]
    command(copy, *APPROVE)
    before, said = score()
    assert "approved by Model risk committee" in said
    later = loans(900, 1).assign(loan_id=lambda frame: "N" + frame["loan_id"], year=2022)
    pd.concat([loans(), later]).to_csv(copy.root / "own.csv", index=False)
    rebuild(copy, settings=SETTINGS.replace("[2021]", "[2020, 2022]\ntrain = [2018, 2019]"))
    assert score()[0].equals(before) and score("--model", "xgboost")[0].equals(challenger)

    measures = query(copy, "FROM version_comparison").set_index("measure")
    swaps = query(copy, "FROM version_swaps")
    assert swaps["n"].sum() == len(later)  # 2020 is left out, since the approved version was fitted on it.
    old = load_model(home=copy.root).score(later)["decision"]
    new = load_model(home=copy.root, version=store.candidate(copy, "own").version).score(later)["decision"]
    assert swaps.query("approved_decision != candidate_decision")["n"].sum() == (old != new).sum() > 0
    assert measures.at["decline_rate", "approved"] == pytest.approx((old == "decline").mean())
    assert measures.at["auc", "low"] < measures.at["auc", "change"] < measures.at["auc", "high"]
    assert len(query(copy, "FROM version_fairness")) == 1

    command(copy, *APPROVE)
    assert not score()[0].equals(before)
    assert score("--version", challenger["model_version"][0])[0].equals(challenger)
    command(copy, *APPROVE, "--version", before["model_version"][0])
    assert score()[0].equals(before) and approved_in_the_view(copy) == [before["model_version"][0]]


def test_a_candidate_that_is_worse_says_so_and_needs_a_note(copy):
    table = loans()
    table.loc[table["sex"] == "Female", "income"] /= 3
    table.to_csv(copy.root / "own.csv", index=False)
    command(rebuild(copy), *APPROVE)
    rebuild(copy, "exclude = ['credit_score']\npolicy.knock_outs = [{column = 'income', below = 20000}]")
    found = set(query(copy, "FROM findings WHERE step = 'version_comparison'")["code"])
    assert found == {"candidate_ranks_worse", "candidate_less_fair"}
    assert "ranks worse" in command(copy, "approve", "own", "--by", "Committee", code=2)


def test_approval_records_who_why_and_what_was_open(two):
    home, first, second = two
    assert "needs a note" in command(home, "approve", "own", "--by", "Committee", "--note", " ", code=2)
    assert "--by" in command(home, "approve", "own", "--by", " ", "--note", "Reviewed", code=2)
    assert "no version '../x'" in command(home, *APPROVE, "--version", "../x", code=2)
    assert "challenger" in command(home, *APPROVE, "--version", f"{first}-lightgbm", code=2)
    assert not approved_in_the_view(home)
    command(home, *APPROVE)
    [entry] = query(home, "FROM approvals").to_dict("records")
    assert (entry["version"], entry["approved_by"], entry["note"]) == (second, "Model risk committee", "Reviewed")
    assert "conclusions were not built" in entry["open_concerns"] and "Reviewed" in command(home, "models")


def test_only_a_go_needs_no_note(two, monkeypatch):
    monkeypatch.setattr(approval, "latest_review", lambda *_: store.Review())
    assert approval.approve(two[0], "own", "Committee").open_concerns is None
    monkeypatch.setattr(approval, "latest_review", lambda *_: store.Review([], ["Fairness: undetermined."]))
    assert "missing evidence" in command(two[0], "approve", "own", "--by", "Committee", code=2)
    assert approval.approve(two[0], "own", "Committee", note="Audited later").open_concerns == "Fairness: undetermined."


def test_only_an_explicit_removal_deletes_a_version(two):
    home, first, second = two
    command(home, *APPROVE, "--version", first)
    assert "are kept" in command(home, "remove", "own")
    assert load_model("own", home=home.root).version == first
    assert "--yes" in command(home, "models", "own", "--remove", first, code=2)
    command(home, "models", "own", "--remove", second)
    assert approved_in_the_view(home) == [first] and value(home, "SELECT count(*) FROM model_versions") == 1
    command(home, "models", "own", "--remove", first, "--yes")
    assert not store.versions_of(home, "own") and not approval.in_force(home, "own")
    assert query(home, "FROM approvals")["action"].tolist() == ["approved", "removed"]


def test_a_changed_file_is_noticed_and_a_lost_candidate_is_stored_again(copy):
    scorer = load_model(home=copy.root)
    rules = scorer.folder / store.RULES
    rules.write_text(rules.read_text().replace('"threshold": 0.1', '"threshold": 0.9'))
    with pytest.raises(MortgageError, match="has changed since"):
        load_model(home=copy.root)
    assert "has changed since" in command(copy, *APPROVE, code=1)
    shutil.rmtree(scorer.folder)
    assert load_model(home=rebuild(copy).root).score(WEAK) == scorer.score(WEAK)


def test_a_half_rebuilt_study_still_scores_with_its_last_version(copy):
    before = load_model(home=copy.root).score(WEAK)
    build(copy.root, only=up_to("scorecard"), settings=SETTINGS + "scorecard.max_bins = 3")
    assert load_model(home=copy.root).score(WEAK) == before


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job, daemon=True) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    return [process.exitcode for process in processes]


def killed_at(owner, name, is_after, job):
    """The job, in a process that is killed just before or just after its first call of `owner.name`."""

    def run():
        real = getattr(owner, name)

        def die(*arguments):
            if is_after:
                real(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(owner, name, die)
        job()

    return run


@forks
@pytest.mark.parametrize("is_after", [False, True])
def test_a_killed_approval_leaves_the_old_one_or_the_new(two, is_after):
    home, first, second = two
    approval.approve(home, "own", "Committee", first, "Reviewed")
    job = killed_at(os, "replace", is_after, lambda: approval.approve(home, "own", "Committee", second, "Reviewed"))
    assert in_processes(job) == [-signal.SIGKILL]
    assert [load_model(home=home.root).version] == approved_in_the_view(home) == [second if is_after else first]
    assert approval.approve(home, "own", "Committee", second, "Again").sequence == 2 + is_after


@forks
@pytest.mark.parametrize("is_after", [False, True])
def test_a_version_that_is_killed_while_it_is_stored_is_whole_or_absent(two, tmp_path, is_after):
    home, _, second = two
    record = store.find_version(home, "own", second)
    source = shutil.copytree(store.folder_of(home, record), tmp_path / "source")
    approval.remove_version(home, "own", second)

    def add():
        store.add_version(home, record, {name: source / name for name in record.hashes}, {})

    assert in_processes(killed_at(Path, "rename", is_after, add)) == [-signal.SIGKILL]
    assert store.folder_of(home, record).exists() == is_after
    add()
    assert load_model(home=home.root).version == second and value(home, "SELECT count(*) FROM model_versions") == 2


@forks
def test_approvals_at_the_same_time_are_all_recorded(two):
    home, *versions = two

    def approver(number):
        return lambda: [approval.approve(home, "own", f"Seat {number}", versions[number % 2], "Seen") for _ in range(5)]

    assert in_processes(*map(approver, range(4))) == [0] * 4
    history = approval.history(home, "own")
    assert [entry.sequence for entry in history] == list(range(1, 21))
    assert approved_in_the_view(home) == [history[-1].version] == [load_model(home=home.root).version]
