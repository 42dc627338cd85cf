"""Which roles a column's name, or its values, point to."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from mortgage_assets.studies.roles import ROLES, Role, names

_FILLERS = re.compile(
    r"\b(applicant|borrower|customer|client|person|primary|subject|derived|original|the|is|has|flag|indicator|code|"
    r"amount|percent|usd|description|\d)\b"
)
"""Words that a whole name may carry without changing its meaning."""
_SECOND_PERSON = re.compile(r"\b(co (applicant|borrower|signer)|spouse|secondary|(borrower|applicant) [2-5])\b|^co ")
MIN_MATCHING_SHARE = 0.6
"""The share of rows whose values must fit a role. The rest may be "other", "unknown" and values that are not listed."""


@cache
def _pattern(listed: str) -> re.Pattern[str]:
    """One expression for a comma-separated list of them. An empty list matches nothing."""
    entries = [" ".join(entry.split()) for entry in re.split(r",\s", listed) if entry.strip()]
    return re.compile(rf"\b(?:{'|'.join(entries)})\b" if entries else "(?!)")


@cache
def _vocabulary() -> frozenset[str]:
    patterns = " ".join(f"{role.names} {role.whole} {role.unless}" for role in ROLES.values())
    spelled_out = " ".join(names.ABBREVIATIONS.values())
    words = re.findall(r"[a-z]{3,}", re.sub(r"\\\w", " ", f"{patterns} {spelled_out}"))
    return frozenset([*words, *names.ORDINARY_WORDS])


@cache
def _shortened() -> dict[str, str]:
    return names.by_consonants(_vocabulary())


@lru_cache(maxsize=4096)
def phrase(name: str) -> str:
    """A column's name in plain lower-case words."""
    return names.phrase(name, _vocabulary(), _shortened())


def is_of_second_person(name: str) -> bool:
    """Whether the column describes a co-applicant."""
    return bool(_SECOND_PERSON.search(phrase(name)))


def roles_by_name(name: str, jurisdiction: str = "US") -> Iterator[Role]:
    """The roles that a name could stand for, the likeliest first."""
    words = phrase(name)
    core = " ".join(_FILLERS.sub("", words).split())
    without_person = re.sub(r"^(applicant|borrower|customer) ", "", words)
    for role in ROLES.values():
        if jurisdiction not in role.jurisdictions:
            continue
        is_whole = any(_pattern(role.whole).fullmatch(form) for form in (words, without_person, core))
        if (is_whole or _pattern(role.names).search(words)) and not _pattern(role.unless).search(words):
            yield role


def role_by_values(counts: Mapping[str, int], jurisdiction: str = "US") -> Role | None:
    """The role that a column's text gives away.

    Args:
        counts: The number of rows with each value, or with each of a sample of values.
        jurisdiction: Selects the protected attributes.
    """
    total = sum(counts.values())
    for role in ROLES.values():
        if not role.values or jurisdiction not in role.jurisdictions:
            continue
        fitting = [rows for value, rows in counts.items() if re.fullmatch(role.values, value.casefold())]
        # One value could be chance, as M is among S, M and L. Among many surnames, only a few are the commonest.
        is_common_surnames = role.name in ("surname", "person_name") and len(fitting) >= 8
        if is_common_surnames or (len(fitting) >= 2 and sum(fitting) >= MIN_MATCHING_SHARE * total):
            return role
    return None
