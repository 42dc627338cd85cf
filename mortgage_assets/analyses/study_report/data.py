"""The rows and columns behind a study."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.performance.section import review_of
from mortgage_assets.analyses.performance.tables import SEGMENT_METRICS
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, capital
from mortgage_assets.report.results import Results
from mortgage_assets.studies.dataset import ColumnUse
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.tables import STUDY_FUNNEL


def data(results: Results) -> Iterator[Block]:
    study = results.study
    if results.champion:
        yield results.split_in_words
    elif study.kind == "model":
        yield f"No model was fitted: {study.unfit}."
    if study.population_note:
        yield study.population_note
    if study.weighting:
        yield f"Rows are weighted: {study.weighting}. Counts of rows are not."
    yield _funnel(results)
    yield from _rate_by_period(results)
    if study.kind == "model":
        yield column_uses(results)


def _funnel(results: Results) -> Grid:
    funnel = results.table(STUDY_FUNNEL)
    columns = {"stage": ("Stage", "{}"), "rows": ("Rows", "{:,}")}
    return Grid("From the rows read to the rows used", funnel[funnel["rows"].diff() != 0], columns)


def _rate_by_period(results: Results) -> Iterator[Block]:
    if not (review := review_of(results)):
        return
    periods = results.table(SEGMENT_METRICS, model=review.subject, dimension="period", metric="auc")
    periods = periods[periods["n"] >= MIN_PEOPLE]
    if periods["segment"].nunique() < 2:
        return
    periods = periods.assign(rate=periods["bad"] / periods["n"])
    title = f"{capital(results.bad)} rate"
    is_shared = bool(periods["segment"].duplicated().any())
    spec = charts.bars(
        periods,
        charts.number("rate", title, "%"),
        "segment",
        "split" if results.champion else None,
        side_by_side=is_shared,
    )
    yield Chart(f"{title} by period", spec, f"Unweighted, on {periods['n'].sum():,} rows.", is_wide=True)


def column_uses(results: Results) -> Grid:
    """What each column was taken for, and why."""
    excluded = [ColumnUse(name, "", False, reason) for name, reason in results.study.excluded.items()]
    frame = pd.DataFrame(map(vars, results.study.columns or excluded), columns=["name", "role", "is_feature", "reason"])
    columns = {
        "name": ("Column", "{}"),
        "role": ("Role", lambda row: row["role"].replace("_", " ")),
        "is_feature": ("Feature", lambda row: "yes" if row["is_feature"] else "no"),
        "reason": ("Why", lambda row: capital(row["reason"])),
    }
    return Grid("How each column is used", frame, columns, is_folded=True)
