"""Portfolio history from every row of each agency: transitions, vintage curves, losses and a forecast."""

from mortgage_assets.analyses.interface import Analysis, Section
from mortgage_assets.analyses.portfolio.tables import portfolio_tables
from mortgage_assets.loans.agency import Agency, agencies
from mortgage_assets.warehouse.step import Step


def _steps(agency: Agency) -> tuple[Step, ...]:
    tables = portfolio_tables(agency.prefix)
    transitions = Step(
        tables.transitions.name,
        agency.vintages,
        "mortgage_assets.analyses.portfolio.transitions:build",
        "Monthly moves between delinquency states, and the Markov forecast that follows from them.",
        version=1,
        tables=(tables.transitions, tables.forecasts),
        provides=("portfolio",),
    )
    curves = Step(
        tables.vintage_curves.name,
        agency.vintages,
        "mortgage_assets.analyses.portfolio.history:build",
        "Underwriting and delinquency by quarter, cumulative curves, cures and loss severity.",
        version=1,
        tables=(
            tables.vintage_curves,
            tables.quarterly_originations,
            tables.quarterly_delinquency,
            tables.vintage_losses,
        ),
        provides=("portfolio",),
        needs=(agency.tables.cohorts.name,),
    )
    return agency.step(transitions), agency.step(curves)


ANALYSES = (
    Analysis(
        "portfolio",
        steps=tuple(step for agency in agencies() for step in _steps(agency)),
        sections=(Section("Portfolio history", "mortgage_assets.analyses.portfolio.section:portfolio", 20),),
        views=tuple(view for agency in agencies() for view in portfolio_tables(agency.prefix).views),
    ),
)
