"""The rows of a study on a user's own table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources import inventory
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.sources.reading import columns
from mortgage_assets.sources.reading.table_file import TableFile, find_column
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import Feature
from mortgage_assets.studies.protected import name_words
from mortgage_assets.warehouse.stage import Stage

_DIRECTIONS = {r"\b(fico|vantage|credit ?score)": -1, r"\b(c?ltv|dti|loan to value|debt to income)\b": 1}
MAX_SHARE = 2
_CODE_WORDS = {"zip", "zipcode", "postal", "postcode", "fips", "msa"}
_ID_WORDS = {"id", "key", "uuid", "guid", "index", "unnamed", "ref", "reference", "number", "no", "num", "sequence"}


def load(stage: Stage) -> Draft:
    settings = stage.study
    path = stage.home.root / str(settings.file)
    named = [settings.outcome, settings.id, settings.period, settings.score, settings.exposure]
    file = TableFile(path, filter(None, [*named, *settings.protected]), settings.sheet)
    table = file.read()
    outcome, id_column, period, score, exposure = (n and find_column(n, table.column_names, path.name) for n in named)
    asked, included, left_out, directed = (
        [find_column(name, table.column_names, path.name) for name in names]
        for names in (settings.protected, settings.include, settings.exclude, settings.directions)
    )
    roles = {exposure: "", id_column: "it is the id", period: "it is the period", score: "it is your own score"}
    forbidden = {name: why for name, why in (roles | {outcome: "it is the outcome"}).items() if name and why}
    forbidden |= dict.fromkeys(asked, "it is a protected attribute")
    for name in set(included) & set(forbidden):
        raise UsageError(f"'{name}' can never be a feature: {forbidden[name]}.")
    if outcome in asked:
        raise UsageError(f"'{outcome}' cannot be both the outcome and a protected attribute.")
    guessed = [
        name
        for name in table.column_names
        if protected.is_protected_name(name, settings.jurisdiction) and name not in [*included, *forbidden]
    ]
    decimal = settings.decimal or columns.decimal_mark(table, file.delimiter)
    study = Study(stage.key, "table", settings.decision, "", [], id_column=id_column, decimal=decimal)
    study.excluded = dict.fromkeys(left_out, "left out in the settings") | forbidden
    study.excluded |= dict.fromkeys(guessed, "it is named like a protected attribute")
    values = {}
    for name in [name for name in table.column_names if name not in study.excluded]:
        column = _typed(table[name], name, decimal)
        if (why := _useless(name, column)) and name not in included:
            study.excluded[name] = why
            if why == "it is an id" and column.is_unique and column.notna().all() and "unnamed" not in name.lower():
                study.id_column = study.id_column or name
        else:
            values[name] = column
            study.features.append(_feature(name, column, table[name]))
    by_name = dict(zip(directed, settings.directions.values(), strict=True))
    study.features = [replace(f, direction=by_name.get(f.name, f.direction)) for f in study.features]

    is_bad, study.outcome = _outcome(table[outcome], str(outcome), settings)
    rows = pd.DataFrame({"row_id": _row_ids(table, study.id_column), "period": "all", "is_bad": is_bad})
    study.periods = ["all"]
    if period:
        labels = columns.periods(table[period], period, settings.day_first)
        rows["period"], study.periods = labels.astype(str), list(labels.categories)
    if score:
        rows["own_probability"] = _measure(table[score], score, decimal, 1, "a probability from 0 to 1")
    if exposure:
        rows["exposure_usd"] = _measure(table[exposure], exposure, decimal, np.inf, "an amount of 0 or more")
    for name in [name for name in table.column_names if "state" in name_words(name)][:1]:
        rows["region"] = pd.Series(columns.categories(table[name])).astype("str").str.upper().map(REGION_OF_STATE)
    groups = pd.DataFrame({name: _groups(table[name], name, decimal) for name in asked + guessed}, rows.index)
    for name in [name for name in groups if groups[name].nunique() > 60]:
        stage.finding("medium", "attribute_not_audited", f"{name} has too many values to audit. Group them first.")
        del groups[name]
    study.inputs = {path.name: str(inventory.content_of(stage.home, path))}
    pairs = protected.own_pairs(list(groups))
    X = pd.DataFrame(values, rows.index)
    return Draft(study, rows, X, groups, {"Rows read": len(rows)}, pairs, forbidden=forbidden)


def _typed(column: pa.ChunkedArray, name: str, decimal: str) -> pd.Series:
    values, is_text = columns.numbers(column, decimal)
    if name_words(name) & _CODE_WORDS and len(name_words(name)) <= 2:
        return pd.Series(columns.categories(column))
    if not is_text.any():
        return pd.Series(values)
    if len(np.unique(known := values[np.isfinite(values)])) > 20 and len(known) > 4 * is_text.sum():
        row = int(is_text.argmax())
        raise MortgageError(
            f"The column '{name}' holds numbers, but row {row + 1} has {column[row].as_py()!r} "
            f"({is_text.sum():,} such rows). Mend them, or leave the column out with --exclude."
        )
    return pd.Series(columns.categories(column))


def _useless(name: str, column: pd.Series) -> str:
    known, is_category = column.dropna(), column.dtype == "category"
    distinct = known.nunique()
    if distinct + column.hasnans < 2:
        return "it is constant"
    if is_category and columns.are_dates(list(column.cat.categories)):
        return "it is a date; --period would split by it"
    if is_category:
        return "it is an id" if distinct > max(30, 0.5 * len(known)) else ""
    words, is_whole = name_words(name), bool((known % 1 == 0).all())
    if is_whole and distinct > 30:
        is_counter = distinct == len(column) and known.max() - known.min() < 1.5 * len(column)
        is_sorted = distinct == len(column) and (known.is_monotonic_increasing or known.is_monotonic_decreasing)
        if is_counter or is_sorted or "id" in words or (words & _ID_WORDS and distinct > 0.9 * len(known)):
            return "it is an id"
    if is_whole and words & {"year", "vintage", "date", "month", "period"} and known.min() > 1950:
        return "it is a date; --period would split by it"
    return ""


def _feature(name: str, column: pd.Series, raw: pa.ChunkedArray) -> Feature:
    if column.dtype == "category":
        return Feature(name, "category", name)
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    direction = next((sign for pattern, sign in _DIRECTIONS.items() if re.search(pattern, spaced)), 0)
    story = "collateral" if re.search(r"\b(c?ltv|loan to value)\b", spaced) else ""
    is_signed = columns.percent_signs(raw)
    if is_signed.any() and 0 < column[~is_signed].abs().max() <= MAX_SHARE:
        raise MortgageError(f"The column '{name}' mixes percentages such as 35% with fractions such as 0.35. Use one.")
    unit = "pct" if is_signed.any() else "share" if column.abs().quantile(0.95) <= MAX_SHARE else ""
    return Feature(name, "number", name, direction, unit, story)  # type: ignore[arg-type]


def _outcome(column: pa.ChunkedArray, name: str, settings: StudySettings) -> tuple[pd.Series, str]:
    values = pd.Series(columns.categories(column))
    truth = {"TRUE": "1", "FALSE": "0"}
    by_key = {truth.get(key := columns.category_key(text), key): text for text in values.cat.categories}

    def spelt(given: object) -> str:
        if (key := truth.get(key := columns.category_key(str(given)), key)) not in by_key:
            raise UsageError(f"The column '{name}' has no value '{given}'. {nearest(str(given), by_key.values())}")
        return by_key[key]

    bad = list(map(spelt, settings.bad if isinstance(settings.bad, list) else [settings.bad]))
    good = list(map(spelt, settings.good)) or [text for text in by_key.values() if text not in bad]
    if len(good) > 1 and not settings.good:
        counts = ", ".join(f"{text!r} ({n:,} rows)" for text, n in values.value_counts()[good].head(8).items())
        raise MortgageError(
            f"Beside the bad value, the column '{name}' has {counts}. Name the good ones with --good; "
            "rows with any other value are then left unlabelled."
        )
    return values.isin(bad).astype("boolean").where(values.isin(bad + good)), f"{name} = {' or '.join(bad)}"


def _row_ids(table: pa.Table, name: str | None) -> pd.Series:
    if not name:
        return pd.Series(np.arange(1, len(table) + 1)).astype("str")
    ids = columns.identifiers(table[name])
    if (is_faulty := ids.duplicated() | (ids == "")).any():
        row = int(is_faulty.argmax())
        raise MortgageError(f"The id column '{name}' has {ids[row]!r} in row {row + 1}, which is empty or repeated.")
    return ids


def _measure(column: pa.ChunkedArray, name: str, decimal: str, most: float, what: str) -> np.ndarray:
    values = columns.numbers(column, decimal)[0] / np.where(columns.percent_signs(column), 100, 1)
    if (is_faulty := ~((values >= 0) & (values <= most))).any():
        row = int(is_faulty.argmax())
        raise MortgageError(
            f"The column '{name}' must hold {what} on every row, but row {row + 1} has {column[row].as_py()!r}."
        )
    return values


def _groups(column: pa.ChunkedArray, name: str, decimal: str) -> pd.Categorical:
    values, is_text = columns.numbers(column, decimal)
    known = values[np.isfinite(values)]
    is_age = "age" in name_words(name) and len(known) > 0 and np.median(known) > 17
    if len(known) > 4 * is_text.sum() and (is_age or len(np.unique(known)) > 12):
        return protected.band(values, is_age)
    return columns.categories(column)
