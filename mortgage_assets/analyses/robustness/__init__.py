"""Ways in which a model could be fooling us."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.robustness import tables
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "robustness",
        STUDIES,
        "mortgage_assets.analyses.robustness.checks:build",
        "Shuffled labels, dropped features, a competing-risks hazard model, other seeds and the features left out.",
        version=1,
        tables=(tables.ROBUSTNESS, tables.INCIDENCE),
        needs=("study_dataset", "model", "predictions"),
        settings=("seed",),
        warnings={
            "shuffled_labels": "With shuffled labels the AUC is 0.5",
            "top_features_matter": "Dropping the top three features lowers the AUC",
            "hazard_model_agrees": "A hazard model with prepayment as a competing risk ranks loans alike",
            "ranking_is_stable": "Other seeds rank the features alike",
            "directions_make_sense": "Each feature moves risk the way that economics and the raw data suggest",
            "little_is_left_out": "The features that are on request would add less than 0.01 of AUC",
        },
    ),
)
_SECTIONS = (Section("Robustness", "mortgage_assets.analyses.robustness.section:robustness", 55),)
ANALYSES = (Analysis("robustness", _STEPS, _SECTIONS),)
