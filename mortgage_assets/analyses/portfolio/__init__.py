"""Portfolio history from every Freddie Mac row: transitions, vintage curves, losses and a forecast."""

from mortgage_assets.analyses.portfolio import tables
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "transitions",
        "vintage",
        "mortgage_assets.analyses.portfolio.transitions:build",
        "Monthly moves between delinquency states, and the Markov forecast that follows from them.",
        tables=(tables.TRANSITIONS, tables.FORECASTS),
        needs=("freddie_originations",),
    ),
    Step(
        "vintage_curves",
        "vintage",
        "mortgage_assets.analyses.portfolio.history:build",
        "Underwriting and delinquency by quarter, cumulative curves, cures and loss severity.",
        tables=(
            tables.VINTAGE_CURVES,
            tables.QUARTERLY_ORIGINATIONS,
            tables.QUARTERLY_DELINQUENCY,
            tables.VINTAGE_LOSSES,
        ),
        needs=("freddie_cohorts",),
    ),
)
