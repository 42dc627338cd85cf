"""From a column's cells to a feature: its unit, range and codes, and the values that a model sees."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings.columns import ColumnSettings
from mortgage_assets.sources.reading import columns
from mortgage_assets.sources.table.cells import USUAL_WORDS, Cells
from mortgage_assets.sources.table.recognition import typical_scale
from mortgage_assets.sources.table.special_values import MAX_CODES, MIN_HEAP, special_values
from mortgage_assets.studies.features import FIRST_WORD_CODE, MIN_PEOPLE, Feature, Unit
from mortgage_assets.studies.roles import Role

MAX_SHARE = 2
"""Numbers that stay under this may be fractions."""
MIN_DOLLARS = 1000
"""An income, loan or property value whose median is under this is in thousands, as HMDA's incomes are."""
_IN_THOUSANDS = ("income", "co_income", "loan_amount", "property_value")
MIN_SHARE_IN_OTHER_UNIT = 0.03
"""Of rows, for fractions among percentages to be a second unit rather than slips."""
MAX_IMPOSSIBLE_SHARE = 0.05
"""If more of a column lies beyond its role's range, the range is not this column's."""
ZERO_HEAP = 5
"""Recent events are commoner than old ones, but this month's are not this many times last month's."""
OTHER_EDITION = 990 / 850
"""How far over the top of its range a scale may run: industry FICO scores reach 900, and early VantageScores 990."""


def feature_values(
    feature: Feature, column: pa.ChunkedArray, decimal: str = "."
) -> tuple[NDArray[np.float64] | pd.Categorical, NDArray[np.bool_]]:
    """A column as the models see it, in training and in scoring alike, and where a cell is no number but should be.

    Values beyond the feature's range are left as they are.
    """
    if feature.kind == "category":
        return feature.pool(columns.categories(column)), np.zeros(len(column), bool)
    values, is_text = columns.numbers(column, decimal)
    if feature.unit == "share":
        values = np.where(columns.percent_signs(column), values / 100, values)
    values = feature.clean(values)
    if is_text.any():
        values[is_text] = _words(column, is_text).map(feature.special_words).to_numpy(float)
        is_text = is_text & np.isnan(values)
    return values, is_text


def _words(column: pa.ChunkedArray, is_text: NDArray[np.bool_]) -> pd.Series:
    return column.filter(is_text).cast(pa.string()).to_pandas().str.upper()


def is_impossible(feature: Feature, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where a value lies beyond the feature's range and is none of its codes."""
    low = -np.inf if feature.low is None else feature.low
    high = np.inf if feature.high is None else feature.high
    return ((values < low) | (values > high)) & ~np.isin(values, feature.special)


def is_in_thousands(role: Role, values: NDArray[np.float64]) -> bool:
    positive = values[values > 0]
    return role.name in _IN_THOUSANDS and len(positive) > 0 and bool(np.median(positive) < MIN_DOLLARS)


def is_in_years(role: Role, values: NDArray[np.float64]) -> bool:
    """A term of 15 or 30 is a mortgage's years. Consumer loans of 12, 24 and 36 are in months."""
    known = values[np.isfinite(values)]
    return role.name == "term" and len(known) > 0 and known.max() <= 50 and np.mean(known % 5 == 0) > 0.8


def number_feature(cells: Cells, role: Role | None, asked: ColumnSettings) -> Feature:
    """Describe a column of numbers by its role, its own values and what the user says of it.

    Raises:
        MortgageError: It mixes units, or has a cell that is neither a number nor a code.
    """
    feature = role.feature(cells.name, kind="number") if role else Feature(cells.name, "number", cells.name)
    words = _special_words(cells)
    if asked.unknown_codes is not None:
        feature = replace(feature, unknown_codes=asked.unknown_codes)
    values = feature.clean(cells.numbers[0])
    unit = _unit(cells, role, values) if asked.unit is None else asked.unit
    if unit == "share" and feature.unit == "pct":
        low, high = (None if bound is None else bound / 100 for bound in (feature.low, feature.high))
        feature = replace(feature, low=low, high=high)
    feature = replace(feature, unit=unit)
    if unit == "share":
        values = np.where(columns.percent_signs(cells.raw), values / 100, values)
    if asked.low is not None or asked.high is not None:
        low = feature.low if asked.low is None else asked.low
        feature = replace(feature, low=low, high=feature.high if asked.high is None else asked.high)
    special = _special(feature, values) if asked.special is None else asked.special
    if asked.special is None and _zero_means_never(feature, values):
        special = [0.0, *special]
    if feature.direction == -1 and _counts_backward(values, special):
        feature = replace(feature, direction=1, reason_if_high=feature.reason_if_low, reason_if_low="")
    feature = replace(feature, special=sorted([*special, *words.values()]), special_words=words)
    feature = replace(feature, names={f"{code:,.0f}": word.capitalize() for word, code in words.items()})
    return _fit_range(feature, values) if asked.low is None and asked.high is None else feature


def _unit(cells: Cells, role: Role | None, values: NDArray[np.float64]) -> Unit:
    is_signed = columns.percent_signs(cells.raw)
    unsigned = np.abs(values[~is_signed & np.isfinite(values)])
    if is_signed.any() and len(unsigned) and 0 < unsigned.max() <= MAX_SHARE:
        raise MortgageError(
            f"The column '{cells.name}' mixes percentages such as 35% with fractions such as 0.35. Use one."
        )
    if is_signed.any():
        return "pct"
    if role and role.unit == "pct" and role.typical:
        _refuse_mixed_fractions(cells, role.typical, values)
        return "share" if typical_scale(role, values) == 100 else "pct"
    if role and role.unit == "pct":
        return "share" if role.high == 100 and len(unsigned) and 0 < unsigned.max() <= 1 else "pct"
    if role and role.unit:
        return "" if is_in_thousands(role, values) or is_in_years(role, values) else role.unit
    is_fractional = bool((unsigned % 1).any()) and np.quantile(unsigned, 0.95) <= MAX_SHARE
    return "share" if is_fractional and (not role or role.name == "utilization") else ""


def _refuse_mixed_fractions(cells: Cells, typical: tuple[float, float], values: NDArray[np.float64]) -> None:
    largest_fraction = typical[1] / 100
    is_fraction = (values > 0) & (values <= largest_fraction)
    is_percentage = values > 5 * largest_fraction
    if min(is_fraction.sum(), is_percentage.sum()) > max(1, MIN_SHARE_IN_OTHER_UNIT * np.isfinite(values).sum()):
        raise MortgageError(
            f"The column '{cells.name}' mixes units: {is_fraction.sum():,} rows are fractions "
            f"(first in {cells.sheet.place(int(is_fraction.argmax()))}) and {is_percentage.sum():,} are percentages "
            f"(first in {cells.sheet.place(int(is_percentage.argmax()))}). Put them all in one unit."
        )


def _special(feature: Feature, values: NDArray[np.float64]) -> list[float]:
    """Where the range is known, only a heap beyond it is a code: a term of 360 months is far from 180, but real."""
    if feature.high is None:
        return special_values(values)
    distinct, counts = np.unique(values[is_impossible(feature, values)], return_counts=True)
    heaps = distinct[(counts >= MIN_HEAP) & (distinct % 1 == 0)]
    return heaps.tolist() if len(heaps) <= MAX_CODES and not _continues_the_scale(feature, distinct) else []


def _zero_means_never(feature: Feature, values: NDArray[np.float64]) -> bool:
    """In a time since some event, 0 is a code if it is far commoner than the next few values."""
    if not feature.role.startswith("time_since_"):
        return False
    distinct, counts = np.unique(values[values >= 0], return_counts=True)
    return len(distinct) > 5 and distinct[0] == 0 and counts[0] >= max(MIN_HEAP, ZERO_HEAP * counts[1:4].max())


def _counts_backward(values: NDArray[np.float64], special: list[float]) -> bool:
    """Some systems count days back from the application, so that -3000 is longer ago than -30."""
    quantities = values[np.isfinite(values) & ~np.isin(values, special)]
    return len(quantities) > 0 and quantities.min() < 0 and quantities.max() <= 0


def _continues_the_scale(feature: Feature, beyond: NDArray[np.float64]) -> bool:
    """Many different values just over the top are another edition of the scale, as with scores that run to 900."""
    return feature.high is not None and ((beyond > feature.high) & (beyond <= OTHER_EDITION * feature.high)).sum() > 3


def _fit_range(feature: Feature, values: NDArray[np.float64]) -> Feature:
    """The role's range, widened where the column shows that it has another."""
    beyond = values[is_impossible(feature, values)]
    if len(beyond) > MAX_IMPOSSIBLE_SHARE * np.isfinite(values).sum() and len(np.unique(beyond)) > MAX_CODES:
        return replace(feature, low=None, high=None)
    if feature.high is None:
        return feature
    just_over = beyond[(beyond > feature.high) & (beyond <= OTHER_EDITION * feature.high)]
    if not len(just_over):
        return feature
    step = 10.0 ** np.floor(np.log10(feature.high)) / 2  # A round bound, which is nobody's own value.
    return replace(feature, high=float(np.ceil(just_over.max() / step) * step))


def _special_words(cells: Cells) -> dict[str, float]:
    """A code for each word that stands among the numbers by design. Any other text is a fault."""
    is_text = cells.numbers[1]
    if not is_text.any():
        return {}
    texts = _words(cells.raw, is_text)
    words = sorted(
        word
        for word, rows in texts.value_counts().items()
        if USUAL_WORDS.fullmatch(word) or (rows >= MIN_PEOPLE and not re.search(r"\d", word))
    )
    faulty = np.flatnonzero(is_text)[~texts.isin(words).to_numpy()]
    if len(faulty):
        others = f" ({len(faulty):,} such rows)" if len(faulty) > 1 else ""
        raise MortgageError(
            f"The column '{cells.name}' holds numbers, but {cells.show(int(faulty[0]))}{others}. "
            "Correct it, or leave the column out with --exclude."
        )
    return {word: FIRST_WORD_CODE - place for place, word in enumerate(words)}


def refuse_unit_change(feature: Feature, values: pd.Series, period: pd.Series) -> None:
    """Stop if a quantity is of another order of magnitude in one period than in another."""
    quantities = values[(values > 0) & ~values.isin(feature.special)]
    by_period = quantities.groupby(period, observed=True).agg(["median", "nunique"])
    # A rate that is the same for all of a period's rows describes the economy, and can move that much.
    medians = by_period.loc[by_period["nunique"] >= 10, "median"]
    least_factor = 30 if feature.role else 70  # A change of unit is a factor of 100 or 1,000, give or take drift.
    if len(medians) > 1 and medians.max() > least_factor * medians.min():
        raise MortgageError(
            f"The column '{feature.name}' changes its unit: it is around {medians.min():,.2g} in {medians.idxmin()} "
            f"and around {float(f'{medians.max():.2g}'):,g} in {medians.idxmax()}. Put all periods in one unit, or "
            "leave the column out with --exclude."
        )
