"""The tables of a portfolio's loss projection. A default is a liquidation."""

from mortgage_assets.analyses.loss.states import OPEN_STATES
from mortgage_assets.sources.economy.tables import ECONOMIC_SCENARIOS
from mortgage_assets.warehouse.schema import Table, count, date, flag, number, small, text, tiny

WEIGHTED = "Weighted"
PORTFOLIO = text("portfolio", "The portfolio's name", required=True)
_SCENARIO = text("scenario", f"The scenario's name, or `{WEIGHTED}` for the average under your weights", required=True)
_LOAN_ID = text("loan_id", "The agency's or the tape's id; else the tape's row number", required=True)
_STATUS_CODES = ", ".join(f"{code} {name}" for code, name in enumerate(OPEN_STATES))

LOAN_COLUMNS = (
    small("vintage", "Origination year"),
    text("state", "Postal code of the state or territory"),
    text("postal_prefix", "First three digits of the ZIP code"),
    date("first_payment_month", "Month of the first payment", required=True),
    number("original_balance_usd", "Original balance"),
    number("original_rate_pct", "Note rate at origination"),
    number("term_months", "Original term"),
    number("ltv_pct", "Original LTV"),
    number("cltv_pct", "Original combined LTV"),
    number("dti_pct", "DTI at origination"),
    number("credit_score", "Credit score at origination"),
    number("insurance_pct", "Mortgage insurance coverage"),
    number("is_cash_out", "1 for a cash-out refinance, else 0; null if unknown"),
    number("is_investment", "1 for an investment property, else 0; null if unknown"),
    date("month", "The month at whose end the following holds", required=True),
    tiny("status", _STATUS_CODES, low=0, high=len(OPEN_STATES) - 1, required=True),
    number("balance_usd", "Unpaid balance", low=0, required=True),
    number("rate_pct", "Current note rate"),
    flag("is_relief", "In forbearance or under disaster relief"),
)
_LOSS_COLUMNS = (
    number("default_usd", "Expected balance liquidated over the life"),
    number("loss_usd", "Expected lifetime loss", low=0),
    number("discounted_loss_usd", "The same, discounted at the note rate"),
    number("nine_quarter_loss_usd", "Expected loss on liquidations in the first 27 months"),
    number("discounted_nine_quarter_loss_usd", "The same, discounted at the note rate"),
)
LOSS_MEASURES = [column.name for column in _LOSS_COLUMNS]

LOSS_SCENARIOS = Table(
    "loss_scenarios",
    "One point on the path of a scenario that a portfolio is projected under.",
    (PORTFOLIO, *ECONOMIC_SCENARIOS.columns[1:]),
)
LOSS_SAMPLE = Table(
    "loss_sample",
    "A sampled move of an agency loan from one month to the next, up to the as-of month.",
    (
        PORTFOLIO,
        *LOAN_COLUMNS,
        tiny("next_status", "The status a month later; 6 prepaid, 7 liquidated", required=True),
        number("weight", "The number of such moves that it stands for", low=1),
        number("loss_usd", "A liquidation's net loss, if it was known by the as-of month"),
        date("sale_month", "The month of that sale"),
        number("months_in_default", "Months from the loan's last current month to the sale"),
    ),
)
LOSS_COEFFICIENTS = Table(
    "loss_coefficients",
    "One term of an equation at one knot. Effects add up, and are linear between knots and flat beyond them.",
    (
        PORTFOLIO,
        text("equation", "A state and a move, given that no earlier move was made; or `severity`"),
        count("events", "The sampled moves or sales that it rests on"),
        text("term", "The driver"),
        number("knot", "The driver's value"),
        number("effect", "Log-odds for a move; a share of the balance for severity"),
    ),
)
PORTFOLIO_LOANS = Table(
    "portfolio_loans",
    "A loan that is open at the as-of month.",
    (
        PORTFOLIO,
        _LOAN_ID,
        *LOAN_COLUMNS,
        small("months_left", "Months to maturity", low=1, required=True),
        number("reported_ltv_pct", "The tape's own current LTV, which is used in place of the index's"),
    ),
)
EXPECTED_LOSS = Table(
    "expected_loss",
    "One month of a portfolio's projection under one scenario.",
    (
        PORTFOLIO,
        _SCENARIO,
        date("month", "The month projected; the first follows the as-of month", required=True),
        number("balance_usd", "Expected balance at the start of the month", low=0),
        number("default_usd", "Expected balance liquidated in it", low=0),
        number("prepaid_usd", "Expected balance prepaid in it", low=0),
        number("loss_usd", "Expected net loss on those liquidations", low=0),
        number("discounted_loss_usd", "That loss, discounted at each loan's note rate to the as-of month"),
        number("scheduled_principal_usd", "Expected scheduled principal"),
        number("closing_balance_usd", "Expected balance at the end of the month"),
        number("open_loans", "Expected loans open at the end of the month"),
        number("defaulted_loans", "Expected loans liquidated in it"),
        number("prepaid_loans", "Expected loans prepaid in it"),
        number("matured_loans", "Expected loans that make their last scheduled payment in it"),
    ),
    key=("scenario", "month"),
)
LOAN_LOSSES = Table(
    "loan_losses",
    "One loan's projection under one scenario.",
    (
        PORTFOLIO,
        _SCENARIO,
        _LOAN_ID,
        small("vintage", "Origination year"),
        text("state", "Postal code of the state or territory"),
        number("credit_score", "Credit score at origination"),
        number("current_ltv_pct", "LTV at the as-of month: the tape's, else by the house price index"),
        text("status", "Delinquency status at the as-of month"),
        number("balance_usd", "Unpaid balance at the as-of month"),
        number("default_probability", "Lifetime probability of liquidation"),
        number("prepayment_probability", "Lifetime probability of prepayment"),
        *_LOSS_COLUMNS,
    ),
)
LOSS_BREAKDOWNS = Table(
    "loss_breakdowns",
    "A segment of a portfolio under one scenario. Segments of under ten loans are pooled.",
    (
        PORTFOLIO,
        _SCENARIO,
        text("dimension", "all, vintage, state, credit_score, current_ltv or status"),
        text("segment", "The year, state, band or status"),
        count("loans", "Loans open at the as-of month"),
        number("balance_usd", "Their unpaid balance"),
        *_LOSS_COLUMNS,
    ),
    key=("scenario", "dimension", "segment"),
)
SCENARIO_PATHS = Table(
    "scenario_paths",
    "The economy that a projection ran through, in one state and month, reversion included.",
    (
        PORTFOLIO,
        _SCENARIO,
        text("area", "US or a state's postal code"),
        small("months_ahead", "Months after the as-of month"),
        number("house_prices", "House prices over those of the as-of month"),
        number("lagged_house_prices", "What the model uses: prices two months earlier, over the same at the start"),
        number("unemployment_pct", "Unemployment rate"),
        number("mortgage_rate_pct", "Market mortgage rate"),
    ),
)
LOSS_CHANGES = Table(
    "loss_changes",
    "One step of the walk from the previous run's undiscounted lifetime loss to this run's.",
    (
        PORTFOLIO,
        text("scenario", "A scenario of both runs, or `Headline`"),
        date("previous_as_of", "The previous run's as-of month"),
        tiny("position", "The order of the steps, on which their sizes depend"),
        text("cause", "What changed; the first and last rows are the two totals"),
        number("loss_usd", "What it added"),
    ),
    key=("scenario", "position"),
)
LOSS_BACKTEST = Table(
    "loss_backtest",
    "One month of the back-test, on the agency loans that were open at its start.",
    (
        PORTFOLIO,
        text("series", "What happened, or who projected it", values=("actual", "model", "markov")),
        date("month", "The month"),
        number("default_usd", "Balance liquidated"),
        number("prepaid_usd", "Balance prepaid"),
        number("loss_usd", "Net loss on those liquidations"),
    ),
    key=("series", "month"),
)
