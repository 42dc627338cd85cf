"""Ways in which a model could be fooling us."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.robustness import findings, tables
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "robustness",
        STUDIES,
        "mortgage_assets.analyses.robustness.checks:build",
        "Shuffled labels, dropped features, a competing-risks hazard model, other samples and the features left out.",
        version=1,
        tables=(tables.ROBUSTNESS, tables.INCIDENCE),
        needs=("study_dataset", "model", "predictions", "metrics"),
        settings=("seed",),
        findings=findings.ALL,
    ),
)
_SECTIONS = (Section("Robustness", "mortgage_assets.analyses.robustness.section:robustness", 55),)
ANALYSES = (Analysis("robustness", _STEPS, _SECTIONS),)
