"""The contract of every source and step, and a source and a model of this test's own that reach a report."""

import pkgutil
import runpy
import sys

import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.analyses.interface import ANALYSES
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.pipeline import steps
from mortgage_assets.settings import StudySettings
from mortgage_assets.sources import inventory
from mortgage_assets.sources.interface import INPUT_FILES, SOURCES, Source
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.warehouse.declared import declared_values
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import Table, flag, number, small, text
from mortgage_assets.warehouse.step import EVERY_STEP, STUDIES, Family, Step
from mortgage_assets_tests.models.toy import TOY as TOY_MODEL
from mortgage_assets_tests.support import ROOT, applicants, build, query


@pytest.mark.parametrize("source", SOURCES.values(), ids=list(SOURCES))
def test_a_source_keeps_its_contract(source):
    for function in filter(None, [source.recognize, source.survey, source.study_rows]):
        assert callable(pkgutil.resolve_name(function))
    assert all(source.offer(name) is not None for name in source.offers)
    assert {*source.settings, *source.required_settings} <= StudySettings.model_fields.keys()
    assert source.study_rows or not source.built_in_study
    if source.study_rows and source.families:
        providers = [step for step in steps.all_steps().values() if "study_rows" in step.provides]
        assert {step.family for step in providers} & set(source.families)


@pytest.mark.parametrize("step", steps.all_steps().values(), ids=list(steps.all_steps()))
def test_a_step_keeps_its_contract(step, home):
    for function in filter(None, [step.build, step.files, step.narrow, step.family.keys]):
        assert callable(pkgutil.resolve_name(function))
    assert step.version >= 1 and step.doc.endswith(".")
    assert all(steps.all_tables()[table.name] == table for table in step.tables)
    assert set(step.also) <= {table.name for table in step.tables}
    assert not step.gates.keys() & step.advisory_rules.keys()
    assert not (step.family == STUDIES and step.warnings)
    order = list(steps.all_steps())
    assert all(order.index(name) < order.index(step.name) for name in (*step.earlier, *step.reads, *step.reads_all))
    assert bool(declared_values(Home(home), step, "denial")) == bool(step.settings)


def test_every_step_that_is_asked_for_exists():
    declared = steps.declared_steps()
    known = {EVERY_STEP, *(name for step in declared for name in (step.name, *step.provides))}
    assert len({step.name for step in declared}) == len(declared)
    for step in declared:
        assert {*step.earlier, *step.reads, *step.reads_all} <= known, step.name
    assert all(callable(pkgutil.resolve_name(s.write)) for analysis in ANALYSES.values() for s in analysis.sections)


LEDGER_YEARS = Family("ledger_year", "Ledger", "year", file_kinds=("ledger",))
LEDGER_LOANS = Table(
    "ledger_loans",
    "A loan.",
    (
        small("year", ""),
        text("loan_id", ""),
        number("credit_score", ""),
        number("ltv", ""),
        text("sex", ""),
        flag("bad", ""),
    ),
    key=("loan_id",),
)


def recognize(member, rows):
    member.kind = "ledger" if rows[0][0] == "ledger_edition" else member.kind
    return member.kind == "ledger"


def survey(member, head):
    member.rows = {str(year): int(rows) for year, rows in pd.read_csv(member.path)["year"].value_counts().items()}


def read_year(stage):
    [member] = inventory.readable(stage.home, LEDGER_YEARS, stage.key)
    loans = pd.read_csv(member.path).query(f"year == {stage.key}")
    stage.write(LEDGER_LOANS, loans[LEDGER_LOANS.names].astype({"bad": bool}))


def study_rows(stage):
    loans = stage.inputs.read(LEDGER_LOANS)
    features = [ROLES[name].feature(name) for name in ("credit_score", "ltv")]
    study = Study(stage.key, "ledger", False, "went bad", features, periods=list(stage.inputs.built("ledger_loans")))
    rows = pd.DataFrame({"row_id": loans["loan_id"], "period": loans["year"].astype(str), "is_bad": loans["bad"]})
    rows = rows.astype({"is_bad": "boolean"})
    return Draft(study, rows, loans[["credit_score", "ltv"]], loans[["sex"]], {"Loans read": len(loans)})


def test_a_source_and_a_model_defined_here_run_through_to_a_report(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "ledger", sys.modules[__name__])
    reader = Step(
        "ledger_loans",
        LEDGER_YEARS,
        "ledger:read_year",
        "A year of the ledger.",
        version=1,
        tables=(LEDGER_LOANS,),
        provides=("study_rows",),
        files=INPUT_FILES,
    )
    ledger = Source(
        "ledger",
        "Loans of the ledger",
        families=(LEDGER_YEARS,),
        steps=(reader,),
        recognize="ledger:recognize",
        survey="ledger:survey",
        study_rows="ledger:study_rows",
        built_in_study="book",
    )
    (home / "raw").mkdir(parents=True)
    table = applicants(1200)
    table.insert(0, "ledger_edition", 1)
    table.to_csv(home / "raw" / "ledger.csv", index=False)
    with SOURCES.including(ledger), CREDIT_MODELS.including(TOY_MODEL):
        built = build(home, only=None, settings="studies.book.champion = 'toy'")
        assert len(query(built, "FROM ledger_loans")) == 1200
        area = query(built, "FROM metrics WHERE model = 'toy' AND split = 'test' AND metric = 'auc'")["value"].item()
        page = (built.reports / "book.html").read_text()
        assert area > 0.7 and f"{area:.3f}" in page and "the toy model" in page and "Loans of the ledger" in page
        decisions = load_model("book", home=home).score(table.nsmallest(1, "credit_score"))
        assert decisions["decision"].item() == "decline" and "credit score" in decisions["reason_1"].item().lower()
    assert "ledger_loans" not in steps.all_steps()


@pytest.mark.parametrize(
    "code",
    [
        "is_loan = study.source == 'table'",
        "name = 'xgboost'",
        "rows = home.built('freddie_cohorts')",
        "from mortgage_assets.sources.hmda import tables",
        "from mortgage_assets.models.scorecard.estimator import Scorecard",
    ],
)
def test_the_lint_rule_finds_a_name_that_leaks(code):
    leaks = runpy.run_path(str(ROOT / "lint" / "names.py"))["leaks"]
    assert list(leaks(code, "analyses")) and not list(leaks("title = source.title", "analyses"))
