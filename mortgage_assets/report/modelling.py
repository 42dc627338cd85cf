"""The scorecard, and how all models perform."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.report import charts
from mortgage_assets.report.blocks import Block, Chart, Fold, Grid, Heading, capital, interval, p_value
from mortgage_assets.report.charts import number
from mortgage_assets.report.results import Results
from mortgage_assets.validation.verdict import NAMES, say_verdict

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


def scorecard(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    scale, features, bins = r.settings.scorecard, r("scorecard_features"), r("scorecard")
    yield (
        f"A row's score is the sum of its bins' whole points. {scale.base_points:g} points stand for odds of "
        f"{scale.base_odds:g} good to 1 bad, and every {scale.pdo:g} more double the odds. A bin includes its lower "
        "edge. A value beyond the training range takes the end bin; an unseen category, or a gap that training never "
        "had, takes a WOE of 0. All three are flagged when scoring."
    )
    features = features.sort_values("information_value", ascending=False).assign(
        label=lambda f: f["feature"].map(r.labels)
    )
    kept, drawn = features[features["removed_because"].isna()], []
    named = {feature.name: feature for feature in r.study.features}
    for row in kept.itertuples():
        own = bins[(bins["feature"] == row.feature) & (bins["n"] > 0)]
        say = named[row.feature].say if named[row.feature].kind == "category" else str
        spelt = pd.Series([", ".join(map(say, codes.split(", "))) for codes in own["bin"]], own.index)
        own = own.assign(
            name=spelt.str.slice(0, 40) + "  ·  " + own["points"].astype(str) + " pts",
            effect=(own["woe"] < 0).map({True: "raises risk", False: "lowers risk"}),
        )
        spec = charts.bars(own, number("woe", "Weight of evidence (higher is safer)"), "name", "effect")
        spec["layer"][0]["encoding"]["color"]["legend"] = None
        drawn.append(
            Chart(
                capital(row.label), spec, f"Information value {row.information_value:.3f}. Shape of risk: {row.shape}."
            )
        )
    yield from drawn[:6]
    if drawn[6:]:
        yield Fold(f"{len(drawn) - 6} weaker features", drawn[6:])
    for row in features.dropna(subset="removed_because").itertuples():
        yield f"Removed: {row.label}, because {row.removed_because}."
    columns = {
        "feature": ("Feature", "{}"),
        "bin": ("Bin", "{}"),
        "n": ("Rows", "{:,}"),
        "bad": ("Bad", "{:,}"),
        "woe": ("WOE", "{:+.4f}"),
        "points": ("Points", "{}"),
    }
    yield Grid("The whole scorecard", bins, columns, is_folded=True)
    columns = {
        "feature": ("Feature", "{}"),
        "bin": ("Bin", "{}"),
        "split": ("Split", "{}"),
        "period": ("Period", "{}"),
        "n": ("Rows", "{:,}"),
        "bad": ("Bad", "{:,.0f}"),
    }
    yield Grid("The frozen bins by period", r("scorecard_by_period"), columns, is_folded=True)


def metric_grid(r: Results, prefix: str = "") -> Grid:
    rows = r("metrics", split="test")
    cells = [
        {"metric": label} | {row["model"]: interval(form)(row) for row in own.dropna(subset="value").to_dict("records")}
        for name, (label, form) in METRICS.items()
        if len(own := rows[rows["metric"] == prefix + name])
    ]
    columns = {"metric": ("Metric", "{}")} | {name: (capital(NAMES[name]), "{}") for name in rows["model"].unique()}
    title = "Before calibration" if prefix else "Test metrics, with 95% intervals"
    return Grid(title, pd.DataFrame(cells), columns, is_folded=bool(prefix))


def performance(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    limits, verdicts = r.settings.validation, r("verdicts").query("model != 'scorecard'")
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
        charts.intervals(r("metrics", split="test", metric="auc"), area, "model"),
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
    yield metric_grid(r)
    curves = r("curves")
    good, bad = (
        number("good_declined", "Good rows declined", "%"),
        number("bad_declined", "Bad rows declined (recall)", "%"),
    )
    yield Chart("ROC curve", charts.lines(curves, good, bad, "model", charts.diagonal(1)), name="roc")
    yield Chart(
        "Precision and recall",
        charts.lines(curves.dropna(), bad, number("precision", "Declined rows that are bad", "%"), "model"),
    )
    own = r("curves", model=r.champion).rename(columns={"bad_declined": "bad rows", "good_declined": "good rows"})
    spec = charts.lines(
        own.melt("declined", ["bad rows", "good rows"]),
        number("declined", "All rows declined, riskiest first", "%"),
        number("value", "Share declined", "%"),
        "variable",
    )
    yield Chart(f"KS chart of {r.champion_name}", spec, "KS is the widest gap between the lines.")
    yield from _calibration(r)
    yield from _segments(r)
    columns = {
        "model": ("Model", "{}"),
        "depth": ("Depth", "{}"),
        "leaf_weight": ("Leaf weight", "{:g}"),
        "feature_share": ("Feature share", "{:g}"),
        "folds": ("Folds", "{}"),
        "auc": ("Validation AUC", "{:.4f}"),
        "is_chosen": ("Chosen", "{}"),
    }
    yield Grid("The challengers' tuning", r("tuning"), columns, is_folded=True)


def _calibration(r: Results) -> Iterator[Block]:
    bands = r("calibration_bands", model=r.champion, dimension="all")
    both = pd.concat(
        [bands.assign(stage="calibrated"), bands.assign(stage="before calibration", expected=bands["raw_expected"])]
    )
    x, y = number("expected", "Predicted probability", "%"), number("observed", f"Observed {r.bad} rate", "%")
    ends = charts.layer({"type": "rule", "color": charts.GREY}, x=x, y=y | {"field": "low"}, y2={"field": "high"})
    ends["data"] = {"values": charts.records(bands[["expected", "low", "high"]])}
    spec = charts.lines(
        both, x, y, "stage", charts.diagonal(float(both[["expected", "high"]].max(axis=None))), ends, points=True
    )
    rates = r.facts("cutoffs")
    caption = (
        f"Calibrated to the latest training periods' rate of {rates['recent_bad_rate']:.2%}; the long-run rate is "
        f"{rates['long_run_bad_rate']:.2%}."
    )
    yield Chart(f"Reliability of {r.champion_name}", spec, caption, name="reliability")
    yield metric_grid(r, "raw_")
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


def _segments(r: Results) -> Iterator[Block]:
    rows = r("segment_metrics")
    for dimension, title in (("period", "period"), ("region", "census region")):
        own = rows[(rows["dimension"] == dimension) & (rows["model"] == r.champion)]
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


def stability(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    limits, rows = r.settings.validation, r("stability")
    yield (
        "The population stability index compares each period with the training rows on frozen bins. Under "
        f"{limits.psi_watch} is stable and over {limits.psi_act} calls for action. Periods too young to have outcomes "
        "are included."
    )
    own = rows[(rows["dimension"] == "period") & ((rows["kind"] == "feature") | (rows["subject"] == r.champion))]
    own = own if own["segment"].nunique() <= 14 else own[own["segment"].isin(own["segment"].unique()[-14:])]
    own = own.assign(
        name=own["subject"].map(r.labels).where(own["kind"] == "feature", "the score"),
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
    yield Heading("Robustness")
    checks = r.checks("robustness").drop(["types_and_ranges", "unique_key"], errors="ignore").reset_index()
    checks = checks.assign(
        name=checks["name"].str.replace("_", " ").map(capital),
        passed=checks["passed"].map({True: "passed", False: "warning", None: "skipped"}).fillna("skipped"),
    )
    yield Grid(
        "Checks on a quick copy of the LightGBM challenger",
        checks,
        {"name": ("Check", "{}"), "passed": ("Result", "{}"), "message": ("What was measured", "{}")},
    )
    if len(left := r("robustness", test="little_is_left_out").replace({"subject": r.labels})):
        yield Chart(
            "What the features on request would add",
            charts.intervals(left, number("value", "Gain in test AUC", "+.3f"), "subject", None, charts.rule("x", 0)),
        )
    if len(curves := r("incidence").melt(["event", "month"], ["predicted", "observed"])):
        curves["line"] = curves["event"] + ", " + curves["variable"]
        spec = charts.lines(
            curves,
            number("month", "Months since the first payment"),
            number("value", "Cumulative incidence", "%", type="sqrt"),
            "line",
            points=True,
        )
        yield Chart(
            "Competing risks on the test set",
            spec,
            "The hazard model has no interest rates, so it cannot foresee waves of prepayment.",
        )
