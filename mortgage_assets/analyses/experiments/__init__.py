"""The slower comparisons that `mortgage experiments` runs."""

from mortgage_assets.analyses.experiments.tables import EXPERIMENT_DETAILS, EXPERIMENT_RESULTS, EXPERIMENT_TREES
from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.warehouse.step import STUDIES, Step

_DOCS = {
    "classifiers": "Eight learners over repeated splits and out of time, beside approving everyone.",
    "imbalance": "Five answers to rare bad loans, each judged on the whole test set.",
    "selection": "Chi-square against mutual information, and a tree as features are added.",
    "protected": "Readable trees with and without the protected attributes, for diagnosis only.",
    "economy": "Whether economic series that were known at the time add anything.",
    "leakage": "The same model with and without the fields that are filled in after the decision.",
}
_READS = {"economy": ("study_rows",), "leakage": ("applications",)}

_STEPS = tuple(
    Step(
        f"experiment_{name}",
        STUDIES,
        f"mortgage_assets.analyses.experiments.{name}:build",
        doc,
        version=1,
        tables=(EXPERIMENT_RESULTS, EXPERIMENT_DETAILS, EXPERIMENT_TREES),
        provides=("experiment",),
        needs=("study_dataset", "model", "predictions"),
        reads=_READS.get(name, ()),
        reads_all=("economy",) if name == "economy" else (),
        settings=("experiments", "seed", "source"),
        on_request=True,
    )
    for name, doc in _DOCS.items()
)
_SECTIONS = (Section("Experiments", "mortgage_assets.analyses.experiments.section:experiments", 90),)
ANALYSES = (Analysis("experiments", _STEPS, _SECTIONS),)
