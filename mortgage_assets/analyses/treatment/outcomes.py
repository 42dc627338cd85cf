"""The analyses that compare an outcome between groups: underwriting, overrides, pricing, steering and fallout.

Each takes one product's rows and returns its regressions. `lack_of` says beforehand whether it can run at all.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mortgage_assets.analyses.treatment import measures
from mortgage_assets.analyses.treatment.adjusted import Adjusted, Specification, adjust
from mortgage_assets.analyses.treatment.measures import CHARGES, RATES, Measure
from mortgage_assets.settings.treatment import CreditLimits, TreatmentSettings
from mortgage_assets.sources.lending import GROUP, PROXY, Factor, LendingRecords

HIGHER_PRICED_SPREAD = {"first lien": 1.5, "subordinate lien": 3.5}
"""Points over the average prime offer rate from which a loan is higher-priced (12 CFR 1026.35)."""
PLAUSIBLE_RATE_BP = 3000
PLAUSIBLE_CHARGE_BP = 2000
PLAUSIBLE_DAYS = 730
"""Beyond these a value is a filing error, and one of them would outweigh hundreds of loans."""
MOST_POINTS = 10
"""A column of discount points in which nothing is larger holds percent of the loan, and not dollars."""
UNEVEN_SHARE_KNOWN = 0.2
"""A factor that is known this much less often on withdrawn files would give the outcome away."""
CONVENTIONAL = "conventional"
ONE_LENDER = "It is run for one lender at a time, with `mortgage audit --lender LEI`."
_NAME_CODES = "In your own table, the column's setting `codes` says which value means"
_MONTH = Factor("month", "month")


@dataclass
class Regressed:
    """One regression with the rows that it was fitted on."""

    measure: Measure
    frame: pd.DataFrame
    y: np.ndarray
    adjusted: Adjusted


def _regress(measure: Measure, product: str, frame: pd.DataFrame, y: np.ndarray, plan: Specification) -> Regressed:
    return Regressed(measure, frame, y, adjust(measure, product, frame, y, plan))


def _without(plan: Specification, *columns: str) -> Specification:
    return replace(plan, factors=[factor for factor in plan.factors if factor.column not in columns])


def _limits_by_column(limits: CreditLimits, columns: frozenset[str] | pd.Index) -> dict[str, float]:
    """The limits that are set, each under the column that it applies to."""
    given = {
        "credit_score": limits.min_credit_score,
        "ltv" if "ltv" in columns else "cltv": limits.max_ltv,
        "dti": limits.max_dti,
    }
    return {column: limit for column, limit in given.items() if limit is not None}


def within_limits(frame: pd.DataFrame, limits: CreditLimits) -> pd.Series:
    """1 if the application meets every limit that the rows have a column for, 0 if it breaks one, else NaN."""
    is_broken = pd.Series(False, frame.index)
    is_unknown = pd.Series(False, frame.index)
    for column, limit in _limits_by_column(limits, frame.columns).items():
        if column in frame:
            is_broken |= frame[column] < limit if column == "credit_score" else frame[column] > limit
            is_unknown |= frame[column].isna()
    return (~is_broken).astype(float).mask(is_unknown & ~is_broken)


def indicated(frame: pd.DataFrame, settings: TreatmentSettings) -> pd.Series:
    """1 where the stated policy and the underwriting system call for approval, 0 where either does not, else NaN."""
    verdicts = []
    if _limits_by_column(settings.policy, frame.columns):
        verdicts.append(within_limits(frame, settings.policy))
    if "is_recommended" in frame:
        verdicts.append(frame["is_recommended"])
    return pd.concat(verdicts, axis=1).min(axis=1)


def lack_of(analysis: str, records: LendingRecords, settings: TreatmentSettings) -> str:
    """What an analysis lacks, in a sentence; empty if it can run."""
    columns = records.columns
    if not records.attributes and not records.proxy_groups:
        return "It needs protected attributes, or surnames, ZIP codes and `mortgage fetch census` to estimate race."
    if analysis == measures.UNDERWRITING:
        return ""
    if analysis == measures.PRICING:
        has_prices = columns & RATES.keys() or (columns & CHARGES.keys() and "loan_amount" in columns)
        return "" if has_prices else "It needs an interest rate or a rate spread, or points or fees with the amount."
    if not records.is_decision:
        return "It needs the lender's decisions, and this outcome is loan performance."
    if records.is_whole_market:
        return ONE_LENDER
    if analysis == measures.OVERRIDES:
        stated = _limits_by_column(settings.policy, columns)
        if missing := [column for column in stated if column not in columns]:
            return f"The stated policy needs a column for {' and '.join(missing)}."
        if not stated and "aus_result" in columns and "is_recommended" not in columns:
            return f"The underwriting system's results are not recognized. {_NAME_CODES} Approve or Refer."
        if not stated and "is_recommended" not in columns:
            return "It needs the underwriting system's result, or your credit limits under `treatment.policy`."
    if analysis == measures.STEERING and not ("loan_type" in columns and columns & {"credit_score", "ltv", "cltv"}):
        return "It needs the loan type, and a credit score or loan-to-value ratio to tell who looks eligible."
    if analysis == measures.STEERING:
        kinds = {str(kind).casefold() for kind in records.rows.read(["loan_type"], "is_decided")["loan_type"].unique()}
        if CONVENTIONAL not in kinds or kinds.isdisjoint(name.casefold() for name in settings.costlier_products):
            wanted = " or ".join(settings.costlier_products)
            return f"It needs both conventional and {wanted} loans. {_NAME_CODES} such a loan type."
    if analysis == measures.FALLOUT and not columns & {"is_fallout", "days_to_decision"}:
        return "It needs an action that shows withdrawn and incomplete files, or application and decision dates."
    return ""


def underwriting(product: str, decided: pd.DataFrame, plan: Specification) -> Regressed:
    return _regress(measures.DENIAL, product, decided, decided["is_bad"].to_numpy(bool), plan)


def overrides(product: str, decided: pd.DataFrame, plan: Specification, settings: TreatmentSettings) -> list[Regressed]:
    """Denials against the indication, and exceptions withheld. Both are denials, among different applicants."""
    verdicts = indicated(decided, settings)
    regressions = []
    for measure, verdict in ((measures.LOW_SIDE, 1), (measures.HIGH_SIDE, 0)):
        rows = decided[verdicts == verdict]
        regressions.append(_regress(measure, product, rows, rows["is_bad"].to_numpy(bool), plan))
    return regressions


def pricing(product: str, loans: pd.DataFrame, plan: Specification, records: LendingRecords) -> Iterator[Regressed]:
    """Each price of originated loans. Market rates move, so the month is held equal where it is known."""
    if "month" in loans:
        plan = replace(plan, factors=[*plan.factors, _MONTH])
    for role, measure in (RATES | CHARGES).items():
        if role in loans and (role in RATES or "loan_amount" in loans) and not records.is_spread_censored:
            # Dollars of a charge take a second regression, which is worth it for the lender that may owe them.
            in_dollars = role in RATES or not records.is_whole_market
            yield _price(measure, product, loans, _basis_points(loans, role), plan, in_dollars)
    if "rate_spread" in loans:
        is_subordinate = loans["lien"] == "subordinate lien" if "lien" in loans else False
        least = np.where(is_subordinate, HIGHER_PRICED_SPREAD["subordinate lien"], HIGHER_PRICED_SPREAD["first lien"])
        is_known = loans["rate_spread"].notna().to_numpy() | records.is_spread_censored
        is_higher = loans["rate_spread"].to_numpy() >= least
        yield _regress(measures.HIGHER_PRICED, product, _rows_where(loans, is_known), is_higher[is_known], plan)


def _rows_where(loans: pd.DataFrame, is_known: np.ndarray) -> pd.DataFrame:
    """These loans without their prices. A national product has millions, so no more is copied than need be."""
    rows = loans.drop(columns=[*RATES, *CHARGES], errors="ignore")
    return rows if is_known.all() else rows[is_known]


def _price(
    measure: Measure, product: str, loans: pd.DataFrame, prices: pd.Series, plan: Specification, in_dollars: bool
) -> Regressed:
    is_known = prices.notna().to_numpy()
    regressed = _regress(measure, product, _rows_where(loans, is_known), prices.to_numpy(float)[is_known], plan)
    if in_dollars and "loan_amount" in loans:
        _price_in_dollars(regressed, product, plan)
    return regressed


def _basis_points(loans: pd.DataFrame, role: str) -> pd.Series:
    values = loans[role]
    if role in RATES:
        return (100 * values).where(values.abs() * 100 < PLAUSIBLE_RATE_BP)
    if role == "lender_credits" and not (values > 0).any():  # Closing disclosures show credits as negative amounts.
        values = -values
    is_percent = role == "points" and values.abs().max() <= MOST_POINTS
    prices = 100 * values if is_percent else 1e4 * values / loans["loan_amount"]
    return prices.where(prices.abs() < PLAUSIBLE_CHARGE_BP)


def _price_in_dollars(regressed: Regressed, product: str, plan: Specification) -> None:
    """A rate's gap on the group's mean loan. A charge may be a flat fee, so it is regressed again in dollars."""
    frame = regressed.frame
    amounts = frame["loan_amount"].to_numpy()
    gaps = regressed.adjusted.gaps
    if regressed.measure in CHARGES.values():
        in_dollars = adjust(regressed.measure, product, frame, regressed.y * amounts / 1e4, plan).gaps
        estimates = {(gap.attribute, gap.group): gap.estimate for gap in in_dollars}
        for gap in gaps:
            gap.dollars = estimates.get((gap.attribute, gap.group), np.nan)
        return
    for gap in [gap for gap in gaps if gap.is_estimated]:
        members = frame[PROXY + gap.group] if gap.is_proxied else frame[GROUP + gap.attribute] == gap.group
        weights = (members * frame["weight"] if "weight" in frame else members).to_numpy()
        rows = np.flatnonzero((weights > 0) & np.isfinite(amounts))
        if len(rows):
            gap.dollars = gap.estimate / 1e4 * float(np.average(amounts[rows], weights=weights[rows]))


def steering(applications: pd.DataFrame, plan: Specification, settings: TreatmentSettings) -> Regressed:
    """Costlier products among applicants who look eligible for a conventional first lien."""
    kinds = applications["loan_type"].astype("str").str.casefold()
    is_costlier = kinds.isin([name.casefold() for name in settings.costlier_products])
    is_eligible = (within_limits(applications, settings.conventional) == 1) & (is_costlier | (kinds == CONVENTIONAL))
    if "lien" in applications:
        is_eligible &= applications["lien"] != "subordinate lien"
    if "occupancy" in applications:  # Government programs lend only on a principal residence.
        is_eligible &= ~applications["occupancy"].astype("str").str.contains("investment|second|not owner")
    # The product decides these, so holding them equal would hide the steering.
    plan = _without(plan, "loan_type", "aus_result", "aus", "mortgage_insurance")
    y = is_costlier[is_eligible].to_numpy(bool)
    return _regress(measures.STEERED, measures.ALL_PRODUCTS, applications[is_eligible], y, plan)


def fallout(product: str, applications: pd.DataFrame, plan: Specification) -> Iterator[Regressed]:
    """Withdrawn and incomplete files among all applications, and days to a decision among those decided."""
    is_decided = applications["is_decided"]
    if "is_fallout" in applications:
        rows = applications[is_decided | applications["is_fallout"]]
        y = rows["is_fallout"].to_numpy(bool)
        known = rows[[factor.column for factor in plan.factors]].notna()
        is_uneven = (known[~y].mean() - known[y].mean()).abs() > UNEVEN_SHARE_KNOWN
        # A file that was withdrawn early never reaches the underwriting system.
        early = _without(plan, *known.columns[is_uneven], "aus_result")
        yield _regress(measures.FALLEN_OUT, product, rows, y, early)
    if "days_to_decision" in applications:
        rows = applications[is_decided & applications["days_to_decision"].between(0, PLAUSIBLE_DAYS)]
        # An originated loan's date is its closing, which comes weeks after a denial would.
        endings = np.select([rows["is_bad"], rows["is_originated"]], ["denied", "originated"], "approved")
        rows = rows.assign(ending=pd.Categorical(endings))
        timed = replace(plan, factors=[*plan.factors, Factor("ending", "action taken")])
        yield _regress(measures.DAYS, product, rows, rows["days_to_decision"].to_numpy(float), timed)
