"""What HMDA's post-decision fields do to a model's figures."""

from mortgage_assets.analyses.experiments.bench import Bench, held_rows
from mortgage_assets.errors import Skip
from mortgage_assets.models.boosting.estimator import Boosted, Recipe
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.sources.offered import select_list
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

LEAKS = [
    Feature("purchaser_type", "category", "purchaser type"),
    Feature("rate_spread_pct", "number", "rate spread"),
    Feature("hoepa_status", "category", "HOEPA status"),
    Feature("interest_rate_pct", "number", "interest rate"),
]
PUBLISHED, HONEST = "published: action 2 as a denial, random split", "honest: our label and split"
WITH, WITHOUT = "with post-decision fields", "without them"


def build(stage: Stage) -> None:
    if stage.study.source not in ("hmda", "hmda_historic"):
        raise Skip("it is about HMDA's fields")
    bench = Bench(stage)
    data = bench.data.at_most(20 * bench.settings.rows, bench.seed)
    with connect(stage.inputs, HMDA_APPLICATIONS) as connection:
        connection.register("wanted", data.rows[["row_id"]])
        found = connection.sql(f"""
            SELECT row_id, action_taken, {select_list(LEAKS)} FROM hmda_applications JOIN wanted
            ON year = row_id[:4]::INT AND record = row_id[6:]::INT""").df()
    found = found.set_index("row_id").loc[data.rows["row_id"]].reset_index(drop=True)
    X, not_originated, f1 = data.inputs.join(found), (found["action_taken"] != 1).to_numpy(), {}
    for protocol, y, held in (
        (PUBLISHED, not_originated, held_rows(not_originated, bench.seed)),
        (HONEST, data.y, (data.rows["split"] == "test").to_numpy()),
    ):
        for variant, features in ((WITH, data.study.features + LEAKS), (WITHOUT, data.study.features)):
            model = Boosted("lightgbm", Recipe(5, 5, 0.6, 0.08, 250), features, bench.seed).fit(X[~held], y[~held])
            scores = model.decision_function(X[held])
            f1[protocol, variant] = bench.judge(variant, int((~held).sum()), y[held], scores, scores > 0, protocol)[
                "f1_approve"
            ]
        f1[protocol, ""] = bench.judge_everyone(y[held], protocol)["f1_approve"]
    bench.finish(
        "Under the protocol of published studies, with purchaser type, rate spread, HOEPA status and interest rate "
        f"kept, the F1 score for approvals is {f1[PUBLISHED, WITH]:.3f}, where approving everyone scores "
        f"{f1[PUBLISHED, '']:.3f}. Those fields are filled in after the decision. Without them, under the honest "
        f"protocol, it is {f1[HONEST, WITHOUT]:.3f} against {f1[HONEST, '']:.3f}."
    )
