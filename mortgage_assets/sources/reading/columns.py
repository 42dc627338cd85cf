"""What the cells of an own table mean: numbers, categories or periods. What is ambiguous is refused by name."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import cells

NO_NUMBER = cells.BLANKS | {"-", "--", "–", "—", ".", "?", "NONE", "MISSING", "UNKNOWN", "#DIV/0!", "#VALUE!", "N.A."}
MAX_PERIODS = 40


def _reads_as(text: str, decimal: str) -> float | None:
    with suppress(ValueError):
        return cells.to_number(text, decimal)
    return None


def decimal_mark(table: pa.Table, delimiter: str, default: str | None = None) -> str:
    """The mark that the numbers themselves show. 1,200 alone is a thousand in a comma-separated file."""
    votes, doubtful = Counter[str](), ""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.string():
            marked = column.filter(pc.match_substring_regex(column, r"\d[.,]\d"))
            for text in pc.unique(marked[:: max(1, len(marked) // 2000)]).to_pylist():
                point, comma = _reads_as(text, "."), _reads_as(text, ",")
                if (point is None) != (comma is None):
                    votes["," if point is None else "."] += 1
                elif point != comma:
                    doubtful = f"{text!r} in the column '{name}'"
    if votes or default:
        return votes.most_common(1)[0][0] if votes else str(default)
    if doubtful and delimiter == ";":
        raise MortgageError(f"{doubtful} may have a decimal mark or a thousands separator. Say which with --decimal.")
    return "."


def numbers(column: pa.ChunkedArray, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The values, with NaN for unknown, and where a cell holds text that is no number."""
    if column.type != pa.string():
        values = column.cast(pa.float64(), safe=False).to_numpy()
        return values, np.isinf(values)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            values = pc.if_else(pc.equal(column, ""), None, column).cast(pa.float64()).to_numpy()
            return values, np.isinf(values)
    index, texts = pd.factorize(column.to_pandas())
    parsed = [np.nan if text.upper() in NO_NUMBER else _reads_as(text, decimal) for text in texts]
    return np.array(parsed, float)[index], np.array([value is None for value in parsed], bool)[index]


def percent_signs(column: pa.ChunkedArray) -> np.ndarray:
    return pc.ends_with(column, "%").to_numpy() if column.type == pa.string() else np.zeros(len(column), bool)


def identifiers(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return pc.replace_substring_regex(column.cast(pa.string()).fill_null(""), r"^(\d+)\.0$", r"\1").to_pandas()


def category_key(text: str) -> str:
    """Spellings with the same key are one category: Male and ' male', 1 and 1.0."""
    return cells.code(re.sub(r"^(\d+),0+$", r"\1", " ".join(unicodedata.normalize("NFKC", text).split())))


def categories(column: pa.ChunkedArray) -> pd.Categorical:
    """Each category under its commonest spelling."""
    index, texts = pd.factorize(column.cast(pa.string()).fill_null("").to_pandas())
    keys = [category_key(text) for text in texts]
    names = dict[str, str]()
    for place in np.argsort(-np.bincount(index, minlength=len(texts)), kind="stable"):
        names.setdefault(keys[place], re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(texts[place].split())))
    return pd.Categorical(pd.array([names[key] if key else None for key in keys], "str")).take(index)


_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
_DATE = re.compile(
    rf"{_DAY_AND_MONTH.pattern}|\d{{4}}[-/.]\d\d?\b|\d\d?[-/]\d{{4}}$|.*\b({'|'.join(cells.MONTH_NAMES)}).*\d"
)


def are_dates(texts: list[str]) -> bool:
    return bool(texts) and all(_DATE.match(text.upper()) for text in texts[:200])


def periods(column: pa.ChunkedArray, name: str, day_first: bool | None) -> pd.Categorical:
    """Periods in time order. Dates become years if they span three, else quarters, else months."""
    values = categories(column)
    texts = list(values.categories)
    if (empty := np.flatnonzero(values.isna())).size:
        raise MortgageError(f"The period column '{name}' is empty in {empty.size:,} rows, first in row {empty[0] + 1}.")
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?", text) for text in texts):
        texts = [f"{text[:4]}-{text[4:6]}" for text in texts]
    if all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", text) for text in texts):
        if all(re.fullmatch(r"20\d\d[1-4]", text) for text in texts):
            texts = [f"{text[:4]}Q{text[4]}" for text in texts]
        else:  # A spreadsheet's dates, saved as its count of days.
            texts = list(pd.to_datetime(list(map(float, texts)), unit="D", origin="1899-12-30").strftime("%Y-%m-%d"))
    if are_dates(texts):
        labels = _date_labels(texts, name, day_first)
        return pd.Categorical(labels, sorted(set(labels)), ordered=True).take(values.codes)
    ranks = [_time_order(text, name) for text in texts]
    order = sorted(range(len(texts)), key=ranks.__getitem__)
    labels = list(texts)
    for block in np.array_split(order, min(len(order), MAX_PERIODS)):
        for place in block if len(block) > 1 else ():
            labels[place] = f"{texts[block[0]]} to {texts[block[-1]]}"
    return pd.Categorical(labels, list(dict.fromkeys(labels[i] for i in order)), ordered=True).take(values.codes)


def _time_order(text: str, name: str) -> tuple[float, ...]:
    if text.lower() in ("train", "test"):
        return (float(text.lower() == "test"),)
    if (value := _reads_as(text, ".")) is not None:
        return (value,)
    if not (parts := re.findall(r"\d+", text)):
        raise MortgageError(
            f"The period column '{name}' holds {text!r}, which has no place in time. Use dates or years."
        )
    return tuple(map(float, sorted(parts, key=lambda part: len(part) != 4)))


def _date_labels(texts: list[str], name: str, day_first: bool | None) -> list[str]:
    pairs = [(int(m[1]), int(m[2]), text) for text in texts if (m := _DAY_AND_MONTH.match(text))]
    if day_first is None and (any(a > 12 for a, _, _ in pairs) or any(b > 12 for _, b, _ in pairs)):
        day_first = any(a > 12 for a, _, _ in pairs)
    readings = []
    for first in [True, False] if day_first is None and pairs else [bool(day_first)]:
        try:
            dates = pd.DatetimeIndex([_date(text, first) for text in texts])
        except ValueError as error:
            raise MortgageError(f"The period column '{name}' has a date that cannot be read: {error}.") from None
        grains = [dates.to_period(grain).astype(str).tolist() for grain in "YQM"]
        readings.append(next((labels for labels in grains if len(set(labels)) >= 3), grains[-1]))
    if readings[0] != readings[-1]:
        raise MortgageError(
            f"{pairs[0][2]!r} in the column '{name}' may have its day or its month first. Say which with "
            "--day-first or --month-first."
        )
    return list(readings[0])


def _date(text: str, day_first: bool) -> pd.Timestamp:
    if found := _DAY_AND_MONTH.match(text):
        day, month = (found[1], found[2]) if day_first else (found[2], found[1])
        year = int(found[3])
        return pd.Timestamp(year + (0 if year > 99 else 1900 if year >= 69 else 2000), int(month), int(day))
    if re.fullmatch(r"[A-Za-z]{3}-\d\d", text):
        return pd.to_datetime(text, format="%b-%y")
    return pd.Timestamp(text).tz_localize(None)
