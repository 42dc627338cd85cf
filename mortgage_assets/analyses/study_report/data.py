"""The rows and columns behind a study."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.performance.tables import SEGMENT_METRICS
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, capital
from mortgage_assets.report.results import Results
from mortgage_assets.studies.tables import STUDY_FUNNEL


def data(results: Results) -> Iterator[Block]:
    yield results.split_in_words if results.champion else f"No model was fitted: {results.study.unfit}."
    funnel = results.table(STUDY_FUNNEL)
    funnel = funnel[funnel["rows"].diff() != 0]
    count = charts.layer(
        {"type": "text", "align": "right", "dx": -5, "color": "white"},
        x=charts.number("rows", "Rows"),
        y=charts.label("stage"),
        text={"field": "rows", "format": ","},
    )
    yield Chart(
        "From rows read to rows modelled",
        charts.bars(funnel, charts.number("rows", "Rows", "~s"), "stage", None, count),
    )
    sizes = results.table(SEGMENT_METRICS, model="scorecard", dimension="period", metric="auc")
    if sizes["segment"].nunique() > 1:
        sizes = sizes.assign(rate=sizes["bad"] / sizes["n"])
        rate = charts.number("rate", f"{capital(results.bad)} rate", "%")
        yield Chart(
            f"{capital(results.bad)} rate by period",
            charts.bars(sizes, rate, "segment", "split", side_by_side=sizes["segment"].duplicated().any()),
        )
    yield exclusions(results, is_folded=True)


def exclusions(results: Results, is_folded: bool = False) -> Grid:
    frame = pd.DataFrame(results.study.excluded.items(), columns=["column", "reason"])
    return Grid(
        "Columns that are not features", frame, {"column": ("Column", "{}"), "reason": ("Why", "{}")}, is_folded
    )
