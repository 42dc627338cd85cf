"""The slower comparisons that `mortgage experiments` runs."""

from mortgage_assets.analyses.experiments.tables import EXPERIMENT_DETAILS, EXPERIMENT_RESULTS, EXPERIMENT_TREES
from mortgage_assets.warehouse.step import Step

_DOCS = {
    "classifiers": "Eight learners over repeated splits and out of time, beside approving everyone.",
    "imbalance": "Five answers to rare bad loans, each judged on the whole test set.",
    "selection": "Chi-square against mutual information, and a tree as features are added.",
    "protected": "Readable trees with and without the protected attributes, for diagnosis only.",
    "economy": "Whether economic series that were known at the time add anything.",
    "leakage": "On HMDA: the same model with and without the fields that are filled in after the decision.",
}

STEPS = tuple(
    Step(
        f"experiment_{name}",
        "study",
        f"mortgage_assets.analyses.experiments.{name}:build",
        doc,
        tables=(EXPERIMENT_RESULTS, EXPERIMENT_DETAILS, EXPERIMENT_TREES),
        needs=("predictions",),
        reads_series=name == "economy",
        settings=("experiments",),
        on_request=True,
    )
    for name, doc in _DOCS.items()
)
