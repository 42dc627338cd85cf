"""Lifetime and stress loss. Nothing is built until `mortgage loss` has recorded a portfolio."""

from mortgage_assets.analyses.interface import Analysis
from mortgage_assets.analyses.loss import tables
from mortgage_assets.warehouse.step import Family, Step

_HERE = "mortgage_assets.analyses.loss"
PORTFOLIOS = Family(
    "portfolio", "Portfolio", "portfolio", keys=f"{_HERE}.request:portfolio_names", is_published_whole=True
)
_REVERSION = (
    "loss.reversion_months",
    "loss.long_run_house_price_growth_pct",
    "loss.long_run_unemployment_pct",
    "loss.long_run_mortgage_rate_pct",
)
_STEPS = (
    Step(
        "loss_scenarios",
        PORTFOLIOS,
        f"{_HERE}.scenarios:build",
        "The scenarios that a portfolio is projected under, and their weights.",
        version=1,
        tables=(tables.LOSS_SCENARIOS,),
        reads_all=("economy", "histories"),
        files=f"{_HERE}.request:scenario_hashes",
        settings=("loss.portfolios", "loss.what_if_scenarios"),
    ),
    Step(
        "loss_date",
        PORTFOLIOS,
        f"{_HERE}.scenarios:build_date",
        "The as-of month. It stands alone so that a new scenario does not have the histories read again.",
        version=1,
        needs=("loss_scenarios",),
        reads_all=("economy", "histories"),
        settings=("loss.portfolios",),
    ),
    Step(
        "portfolio_loans",
        PORTFOLIOS,
        f"{_HERE}.portfolio:build",
        "The loans to project: the agency loans that are open at the as-of month, or the user's tape.",
        version=1,
        tables=(tables.PORTFOLIO_LOANS,),
        needs=("loss_date",),
        reads_all=("histories",),
        files=f"{_HERE}.request:tape_hash",
        settings=("loss.portfolios",),
        warnings={"open_loans_are_reported": "No agency loan's files end before the as-of month while it is open"},
    ),
    Step(
        "loss_sample",
        PORTFOLIOS,
        f"{_HERE}.sampling:build",
        "A bounded, weighted sample of every agency's monthly moves up to the as-of month.",
        version=1,
        tables=(tables.LOSS_SAMPLE,),
        needs=("loss_date",),
        after=("portfolio_loans",),
        reads_all=("histories",),
        settings=("seed", "loss.sample_months"),
    ),
    Step(
        "loss_model",
        PORTFOLIOS,
        f"{_HERE}.fitting:build",
        "Monthly transitions and severity, fitted on what was known at the as-of month.",
        version=1,
        tables=(tables.LOSS_COEFFICIENTS,),
        needs=("loss_date", "loss_sample"),
        reads_all=("economy",),
    ),
    Step(
        "expected_loss",
        PORTFOLIOS,
        f"{_HERE}.expected:build",
        "Every loan projected to maturity under each scenario, and what changed since the previous run.",
        version=1,
        tables=(
            tables.EXPECTED_LOSS,
            tables.LOAN_LOSSES,
            tables.LOSS_BREAKDOWNS,
            tables.SCENARIO_PATHS,
            tables.LOSS_CHANGES,
        ),
        needs=("loss_scenarios", "loss_date", "portfolio_loans", "loss_model"),
        reads_all=("economy",),
        reads_itself=True,
        settings=_REVERSION,
        gates={"reconciles": "In every month, balances roll forward and each loan's probabilities add up to 1"},
        warnings={
            "loans_within_experience": "At most 5% of the balance lies outside the histories' range on any factor",
            "scenarios_within_experience": "No scenario takes over 5% of the balance beyond the histories' range",
        },
    ),
    Step(
        "loss_backtest",
        PORTFOLIOS,
        f"{_HERE}.backtest:build",
        "The model fitted at a past month and run through the actual economy, beside a plain Markov forecast.",
        version=1,
        tables=(tables.LOSS_BACKTEST,),
        needs=("loss_date", "loss_sample"),
        after=("expected_loss",),
        reads_all=("economy", "histories"),
        settings=("loss.portfolios", "loss.backtest_months"),
        if_skipped="No back-test",
        warnings={"backtest_is_close": "The back-test's cumulative loss is within 15% of the actual loss"},
    ),
    Step(
        "loss_report",
        PORTFOLIOS,
        f"{_HERE}.report:build",
        "The portfolio's report.",
        version=1,
        provides=("report",),
        needs=("loss_scenarios", "loss_date", "portfolio_loans", "loss_model", "expected_loss"),
        uses=("loss_backtest",),
    ),
)
ANALYSES = (Analysis("loss", _STEPS),)
