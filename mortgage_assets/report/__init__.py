"""One self-contained HTML report and a model card for each study."""

from mortgage_assets.analyses import experiments
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "report",
        "study",
        "mortgage_assets.report.page:build",
        "The report for the model-risk committee, in `reports/STUDY.html`, and the model card beside it.",
        needs=("recommendations",),
        uses=("cutoffs", "shap_importance", "reason_codes", *(step.name for step in experiments.STEPS)),
        reads=("transitions", "vintage_curves"),
    ),
)
