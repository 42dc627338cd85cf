"""The meaning of one cell's text, however a spreadsheet or a script has respelled it. Each raises ValueError."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

Parser = Callable[[str], Any]
BLANKS = frozenset({"", "NA", "N/A", "NAN", "NULL", "#N/A", "<NA>"})
MONTH_NAMES = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
FORMULA_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"})
MAX_SMALL_NUMBER = 32_767
"""The most that a SMALLINT column holds."""
_CURRENCY = r"(?:US\$|[$£€¥]|USD|EUR|GBP)?"
_PLAIN_MARKS = str.maketrans("−－．，％", "--.,%")
_ACCOUNTING_ZERO = re.compile(r"[$£€¥]\s*[-–]|[-–]\s*[$£€¥]")
"""Excel's accounting format shows 0 as a dash beside the currency."""


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    group = rf"[{thousands}'’\s]"
    return re.compile(
        rf"""{_CURRENCY}\s*(?P<open>\()?\s*                   # A negative amount may stand in parentheses,
        (?P<sign>[-+]?)\s*{_CURRENCY}\s*(?P<inner>-?)        # or have its sign on either side of the currency,
        (?P<whole>[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d*)
        (?:[{decimal}](?P<part>\d*))?(?P<power>E[-+]?\d+)?\s*%?{_CURRENCY}\s*
        (?(open)\)\s*%?{_CURRENCY}|(?P<after>-?))            # or after the number.""",
        re.VERBOSE,
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def to_number(text: str, decimal: str = ".") -> float:
    """1,200.5, $1,200, (300), $(108.14), "$ -", which is 0, and 35%, which is 35."""
    if _ACCOUNTING_ZERO.fullmatch(text):
        return 0.0
    found = _NUMBER[decimal].fullmatch(text.upper().translate(_PLAIN_MARKS))
    if not found or not (found["whole"] or found["part"]):
        raise ValueError("is not a number")
    digits = re.sub(r"\D", "", found["whole"])
    value = float(f"{digits}.{found['part'] or 0}{found['power'] or ''}")
    if not math.isfinite(value):
        raise ValueError("is too large")
    is_negative = found["open"] or "-" in (found["sign"], found["inner"], found["after"])
    return -value if is_negative else value


def code(text: str) -> str:
    """A code in upper case, with 01 and 1.0 as 1."""
    if whole := re.fullmatch(r"(\d+)(?:\.0*)?", text):
        return str(int(whole[1]))
    return "" if text.upper() in BLANKS else text.upper()


def number(*unknown: str, scale: float = 1) -> Parser:
    """A parser of numbers, for which a blank and these codes are unknown."""

    def parse(text: str) -> float | None:
        return None if code(text) in ("", *unknown) else to_number(text) * scale

    return parse


def whole(*unknown: str) -> Parser:
    """A parser of small whole numbers, for which a blank and these codes are unknown."""
    parse_number = number(*unknown)

    def parse(text: str) -> int | None:
        value = parse_number(text)
        if value is None:
            return None
        if value % 1 or abs(value) > MAX_SMALL_NUMBER:
            raise ValueError("is not a small whole number")
        return int(value)

    return parse


def letters(*unknown: str, width: int = 0) -> Parser:
    """A code, with the zeros that it may have lost."""
    return lambda text: None if code(text) in ("", *unknown) else code(text).zfill(width)


def choice(meanings: Mapping[str, Any]) -> Parser:
    """A parser of these codes and no others. A blank is unknown, unless it is given a meaning."""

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
