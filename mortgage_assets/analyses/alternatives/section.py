"""The search for a less discriminatory alternative."""

from collections.abc import Iterator

from mortgage_assets.analyses.alternatives import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid
from mortgage_assets.report.results import Results


def alternatives(results: Results) -> Iterator[Block]:
    if not results.study.attributes:
        return
    if why := results.skipped("alternatives"):
        yield f"None was sought: {why}."
        return
    yield (
        f"{results.facts('alternatives')['summary']} Candidates are compared on training rows at one "
        "approval rate; none has a cut-off by group or sees a protected attribute."
    )
    rows = results.table(tables.ALTERNATIVES).assign(
        role=lambda f: f["is_chosen"].map({True: "chosen", False: "candidate"}).mask(f["setting"] == "", "as it is")
    )
    x, y = (
        number("air", "Lowest approval ratio among the groups with a disparity", ".3f", zero=False),
        number("auc", "Validation AUC", ".3f", zero=False),
    )
    edge = {"data": {"values": charts.records(rows.loc[rows["is_on_frontier"], ["air", "auc"]])}} | charts.layer(
        {"type": "line", "color": charts.GREY}, x=x, y=y
    )
    dots = charts.layer(
        {"type": "point", "filled": True, "size": 80, "opacity": 0.9},
        x=x,
        y=y,
        color={"field": "role"},
        shape={"field": "role"},
        detail={"field": "setting"},
    )
    yield Chart(
        "Accuracy against fairness", charts.draw(rows.iloc[::-1], edge, dots), "The line is the frontier.", is_wide=True
    )
    columns = {
        "setting": ("Setting", "{}"),
        "role": ("Role", "{}"),
        "auc": ("AUC", "{:.4f}"),
        "air": ("Ratio", "{:.4f}"),
        "test_auc": ("Test AUC", "{:.4f}"),
        "test_air": ("Test ratio", "{:.4f}"),
    }
    yield Grid("Every candidate", rows, columns, is_folded=True)
