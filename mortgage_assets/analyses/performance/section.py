"""How the model under review and its benchmarks perform, and how stable they are."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mortgage_assets.analyses.performance import tables
from mortgage_assets.analyses.performance.review import Review
from mortgage_assets.models.tables import TUNING
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, capital, counted, interval, p_value
from mortgage_assets.report.results import Results
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.tables import STUDY_DATASET

METRICS = {
    "auc": ("AUC", ".3f"),
    "gini": ("Gini", ".3f"),
    "pr_auc": ("PR-AUC", ".3f"),
    "ks": ("KS", ".3f"),
    "brier": ("Brier score", ".4f"),
    "ece": ("Calibration error", ".4f"),
    "slope": ("Calibration slope", ".2f"),
    "observed_over_expected": ("Actual-to-expected ratio", ".2f"),
}
SPLITS = {"train": "training", "test": "test", "unlabelled": "no outcome"}
SHOWN_PERIODS = 14
AMBER_P, RED_P = 0.05, 0.01


def review_of(results: Results) -> Review | None:
    return results.inputs.result("metrics", results.name, Review)


def _titled(rows: pd.DataFrame, review: Review) -> pd.DataFrame:
    """With words in place of the names of models and splits."""
    return rows.replace({"model": {name: capital(title) for name, title in review.titles.items()}, "split": SPLITS})


def row_noun(results: Results) -> str:
    """What a measured row is called. Where nothing is fitted there is no training set, and so no test set."""
    return "reviewed row" if results.study.unfit else "test row"


def tested_rows(results: Results) -> str:
    rows = results.inputs.read(STUDY_DATASET, results.name, ["split", "is_bad"])
    is_bad = rows.loc[rows["split"] == "test", "is_bad"]
    bad = "denied" if results.study.is_decision else "bad"
    return f"{counted(len(is_bad), row_noun(results))}, {is_bad.sum():,} of them {bad}"


def metric_grid(results: Results, prefix: str = "") -> Grid:
    """Each model's test metrics; with the prefix `raw_`, those before calibration."""
    review, rows = review_of(results), results.table(tables.METRICS, split="test").dropna(subset="value")
    rows = rows[rows["metric"].isin([prefix + name for name in METRICS])]
    cells = []
    for name, (label, form) in METRICS.items():
        if measured := rows[rows["metric"] == prefix + name].to_dict("records"):
            cells.append({"metric": label} | {row["model"]: interval(form)(row) for row in measured})
    titles = review.titles if review else {}
    columns = {"metric": ("Metric", "{}")} | {name: (capital(titles[name]), "{}") for name in rows["model"].unique()}
    title = f"{'Before calibration' if prefix else 'Metrics'}, with 95% intervals, on {tested_rows(results)}"
    return Grid(title, pd.DataFrame(cells), columns, is_folded=bool(prefix), numbers=rows)


def bands_chart(results: Results, review: Review) -> Chart:
    """The observed rate in each score band, beside the prediction if the score is one."""
    bands = results.table(tables.CALIBRATION_BANDS, model=review.subject, dimension="all")
    rows = bands["n"].sum()
    bands = bands[bands["n"] >= MIN_PEOPLE]
    rates = {"observed": bands["observed"]} | ({"predicted": bands["expected"]} if review.is_probability else {})
    lines = pd.concat(pd.DataFrame({"band": bands["band"], "rate": rate, "line": name}) for name, rate in rates.items())
    x = charts.label("band", "Score band, safest first") | {"axis": {"labelAngle": 0}}
    y = number("rate", f"{capital(results.bad)} rate", "%")
    ends = charts.layer({"type": "rule", "color": charts.GREY}, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    ends["data"] = {"values": charts.records(bands[["band", "low", "high"]])}
    title = f"{capital(results.bad)} rate by score band of {review.title}"
    caption = f"{counted(rows, row_noun(results))}, with 95% intervals."
    return Chart(title, charts.lines(lines, x, y, "line", ends, points=True), caption, is_wide=True)


def _say_verdict(row: Any) -> str:
    _, _, fault = row["reason"].partition(", but ")
    return f"{row['verdict']}, as {fault}" if fault else str(row["verdict"])


def _comparison(results: Results, review: Review) -> Iterator[Block]:
    limits, verdicts = results.settings.validation, _titled(results.table(tables.VERDICTS), review)
    verdicts = verdicts[verdicts["verdict"] != "baseline"]
    champion = review.titles[review.champion]
    how = (
        "as the settings ask."
        if results.settings.champion
        else "chosen on held-out training rows, where a challenger must gain a significant "
        f"{limits.material_gain} of AUC and be no worse calibrated. The test set only confirms the choice."
    )
    role = "" if review.subject == review.champion else f"The models fitted here are benchmarks for {review.title}. "
    yield f"{role}The champion is {champion}, {how}"
    columns = {
        "model": ("Model", "{}"),
        "held_out_gain": (
            "On held-out training rows",
            interval("+.3f", "held_out_gain", "held_out_low", "held_out_high"),
        ),
        "auc_gain": ("On test rows", interval("+.3f", "auc_gain")),
        "verdict": ("Test verdict", _say_verdict),
    }
    yield Grid("Gain in AUC over the scorecard, with DeLong's paired 95% intervals", verdicts, columns)


def _curves(results: Results, review: Review) -> Iterator[Block]:
    curves = _titled(results.table(tables.CURVES), review)
    scope = f"on the {row_noun(results)}s"
    good = number("good_declined", "Good rows declined", "%")
    bad = number("bad_declined", "Bad rows declined (recall)", "%")
    yield Chart(f"ROC curve {scope}", charts.lines(curves, good, bad, "model", charts.diagonal(1)), name="roc")
    precision = number("precision", "Declined rows that are bad", "%")
    yield Chart(f"Precision and recall {scope}", charts.lines(curves.dropna(), bad, precision, "model"))
    own = results.table(tables.CURVES, model=review.subject)
    own = own.rename(columns={"bad_declined": "bad rows", "good_declined": "good rows"})
    x, y = number("declined", "All rows declined, riskiest first", "%"), number("value", "Share declined", "%")
    spec = charts.lines(own.melt("declined", ["bad rows", "good rows"]), x, y, "variable")
    yield Chart(f"KS chart of {review.title}", spec, f"KS is the widest gap between the lines, {scope}.")


def _tone(name: str) -> Any:
    return lambda row: "red" if row[name] < RED_P else "amber" if row[name] < AMBER_P else ""


def _calibration(results: Results, review: Review) -> Iterator[Block]:
    bands = results.table(tables.CALIBRATION_BANDS, model=review.subject, dimension="all")
    bands = bands[bands["n"] >= MIN_PEOPLE]
    columns: dict[str, Any] = {
        "band": ("Band", "{}"),
        "n": ("Rows", "{:,}"),
        "bad": ("Bad", "{:,}"),
        "observed": ("Observed", interval(".2%", "observed")),
    }
    if not review.is_probability:
        yield f"{capital(review.title)} is in points, so it states no probability whose calibration could be tested."
        yield Grid(f"{capital(row_noun(results))}s by score band, safest first", bands, columns, is_folded=True)
        return
    if bands.empty:
        return
    stages = [bands.assign(stage="calibrated" if review.is_fitted else "as given")]
    if review.subject == review.champion:
        stages.append(bands.assign(stage="before calibration", expected=bands["raw_expected"]))
    both = pd.concat(stages)
    x, y = number("expected", "Predicted probability", "%"), number("observed", f"Observed {results.bad} rate", "%")
    ends = charts.layer({"type": "rule", "color": charts.GREY}, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    ends["data"] = {"values": charts.records(bands[["expected", "low", "high"]])}
    diagonal = charts.diagonal(float(both[["expected", "high"]].to_numpy().max()))
    spec = charts.lines(both, x, y, "stage", diagonal, ends, points=True)
    yield Chart(
        f"Reliability of {review.title}",
        spec,
        f"{capital(row_noun(results))}s by score band, with 95% intervals.",
        name="reliability",
    )
    if review.champion:
        yield metric_grid(results, "raw_")
    tests = {f"{name}_p": capital(name) for name in ("binomial", "jeffreys", "correlated")}
    columns |= {"expected": ("Expected", "{:.2%}")} | {
        name: (f"{test} p", p_value(name)) for name, test in tests.items()
    }
    title = (
        f"Is a score band's probability too low on the {row_noun(results)}s? Amber under {AMBER_P}, red under {RED_P}"
    )
    yield Grid(title, bands, columns, is_folded=True, tones={name: _tone(name) for name in tests})


def _segments(results: Results, review: Review) -> Iterator[Block]:
    rows = results.table(tables.SEGMENT_METRICS, metric=list(METRICS))
    rows = rows[(rows.groupby("dimension")["segment"].transform("nunique") > 1) & (rows["n"] >= MIN_PEOPLE)]
    subject = _titled(rows[rows["model"] == review.subject], review)
    for dimension, own in subject.groupby("dimension"):
        by = "census region" if dimension == "region" else "period"
        is_paired = own.groupby("segment")["split"].nunique().max() > 1
        for metric, marks, caption in (
            ("auc", [], "With 95% intervals."),
            ("observed_over_expected", [charts.rule("x", 1)], "Above 1, it predicts too little risk."),
        ):
            label, measured = METRICS[metric][0], own[own["metric"] == metric]
            if len(measured):
                x = number("value", label, ".2f")
                spec = charts.intervals(
                    measured, x, "segment", "split" if review.champion else None, *marks, side_by_side=is_paired
                )
                yield Chart(f"{label} of {review.title} by {by}", spec, caption)
    if subject.empty:
        return
    subject["text"] = [interval(METRICS[row["metric"]][1])(row) for row in subject.to_dict("records")]
    wide = subject.dropna(subset="value").pivot_table(
        "text", ["split", "segment", "n", "bad"], "metric", "first", sort=False
    )
    columns = {"split": ("Split", "{}"), "segment": ("Segment", "{}"), "n": ("Rows", "{:,}"), "bad": ("Bad", "{:,}")}
    if not review.champion:
        del columns["split"]
    columns |= {
        name: (METRICS[name][0], "{}") for name in ("auc", "ks", "slope", "observed_over_expected") if name in wide
    }
    title = f"{capital(review.title)} by period and region; the download has every model and metric"
    yield Grid(title, wide.reset_index(), columns, is_folded=True, numbers=rows)


def performance(results: Results) -> Iterator[Block]:
    if not (review := review_of(results)):
        return
    if review.champion:
        yield from _comparison(results, review)
    yield metric_grid(results)
    yield from _curves(results, review)
    yield from _calibration(results, review)
    yield from _segments(results, review)
    columns = {
        "model": ("Model", "{}"),
        "depth": ("Depth", "{}"),
        "leaf_weight": ("Leaf weight", "{:g}"),
        "feature_share": ("Feature share", "{:g}"),
        "folds": ("Folds", "{}"),
        "auc": ("Validation AUC", "{:.4f}"),
        "is_chosen": ("Chosen", lambda row: "yes" if row["is_chosen"] else "no"),
    }
    yield Grid("The challengers' tuning, on training rows", _titled(results.table(TUNING), review), columns, True)


def stability(results: Results) -> Iterator[Block]:
    review, periods = review_of(results), results.study.periods
    if not review or (not review.champion and len(periods) < 2):
        return
    limits, rows = results.settings.validation, results.table(tables.STABILITY)
    baseline = "the training rows" if review.champion else "the first"
    yield (
        f"The population stability index (PSI) compares each period with {baseline} on frozen bins. Under "
        f"{limits.psi_watch} is stable and over {limits.psi_act} calls for action, after allowing for sampling noise. "
        "Periods too young to have outcomes are included."
    )
    is_feature = rows["kind"] == "feature"
    rows = rows.assign(name=rows["subject"].map(results.labels).where(is_feature, "the score"))
    rows = rows[(is_feature | (rows["subject"] == review.subject)) & (rows["n"] >= MIN_PEOPLE)]
    rows = rows[rows["dimension"] != "all"].replace(
        {"split": SPLITS if review.champion else SPLITS | {"test": "reviewed"}}
    )
    shown = rows[(rows["dimension"] == "period") & rows["segment"].isin(periods[-SHOWN_PERIODS:])]
    shown = shown.assign(when=(shown["segment"] + " " + shown["split"]).str.removeprefix("all "))
    axis = {
        "orient": "top",
        "labelAngle": 0,
        "labelPadding": 16,
        "ticks": False,
        "labelExpr": "split(datum.label, ' ')",
    }
    spec = charts.heat_map(
        shown, charts.label("when") | {"axis": axis}, charts.label("name"), "psi", ".2f", 2 * limits.psi_act
    )
    yield Chart("Population stability index", spec, is_wide=True)
    columns = {
        "name": ("Feature or score", "{}"),
        "split": ("Split", "{}"),
        "segment": ("Segment", "{}"),
        "n": ("Rows", "{:,}"),
        "psi": ("PSI", "{:.3f}"),
        "points_shift": ("Shift in points", "{:+.1f}"),
        "reading": ("Reading", "{}"),
    }
    tones = {"reading": lambda row: {"watch": "amber", "act": "red"}.get(row["reading"], "")}
    yield Grid("Stability by period and region", rows, columns, is_folded=True, tones=tones)
