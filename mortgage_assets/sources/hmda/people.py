"""Race, ethnicity and sex by the agency's rules, derived alike in both eras from the applicants' own codes."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa

from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.blocks import Field, spread
from mortgage_assets.warehouse.schema import small

RACES = {
    1: "American Indian or Alaska Native",
    2: "Asian",
    3: "Black or African American",
    4: "Native Hawaiian or Other Pacific Islander",
}
FREE_FORM = "Free Form Text Only"
JOINT = "Joint"
NOT_GIVEN = {"race": "Race Not Available", "ethnicity": "Ethnicity Not Available", "sex": "Sex Not Available"}

WHITE = 5
RACE_NOT_GIVEN = {6, 7}
HISPANIC = 1
NOT_HISPANIC = 2
ETHNICITY_NOT_GIVEN = {3, 4}
MALE = 1
FEMALE = 2
BOTH_SEXES = 6
NO_CO_APPLICANT = 5
"""As the co-applicant's sex."""
FIRST_SLOT_BLANK = 0
"""Not the agency's code: it stands for an applicant who gave free text only."""

_CODES = {
    "race": [*range(1, 9), *range(21, 28), *range(41, 45)],
    "ethnicity": [*range(1, 6), *range(11, 15)],
    "sex": [*range(1, 7)],
}
"""A two-digit code is a kind of its first digit: 21, Asian Indian, is Asian."""
_SLOTS = ("", "_1", "_2", "_3", "_4", "_5")
_BITS = 9
"""A person's codes, from 0 to 8, are held as the bits of one number."""


def _race(own: set[int], other: set[int]) -> str:
    minorities = own & RACES.keys()
    if own & RACE_NOT_GIVEN:
        return NOT_GIVEN["race"]
    if minorities and WHITE in other:
        return JOINT
    if len(minorities) > 1:
        return "2 or more minority races"
    if minorities:
        return RACES[min(minorities)]
    if WHITE not in own:
        return NOT_GIVEN["race"]
    return JOINT if other & RACES.keys() else "White"


def _ethnicity(own: set[int], other: set[int]) -> str:
    if own & ETHNICITY_NOT_GIVEN or not own & {HISPANIC, NOT_HISPANIC}:
        return NOT_GIVEN["ethnicity"]
    if {HISPANIC, NOT_HISPANIC} <= own | other:
        return JOINT
    return "Hispanic or Latino" if HISPANIC in own else "Not Hispanic or Latino"


def _sex(own: set[int], other: set[int]) -> str:
    if not own & {MALE, FEMALE, BOTH_SEXES}:
        return NOT_GIVEN["sex"]
    if BOTH_SEXES in own | other or {MALE, FEMALE} <= own | other:
        return JOINT
    return "Male" if MALE in own else "Female"


_RULES: dict[str, Callable[[set[int], set[int]], str]] = {"race": _race, "ethnicity": _ethnicity, "sex": _sex}


def _slot_names(person: str, trait: str, columns: list[str]) -> list[str]:
    return [name for slot in _SLOTS if (name := f"{person}_{trait}{slot}") in columns]


def fields(columns: list[str]) -> list[Field]:
    """Each slot that the file has becomes the bit of its code, so that a person's slots form a set."""
    found = []
    for trait, codes in _CODES.items():
        bits = {str(code): 1 << int(str(code)[0]) for code in codes}
        for name in _slot_names("applicant", trait, columns) + _slot_names("co_applicant", trait, columns):
            blank = 1 << FIRST_SLOT_BLANK if name == f"applicant_{trait}_1" else 0
            found.append(Field(name, small(name, ""), cells.choice(bits | {"": blank, "0": blank})))
    return found


def _bits_of(table: pa.Table, person: str, trait: str) -> np.ndarray:
    bits = np.zeros(table.num_rows, np.int32)
    for name in _slot_names(person, trait, table.column_names):
        bits |= table[name].to_numpy()
    return bits


def _codes_in(bits: int) -> set[int]:
    return {code for code in range(_BITS) if bits & (1 << code)}


@cache
def _label(trait: str, both_people: int) -> str:
    own = _codes_in(both_people >> _BITS)
    return FREE_FORM if FIRST_SLOT_BLANK in own else _RULES[trait](own, _codes_in(both_people))


def derive(table: pa.Table) -> dict[str, pa.Array]:
    """Race, ethnicity, sex and whether there is a co-applicant. A rule runs once for each distinct pair of sets."""
    derived = {}
    for trait in _RULES:
        both_people = (_bits_of(table, "applicant", trait) << _BITS) | _bits_of(table, "co_applicant", trait)
        pairs = pa.array(both_people).dictionary_encode()
        labels = pa.array([_label(trait, pair) for pair in pairs.dictionary.to_pylist()], pa.string())
        derived[trait] = spread(labels, pairs.indices)
    sex = table["co_applicant_sex"].to_numpy()
    derived["has_co_applicant"] = pa.array(sex != 1 << NO_CO_APPLICANT, mask=sex == 0)
    return derived
