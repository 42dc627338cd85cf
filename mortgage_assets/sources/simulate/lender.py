"""One invented lender's applications, decided and priced by known rules, with any of `PRACTICES` planted."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.sources.simulate.geography import TRACTS, Geography
from mortgage_assets.sources.simulate.practices import PRACTICES

WHITE = "White"
BLACK = "Black or African American"
HISPANIC = "Hispanic"
PURPOSES = ("home purchase", "refinance", "cash-out refinance", "home improvement")
OFFICERS = 60
BRANCHES = 12


@dataclass(frozen=True)
class Lender:
    """Without practices it is fair: nothing that it does depends on who the applicant is."""

    rows: int = 20_000
    practices: tuple[str, ...] = ()
    groups: dict[str, float] = field(default_factory=lambda: {WHITE: 0.8, BLACK: 0.2})
    score_gap: float = 0
    """Points by which Black and Hispanic applicants' credit scores are lower. Their ratios are higher with it."""
    purposes: int = 1
    only_purpose: str = ""
    """Confines the practice `underwriting` to one purpose."""
    has_fha: bool = False
    has_cliffs: bool = False
    """It denies nearly everyone with a score under 620, a DTI over 50, or an LTV over 95 with a score under 680."""
    has_price_grid: bool = False
    has_underwriting_system: bool = False
    has_fallout: bool = False
    lenders: int = 1
    """Several make a market of lenders, of which the higher-priced and stricter have more minority applicants."""
    year: int = 2023
    tracts: int = TRACTS

    def has(self, practice: str) -> bool:
        if practice not in PRACTICES:
            raise ValueError(f"{practice} is not a practice")
        return practice in self.practices


def _draw_applicants(rng: np.random.Generator, lender: Lender) -> pd.DataFrame:
    """Who applies, and where they live."""
    size = 2 * lender.rows if lender.has("redlining") or lender.has("discouragement") else lender.rows
    codes = rng.choice(len(lender.groups), size, p=list(lender.groups.values()))
    race = pd.Categorical.from_codes(codes, pd.Index(list(lender.groups)))
    places = Geography(lender.tracts)
    tract = places.draw_tracts(rng, race.isin([BLACK, HISPANIC]))
    people = pd.DataFrame({"race": race, "tract_number": tract, "minority_pct": places.minority_pct(tract)})
    people["income_pct"] = places.income_pct(tract)
    people["market"] = pd.Categorical(places.areas).take(tract)
    is_deterred = np.zeros(size, bool)
    if lender.has("redlining"):
        is_deterred |= (people["minority_pct"].to_numpy() > 50) & (rng.random(size) < 0.5)
    if lender.has("discouragement"):
        is_deterred |= (race == BLACK) & (rng.random(size) < 0.5)
    return people[~is_deterred].head(lender.rows).reset_index(drop=True)


def draw_lender(rng: np.random.Generator, lender: Lender) -> pd.DataFrame:
    """Applications in columns named by role, as in the lending records."""
    rows = _draw_applicants(rng, lender)
    size = len(rows)
    is_minority = rows["race"].isin([BLACK, HISPANIC]).to_numpy()
    disadvantage = is_minority * lender.score_gap
    rows["sex"] = pd.Categorical.from_codes(rng.binomial(1, 0.4, size), pd.Index(["Male", "Female"]))
    rows["age"] = rng.normal(46, 14, size).clip(20, 90).astype(int)
    rows["credit_score"] = rng.normal(730 - disadvantage, 52).clip(480, 850).round()
    rows["dti"] = rng.normal(36 + disadvantage / 20, 9).clip(5, 75).round(1)
    rows["cltv"] = rng.normal(78 + disadvantage / 10, 13).clip(20, 100).round(1)
    rows["income"] = 1000 * rng.lognormal(4.6 - disadvantage / 200, 0.5).clip(15).round()
    rows["loan_amount"] = (rows["income"] * rng.lognormal(1, 0.3, size)).round(-2)
    rows["purpose"] = pd.Categorical.from_codes(rng.integers(lender.purposes, size=size), pd.Index(PURPOSES))
    officers = rng.integers(OFFICERS, size=size)
    rows["loan_officer"] = pd.Categorical.from_codes(officers, pd.Index([str(900_100 + n) for n in range(OFFICERS)]))
    rows["branch"] = pd.Categorical.from_codes(officers % BRANCHES, pd.Index([f"B{n:02d}" for n in range(BRANCHES)]))
    position = rng.beta(np.where(is_minority, 2.5, 1), np.where(is_minority, 1, 1.5))
    strictness = np.zeros(size)
    if lender.lenders > 1:
        rows["lender"] = pd.Categorical((position * lender.lenders).astype(int))
        strictness = (rows["lender"].astype(int).to_numpy() / lender.lenders - 0.5) * 2
    _choose_products(rng, lender, rows)
    _decide(rng, lender, rows, strictness)
    _price(rng, lender, rows, strictness)
    return rows


def _choose_products(rng: np.random.Generator, lender: Lender, rows: pd.DataFrame) -> None:
    is_fha = np.zeros(len(rows), bool)
    if lender.has_fha or lender.has("steering"):
        log_odds = -1.8 + (720 - rows["credit_score"]) / 50 + (rows["cltv"] - 80) / 15
        log_odds += np.log(1.8) * lender.has("steering") * (rows["race"] == BLACK)
        is_fha = rng.random(len(rows)) < expit(log_odds.to_numpy())
    rows["loan_type"] = pd.Categorical.from_codes(is_fha.astype(int), pd.Index(["conventional", "FHA"]))


def _decide(rng: np.random.Generator, lender: Lender, rows: pd.DataFrame, strictness: np.ndarray) -> None:
    size = len(rows)
    is_black = (rows["race"] == BLACK).to_numpy()
    score, dti, cltv = (rows[role].to_numpy() for role in ("credit_score", "dti", "cltv"))
    risk = (720 - score) / 55 + (dti - 36) / 14 + (cltv - 78) / 25
    log_odds = -2.1 + risk + 0.25 * rows["purpose"].cat.codes.to_numpy() + strictness
    if lender.has_cliffs:
        log_odds += 6 * ((score < 620) | (dti > 50) | ((cltv > 95) & (score < 680)))
    if lender.has_underwriting_system or lender.has("overrides"):
        is_recommended = risk + rng.normal(0, 0.5, size) < 1.3
        rows["aus_result"] = pd.Categorical.from_codes(
            1 - is_recommended, pd.Index(["Approve/Eligible", "Refer/Eligible"])
        )
        log_odds += np.where(is_recommended, np.log(2) * lender.has("overrides") * is_black, 1.5) - 0.3
    if lender.has("underwriting"):
        is_affected = is_black & (rows["purpose"] == lender.only_purpose) if lender.only_purpose else is_black
        log_odds += np.log(1.8) * np.asarray(is_affected)
    if lender.has("branch"):
        log_odds += np.log(5) * (is_black & (rows["branch"].cat.codes.to_numpy() == 0))
    is_fallout = np.zeros(size, bool)
    if lender.has_fallout or lender.has("fallout"):
        is_fallout = rng.random(size) < expit(-1.9 + np.log(1.8) * lender.has("fallout") * is_black)
    rows["is_fallout"] = is_fallout
    rows["is_decided"] = ~is_fallout
    rows["is_bad"] = ~is_fallout & (rng.random(size) < expit(log_odds))
    rows["is_originated"] = ~is_fallout & ~rows["is_bad"]
    worst = np.argmax([(720 - score) / 55, (dti - 36) / 14, (cltv - 78) / 25], axis=0)
    reasons = pd.Index(["credit history", "debt-to-income", "collateral"])
    rows["denial_reason"] = pd.Categorical.from_codes(np.where(rows["is_bad"], worst, -1), reasons)
    days = rng.gamma(5, 4, size) + 15 * rows["is_originated"] + 2 * risk.clip(0) + 5 * lender.has("delay") * is_black
    rows["decision_date"] = pd.Timestamp(lender.year, 1, 1) + pd.to_timedelta(rng.integers(365, size=size), "D")
    rows["application_date"] = rows["decision_date"] - pd.to_timedelta(days.round(), "D")
    rows.loc[is_fallout, ["credit_score", "dti", "cltv"]] = np.nan


def _price(rng: np.random.Generator, lender: Lender, rows: pd.DataFrame, strictness: np.ndarray) -> None:
    size = len(rows)
    is_black = (rows["race"] == BLACK).to_numpy()
    score = rows["credit_score"].to_numpy()
    cltv = rows["cltv"].to_numpy()
    if lender.has_price_grid:
        score_band = np.digitize(-score, [-780, -760, -740, -720, -700, -680, -660, -640], right=True)
        ltv_band = np.digitize(cltv, [60, 70, 75, 80, 85, 90, 95], right=True)
        for_risk = 0.03 * score_band * ltv_band + 0.25 * (ltv_band >= 4)
    else:
        for_risk = (740 - score) / 300 + (cltv - 78) / 200
    officer = rows["loan_officer"].cat.codes.to_numpy()
    spread = 0.3 + for_risk + 0.5 * strictness + 0.05 * np.sin(officer) + rng.normal(0, 0.35, size)
    spread += 0.25 * lender.has("pricing") * is_black + 0.75 * lender.has("officer") * (is_black & (officer == 0))
    is_loan = rows["is_originated"]
    rows["rate_spread"] = pd.Series(spread.round(3)).where(is_loan)
    rows["note_rate"] = (rows["rate_spread"] + 6 + rows["decision_date"].dt.month / 12).round(3)
    share = rng.gamma(4, 0.002, size) + 0.0025 * lender.has("fees") * is_black
    rows["fees"] = (share * rows["loan_amount"]).round(2).where(is_loan)
