"""What drives each model, and the adverse action reasons."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.cutoffs import shown_thresholds
from mortgage_assets.analyses.reasons import tables
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Grid, Heading, capital, counted
from mortgage_assets.report.results import Results
from mortgage_assets.scoring.reasons import CREDIT_SCORE_NOTE

MOST_FEATURES, MOST_DEPENDENCES, MOST_BARS = 12, 4, 7
BASELINES = {"cutoff": "the 5% of training rows that just pass the cut-off", "all": "all training rows"}


def reasons(results: Results) -> Iterator[Block]:
    if not results.champion or results.skipped("reason_codes") or results.skipped("shap_importance"):
        return
    yield (
        "An adverse action reason is a knock-out rule that the applicant fails, or a feature that raised their risk "
        f"against the baseline, which is {BASELINES[results.settings.reasons.reference]}. Features are ranked by exact "
        "Shapley values, which for a scorecard are the shortfall in points, and each reason group is cited once. "
        + CREDIT_SCORE_NOTE
    )
    yield from _frequencies(results)
    yield from _drivers(results)
    yield from _examples(results)


def _to_check(row: Any) -> str:
    doubt = "" if pd.isna(row["doubt"]) else f"Check its credit sense. {row['doubt']}"
    return " ".join(filter(None, ["Needs your wording." if row["needs_wording"] else "", doubt]))


def _frequencies(results: Results) -> Iterator[Block]:
    summary = results.table(tables.REASON_SUMMARY, model=results.champion)
    if summary.empty:
        yield "No test row is declined, so there are no reasons to list."
        return
    is_illustrative = shown_thresholds(results.inputs, results.name)[results.champion][1]
    declined = counted(summary["principal"].sum(), "test row")
    title = f"Reasons given for the {declined} that {results.champion_name} declines"
    summary = summary.assign(to_check=[_to_check(row) for row in summary.to_dict("records")])
    yield Grid(
        title + (" at the illustrative cut-off" if is_illustrative else ""),
        summary,
        {
            "wording": ("Reason", lambda row: row["wording"].replace("{value}", "[value]")),
            "code": ("Code", "{}"),
            "n": ("Given", "{:,}"),
            "share": ("Share of declines", "{:.1%}"),
            "principal": ("As principal reason", "{:,}"),
            "to_check": ("Before sending", "{}"),
        },
        tones={"to_check": lambda row: "amber" if row["to_check"] else ""},
    )


def _drivers(results: Results) -> Iterator[Block]:
    ranked = results.table(tables.SHAP_IMPORTANCE)
    order = list(ranked.groupby("feature")["importance"].max().nlargest(MOST_FEATURES).index)
    if not order:
        return
    ranked = pd.concat(ranked[ranked["feature"] == name] for name in order)
    ranked["label"] = ranked["feature"].map(results.labels).map(capital)
    size = number("importance", "Mean absolute Shapley value, log-odds")
    yield Chart(
        "What drives each model",
        charts.bars(ranked, size, "label", "model", side_by_side=True),
        "On test rows, against all training rows.",
        name="importance",
    )
    for name in order[:MOST_DEPENDENCES]:
        bins = results.table(tables.SHAP_DEPENDENCE, feature=name)
        if len(bins):
            value = number("contribution", "Shapley value, log-odds")
            yield Chart(
                f"Dependence on {results.labels[name]}",
                charts.intervals(bins, value, "bin", "model", charts.rule("x", 0), side_by_side=True),
                "The mean of test rows, with their 10th to 90th percentile, against all training rows.",
            )


def _examples(results: Results) -> Iterator[Block]:
    examples = results.table(tables.WORKED_EXAMPLES, model=results.champion)
    if examples.empty:
        return
    yield Heading("Worked examples")
    yield (
        "These applicants are invented: each is a rounded blend of at least ten declined rows, and is none of them. "
        "The features of a reason group give a reason only if their sum raises the risk."
    )
    for example, rows in examples.groupby("example"):
        given = rows.dropna(subset="rank").sort_values("rank")
        is_large = rows["contribution"].abs().rank(ascending=False, method="first") <= MOST_BARS
        bars = rows[is_large | rows["rank"].notna()].sort_values("contribution", ascending=False)
        bars["name"] = [
            f"{capital(results.labels.get(row.feature, row.feature))}: {row.value}" for row in bars.itertuples()
        ]
        bars["effect"] = np.where(bars["contribution"] > 0, "raises risk", "lowers risk")
        title = f"Applicant {example}: probability of {rows['probability'].iloc[0]:.1%}"
        yield Chart(
            title + (" (illustrative cut-off)" if rows["is_illustrative"].iloc[0] else ""),
            charts.bars(bars, number("contribution", "Log-odds against the baseline"), "name", "effect"),
            "Reasons given:\n" + "\n".join(f"{row.rank:.0f}. {row.reason}" for row in given.itertuples()),
        )
