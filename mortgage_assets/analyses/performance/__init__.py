"""Ranking, calibration and stability, and the choice of the champion."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.performance import tables
from mortgage_assets.sources.freddie import VINTAGES as VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "metrics",
        STUDIES,
        "mortgage_assets.analyses.performance.evaluation:build",
        "Ranking and calibration with intervals, stability, and whether boosting adds anything.",
        version=1,
        tables=(
            *(tables.METRICS, tables.SEGMENT_METRICS, tables.CURVES, tables.CALIBRATION_BANDS),
            *(tables.STABILITY, tables.SCORECARD_BY_PERIOD, tables.VERDICTS),
        ),
        needs=("study_dataset", "model", "predictions"),
        settings=("validation", "champion", "seed"),
        warnings={
            "ranks_well": "The champion's test AUC reaches the minimum",
            "is_plausible": "No test AUC is so high that a field is probably leaking",
            "is_calibrated": "The champion's calibration error and level are within tolerance, in each test period",
            "population_is_stable": "No feature or score has drifted from the training rows",
        },
    ),
)
_SECTIONS = (
    Section("Performance", "mortgage_assets.analyses.performance.section:performance", 40),
    Section("Stability", "mortgage_assets.analyses.performance.section:stability", 50),
)
ANALYSES = (Analysis("performance", _STEPS, _SECTIONS),)
