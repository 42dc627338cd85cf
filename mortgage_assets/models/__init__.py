"""The credit models, and their predictions."""

from mortgage_assets.models.tables import PREDICTIONS
from mortgage_assets.models.versions.approval import APPROVAL_HASH
from mortgage_assets.warehouse.step import STUDIES, Step

STEPS = (
    Step(
        "predictions",
        STUDIES,
        "mortgage_assets.models.predictions:build",
        "Every model's calibrated probability for every row.",
        version=1,
        tables=(PREDICTIONS,),
        needs=("study_dataset",),
        uses=("model",),
        files=APPROVAL_HASH,
        settings=("kind", "cutoff", "higher_is_riskier"),
        if_skipped="No models",
    ),
)
