"""Monitoring on planted truth, and its history under repetition, late outcomes, kills and concurrent commands."""

import os
import shutil
import signal
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from mortgage_assets.analyses.monitoring import history, intake, register
from mortgage_assets.analyses.monitoring.plan import plan_of, settings_of
from mortgage_assets.analyses.monitoring.results import monitor
from mortgage_assets.analyses.monitoring.wording import thresholds_in_words
from mortgage_assets.errors import MortgageError
from mortgage_assets.models.versions import approval
from mortgage_assets.report.marks import markdown_text
from mortgage_assets.scoring.choosing import open_scorer
from mortgage_assets.sources.simulate import freddie, hmda
from mortgage_assets.sources.table.later_rows import read_later_rows
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.support import COMMAND, applicants, build, mortgage, query, study, wait_for

SETTINGS = "champion = 'scorecard'\n[studies.own.policy]\napproval_rate = 0.8\n"
ONLY = ["monitoring"]
VERSION_STEPS = ("monitoring_plan", "stored_version")


def later(rows, seed):
    return applicants(rows, seed).drop(columns="year").assign(loan_id=[f"N{seed}-{n}" for n in range(rows)])


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    home = study(tmp_path_factory.mktemp("monitored"), later(6000, 0), extra=SETTINGS)
    approval.approve(home, "own", "Model risk", note="A test")
    return home


@pytest.fixture
def copy(approved, tmp_path):
    return Home(shutil.copytree(approved.root, tmp_path / "home"))


def give(home, table, name, **options):
    path = home.root.parent / name
    table.to_parquet(path) if path.suffix == ".parquet" else table.to_csv(path, index=False)
    return intake.take_in(home, open_scorer(home, "own"), intake.Request(path, **options))


def measured(home, version=None):
    scorer = open_scorer(home, "own", version=version)
    plan = plan_of(scorer.folder, settings_of(scorer.record, scorer.rules.source))
    found = monitor(history.loans_of(home, "own", scorer.version), scorer, plan)
    return found.measures.set_index(["period", "measure"])


def periods(home):
    return history.loans_of(home, "own", open_scorer(home).version)["period"].value_counts().to_dict()


def test_without_drift_all_is_green_at_every_size(copy):
    for seed, rows in enumerate([12, 40, 40, 150, 150, 1000, 30_000], 1):
        give(copy, later(rows, seed), f"p{seed}.csv")
    found = measured(copy)
    assert set(found["status"]) == {"green"} and found["rows"].min() >= 10
    assert not found.loc[("p2", "approval_rate"), "is_settled"] and found.loc[("p7", "approval_rate"), "is_settled"]
    kinds = {name.partition(":")[0] for name in found.loc["p7"].index}
    assert kinds == {
        *("score_psi", "feature_psi", "approval_rate", "referral_rate", "reason_share", "air"),
        *("auc", "ks", "actual_to_expected", "grade"),
    }


def test_planted_faults_go_red_and_agree_with_other_libraries(copy):
    table, generator = later(4000, 1), np.random.default_rng(0)
    scored = open_scorer(copy).score(table)
    is_female = table["sex"] == "Female"
    planted = {
        "drift": table.assign(credit_score=table["credit_score"] - 60),
        "level": table.assign(bad=(generator.random(4000) < 2 * scored["probability"]).astype(int)),
        "impact": table.assign(credit_score=table["credit_score"] - 45 * is_female),
        "noise": table.assign(bad=generator.permutation(table["bad"])),
        "booked": table.assign(bad=table["bad"].where(scored["decision"] == "approve")),
        "plain": table,
    }
    for name, rows in planted.items():
        give(copy, rows, f"{name}.csv", period=name)
    found = measured(copy)
    status = found["status"]
    assert set(status["drift"][["score_psi", "feature_psi:credit_score", "approval_rate"]]) == {"red"}
    assert status["drift"]["feature_psi:ltv"] == status["level"]["score_psi"] == "green"
    assert status["level"]["actual_to_expected"] == status["level"]["grade:4"] == "red"
    assert status["noise"]["auc"] == status["noise"]["ks"] == "red"
    assert found.loc["impact"].filter(like="air:", axis=0)["status"].tolist() == ["red"]
    assert set(status["booked"]) == {"green"}, "a lower AUC among booked loans alone is no deterioration"

    value, pd_, is_bad = found["value"]["plain"], scored["probability"], table["bad"] == 1
    is_approved = scored["decision"] == "approve"
    assert value["auc"] == pytest.approx(roc_auc_score(is_bad, pd_))
    assert value["ks"] == pytest.approx(ks_2samp(pd_[is_bad], pd_[~is_bad]).statistic)
    assert value["actual_to_expected"] == pytest.approx(is_bad.sum() / pd_.sum())
    assert value["air:sex:Female"] == pytest.approx(is_approved[is_female].mean() / is_approved[~is_female].mean())


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_same_loans_count_once_and_their_outcomes_may_come_later(copy, has_ids):
    table = later(800, 1) if has_ids else later(800, 1).drop(columns="loan_id")
    give(copy, table.drop(columns="bad"), "march.csv")
    assert "already" in give(copy, table.drop(columns="bad"), "copy of march.csv")[0]
    assert "auc" not in measured(copy).loc["march"].index
    give(copy, table.iloc[::-1], "outcomes.parquet")
    give(copy, table.assign(bad=None), "blank.csv")
    assert periods(copy) == {"march": 800} and measured(copy).loc[("march", "auc"), "rows"] == 800
    # Other loans under the same name and the same ids are another period.
    give(copy, later(800, 2).assign(loan_id=later(800, 1)["loan_id"])[table.columns], "march.csv")
    assert periods(copy) == {"march": 800, "march (2)": 800}


def test_outcomes_alone_reach_the_version_that_scored_the_loans(copy):
    table, first = later(600, 1), open_scorer(copy).version
    with pytest.raises(MortgageError, match="none of its loans"):
        give(copy, table[["loan_id", "bad"]], "early.csv")
    with pytest.raises(MortgageError, match="needs the column ltv"):
        give(copy, table.drop(columns="ltv"), "short.csv")
    give(copy, table.drop(columns="bad"), "march.csv")
    home = study(copy.root, later(1500, 9), extra=SETTINGS)
    approval.approve(home, "own", "Model risk", note="A test")
    outcomes = table[["loan_id", "bad"]].astype(str)
    outcomes.loc[:99, "bad"] = "pending"
    give(home, outcomes, "outcomes.csv")
    give(home, later(300, 2), "april.csv")
    build(home.root, only=ONLY)
    found = query(home, "SELECT version, period, rows FROM monitoring WHERE measure = 'auc' ORDER BY period")
    assert found.to_numpy().tolist() == [[open_scorer(home).version, "april", 300], [first, "march", 500]]


def test_young_loans_and_training_rows_are_not_back_tested(copy):
    table = later(1000, 1).assign(months_on_book=[3, 30] * 500)
    give(copy, table.assign(bad=table["bad"] * (table["months_on_book"] > 3)), "aged.csv")
    give(copy, later(6000, 0), "training.csv")
    rows = measured(copy)["rows"]
    assert rows["aged"]["actual_to_expected"] == 500
    assert rows["training"]["auc"] == copy.manifest("study_dataset", "own").facts["test_rows"]


def test_weights_undo_the_sampling_of_good_loans(copy):
    table = later(8000, 1)
    sample = table[(table["bad"] == 1) | (table.index % 4 == 0)]
    give(copy, sample, "plain.csv", period="plain")
    give(copy, sample.assign(sample_weight=4 - 3 * sample["bad"]), "weighted.csv", period="weighted")
    status = measured(copy)["status"]
    assert status["plain"]["actual_to_expected"] == "red" and set(status["weighted"]) == {"green"}


@pytest.mark.parametrize(("months", "mature"), [(14, 40), (6, 0)])
def test_a_panel_has_outcomes_only_where_its_whole_window_is_observed(approved, tmp_path, months, mature):
    dates = pd.period_range("2024-01", periods=months, freq="M").astype(str)
    loans = later(80, 1).assign(start=[0, 4] * 40)
    panel = loans.merge(pd.DataFrame({"reporting_date": dates, "month": range(months)}), how="cross")
    panel = panel[panel["month"] >= panel["start"]]
    panel = panel.assign(bad=panel["bad"] * (panel["month"] >= 5)).drop(columns=["start", "month"])
    panel.to_csv(tmp_path / "panel.csv", index=False)
    rows = read_later_rows(tmp_path / "panel.csv", approved.settings.studies["own"], "loan_id", 12, None).rows
    assert len(rows) == 80 and rows["is_bad"].notna().sum() == mature


def test_a_window_makes_loans_mature_by_their_dates(tmp_path):
    table = later(1500, 0).assign(opened=np.resize(["2018-03-05", "2019-04-20", "2020-07-25"], 1500))
    home = study(
        tmp_path / "home",
        table,
        *VERSION_STEPS,
        extra="period = 'opened'\n[studies.own.monitoring]\nmaturity_months = 12\n",
    )
    new = later(900, 1).assign(opened=np.resize(["2021-01-15", "2021-02-15", "2021-11-15"], 900))
    give(home, new, "2021.csv", as_of=date(2022, 3, 1))
    found = measured(home).reset_index()
    assert list(found["period"].unique()) == ["2021-01", "2021-02", "2021-11"]
    assert list(found["period"][found["measure"] == "auc"]) == ["2021-01", "2021-02"]


def test_a_dropped_file_is_monitored_by_the_cards_thresholds_and_not_todays(copy):
    drop = register.drop_folder(copy, "own")
    drop.mkdir(parents=True)
    table = later(3000, 1)
    table.loc[:5, "sex"] = "Nonbinary"
    table.assign(ltv=table["ltv"].clip(lower=85)).to_csv(drop / "2026Q1.csv", index=False)
    scorer = open_scorer(copy)
    changed = copy.settings_text() + "[studies.own.monitoring]\nauc_drop = 0.2\n"
    home = build(copy.root, only=None, settings=changed)
    built = home.manifest("monitoring", "own")
    checks = {check["name"]: check["passed"] for check in built.checks}
    assert checks["stability"] is False and checks["fairness"] is True

    floor = query(home, "SELECT limit_low, expected FROM monitoring WHERE measure = 'auc'").iloc[0]
    assert floor["expected"] - floor["limit_low"] == pytest.approx(0.03)
    card, page = (scorer.folder / "card.md").read_text(), (home.reports / "own.monitoring.html").read_text()
    assert f"Under {floor['limit_low']:.3f}" in card and f"Under {floor['limit_low']:.3f}" in page
    assert "Nonbinary" not in page
    assert f"Under {floor['limit_low']:.3f}" not in (home.reports / "own.md").read_text()
    for words in thresholds_in_words(plan_of(scorer.folder, home.settings.studies["own"])).values():
        assert markdown_text(words) in (scorer.folder / "card.md").read_text()

    (drop / "2026Q1.csv").unlink()
    assert build(home.root, only=None).manifest("monitoring", "own") == built
    (drop / "broken.csv").write_text("a,b\n1,2\n")
    with pytest.raises(MortgageError, match=r"broken\.csv cannot be monitored"):
        build(home.root, only=ONLY)
    assert home.manifest("monitoring", "own") == built


def test_a_new_vintage_or_year_monitors_the_approved_version(simulated, tmp_path):
    home = Home(shutil.copytree(simulated.root, tmp_path / "home"))
    versions = {
        name: approval.approve(home, name, "Model risk", note="A test").version for name in ("delinquency", "denial")
    }
    freddie.write_vintage(home.raw, 2009, 1500, cutoff=2011 * 12 + 11)
    hmda.write_year(home.raw, 2024, 3000)
    build(home.root)
    build(home.root, only=ONLY)
    found = query(home, "FROM monitoring")
    assert dict(found[["study", "version"]].drop_duplicates().to_numpy()) == versions
    by_period = found.groupby("period")["measure"].agg(set)
    assert list(by_period.index) == ["2009", "2010", "2024"]
    assert "actual_to_expected" in by_period["2009"] and "air:sex:Female" in by_period["2024"]


def start(home, file):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([COMMAND, "monitor", file, "--home", home.root], start_new_session=True, **quiet)


def test_killed_and_concurrent_commands_leave_each_period_once(copy, tmp_path):
    give(copy, later(300, 1), "a.csv")
    before = query(build(copy.root, only=ONLY), "FROM monitoring")
    fitted = copy.manifest("scorecard", "own")
    for seed, name in ((2, "b.csv"), (3, "c.csv"), (3, "c again.csv")):
        later(2000, seed).to_csv(tmp_path / name, index=False)
    with start(copy, tmp_path / "b.csv") as command:
        wait_for(lambda: list(copy.scratch.glob("*-monitoring/*.parquet")), seconds=300)
        os.killpg(command.pid, signal.SIGKILL)
    pd.testing.assert_frame_equal(query(copy, "FROM monitoring"), before)

    copy.settings_file.write_text(copy.settings_text().replace("0.8", "0.7"))
    commands = [start(copy, tmp_path / name) for name in ("c.csv", "c again.csv")]
    assert [command.wait() for command in commands] == [0, 0]
    found = query(copy, "SELECT period, rows FROM monitoring WHERE measure = 'score_psi'")
    assert found["rows"].tolist() == [300, 2000, 2000] and copy.manifest("scorecard", "own") == fitted
    assert "2 periods" in mortgage(copy.root, "monitor", tmp_path / "c.csv", "--remove").stdout
