"""The scorecard, and how all models perform."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.performance import tables
from mortgage_assets.analyses.performance.verdict import NAMES, say_verdict
from mortgage_assets.models.tables import TUNING
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, capital, interval, p_value
from mortgage_assets.report.results import Results

METRICS = {
    "auc": ("AUC", ".3f"),
    "gini": ("Gini", ".3f"),
    "pr_auc": ("PR-AUC", ".3f"),
    "ks": ("KS", ".3f"),
    "brier": ("Brier score", ".4f"),
    "ece": ("Calibration error", ".4f"),
    "slope": ("Calibration slope", ".2f"),
    "observed_over_expected": ("Observed / expected", ".2f"),
}


def metric_grid(results: Results, prefix: str = "") -> Grid:
    rows = results.table(tables.METRICS, split="test")
    cells = [
        {"metric": label} | {row["model"]: interval(form)(row) for row in own.dropna(subset="value").to_dict("records")}
        for name, (label, form) in METRICS.items()
        if len(own := rows[rows["metric"] == prefix + name])
    ]
    columns = {"metric": ("Metric", "{}")} | {name: (capital(NAMES[name]), "{}") for name in rows["model"].unique()}
    title = "Before calibration" if prefix else "Test metrics, with 95% intervals"
    return Grid(title, pd.DataFrame(cells), columns, is_folded=bool(prefix))


def performance(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    limits, verdicts = results.settings.validation, results.table(tables.VERDICTS).query("model != 'scorecard'")
    yield (
        (
            f"Boosting adds value only if its AUC gain is significant and above {limits.material_gain}, its "
            f"calibration error is under {limits.max_ece} and observed over expected is within "
            f"{limits.level_tolerance:.0%} of 1, after allowing for chance. "
        )
        + " ".join(say_verdict(row) for row in verdicts.itertuples())
    )
    area = number("value", "Test AUC", ".3f")
    yield Chart(
        "Test AUC",
        charts.intervals(results.table(tables.METRICS, split="test", metric="auc"), area, "model"),
        "95% bootstrap intervals, which can overlap although the paired gain is clear. Overlap with the scorecard's: "
        + ", ".join(f"{row.model} {row.interval_overlap:.3f}" for row in verdicts.itertuples())
        + ".",
    )
    marks = charts.rule("x", 0), charts.rule("x", limits.material_gain, 2)
    caption = "DeLong's paired 95% interval; the dotted line is the material gain."
    yield Chart(
        "AUC gain over the scorecard",
        charts.intervals(verdicts, number("auc_gain", "Gain in AUC", "+.3f"), "model", None, *marks),
        caption,
    )
    yield metric_grid(results)
    curves = results.table(tables.CURVES)
    good, bad = (
        number("good_declined", "Good rows declined", "%"),
        number("bad_declined", "Bad rows declined (recall)", "%"),
    )
    yield Chart("ROC curve", charts.lines(curves, good, bad, "model", charts.diagonal(1)), name="roc")
    yield Chart(
        "Precision and recall",
        charts.lines(curves.dropna(), bad, number("precision", "Declined rows that are bad", "%"), "model"),
    )
    own = results.table(tables.CURVES, model=results.champion).rename(
        columns={"bad_declined": "bad rows", "good_declined": "good rows"}
    )
    spec = charts.lines(
        own.melt("declined", ["bad rows", "good rows"]),
        number("declined", "All rows declined, riskiest first", "%"),
        number("value", "Share declined", "%"),
        "variable",
    )
    yield Chart(f"KS chart of {results.champion_name}", spec, "KS is the widest gap between the lines.")
    yield from _calibration(results)
    yield from _segments(results)
    columns = {
        "model": ("Model", "{}"),
        "depth": ("Depth", "{}"),
        "leaf_weight": ("Leaf weight", "{:g}"),
        "feature_share": ("Feature share", "{:g}"),
        "folds": ("Folds", "{}"),
        "auc": ("Validation AUC", "{:.4f}"),
        "is_chosen": ("Chosen", "{}"),
    }
    yield Grid("The challengers' tuning", results.table(TUNING), columns, is_folded=True)


def _calibration(results: Results) -> Iterator[Block]:
    bands = results.table(tables.CALIBRATION_BANDS, model=results.champion, dimension="all")
    both = pd.concat(
        [bands.assign(stage="calibrated"), bands.assign(stage="before calibration", expected=bands["raw_expected"])]
    )
    x, y = number("expected", "Predicted probability", "%"), number("observed", f"Observed {results.bad} rate", "%")
    ends = charts.layer({"type": "rule", "color": charts.GREY}, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    ends["data"] = {"values": charts.records(bands[["expected", "low", "high"]])}
    spec = charts.lines(
        both, x, y, "stage", charts.diagonal(float(both[["expected", "high"]].max(axis=None))), ends, points=True
    )
    rates = results.facts("cutoffs")
    caption = (
        f"Calibrated to the latest training periods' rate of {rates['recent_bad_rate']:.2%}; the long-run rate is "
        f"{rates['long_run_bad_rate']:.2%}."
    )
    yield Chart(f"Reliability of {results.champion_name}", spec, caption, name="reliability")
    yield metric_grid(results, "raw_")
    columns = {
        "band": ("Band", "{}"),
        "n": ("Rows", "{:,}"),
        "bad": ("Bad", "{:,}"),
        "expected": ("Expected", "{:.2%}"),
        "observed": ("Observed", interval(".2%", "observed")),
    }
    tests = {
        f"{name}_p": (f"{capital(name)} p", p_value(f"{name}_p")) for name in ("binomial", "jeffreys", "correlated")
    }
    yield Grid(
        "Is each score band's probability too low? Amber under 0.05, red under 0.01",
        bands,
        {**columns, **tests},
        is_folded=True,
    )


def _segments(results: Results) -> Iterator[Block]:
    rows = results.table(tables.SEGMENT_METRICS)
    for dimension, title in (("period", "period"), ("region", "census region")):
        own = rows[(rows["dimension"] == dimension) & (rows["model"] == results.champion)]
        if own["segment"].nunique() > 1:
            options = {"side_by_side": own.groupby("segment")["split"].nunique().max() > 1}
            spec = charts.intervals(
                own[own["metric"] == "auc"], number("value", "AUC", ".2f"), "segment", "split", **options
            )
            yield Chart(f"AUC by {title}", spec)
            level = own[own["metric"] == "observed_over_expected"]
            spec = charts.intervals(
                level, number("value", "Observed / expected"), "segment", "split", charts.rule("x", 1), **options
            )
            yield Chart(f"Level by {title}", spec, "Above 1, the model predicts too little risk.")
    columns = {
        "model": ("Model", "{}"),
        "split": ("Split", "{}"),
        "segment": ("Segment", "{}"),
        "n": ("Rows", "{:,}"),
        "metric": ("Metric", "{}"),
        "value": ("Value", interval(".4f")),
    }
    yield Grid(
        "Every metric by period and region", rows[~rows["metric"].str.startswith("raw_")], columns, is_folded=True
    )


def stability(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    limits, rows = results.settings.validation, results.table(tables.STABILITY)
    yield (
        "The population stability index compares each period with the training rows on frozen bins. Under "
        f"{limits.psi_watch} is stable and over {limits.psi_act} calls for action. Periods too young to have outcomes "
        "are included."
    )
    own = rows[(rows["dimension"] == "period") & ((rows["kind"] == "feature") | (rows["subject"] == results.champion))]
    own = own if own["segment"].nunique() <= 14 else own[own["segment"].isin(own["segment"].unique()[-14:])]
    own = own.assign(
        name=own["subject"].map(results.labels).where(own["kind"] == "feature", "the score"),
        when=(own["segment"] + " " + own["split"]).str.removeprefix("all "),
    )
    x = charts.label("when") | {
        "axis": {
            "orient": "top",
            "labelAngle": 0,
            "labelPadding": 16,
            "ticks": False,
            "labelExpr": "split(datum.label, ' ')",
        }
    }
    yield Chart(
        "Population stability index",
        charts.heat_map(own, x, charts.label("name"), "psi", ".2f", 2 * limits.psi_act),
        is_wide=True,
    )
    columns = {
        "subject": ("Feature or model", "{}"),
        "split": ("Split", "{}"),
        "segment": ("Segment", "{}"),
        "psi": ("PSI", "{:.3f}"),
        "points_shift": ("Shift in points", "{:+.1f}"),
        "reading": ("Reading", "{}"),
    }
    yield Grid("Stability by period and region", rows, columns, is_folded=True)
