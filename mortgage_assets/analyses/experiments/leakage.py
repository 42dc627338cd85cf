"""What fields that are filled in after the decision do to a model's figures."""

from mortgage_assets.analyses.experiments.bench import EVERYONE, Bench, held_rows
from mortgage_assets.errors import Skip
from mortgage_assets.models.general import flexible_classifier
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.warehouse.stage import Stage

PUBLISHED = "published: action 2 as a denial, random split"
HONEST = "honest: our label and split"
WITH = "with post-decision fields"
WITHOUT = "without them"


def build(stage: Stage) -> None:
    """Fit with and without those fields, under the protocol of published studies and under the study's own."""
    post_decision_fields = SOURCES[stage.study.source].offer("post_decision_fields")
    if not post_decision_fields:
        raise Skip("its source has no fields that are filled in after the decision")
    bench = Bench(stage)
    data = bench.data.split("train", "test").at_most(20 * bench.settings.rows, bench.seed)
    later = post_decision_fields(stage.inputs, data.rows["row_id"])
    X = data.inputs.join(later.X)

    f1 = {}
    for protocol, y, held in (
        (PUBLISHED, later.is_not_originated, held_rows(later.is_not_originated, bench.seed)),
        (HONEST, data.y, (data.rows["split"] == "test").to_numpy()),
    ):
        for variant, features in ((WITH, data.study.features + later.features), (WITHOUT, data.study.features)):
            model = flexible_classifier(features, bench.seed, depth=5, trees=250, learning_rate=0.08, leaf_weight=5)
            scores = model.fit(X[~held], y[~held]).margin(X[held])
            metrics = bench.judge(variant, int((~held).sum()), y[held], scores, scores > 0, protocol)
            f1[protocol, variant] = metrics["f1_approve"]
        f1[protocol, EVERYONE] = bench.judge_everyone(y[held], protocol)["f1_approve"]
    bench.finish_unweighted(
        f"Under the protocol of published studies, which keep the {', '.join(f.label for f in later.features)}, the F1 "
        f"score for approvals is {f1[PUBLISHED, WITH]:.3f}, where approving everyone scores "
        f"{f1[PUBLISHED, EVERYONE]:.3f}. Those fields are filled in after the decision. Without them, under the honest "
        f"protocol, it is {f1[HONEST, WITHOUT]:.3f} against {f1[HONEST, EVERYONE]:.3f}."
    )
