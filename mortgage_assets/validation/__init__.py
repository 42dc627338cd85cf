"""Metrics with intervals, stability, robustness, and the verdict on boosting."""

from mortgage_assets.warehouse.step import Step
from mortgage_assets.warehouse.tables import validation as tables

STEPS = (
    Step(
        "metrics",
        "study",
        "mortgage_assets.validation.evaluation:build",
        "Ranking and calibration with intervals, stability, and whether boosting adds anything.",
        tables=(
            *(tables.METRICS, tables.SEGMENT_METRICS, tables.CURVES, tables.CALIBRATION_BANDS),
            *(tables.STABILITY, tables.SCORECARD_BY_PERIOD, tables.VERDICTS),
        ),
        needs=("predictions",),
        settings=("validation", "champion"),
        warnings={
            "ranks_well": "The champion's test AUC reaches the minimum",
            "is_plausible": "No test AUC is so high that a field is probably leaking",
            "is_calibrated": "The champion's calibration error and level are within tolerance, in each test period",
            "population_is_stable": "No feature or score has drifted from the training rows",
        },
    ),
    Step(
        "robustness",
        "study",
        "mortgage_assets.validation.robustness:build",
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
