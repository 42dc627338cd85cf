"""The meaning of one cell's text, however a spreadsheet or a script has respelt it. Each raises ValueError."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

Parser = Callable[[str], Any]
BLANKS = frozenset({"", "NA", "N/A", "NAN", "NULL", "#N/A", "<NA>"})
MONTH_NAMES = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_CURRENCY = r"(?:US\$|[$£€¥]|USD|EUR|GBP)?"
_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+]?)\s*{_CURRENCY}\s*(?P<inner>-?)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{2,3}})*[{group}'’\s]\d{{3}}|\d*)(?:[{mark}](?P<part>\d*))?"
        rf"(?P<power>E[-+]?\d+)?\s*%?{_CURRENCY}(?(open)\)|(?P<after>-?))"
    )
    for mark, group in ((".", ","), (",", "."))
}


def to_number(text: str, decimal: str = ".") -> float:
    """1,200.5, $1,200, (300) and 35%, which is 35."""
    found = _NUMBER[decimal].fullmatch(text.upper().replace("−", "-"))
    if not found or not (found["whole"] or found["part"]):
        raise ValueError("is not a number")
    value = float(f"{re.sub(r'[^0-9]', '', found['whole'])}.{found['part'] or 0}{found['power'] or ''}")
    if not math.isfinite(value):
        raise ValueError("is too large")
    return -value if found["open"] or "-" in (found["sign"], found["inner"], found["after"]) else value


def code(text: str) -> str:
    """A code in upper case, with 01 and 1.0 as 1."""
    if whole := re.fullmatch(r"(\d+)(?:\.0*)?", text):
        return str(int(whole[1]))
    return "" if text.upper() in BLANKS else text.upper()


def number(*unknown: str, scale: float = 1) -> Parser:
    def parse(text: str) -> float | None:
        return None if code(text) in ("", *unknown) else to_number(text) * scale

    return parse


def whole(*unknown: str) -> Parser:
    def parse(text: str) -> int | None:
        if (value := number(*unknown)(text)) is not None and (value % 1 or abs(value) > 32767):
            raise ValueError("is not a small whole number")
        return None if value is None else int(value)

    return parse


def letters(*unknown: str, width: int = 0) -> Parser:
    """A code, with the zeros that it may have lost."""
    return lambda text: None if code(text) in ("", *unknown) else code(text).zfill(width)


def choice(meanings: Mapping[str, Any]) -> Parser:
    def parse(text: str) -> Any:
        if code(text) and code(text) not in meanings:
            raise ValueError(f"is not one of {', '.join(filter(None, meanings))}")
        return meanings.get(code(text))

    return parse


def words(text: str) -> str | None:
    return text or None


def month(text: str) -> date | None:
    """201903, 2019-03, 2019-03-01, 03/2019 and Mar 2019."""
    if not (text := code(text)):
        return None
    for position, name in enumerate(MONTH_NAMES, 1):
        text = re.sub(rf"{name}[A-Z]*", str(position), text)
    found = (
        re.fullmatch(r"(?P<year>\d{4})[-/. ]?(?P<month>\d\d?)(?:[-/.]\d\d?(?:[ T][\d:]+)?)?", text)
        or re.fullmatch(r"(?:0?1[-/. ])?(?P<month>\d\d?)[-/. ](?P<year>\d{4})", text)
        or re.fullmatch(r"(?P<month>\d\d?)/0?1/(?P<year>\d{4})", text)
    )
    if not found or not 1950 <= int(found["year"]) <= 2100 or not 1 <= int(found["month"]) <= 12:
        raise ValueError("is not a month such as 201903")
    return date(int(found["year"]), int(found["month"]), 1)


def column_key(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\s_.-]+", "_", name.strip().casefold()).strip("_")
