"""Ways in which a model could be fooling us."""

from mortgage_assets.analyses.robustness import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "robustness",
        "study",
        "mortgage_assets.analyses.robustness.checks:build",
        "Shuffled labels, dropped features, a competing-risks hazard model, other seeds and the features left out.",
        tables=(tables.ROBUSTNESS, tables.INCIDENCE),
        needs=("predictions",),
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
