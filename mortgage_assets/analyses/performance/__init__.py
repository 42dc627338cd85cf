"""Ranking, calibration and stability, and the choice of the champion."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.performance import findings, tables
from mortgage_assets.warehouse.step import STUDIES, Step

_STEPS = (
    Step(
        "metrics",
        STUDIES,
        "mortgage_assets.analyses.performance.evaluation:build",
        "Ranking and calibration with intervals, stability, and the choice of the champion.",
        version=1,
        tables=(
            *(tables.METRICS, tables.SEGMENT_METRICS, tables.CURVES, tables.CALIBRATION_BANDS),
            *(tables.STABILITY, tables.SCORECARD_BY_PERIOD, tables.VERDICTS),
        ),
        needs=("study_dataset", "predictions"),
        uses=("model",),
        settings=("validation", "champion", "kind", "seed"),
        findings=findings.ALL,
    ),
)
_SECTIONS = (
    Section("Performance", "mortgage_assets.analyses.performance.section:performance", 40),
    Section("Stability", "mortgage_assets.analyses.performance.section:stability", 50),
)
ANALYSES = (Analysis("performance", _STEPS, _SECTIONS),)
