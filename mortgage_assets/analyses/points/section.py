"""The points table."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from mortgage_assets.analyses.performance.tables import SCORECARD_BY_PERIOD
from mortgage_assets.models.bins import Bins, exact
from mortgage_assets.models.interface import baseline_name
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Fold, Grid, capital, counted, interval
from mortgage_assets.report.results import Results
from mortgage_assets.studies.features import MIN_PEOPLE, Feature

OPEN_CHARTS, MAX_CHARTS = 6, 30
SHAPES = {
    "rising": "Risk rises with the value.",
    "falling": "Risk falls as the value rises.",
    "peak": "Risk rises to a peak and then falls.",
    "valley": "Risk falls to a low and then rises.",
    "flat": "Risk differs only for unknown or special values.",
    "grouped": "Categories are grouped by risk.",
    "fixed": "The bins were set by hand.",
}


def scorecard(results: Results) -> Iterator[Block]:
    table = results.table(SCORECARD)
    if table.empty:
        return
    model = read_model(results.inputs, results.name, baseline_name())
    features = results.table(SCORECARD_FEATURES).sort_values("information_value", ascending=False, kind="stable")
    words = _words(model)
    table = table.merge(words, on=["feature", "bin"])
    yield _introduction(model, table, is_weighted=any(bins.good_weight for bins in model.bins.values()))

    used = features[features["removed_because"].isna()].head(MAX_CHARTS)
    drawn = [_chart(table[table["feature"] == row["feature"]], row) for _, row in used.iterrows()]
    yield from drawn[:OPEN_CHARTS]
    if weaker := drawn[OPEN_CHARTS:]:
        yield Fold(counted(len(weaker), "weaker feature"), weaker)

    columns = {
        "label": ("Feature", "{}"),
        "words": ("Bin", "{}"),
        "n": ("Training rows", "{:,}"),
        "bad": ("Denied" if results.study.is_decision else "Bad", "{:,}"),
        "bad_rate": (
            f"{capital(results.bad)} rate (95% interval)",
            interval(".1%", "bad_rate", "bad_rate_low", "bad_rate_high"),
        ),
        "woe": ("WOE", "{:+.3f}"),
        "points": ("Points", "{}"),
    }
    yield Grid("The whole scorecard", table, columns, is_folded=True)
    yield from _removed(features.dropna(subset="removed_because"), results)
    yield from _by_period(results, words)


def _introduction(model: Model, table: pd.DataFrame, is_weighted: bool) -> str:
    scale = model.scale
    rows = table.groupby("feature")["n"].sum().max()
    return (
        f"An application's score is the sum of its bins' whole points, and higher is safer. {scale.base_points:g} "
        f"points stand for odds of {scale.base_odds:g} good to 1 bad, and every {scale.pdo:g} more double the odds. "
        f"The figures here are for the {counted(rows, 'training row')}"
        + (", with rates and weight of evidence (WOE) weighted. " if is_weighted else ". ")
        + "A value beyond the training range takes the end bin. A missing value or a category that training had too "
        f"few rows for takes neutral points; where it had fewer than {MIN_PEOPLE}, they are counted in the feature's "
        "largest bin so that no one's outcome shows."
    )


def _words(model: Model) -> pd.DataFrame:
    """For each feature and bin as the views name them, the words that a reader knows."""
    rows = []
    for feature in model.features:
        if bins := model.bins.get(feature.name):
            for label, words in zip(bins.labels, bin_words(feature, bins), strict=True):
                rows.append({"feature": feature.name, "bin": label, "label": capital(feature.label), "words": words})
    return pd.DataFrame(rows).drop_duplicates(["feature", "bin"])


def bin_words(feature: Feature, bins: Bins) -> list[str]:
    """Each bin in words, such as "620 to under 660" or "Over 80%"."""
    if bins.groups is not None:
        return [*(capital(", ".join(map(feature.say, group))) for group in bins.groups), "Missing", "Unseen category"]
    say = replace(feature, names={}).say  # An edge is a number, even where a value stands for a band.
    is_exact = len(set(map(say, bins.edges))) == len(bins.edges)
    words = []
    for low, high in bins.intervals:
        start, end = (None if math.isinf(edge) else say(edge) if is_exact else exact(edge) for edge in (low, high))
        words.append(_interval_words(start, end, bins.closed))
    words += [label.replace("= ", "Code ") for label in bins.labels[bins.ordinary : bins.missing]]
    return [*words, "Missing"]


def _interval_words(start: str | None, end: str | None, closed: str) -> str:
    if start is None and end is None:
        return "Any known value"
    if start is None:
        return f"Under {end}" if closed == "left" else f"{end} or less"
    if end is None:
        return f"{start} or more" if closed == "left" else f"Over {start}"
    return f"{start} to under {end}" if closed == "left" else f"Over {start} to {end}"


def _chart(bins: pd.DataFrame, feature: pd.Series) -> Chart:
    bins = bins[bins["n"] > 0]
    average = (bins["points"] * bins["n"]).sum() / bins["n"].sum()
    bins = bins.assign(
        name=bins["words"] + "  ·  " + [counted(points, "pt") for points in bins["points"]],
        difference=bins["points"] - average,
        effect=["raises risk" if points < average else "lowers risk" for points in bins["points"]],
    )
    axis = charts.number("difference", "Points against the average training row (higher is safer)")
    spec = charts.bars(bins, axis, "name", "effect")
    spec["layer"][0]["encoding"]["color"]["legend"] = None
    caption = f"Information value {feature['information_value']:.3f}. {SHAPES[feature['shape']]}"
    return Chart(bins["label"].iloc[0], spec, caption)


def _removed(features: pd.DataFrame, results: Results) -> Iterator[Block]:
    if features.empty:
        return
    features = features.assign(
        label=features["feature"].map(results.labels).map(capital),
        reason=features["removed_because"].map(capital) + ".",
    )
    columns = {
        "label": ("Feature", "{}"),
        "information_value": ("Information value", "{:.3f}"),
        "reason": ("Why it has no points", "{}"),
    }
    title = f"{counted(len(features), 'feature')} that the scorecard does not use"
    yield Grid(title, features[["feature", *columns]], columns, is_folded=len(features) > OPEN_CHARTS)


def _by_period(results: Results, words: pd.DataFrame) -> Iterator[Block]:
    counts = results.table(SCORECARD_BY_PERIOD).merge(words, on=["feature", "bin"])
    counts = counts[counts["n"] >= MIN_PEOPLE]
    if counts["period"].nunique() < 2:
        return
    columns = {
        "label": ("Feature", "{}"),
        "words": ("Bin", "{}"),
        "split": ("Split", "{}"),
        "period": ("Period", "{}"),
        "n": ("Rows", "{:,}"),
        "bad": ("Denied" if results.study.is_decision else "Bad", "{:,.0f}"),
    }
    yield Grid(f"The bins by period, where they hold {MIN_PEOPLE} rows or more", counts, columns, is_folded=True)
