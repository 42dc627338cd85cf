"""Portfolio history from every Freddie Mac row: transitions, vintage curves, losses and a forecast."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.portfolio import tables
from mortgage_assets.sources.freddie import VINTAGES
from mortgage_assets.warehouse.step import EVERY_STEP as EVERY_STEP
from mortgage_assets.warehouse.step import STUDIES as STUDIES
from mortgage_assets.warehouse.step import Step

_STEPS = (
    Step(
        "transitions",
        VINTAGES,
        "mortgage_assets.analyses.portfolio.transitions:build",
        "Monthly moves between delinquency states, and the Markov forecast that follows from them.",
        version=1,
        tables=(tables.TRANSITIONS, tables.FORECASTS),
        provides=("portfolio",),
        needs=("freddie_originations",),
    ),
    Step(
        "vintage_curves",
        VINTAGES,
        "mortgage_assets.analyses.portfolio.history:build",
        "Underwriting and delinquency by quarter, cumulative curves, cures and loss severity.",
        version=1,
        tables=(
            tables.VINTAGE_CURVES,
            tables.QUARTERLY_ORIGINATIONS,
            tables.QUARTERLY_DELINQUENCY,
            tables.VINTAGE_LOSSES,
        ),
        provides=("portfolio",),
        needs=("freddie_originations", "freddie_cohorts"),
    ),
)
_SECTIONS = (Section("Portfolio history", "mortgage_assets.analyses.portfolio.section:portfolio", 20),)
ANALYSES = (Analysis("portfolio", _STEPS, _SECTIONS, views=(tables.TRANSITION_MATRIX, tables.STAY_CURRENT)),)
