"""What drives each model, and the adverse action reasons."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.cutoffs import shown_thresholds
from mortgage_assets.analyses.reasons import tables
from mortgage_assets.analyses.reasons.tables import ILLUSTRATIVE_REASON_CODES, REASON_CODES
from mortgage_assets.report import charts
from mortgage_assets.report.charts import number
from mortgage_assets.report.elements import Block, Chart, Heading
from mortgage_assets.report.results import Results


def reasons(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    near = (
        "the 5% of training rows just above the cut-off"
        if results.settings.reasons.reference == "cutoff"
        else "all training rows"
    )
    yield (
        f"A reason is a feature that raised this applicant's risk against {near}, by its exact Shapley value; for the "
        "scorecard that is the shortfall in points. Features that tell one story are merged. A notice that cites a "
        "credit score also needs the credit bureau's key factors, which this data does not have."
    )
    ranked = results.table(tables.SHAP_IMPORTANCE).assign(label=lambda f: f["feature"].map(results.labels))
    order = list(ranked.groupby("feature")["importance"].max().nlargest(12).index)
    ranked = pd.concat(ranked[ranked["feature"] == name] for name in order)
    size = number("importance", "Mean absolute Shapley value, log-odds")
    yield Chart(
        "What drives each model", charts.bars(ranked, size, "label", "model", side_by_side=True), name="importance"
    )
    is_illustrative = shown_thresholds(results.inputs, results.name)[results.champion][1]
    given = results.inputs.read(
        ILLUSTRATIVE_REASON_CODES if is_illustrative else REASON_CODES, results.name, ["model", "rank", "feature"]
    )
    if len(
        first := given[(given["model"] == results.champion) & (given["rank"] == 1)]["feature"]
        .map(results.labels)
        .value_counts()
        .reset_index()
    ):
        title = "Principal reasons" + (" at the illustrative cut-off" if is_illustrative else "")
        yield Chart(title, charts.bars(first, number("count", "Declined test rows"), "feature"))
    for name in order[:4]:
        own, value = (
            results.table(tables.SHAP_DEPENDENCE, feature=name),
            number("contribution", "Shapley value, log-odds"),
        )
        if len(own):
            spec = charts.intervals(own, value, "bin", "model", charts.rule("x", 0), side_by_side=True)
            yield Chart(
                f"Dependence on {results.labels[name]}",
                spec,
                "Mean, and 10th to 90th percentile, against all training rows.",
            )
    examples = results.table(tables.WORKED_EXAMPLES, model=results.champion)
    if len(examples):
        yield Heading("Worked examples")
        yield (
            "These applicants are invented: each is a rounded blend of at least ten declined rows, and is none of "
            "them. Features that tell one story give a reason only if their sum raises the risk."
        )
    for count, rows in examples.groupby("example"):
        rows = (
            rows[(rows["contribution"].abs().rank(ascending=False, method="first") <= 7) | rows["rank"].notna()]
            .sort_values("contribution", ascending=False)
            .assign(
                name=lambda f: f["feature"].map(results.labels) + ": " + f["value"],
                effect=lambda f: np.where(f["contribution"] > 0, "raises risk", "lowers risk"),
            )
        )
        listed = examples[examples["example"] == count].dropna(subset="rank").sort_values("rank")
        title = f"Applicant {count}: {rows['probability'].iloc[0]:.1%} risk" + (
            " (illustrative cut-off)" if rows["is_illustrative"].iloc[0] else ""
        )
        caption = "Reasons given:\n" + "\n".join(f"{row.rank:.0f}. {row.reason}" for row in listed.itertuples())
        yield Chart(
            title,
            charts.bars(rows, number("contribution", "Log-odds against the reference group"), "name", "effect"),
            caption,
        )
