"""A user's own table as lending records."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from mortgage_assets.sources.lending import (
    GROUP,
    PROXY,
    Factor,
    LendingRecords,
    Market,
    RowsInMemory,
    known_columns,
    products_of,
)
from mortgage_assets.sources.peers import market_of_one_lender
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import OTHER_COLUMN, Dataset, Study, load_dataset, load_role_columns
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.warehouse.stage import Stage

_ON_REQUEST = ("branch", "loan_officer", "county", "borrowers", "program", "aus", "score_model", "tract_income")
"""Held equal only if the settings say so, since each can itself carry discrimination or stand for a protected basis."""
_NOT_RECOMMENDED = r"(?i)refer|caution|ineligible|den[yi]|declin|reject|fail|not |^r/[a-z]$|^[a-z]/i$"
_RECOMMENDED = r"(?i)approv|accept|eligible|pass|^a/e$"
_NO_RESULT = r"(?i)not applicable|not run|not used|not available"


@contextmanager
def lending_records(stage: Stage, study: Study) -> Iterator[LendingRecords]:
    data = load_dataset(stage.inputs, stage.key)
    frame = load_role_columns(stage.inputs, stage.key).reindex(data.rows.index)
    names: dict[str, str] = {}
    for column in study.columns:
        if OTHER_COLUMN + column.name not in frame:
            names.setdefault(column.role, column.name)
    factors = factors_of(frame, names)
    frame = with_derived_columns(frame).assign(**_outcomes(frame, data), row_id=data.rows["row_id"])
    frame["period"] = data.rows["period"].astype("category")
    frame["product"], products = products_of(frame)
    if data.weights is not None:
        frame["weight"] = data.weights
    attributes = [attribute for attribute in study.attributes if not attribute.parts]
    for attribute in attributes:
        frame[GROUP + attribute.name] = data.groups[attribute.name]
    proxies = pd.DataFrame(index=frame.index) if data.race_probabilities is None else data.race_probabilities
    if "race" in frame:
        proxies = proxies.mask(protected.is_given(frame["race"]), axis=0)
    frame = frame.join(proxies.add_prefix(PROXY))
    what = "decisions and prices" if study.is_decision else "prices"
    yield LendingRecords(
        subject=f"the lender's own {what} in {', '.join(study.inputs)}",
        rows=RowsInMemory(frame),
        columns=known_columns(frame),
        products=products,
        attributes=attributes,
        factors=factors,
        proxy_groups=list(proxies.columns),
        is_decision=study.is_decision,
        market=_market(stage, study, frame),
    )


def factors_of(frame: pd.DataFrame, names: dict[str, str]) -> list[Factor]:
    """The role-named columns that may be held equal. `names` gives each role's name in the user's file."""
    factors = []
    for column in [name for name in frame.columns if frame[name].notna().any()]:
        if column.startswith(OTHER_COLUMN):
            name = column.removeprefix(OTHER_COLUMN)
            factors.append(Factor(column, name, (name,)))
        elif column in ROLES and (ROLES[column].use == "factor" or column in ("aus_result", *_ON_REQUEST)):
            factors.append(Factor(column, ROLES[column].label, (names.get(column, column),), column not in _ON_REQUEST))
    return factors


def with_derived_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Add those columns of the lending records that follow from the roles that the table has."""
    frame = frame.copy()
    if places := [role for role in ("msa", "state", "county") if role in frame]:
        frame["market"] = frame[places[0]]
    if dates := [role for role in ("origination_date", "decision_date", "application_date") if role in frame]:
        frame["month"] = frame[dates[0]].dt.to_period("M").astype("category").cat.rename_categories(str)
    if "application_date" in frame and "decision_date" in frame:
        frame["days_to_decision"] = (frame["decision_date"] - frame["application_date"]).dt.days.astype(float)
    if "aus_result" in frame:
        results = frame["aus_result"].astype("str")
        patterns = [results.str.contains(pattern) for pattern in (_NO_RESULT, _NOT_RECOMMENDED, _RECOMMENDED)]
        frame["is_recommended"] = np.select(patterns, [np.nan, 0.0, 1.0], np.nan)
    return frame


def _outcomes(frame: pd.DataFrame, data: Dataset) -> dict[str, pd.Series]:
    is_decided = data.rows["is_bad"].notna()
    is_bad = data.rows["is_bad"].fillna(False).astype(bool)
    outcomes = {"is_decided": is_decided, "is_bad": is_bad}
    if not data.study.is_decision:
        return outcomes | {"is_originated": pd.Series(True, frame.index)}
    outcomes["is_originated"] = is_decided & ~is_bad
    if "action_taken" in frame:
        is_fallout = frame["action_taken"].isin(["withdrawn", "incomplete"]) & ~is_bad
        outcomes["is_originated"] &= ~is_fallout & (frame["action_taken"] != "approved not accepted")
        outcomes["is_decided"] = is_decided & ~is_fallout
        outcomes["is_fallout"] = is_fallout
    return outcomes


def _market(stage: Stage, study: Study, frame: pd.DataFrame) -> Market | str:
    if not study.is_decision or "weight" in frame:
        return "It needs every application that the lender took, not a sample or only its loans."
    if "tract" not in frame and "county" not in frame:
        return "It needs each application's census tract."
    frame = frame[frame["is_decided"] | frame.get("is_fallout", False)]
    own = frame[[role for role in ("state", "county", "tract", "purpose", "is_originated") if role in frame]].copy()
    for attribute in study.attributes:
        # A column of ones and zeros does not say which race it marks, so it cannot be set beside HMDA's.
        if attribute.role in ("race", "ethnicity") and not attribute.reference.isdigit():
            groups = frame[GROUP + attribute.name]
            if groups.astype("str").str.contains(r"(?i)white|black|hispanic").any():
                own[attribute.role] = groups.mask(groups.isin(attribute.not_given))
    dated = frame["month"] if "month" in frame else frame["period"]
    years = sorted({int(text[:4]) for text in dated.cat.categories if text[:4].isdigit()})
    settings = stage.study.treatment
    lei = settings.lei.strip().upper() if settings.lei else None
    return market_of_one_lender(stage.inputs, own, lei, years, settings.assessment_area)
