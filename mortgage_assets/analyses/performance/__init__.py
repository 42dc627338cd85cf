"""Ranking, calibration and stability, and the choice of the champion."""

from mortgage_assets.analyses.performance import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "metrics",
        "study",
        "mortgage_assets.analyses.performance.evaluation:build",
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
)
