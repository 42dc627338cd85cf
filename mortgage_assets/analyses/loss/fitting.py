"""Fit the transition and severity equations on a weighted sample of monthly moves."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import logit

from mortgage_assets.analyses.loss import states, terms
from mortgage_assets.analyses.loss.drivers import PRICE_LAG_MONTHS, with_drivers
from mortgage_assets.analyses.loss.model import Equation, LossModel
from mortgage_assets.analyses.loss.tables import LOSS_COEFFICIENTS
from mortgage_assets.analyses.loss.terms import Signs, Term
from mortgage_assets.analyses.loss.upstream import as_of_month, economy_until, read_sample
from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.economy.history import AREAS, History, month_name, to_months
from mortgage_assets.stats.splines import censoring_weights, fit_least_squares, fit_logit
from mortgage_assets.warehouse.stage import Stage

PANDEMIC = tuple(to_months(["2020-03", "2021-12"]))
"""Forbearance was open to all and foreclosures were halted, whether or not a file flags the loan."""
FEWEST_SALES = 20
"""Severity varies by about 25 points from sale to sale, so fewer leave even its mean unsure by over 10 points."""
FEWEST_EVENTS_FOR_SLOPES = 50
MARKOV_WINDOW_MONTHS = 12
ASSUMED_MONTHS_TO_SALE = 12
"""The mean wait for a liquidation, where the histories show none from 180 days late or from REO."""

# Priors, as standard deviations in log-odds. They matter only where events are few.
RISE_SD = 0.2
"""Of what a term adds between two knots."""
CARRIED_SLOPE_SD = 1.0
SLOPE_CHANGE_SD = 0.15
STATE_SD = 0.2
SEVERITY_PER_LOG_ODDS = 0.2
"""Scales those priors to severity, whose effects are about a fifth the size."""
SEVERITY_SD = 0.25
MOST_CENSORING_WEIGHT = 10
RARE_SHARE = 0.002
"""A driver's range leaves out this share of the loan-months at each end."""


class TooLittleHistory(MortgageError):
    """The histories cannot support a model."""


def build(stage: Stage) -> None:
    as_of = as_of_month(stage)
    model = fit_model(read_sample(stage), economy_until(stage, as_of), as_of)
    stage.keep(model)
    stage.write(LOSS_COEFFICIENTS, _coefficient_rows(model))


def fit_model(sample: pd.DataFrame, history: History, until: int) -> LossModel:
    """The model as it could have been fitted at the end of a month.

    Args:
        sample: Rows of `loss_sample`.
        history: The economy up to that month.
        until: Moves and sales after this month are not seen.
    """
    month = to_months(sample["month"])
    is_covered = to_months(sample["first_payment_month"]) - PRICE_LAG_MONTHS >= history.first_month
    rows = with_drivers(sample[(month < until) & is_covered & (sample["ltv_pct"] > 0)], history)
    sales = _sales(rows, until)
    if len(sales) < FEWEST_SALES:
        raise TooLittleHistory(
            f"Up to {month_name(until)}, the loans originated since the economic series begin in "
            f"{month_name(history.first_month)} have {len(sales)} liquidations with a known loss, and a loss model "
            f"needs at least {FEWEST_SALES}. Add older vintages, ideally 2005 to 2008, with series that cover them."
        )
    usual = {name: _weighted_mean(rows[name], rows["weight"]) for name in terms.TERMS if name != terms.STATE.name}
    month = to_months(rows["month"])
    is_ordinary = ~rows["is_relief"] & ~((month + 1 >= PANDEMIC[0]) & (month + 1 <= PANDEMIC[1]))
    ordinary = rows[is_ordinary]
    if not (ordinary["next_status"] == states.LIQUIDATED).any():
        raise TooLittleHistory("Every known liquidation fell under pandemic relief. Add older vintages.")
    moves = []
    for state in range(states.OPEN_COUNT):
        equations = []
        for move in range(states.MOVE_COUNT):
            # The refinancing wave of 2020-21 is the best evidence on prepayment, and relief did not cause it.
            teachers = rows[~rows["is_relief"]] if (state, move) == (states.CURRENT, states.PREPAYS) else ordinary
            equations.append(_fit_move(teachers, state, move, terms.signs_of(state, move), usual))
        moves.append(equations)
    weights = sales["weight"] * sales["balance_usd"]
    allowance = _allowance_for_unresolved(sales, ordinary, until)
    return LossModel(
        moves=with_way_out(moves),
        destinations=_destinations(ordinary),
        severity=_fit_severity(sales, weights * allowance, usual),
        usual=usual,
        ranges=_ranges(ordinary),
        first_month=int(month.min()) + 1,
        last_month=int(month.max()) + 1,
        loan_months=round(rows["weight"].sum()),
        mean_severity=float(np.average(sales["severity"], weights=weights * allowance)),
        resolved_severity=float(np.average(sales["severity"], weights=weights)),
    )


def with_way_out(moves: list[list[Equation | None]]) -> list[list[Equation | None]]:
    """The moves, with a liquidation for each state of default that the histories never show one from.

    A loan there would otherwise never lose anything. Histories that end at foreclosure have no REO months, so an REO
    loan is then liquidated at the pace of those 180 or more days late, and cannot cure.
    """
    moves = [list(equations) for equations in moves]
    assumed = Equation(float(logit(1 / ASSUMED_MONTHS_TO_SALE)))
    late = moves[states.LATE_180]
    if not late[states.LIQUIDATES] and not late[states.WORSENS]:
        late[states.LIQUIDATES] = assumed
    if not moves[states.REO][states.LIQUIDATES]:
        moves[states.REO][states.LIQUIDATES] = replace(late[states.LIQUIDATES] or assumed, events=0)
    return moves


def plain_markov(sample: pd.DataFrame, until: int) -> LossModel:
    """The benchmark: the transition matrix and severity of the last 12 months, by balance and with no drivers."""
    month = to_months(sample["month"])
    rows = sample.assign(weight=sample["weight"] * sample["balance_usd"])
    recent = rows[(month < until) & (month >= until - MARKOV_WINDOW_MONTHS)]
    sales = _sales(recent, until)
    if sales.empty:
        sales = _sales(rows, until)
    moves = [
        [_fit_move(recent, state, move, {}, {}) for move in range(states.MOVE_COUNT)]
        for state in range(states.OPEN_COUNT)
    ]
    return LossModel(moves, _destinations(recent), Equation(_weighted_mean(sales["severity"], sales["weight"])))


def _weighted_mean(values: pd.Series, weights: pd.Series) -> float:
    is_known = values.notna()
    return float(np.average(values[is_known], weights=weights[is_known])) if is_known.any() else 0.0


def _ranges(rows: pd.DataFrame) -> dict[str, tuple[float, float]]:
    ranges = {}
    for term in terms.TERMS.values():
        is_known = rows[term.name].notna()
        if len(term.knots) > 2 and is_known.any():
            values, weights = rows.loc[is_known, term.name], rows.loc[is_known, "weight"]
            low, high = np.quantile(values, [RARE_SHARE, 1 - RARE_SHARE], weights=weights, method="inverted_cdf")
            # Rounded outward, so that an end is no one loan's value.
            step = term.unit / 4
            ranges[term.name] = float(np.floor(low / step) * step), float(np.ceil(high / step) * step)
    return ranges


def _move_made(status: np.ndarray, next_status: np.ndarray) -> np.ndarray:
    """Each row's place in `states.MOVES`; one past the last if the loan stayed as it was."""
    made = [next_status == states.LIQUIDATED, next_status == states.PREPAID, next_status > status, next_status < status]
    return np.select(made, range(states.MOVE_COUNT), states.MOVE_COUNT)


def _fit_move(rows: pd.DataFrame, state: int, move: int, signs: Signs, usual: dict[str, float]) -> Equation | None:
    made = _move_made(rows["status"].to_numpy(), rows["next_status"].to_numpy())
    is_at_risk = (rows["status"].to_numpy() == state) & (made >= move)
    happened = made[is_at_risk] == move
    events = int(happened.sum())
    if not events:
        return None
    weights = rows["weight"].to_numpy()[is_at_risk]
    if not signs or min(events, len(happened) - events) < FEWEST_EVENTS_FOR_SLOPES:
        share = min(np.average(happened, weights=weights), 1 - 0.5 / len(happened))
        return Equation(float(logit(share)), events=events)
    design = terms.design(rows.loc[is_at_risk, [term.name for term in signs]], list(signs), usual)
    return _equation(fit_logit(design, happened, weights, _prior_precision(signs), _bounds(signs)), signs, events)


def _destinations(rows: pd.DataFrame) -> list[list[float]]:
    moved = rows[rows["next_status"] < states.OPEN_COUNT]
    counts = np.zeros((states.OPEN_COUNT, states.OPEN_COUNT))
    np.add.at(counts, (moved["status"], moved["next_status"]), moved["weight"])
    shares = np.zeros_like(counts)
    for part in (np.triu(counts, 1), np.tril(counts, -1)):
        totals = part.sum(axis=1, keepdims=True)
        shares += part / np.where(totals > 0, totals, 1)
    return shares.tolist()


def _sales(rows: pd.DataFrame, until: int) -> pd.DataFrame:
    """The liquidations whose loss was known by a month."""
    sales = rows[(rows["next_status"] == states.LIQUIDATED) & rows["loss_usd"].notna()]
    sales = sales[to_months(sales["sale_month"]) <= until]
    return sales.assign(severity=sales["loss_usd"] / sales["balance_usd"])


def _allowance_for_unresolved(sales: pd.DataFrame, rows: pd.DataFrame, until: int) -> np.ndarray:
    """Slow sales cost more, and recent defaults can show only quick ones. So the slow ones seen weigh more."""
    is_serious = rows["next_status"].between(states.LATE_90, states.REO)
    defaults = rows[(rows["status"] < states.LATE_90) & is_serious]
    last_current = to_months(defaults["month"]) - defaults["status"].to_numpy()
    durations = sales["months_in_default"].fillna(0).to_numpy()
    return censoring_weights(durations, until - last_current, defaults["weight"].to_numpy(), MOST_CENSORING_WEIGHT)


def _fit_severity(sales: pd.DataFrame, weights: pd.Series, usual: dict[str, float]) -> Equation:
    signs = terms.SEVERITY_SIGNS
    coefficients = fit_least_squares(
        terms.design(sales, list(signs), usual),
        sales["severity"].to_numpy(),
        (weights / weights.mean()).to_numpy() / SEVERITY_SD**2,
        _prior_precision(signs) / SEVERITY_PER_LOG_ODDS**2,
        _bounds(signs),
    )
    return _equation(coefficients, signs, len(sales))


def _term_precision(term: Term) -> np.ndarray:
    identity = np.eye(term.width)
    if term is terms.STATE:
        return identity / STATE_SD**2
    if not term.carries_on:
        return np.diag((np.diff(term.knots) / term.unit / RISE_SD) ** 2)
    changes = np.diff(identity, axis=0)
    return identity / CARRIED_SLOPE_SD**2 + changes.T @ changes / SLOPE_CHANGE_SD**2


def _prior_precision(signs: Signs) -> np.ndarray:
    """The intercept is not penalized."""
    return np.asarray(block_diag([[0.0]], *map(_term_precision, signs)))


def _bounds(signs: Signs) -> np.ndarray:
    return np.concatenate([[0], *(np.full(term.width, sign) for term, sign in signs.items())])


def _equation(coefficients: np.ndarray, signs: Signs, events: int) -> Equation:
    # Rounding hides the last digits, which differ with the number of threads.
    coefficients = coefficients.round(7)
    parts = np.split(coefficients[1:], np.cumsum([term.width for term in signs])[:-1])
    slopes = {term.name: part.tolist() for term, part in zip(signs, parts, strict=True)}
    return Equation(float(coefficients[0]), slopes, events)


def _coefficient_rows(model: LossModel) -> list[dict[str, object]]:
    equations = {"severity": model.severity}
    for state, moves in zip(states.OPEN_STATES, model.moves, strict=True):
        equations |= {f"{state}: {move}": found for move, found in zip(states.MOVES, moves, strict=True) if found}
    rows: list[dict[str, object]] = []
    for name, equation in equations.items():
        points: list[tuple[str, float | None, float]] = [("intercept", None, equation.intercept)]
        for term in map(terms.TERMS.__getitem__, equation.slopes):
            if term is terms.STATE:
                points += [
                    (f"state {area}", None, at) for area, at in zip(AREAS, equation.slopes[term.name], strict=True)
                ]
            else:
                effects = equation.effect(term, np.array(term.knots))
                points += [(term.name, knot, effect) for knot, effect in zip(term.knots, effects, strict=True)]
        rows += [
            {"equation": name, "events": equation.events, "term": term_name, "knot": knot, "effect": effect}
            for term_name, knot, effect in points
        ]
    return rows
