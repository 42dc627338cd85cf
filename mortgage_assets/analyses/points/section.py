"""The points table."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.performance.tables import SCORECARD_BY_PERIOD
from mortgage_assets.models.tables import SCORECARD, SCORECARD_FEATURES
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Fold, Grid, capital
from mortgage_assets.report.results import Results


def scorecard(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    scale, features, bins = results.settings.scorecard, results.table(SCORECARD_FEATURES), results.table(SCORECARD)
    yield (
        f"A row's score is the sum of its bins' whole points. {scale.base_points:g} points stand for odds of "
        f"{scale.base_odds:g} good to 1 bad, and every {scale.pdo:g} more double the odds. A bin includes its lower "
        "edge. A value beyond the training range takes the end bin; an unseen category, or a gap that training never "
        "had, takes a WOE of 0. All three are flagged when scoring."
    )
    features = features.sort_values("information_value", ascending=False).assign(
        label=lambda f: f["feature"].map(results.labels)
    )
    kept, drawn = features[features["removed_because"].isna()], []
    named = {feature.name: feature for feature in results.study.features}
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
    yield Grid("The frozen bins by period", results.table(SCORECARD_BY_PERIOD), columns, is_folded=True)
