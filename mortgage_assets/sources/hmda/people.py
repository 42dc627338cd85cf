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
WHITE, HISPANIC, NOT_HISPANIC = 5, 1, 2
FREE_FORM = "Free Form Text Only"
NOT_GIVEN = {"race": "Race Not Available", "ethnicity": "Ethnicity Not Available", "sex": "Sex Not Available"}
_SUB_CODES = {"race": [*range(21, 28), *range(41, 45)], "ethnicity": [*range(11, 15)], "sex": []}
_LAST_CODE = {"race": 8, "ethnicity": 5, "sex": 6}
_FIRST_SLOT_BLANK = 1


def _race(own: set[int], other: set[int]) -> str:
    minorities = own & RACES.keys()
    if own & {6, 7}:
        return NOT_GIVEN["race"]
    if minorities and WHITE in other:
        return "Joint"
    if minorities:
        return RACES[min(minorities)] if len(minorities) == 1 else "2 or more minority races"
    return NOT_GIVEN["race"] if WHITE not in own else "Joint" if other & RACES.keys() else "White"


def _ethnicity(own: set[int], other: set[int]) -> str:
    if own & {3, 4} or not own & {HISPANIC, NOT_HISPANIC}:
        return NOT_GIVEN["ethnicity"]
    if {HISPANIC, NOT_HISPANIC} <= own | other:
        return "Joint"
    return "Hispanic or Latino" if HISPANIC in own else "Not Hispanic or Latino"


def _sex(own: set[int], other: set[int]) -> str:
    if not own & {1, 2, 6}:
        return NOT_GIVEN["sex"]
    return "Joint" if 6 in own | other or {1, 2} <= own | other else "Male" if 1 in own else "Female"


_RULES: dict[str, Callable[[set[int], set[int]], str]] = {"race": _race, "ethnicity": _ethnicity, "sex": _sex}


def fields(columns: list[str]) -> list[Field]:
    """Each slot becomes a bit for its code, with sub-codes folded into their parent, so that slots form a set."""
    found = []
    for trait, last in _LAST_CODE.items():
        bits = {str(c): 1 << int(str(c)[0]) for c in [*range(1, last + 1), *_SUB_CODES[trait]]}
        for person in ("applicant", "co_applicant"):
            for slot in ("", "_1", "_2", "_3", "_4", "_5"):
                if (name := f"{person}_{trait}{slot}") in columns:
                    blank = _FIRST_SLOT_BLANK if slot == "_1" and person == "applicant" else 0
                    found.append(Field(name, small(name, ""), cells.choice(bits | {"": blank, "0": blank})))
    return found


@cache
def _label(trait: str, pair: int) -> str:
    own, other = ({code for code in range(9) if bits >> code & 1} for bits in divmod(pair, 512))
    return FREE_FORM if 0 in own else _RULES[trait](own, other)


def derive(table: pa.Table) -> dict[str, pa.Array]:
    derived = {}
    for trait in _RULES:
        own, other = np.zeros((2, table.num_rows), np.int32)
        for name in table.column_names:
            if f"applicant_{trait}" in name:
                bits = other if name.startswith("co_") else own
                bits |= table[name].to_numpy()
        pairs = pa.array(own * 512 + other).dictionary_encode()
        labels = pa.array([_label(trait, pair) for pair in pairs.dictionary.to_pylist()], pa.string())
        derived[trait] = spread(labels, pairs.indices)
    sex = table["co_applicant_sex"].to_numpy()
    return derived | {"has_co_applicant": pa.array(sex != 1 << 5, mask=sex == 0)}
