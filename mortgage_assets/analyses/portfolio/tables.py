"""The history of an agency's portfolio, from every row."""

from dataclasses import dataclass, replace

from mortgage_assets.loans.schemas import VINTAGE
from mortgage_assets.warehouse.schema import Table, count, date, number, small, text, tiny

OPEN_STATES = ("current", "1", "2", "3", "4", "5", "6", "7+", "reo")
EXIT_STATES = ("prepaid", "charged_off", "removed")
STATES = (*OPEN_STATES, *EXIT_STATES)
_PAIR = (
    text("from_state", "current, 1 to 6 or 7+ months late, or reo"),
    text("to_state", "The same, or prepaid, charged_off or removed"),
    count("loans", "Loans that made this move"),
    number("balance_usd", "Their balance before it"),
)
_QUARTER = tiny("quarter", "Origination quarter")

TRANSITIONS = Table(
    "transitions",
    "The loans seen to move between two states in consecutive months.",
    (
        VINTAGE,
        date("month", "The later of the two months"),
        tiny("age_years", "Whole years from the first payment month to that month"),
        *_PAIR,
        number("next_balance_usd", "Their balance after it"),
        number("interest_usd", "Interest on the installments that the move implies were paid"),
        number("loss_usd", "Losses booked with it"),
    ),
    key=("month", "age_years", "from_state", "to_state"),
)
TRANSITION_MATRIX = Table(
    "transition_matrix",
    "A cell of a monthly matrix, absorbing rows included. It is a table macro: "
    "`FROM transition_matrix(in_month := '2008-12-01', min_age := 3, max_age := 3, of_vintage := NULL)`.",
    (*_PAIR, number("share", "Of the row's loans"), number("balance_share", "Of the row's balance")),
    parameters="in_month := NULL, min_age := 0, max_age := 99, of_vintage := NULL",
    query=f"""
        SELECT from_state, to_state, sum(loans)::BIGINT AS loans, sum(balance_usd) AS balance_usd,
            sum(loans) / sum(sum(loans)) OVER (PARTITION BY from_state) AS share,
            coalesce(sum(balance_usd) / nullif(sum(sum(balance_usd)) OVER (PARTITION BY from_state), 0), share)
                AS balance_share
        FROM transitions
        WHERE month = coalesce(in_month::DATE, month) AND vintage = coalesce(of_vintage, vintage)
            AND age_years BETWEEN min_age AND max_age
        GROUP BY from_state, to_state
        UNION ALL SELECT state, state, 0, 0, 1, 1 FROM unnest({list(EXIT_STATES)}) AS exits(state)""",
)
STAY_CURRENT = Table(
    "stay_current",
    "A month, over all vintages.",
    (
        date("month", "The later of the two months"),
        count("loans", "Loans that were current the month before and did not exit"),
        number("share", "The share of them that stayed current"),
    ),
    query=f"""
        SELECT month, sum(loans)::BIGINT AS loans, sum(if(to_state = 'current', loans, 0)) / sum(loans) AS share
        FROM transitions WHERE from_state = 'current' AND to_state IN {OPEN_STATES} GROUP BY month""",
)
QUARTERLY_ORIGINATIONS = Table(
    "quarterly_originations",
    "The distribution of the credit score, LTV or DTI in an origination quarter.",
    (
        VINTAGE,
        _QUARTER,
        text("measure", "credit_score, ltv_pct or dti_pct"),
        count("loans", "Loans for which it is known"),
        number("mean", "Mean"),
        *(number(f"p{n}", f"{n}th percentile") for n in (10, 25, 50, 75, 90)),
    ),
)
QUARTERLY_DELINQUENCY = Table(
    "quarterly_delinquency",
    "An origination quarter at one horizon, under one label.",
    (
        VINTAGE,
        _QUARTER,
        small("horizon_months", "Length of the window"),
        text("label", "The label"),
        count("loans", "Loans for which it is known"),
        count("bad", "Loans for which it is true"),
        number("rate", "Their share"),
    ),
)
VINTAGE_CURVES = Table(
    "vintage_curves",
    "A vintage's cumulative rates at an age that nine in ten of its loans have reached.",
    (
        VINTAGE,
        small("age_months", "Months since the first payment, from 1"),
        count("loans", "Loans that are old enough"),
        number("is_90dpd", "Share ever 90 days late by then"),
        number("is_90dpd_outside_relief", "The same outside relief"),
        number("prepaid", "Share paid off by then"),
    ),
)
VINTAGE_LOSSES = Table(
    "vintage_losses",
    "What became of a vintage's loans that were ever 90 days late.",
    (
        VINTAGE,
        count("ever_90dpd", "Such loans"),
        number("cure_rate", "Share that were later current or paid off, and had no credit exit"),
        count("liquidated", "Loans with a reported loss or gain"),
        number("loss_usd", "Their loss"),
        number("severity", "That loss over their balance at the exit"),
    ),
)
FORECASTS = Table(
    "forecasts",
    "A quantity in one month of a vintage's Markov forecast, which rests on the 12 months up to its origin.",
    (
        VINTAGE,
        text("kind", "`forecast` starts at the last month; `backtest` 12 months before it"),
        date("origin", "The last month that it has seen"),
        date("month", "The month forecast"),
        text("measure", "loans, balance_usd, cash_flow_usd or loss_usd"),
        text("state", "An open state; exits count that month's loans; `all` for cash flow and loss"),
        number("predicted", "The forecast"),
        number("actual", "What happened; null in the future"),
    ),
)


@dataclass(frozen=True)
class PortfolioTables:
    """The tables above, under one agency's names."""

    transitions: Table
    forecasts: Table
    vintage_curves: Table
    quarterly_originations: Table
    quarterly_delinquency: Table
    vintage_losses: Table
    transition_matrix: Table
    stay_current: Table

    @property
    def views(self) -> tuple[Table, ...]:
        return self.transition_matrix, self.stay_current


def portfolio_tables(prefix: str) -> PortfolioTables:
    """The tables of the agency with this prefix."""

    def named(table: Table) -> Table:
        return replace(
            table,
            name=prefix + table.name,
            row=table.row.replace(f"FROM {table.name}", f"FROM {prefix}{table.name}"),
            query=table.query.replace("FROM transitions", f"FROM {prefix}transitions"),
        )

    return PortfolioTables(
        transitions=named(TRANSITIONS),
        forecasts=named(FORECASTS),
        vintage_curves=named(VINTAGE_CURVES),
        quarterly_originations=named(QUARTERLY_ORIGINATIONS),
        quarterly_delinquency=named(QUARTERLY_DELINQUENCY),
        vintage_losses=named(VINTAGE_LOSSES),
        transition_matrix=named(TRANSITION_MATRIX),
        stay_current=named(STAY_CURRENT),
    )
