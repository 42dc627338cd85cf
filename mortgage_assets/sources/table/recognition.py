"""Give a column its role, from its name and its values together."""

import re

import numpy as np

from mortgage_assets.sources.reading import periods
from mortgage_assets.sources.table.cells import Cells
from mortgage_assets.studies.roles import ROLES, Role
from mortgage_assets.studies.roles.matching import phrase, role_by_values, roles_by_name
from mortgage_assets.studies.roles.people import GIVEN_NAMES, PERSON

MANY_VALUES = 30
"""With more distinct values than this, a column can be an id, and its numbers are not codes."""
YOUNGEST_APPLICANT = 16
_ID = "it is an id"
_ID_OR_TEXT = "it is an id or free text"
_FULL_NAME = re.compile(r"(?P<first>[^\W\d]+)([ .][\w.'-]+){1,3}|[\w' -]+, ?(?P<after_comma>[^\W\d]+)( [\w.]+)?")


def recognize(cells: Cells, jurisdiction: str) -> tuple[Role | None, str]:
    """A column's role, or None, and the evidence in words."""
    named = next((role for role in roles_by_name(cells.name, jurisdiction) if _fits(role, cells)), None)
    if named and named.use in ("protected", "personal"):
        return named, "its name"
    shown = role_by_values(cells.sample, jurisdiction) if not cells.is_numeric else None
    if shown and shown.name == "action_taken" and not _has_denials(cells):
        shown = None  # Funded and Closed alone are stages in a loan's life.
    if shown and (not named or _overrules(shown, named)):
        return shown, "its values"
    if named:
        return named, "its name"
    if _holds_full_names(cells):
        return ROLES["person_name"], "its values"
    if _holds_dates(cells):
        return ROLES["date"], "its values"
    if _holds_credit_scores(cells):
        return ROLES["credit_score"], "its name and values"
    if _holds_zip_codes(cells):
        return ROLES["zip"], "its values"
    if _holds_tracts(cells):
        return ROLES["tract"], "its values"
    return None, ""


def _overrules(shown: Role, named: Role) -> bool:
    """Male and Female are a sex under any name, but a county may be called Jackson or Washington."""
    if shown.name == "action_taken":  # A "loan status" of Funded, Declined and Withdrawn is the lender's decision.
        return named.use == "after_decision" and named.name != "denial_reason"
    return shown.use == "protected" and named.use == "factor"


def _has_denials(cells: Cells) -> bool:
    return any(re.search(ROLES["action_taken"].meanings["denied"], text.casefold()) for text in cells.sample)


def typical_scale(role: Role, values: np.ndarray) -> float | None:
    """What the values must be multiplied by to lie where the role's do: 100 for an LTV of 0.8. None if nothing does."""
    known = values[np.isfinite(values) & ~np.isin(values, role.unknown_codes) & (values > 0)]
    if not role.typical or not len(known):
        return 1.0
    low, high = role.typical
    median = np.median(known)
    return next(
        (scale for scale in ((1.0, 100.0) if role.unit == "pct" else (1.0,)) if low <= median * scale <= high), None
    )


def _fits(role: Role, cells: Cells) -> bool:
    """Whether the values allow the role that the name suggests."""
    numbers, distinct = cells.sample_numbers, len(cells.sample)
    if role.name == "age":
        return not _is_age_of_a_loan(cells)
    if role.name == "national_origin" and "itin" in phrase(cells.name).split():
        return distinct <= MANY_VALUES  # Having one shows origin. The number itself is personal.
    if role.name == "loan_id":
        return distinct > min(MANY_VALUES, cells.sample.total() / 20)
    if role.name == "loan_amount" and phrase(cells.name) == "loan" and why_unusable(cells, False) in (_ID, _ID_OR_TEXT):
        return False  # A bare "loan" is as often the loan's number as its amount.
    if role.name in ("contact", "street_address", "employer", "personal_id"):
        is_flag_or_count = distinct <= 2 or (cells.is_numeric and numbers.max() < 1000)
        return not is_flag_or_count
    if role.name == "person_name":  # A bare `coborrower` may only say whether there is one.
        return distinct > 3 or "name" in phrase(cells.name)
    if role.kind == "date":  # "Years" and "months" are lengths of time.
        return not (cells.is_numeric and numbers.max() < 1900 and cells.name.lower().endswith("s"))
    if role.kind == "category" and (role.use == "factor" or role.name == "action_taken"):
        return not (cells.is_numeric and distinct > MANY_VALUES)
    if role.kind != "number" or role.use in ("after_decision", "never"):
        return True
    if not cells.is_numeric:  # Bands of a number, such as 36 months or 620-659.
        return role.use != "structural" and all(any(map(str.isdigit, text)) for text, _ in cells.sample.most_common(1))
    is_flag = set(np.unique(numbers)) == {0, 1}
    if role.use == "factor" and role.unit and is_flag:
        return False
    return typical_scale(role, numbers) is not None


def _is_age_of_a_loan(cells: Cells) -> bool:
    """A bare `age` with many values, too many of them a child's, counts a loan's months."""
    if not cells.is_numeric or len(cells.sample) < 10 or re.search(PERSON, phrase(cells.name)):
        return False
    numbers = cells.sample_numbers
    is_bare = re.fullmatch(r"age( in)?( month)?", phrase(cells.name))
    return bool(is_bare and np.mean((numbers > 0) & (numbers < YOUNGEST_APPLICANT)) > 0.1)


def _holds_full_names(cells: Cells) -> bool:
    """Nearly all of its values are shaped like "Ann B. Lee" or "Lee, Ann", and enough have a common first name."""
    if cells.is_numeric:
        return False
    shaped = [match for text in cells.sample if (match := _FULL_NAME.fullmatch(text.casefold()))]
    given = {match["first"] or match["after_comma"] for match in shaped}
    common = given & GIVEN_NAMES
    return len(shaped) >= 0.8 * len(cells.sample) and len(common) >= max(2, min(0.2 * len(given), 10))


def _holds_dates(cells: Cells) -> bool:
    if not cells.is_numeric:
        return periods.are_dates(list(cells.sample))
    is_named = re.search(r"\b(year|vintage|month|period|quarter|yyyy\w*)\b", phrase(cells.name))
    return bool(is_named) and all(re.fullmatch(r"(19|20)\d\d\d{0,4}(\.0)?", text) for text in cells.sample)


def _holds_credit_scores(cells: Cells) -> bool:
    """A bare `score` is a credit score if it spans the usual part of that scale."""
    if not cells.is_numeric or not re.fullmatch(rf"({PERSON} |original )?score( b)?", phrase(cells.name)):
        return False
    role = ROLES["credit_score"]
    scores = cells.sample_numbers[~np.isin(cells.sample_numbers, role.unknown_codes)]
    return len(scores) > 0 and role.low <= scores.min() < 680 and 760 < scores.max() <= role.high


def _holds_zip_codes(cells: Cells) -> bool:
    """Five digits throughout that rows share, some with the leading zero that no quantity has."""
    texts = list(cells.sample)
    has_zero = any(text.startswith("0") for text in texts)
    return has_zero and len(texts) < cells.sample.total() and all(re.fullmatch(r"\d{5}", text) for text in texts)


def _holds_tracts(cells: Cells) -> bool:
    """Eleven digits that start with a state and a county, whose code is nearly always odd, and that rows share."""
    texts = list(cells.sample)
    if not texts or not all(re.fullmatch(r"[0-7]\d{10}", text) for text in texts):
        return False
    return len(texts) < cells.sample.total() and sum(int(text[4]) % 2 for text in texts) > 0.85 * len(texts)


def why_unusable(cells: Cells, has_role: bool) -> str:
    """Why a column cannot be a feature whatever it means, or nothing if it can."""
    if cells.distinct < 2:
        return "it is constant"
    if has_role:
        return ""
    filled = len(cells.raw) if cells.sample.total() >= 1000 else cells.sample.total()
    if not cells.is_numeric:
        return _ID_OR_TEXT if cells.distinct > max(MANY_VALUES, 0.5 * filled) else ""
    if cells.distinct <= MANY_VALUES or (cells.sample_numbers % 1).any():
        return ""
    words = set(phrase(cells.name).split())
    is_unique = cells.distinct == len(cells.raw)
    if words & {"id", "key", "identifier"} or (is_unique and words & {"index", "unnamed", "number", "no", "reference"}):
        return _ID
    if is_unique:
        values = cells.numbers[0]
        steps = np.diff(values)
        if np.ptp(values) < 1.5 * len(values) or (steps > 0).all() or (steps < 0).all():
            return _ID
    return ""
