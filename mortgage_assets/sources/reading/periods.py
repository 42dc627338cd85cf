"""Dates and periods in a lender's table. They are parsed as time or refused, and never sorted as text.

Each text gets every reading that is a real date, such as month-day-year and day-month-year. Texts of one shape must
share a reading, which the whole column usually settles.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.reading import cells

MAX_PERIODS = 40
"""More periods are joined into this many runs."""
MIN_PERIODS = 3
"""Dates become years if they span this many, else quarters, else months."""
YEARS = range(1900, 2101)
FIRST_YEAR_OF_LAST_CENTURY = 69
"""As in POSIX, 69 is 1969 and 68 is 2068."""
SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
SPREADSHEET_DAYS = range(25_569, 60_000)
"""1970 to 2064."""
MAX_COUNTED_PERIOD = 600
"""Periods may be counted 1, 2, 3 and so on, for fifty years of months."""
_SPLIT_WORDS = ["train", "test"]
_CYCLES = {"month": 12, "mth": 12, "quarter": 4, "qtr": 4, "week": 53, "day": 31}
"""Numbers up to these, under such a name, come round again every year."""
_TIME_OF_DAY = r"(?i)(?:[ T]+\d\d?|:\d\d):\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[AP]M)?\s*(?:Z|UTC|[-+]\d\d:?\d\d)?$"
_YEAR = r"(?:FY|CY)?\s?'?(?P<year>\d{4}|\d\d)"
_PART = r"(?:(?P<unit>[QH])(?:TR|UARTER)?\s?(?P<part>[1-4])|(?P<number>[1-4])\s?(?P<letter>[QH])(?:TR)?)"
_PARTS_OF_YEARS = [re.compile(rf"{_YEAR}[-/:_. ]*{_PART}"), re.compile(rf"{_PART}[-/:_., ]*{_YEAR}")]
_MONTH_NAME = re.compile(rf"({'|'.join(cells.MONTH_NAMES)})(?:UARY|RUARY|CH|IL|E|Y|UST|T|TEMBER|OBER|EMBER)?")
_UNSEPARATED = {
    4: ["yymm", "mmyy"],
    6: ["yyyymm", "mmyyyy", "yymmdd", "mmddyy", "ddmmyy"],
    8: ["yyyymmdd", "mmddyyyy", "ddmmyyyy"],
}
_WHOLE = "whole"
"""Stands for the order of fields in a year, half, quarter or week, which has only one reading."""
_ORDERS = {2: ["ym", "my"], 3: ["ymd", "mdy", "dmy"]}


@dataclass(frozen=True)
class _Time:
    start: date
    label: str = ""
    """Set for a year, half or quarter, which stays one period. Days and months are grouped."""


_Readings = dict[str, _Time]
"""A text's meanings, by the order of its fields."""


def _year(text: str) -> int:
    if len(text) != 2:
        return int(text)
    return int(text) + (1900 if int(text) >= FIRST_YEAR_OF_LAST_CENTURY else 2000)


def _part_of_year(text: str) -> _Time | None:
    """2019, FY19, 1Q18, Q1-19, 2019 H2, 20191 and 2019-W05."""
    if found := re.fullmatch(r"(?:FY|CY)\s?((?:19|20)?\d\d)|((?:19[5-9]|20\d)\d)", text):
        year = _year(found[1] or found[2])
        return _Time(date(year, 1, 1), str(year))
    if (found := re.fullmatch(r"(20\d\d)-?W(\d\d?)", text)) and 1 <= int(found[2]) <= 53:
        return _Time(date.fromisocalendar(int(found[1]), 1, 4) + timedelta(weeks=int(found[2]) - 1))
    text = re.sub(r"^((?:19|20)\d\d)([1-4])$", r"\1Q\2", text)
    for pattern in _PARTS_OF_YEARS:
        if found := pattern.fullmatch(text):
            year, unit, part = _year(found["year"]), found["unit"] or found["letter"], found["part"] or found["number"]
            month = 1 + (int(part) - 1) * (3 if unit == "Q" else 6)
            if year in YEARS and month <= 12:
                return _Time(date(year, month, 1), f"{year}{unit}{part}")
    return None


def _date(fields: dict[str, str]) -> _Time | None:
    """The date with these texts for y, m and perhaps d, if there is one."""
    year, month, day = fields["y"], fields["m"], fields.get("d", "1")
    if named := _MONTH_NAME.fullmatch(month):
        month = str(cells.MONTH_NAMES.index(named[1]) + 1)
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    try:
        return _Time(date(_year(year), int(month), int(day))) if _year(year) in YEARS else None
    except ValueError:
        return None


def _readings(text: str, digits: int) -> _Readings:
    """Every way to read a text. `digits` is the width of the column's unseparated dates, with any zero they lost."""
    readings: _Readings = {}
    if part := _part_of_year(text):
        readings[_WHOLE] = part
    tries: dict[str, dict[str, str]] = {}
    if text.isdigit():
        width = digits + digits % 2
        for layout in _UNSEPARATED.get(width, []) if len(text) >= width - 1 else []:
            padded = text.zfill(width)
            tries[layout] = {key: padded[layout.index(key) : layout.rindex(key) + 1] for key in set(layout)}
    elif re.fullmatch(r"[A-Z\d][A-Z\d\s,./'_-]*", text):
        fields = re.findall(r"\d+|[A-Z]+", re.sub(r"(?<=\d)(ST|ND|RD|TH|M(?=\d))(?![A-Z])", " ", text))
        if len(fields) > 3 and fields[0].endswith("DAY"):
            fields = fields[1:]
        tries = {order: dict(zip(order, fields, strict=True)) for order in _ORDERS.get(len(fields), [])}
    return readings | {order: time for order, fields_by_key in tries.items() if (time := _date(fields_by_key))}


def _look_like_days(numbers: set[int]) -> bool:
    """Days of the month are many, or all the first, the fifteenth or the last."""
    return len(numbers) >= 20 or numbers <= {1, 15} or min(numbers) >= 28


def _likely_orders(readings: list[_Readings], day_first: bool | None) -> list[str]:
    """The orders of fields under which all of these texts are dates, less those that the column speaks against."""
    orders = [order for order in readings[0] if all(order in reading for reading in readings)]
    if _WHOLE in orders:
        return [_WHOLE]
    orders = [order for order in orders if "yyyy" in order] or orders
    if day_first is not None:
        unwanted = "m" if day_first else "d"
        orders = [order for order in orders if "d" not in order or not order.startswith(unwanted)]
    dated = {order: [reading[order].start for reading in readings] for order in orders}
    if len({order[0] == "y" for order in orders}) > 1 and "d" in orders[0]:  # 22-10-13: which end is the year?
        likely = [order for order in orders if _look_like_days({start.day for start in dated[order]})]
        stated = [order for order in orders if day_first is not None and order[0] != "y"]
        orders = likely or stated or orders
    for order in [order for order in orders if "d" not in order and "yyyy" not in order]:
        years = {start.year for start in dated[order]}
        if min(years) > 2000 and max(years) in (2030, 2031) and len(years) >= 20:  # 04/22 to 04/30 are days of April.
            orders.remove(order)
    return orders


def _times(texts: list[str], name: str, day_first: bool | None) -> tuple[list[_Time], list[_Time]]:
    """Each text's time, and its time by another reading of the column that is as likely."""
    if all(re.fullmatch(r"\d{5}(\.\d+)?", text) and int(text[:5]) in SPREADSHEET_DAYS for text in texts):
        are_months = len({text[0] for text in texts}) > 2 and all(text[1:3] == "20" for text in texts)  # 32019, 42019
        if not are_months:
            times = [_Time(SPREADSHEET_DAY_ZERO + timedelta(int(text[:5]))) for text in texts]
            return times, times
    if any(re.fullmatch(r"\d{4}\.0\d", text) for text in texts):  # 2019.10, saved as a number, has lost its zero.
        texts = [re.sub(r"^(\d{4})\.1$", r"\1.10", text) for text in texts]
    digits = max((len(text) for text in texts if text.isdigit()), default=0)
    readings = {text: _readings(text, digits) for text in texts}
    by_shape = defaultdict(list)
    for text in texts:
        if not readings[text]:
            raise MortgageError(
                f"The column '{name}' holds {text[:30]!r}, which is no date or period. "
                "Write dates as 2019-03-15, months as 2019-03, quarters as 2019Q1 or years as 2019."
            )
        shape = "digits" if text.isdigit() else re.sub(r"\d\d?", "9", re.sub(r"[A-Z]+", "A", text))
        by_shape[shape].append(text)
    first: dict[str, _Time] = {}
    second: dict[str, _Time] = {}
    for alike in by_shape.values():
        orders = _likely_orders([readings[text] for text in alike], day_first)
        if not orders:
            raise MortgageError(
                f"The dates in the column '{name}', such as {alike[0]!r}, do not all have a year and their fields "
                f"in {'one' if day_first is None else 'the stated'} order. Write them as 2019-03-15."
            )
        first |= {text: readings[text][orders[0]] for text in alike}
        second |= {text: readings[text][orders[-1]] for text in alike}
    return [first[text] for text in texts], [second[text] for text in texts]


def _ambiguous(name: str, texts: list[str], first: list[_Time], second: list[_Time]) -> MortgageError:
    text, one, other = next(found for found in zip(texts, first, second, strict=True) if found[1] != found[2])
    if (one.start.day, one.start.month) == (other.start.month, other.start.day):
        return MortgageError(
            f"{text!r} in the column '{name}' may have its day or its month first. Say which with --day-first or "
            "--month-first."
        )
    return MortgageError(
        f"{text!r} in the column '{name}' may be {one.start} or {other.start}. Write its years with four digits."
    )


def _distinct_texts(column: pa.ChunkedArray) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the distinct texts, or -1 for a blank, and those texts without the time of day."""
    cells_as_text = pc.replace_substring_regex(column.cast(pa.string()).fill_null(""), _TIME_OF_DAY, "")
    index, spellings = pd.factorize(cells_as_text.to_pandas())
    tidied = [re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(text.upper().split())) for text in spellings]
    positions, texts = pd.factorize(pd.array([None if text in cells.BLANKS else text for text in tidied], "str"))
    return positions[index], list(texts)


def dates(column: pa.ChunkedArray, name: str, day_first: bool | None) -> np.ndarray:
    """A column as `datetime64[D]`, with NaT for blanks. A month, quarter or year is its first day.

    Raises:
        MortgageError: A cell is no date, or the column can be read in two ways.
    """
    index, texts = _distinct_texts(column)
    first, second = _times(texts, name, day_first)
    if first != second:
        raise _ambiguous(name, texts, first, second)
    return np.array([*(time.start for time in first), None], "datetime64[D]")[index]


def are_dates(texts: list[str]) -> bool:
    """Whether texts that are not plain numbers are all dates or periods, in whichever order of fields."""
    sample = [re.sub(_TIME_OF_DAY, "", text).upper() for text in texts[:200]]
    are_timed = [bool(_readings(text, 0)) for text in sample]
    are_ranges = all(re.fullmatch(r"\d\d?[-. ]+\d\d?", text) for text in sample)  # Bands, such as 10-14.
    return bool(sample) and all(are_timed) and not are_ranges and not all(map(str.isdigit, sample))


def periods(column: pa.ChunkedArray, name: str, day_first: bool | None) -> pd.Categorical:
    """Each row's period, with the categories in time order: 2019, 2019Q1 or 2019-03.

    The words train and test, and periods counted 1, 2, 3, keep their order too, but are no `is_calendar` time.

    Args:
        column: Dates, months, quarters, halves or years, in any usual spelling.
        name: The column's name, for messages.
        day_first: Whether 01/02/2024 is in February. None leaves it to the column.
    """
    index, texts = _distinct_texts(column)
    empty = np.flatnonzero(index < 0)
    if empty.size:
        rows = "1 row" if empty.size == 1 else f"{empty.size:,} rows"
        raise MortgageError(f"The period column '{name}' is empty in {rows}, first in row {empty[0] + 1}.")
    if all(text.lower() in _SPLIT_WORDS for text in texts):
        labels = [text.lower() for text in texts]
        in_order = [word for word in _SPLIT_WORDS if word in labels]
    elif _are_counted(texts, name):
        labels = [str(int(text)) for text in texts]
        in_order = sorted(set(labels), key=int)
    else:
        first, second = _times(texts, name, day_first)
        labels = _labels(first, name)
        if labels != _labels(second, name):
            raise _ambiguous(name, texts, first, second)
        in_order = sorted(set(labels))  # All have one form, with the year first.
    runs = _joined(in_order)
    categories = list(dict.fromkeys(runs.values()))
    return pd.Categorical([runs[label] for label in labels], categories, ordered=True).take(index)


def is_calendar(labels: Iterable[str]) -> bool:
    """Whether labels from `periods` are known to be in calendar order, so that a split by them is out of time."""
    return all(re.match(r"\d{4}", label) for label in labels)


def _are_counted(texts: list[str], name: str) -> bool:
    if not all(text.isdecimal() and int(text) <= MAX_COUNTED_PERIOD for text in texts):
        return False
    numbers = {int(text) for text in texts}
    for word, length in _CYCLES.items():
        if word in name.lower() and max(numbers) <= length:
            raise MortgageError(
                f"The period column '{name}' holds numbers up to {max(numbers)} and no year, so it would mix years. "
                "Use a column with the year in it."
            )
    return max(numbers) - min(numbers) < 2 * len(numbers)  # 119, 219 and 319 are months of 2019.


def _labels(times: list[_Time], name: str) -> list[str]:
    kinds = {re.sub(r"\d", "9", time.label) for time in times}
    if len(kinds) == 1 and times[0].label:
        return [time.label for time in times]
    if kinds - {"", "9999Q9"}:
        raise MortgageError(f"The period column '{name}' mixes years or halves with shorter periods. Use one kind.")
    starts = [time.start for time in times]
    years = [str(start.year) for start in starts]
    quarters = [f"{start.year}Q{(start.month + 2) // 3}" for start in starts]
    if len(set(years)) >= MIN_PERIODS:
        return years
    if len(set(quarters)) >= MIN_PERIODS or "9999Q9" in kinds:
        return quarters
    return [f"{start:%Y-%m}" for start in starts]


def _joined(in_order: list[str]) -> dict[str, str]:
    """The run that each period falls in, which is the period itself unless there are too many."""
    runs: dict[str, str] = {}
    for run in np.array_split(np.array(in_order, object), min(len(in_order), MAX_PERIODS)):
        runs |= dict.fromkeys(run, run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}")
    return runs
