"""Join an origination-system extract to a lender's submitted records by loan id."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mortgage_assets.errors import MortgageError, Skip
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.census.bisg import race_proxy
from mortgage_assets.sources.lending import GROUP, PROXY, LendingRecords, RowsInMemory, known_columns
from mortgage_assets.sources.table.records import factors_of, with_derived_columns
from mortgage_assets.sources.table.role_table import RoleTable, read_role_table
from mortgage_assets.sources.table.understanding import read_sheet, understand, with_role
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import Attribute
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.studies.roles.people import NOT_PROVIDED
from mortgage_assets.warehouse.stage import Stage

LEI_LENGTH = 20
CHECK_DIGITS = 2
"""A universal loan identifier is the lender's LEI, its own loan number and two check digits."""
LEAST_SHARE_AS_CONTROL = 0.95
"""An extract that covers fewer of the denials or of the approvals would give the decision away by its gaps."""
_IN_REGISTER = ("race", "ethnicity", "sex", "age")


def join_extract(stage: Stage, records: LendingRecords, frame: pd.DataFrame) -> LendingRecords:
    """Add the extract's columns that the register lacks. Where both have a column, the register's is kept."""
    path = stage.home.root / str(stage.study.treatment.extract)
    extract = read_role_table(path)
    places = _places_in_extract(frame["loan_id"], extract, path)
    is_joined = places >= 0
    joined = with_derived_columns(extract.frame).reindex(places).set_axis(frame.index)
    added = [name for name in known_columns(joined) - records.columns if name not in _IN_REGISTER]
    joined = joined[sorted(added)]
    frame = frame.drop(columns=added, errors="ignore").join(joined)
    notes = [f"{path.name} is joined by loan id to {is_joined.sum():,} of {len(frame):,} applications.", *extract.notes]

    factors = factors_of(joined, extract.column_of)
    coverage = pd.Series(is_joined, frame.index)[frame["is_decided"]].groupby(frame["is_bad"]).mean()
    if factors and coverage.min() < LEAST_SHARE_AS_CONTROL:
        factors = [replace(factor, is_default=False) for factor in factors]
        notes.append("It lacks too many of the denials or approvals for its factors to be held equal by default.")
    attributes = _further_attributes(stage, extract, places)
    for attribute, groups in attributes:
        frame[GROUP + attribute.name] = groups
    try:
        proxies = _race_proxies(stage, path, places, frame)
    except Skip as reason:
        proxies = pd.DataFrame(index=frame.index)
        notes.append(f"Race was not estimated from surnames: {str(reason).rstrip('.')}.")
    frame = frame.join(proxies.add_prefix(PROXY))
    return replace(
        records,
        rows=RowsInMemory(frame),
        columns=known_columns(frame),
        factors=records.factors + factors,
        attributes=[attribute for attribute, _ in attributes],
        proxy_groups=list(proxies.columns),
        notes=records.notes + notes,
    )


def _places_in_extract(loan_ids: pd.Series, extract: RoleTable, path: Path) -> pd.Index:
    """Each application's row in the extract, or -1. The extract may have the whole identifier or the loan number."""
    if "loan_id" not in extract.frame:
        raise MortgageError(f"{path.name} has no column of loan ids, so it cannot be joined to the submission file.")
    own = extract.frame["loan_id"].astype("str").str.strip().str.upper().str.lstrip("0")
    own = own[own.fillna("") != ""]
    if own.duplicated().any():
        row = int(own.index[own.duplicated()][0])
        raise MortgageError(f"{path.name} repeats an earlier loan id in row {row + 1}. It needs one row for each loan.")
    row_of = pd.Series(own.index, own.to_numpy())
    whole = loan_ids.astype("str").str.upper()
    numbers = whole.str.slice(LEI_LENGTH, -CHECK_DIGITS)
    places = whole.str.lstrip("0").map(row_of).fillna(numbers.str.lstrip("0").map(row_of))
    if places.isna().all():
        raise MortgageError(
            f"No id in the column '{extract.column_of['loan_id']}' of {path.name} is that of a submitted record, "
            "either as the universal loan identifier or as the loan number inside it."
        )
    return pd.Index(places.fillna(-1).astype(int))


def _further_attributes(stage: Stage, extract: RoleTable, places: pd.Index) -> list[tuple[Attribute, pd.Categorical]]:
    """Protected attributes that HMDA does not collect, such as marital status."""
    attributes = []
    for role, name in extract.column_of.items():
        if ROLES[role].use != "protected" or role in _IN_REGISTER or name not in extract.groups:
            continue
        groups = extract.groups[[name]].reindex(places).reset_index(drop=True).astype("str").fillna(NOT_PROVIDED)
        groups = groups.astype("category")
        for attribute in protected.describe(groups, pd.Series(1, groups.index), [], {}, {name: role}):
            attributes.append((attribute, pd.Categorical(groups[name])))
    return attributes


def _race_proxies(stage: Stage, path: Path, places: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    """Probabilities from the extract's surnames and the register's tracts, where race is not given."""
    defaults = StudySettings.model_construct()
    surnames = with_role(understand(read_sheet(path, defaults), defaults), "surname")[:2]
    is_missing = ~protected.is_given(frame["race"]) & (frame["ethnicity"] != "Hispanic or Latino")
    if not surnames or not is_missing.any():
        return pd.DataFrame(index=frame.index)
    names = [column.cells.raw.cast("string").to_pandas().reindex(places).set_axis(frame.index) for column in surnames]
    proxy = race_proxy(
        stage.inputs, names[0], names[1] if len(names) > 1 else None, tracts=frame["tract"].astype("str")
    )
    return proxy.probabilities.where(is_missing, axis=0)
