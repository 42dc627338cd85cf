"""What HMDA's codes mean, as parsers of one cell. Each raises ValueError for a text that is no code of its field."""

from collections.abc import Mapping
from typing import Any

from mortgage_assets.sources.reading import cells

DTI_BANDS = {"<20%": 15.0, "20%-<30%": 25.0, "30%-<36%": 33.0, "50%-60%": 55.0, ">60%": 65.0}
"""The published bands, each with the number that stands for it."""
EXACT_DTI = range(36, 50)
"""Public files give these ratios as whole numbers."""
EXEMPT = "Exempt"


def coded(meanings: Mapping[int, Any]) -> cells.Parser:
    """A field of numbered codes. The exemption, and the 0 that some files have for a blank, are unknown by default."""
    unknown = {"0": None, "1111": None, "EXEMPT": None}
    return cells.choice(unknown | {str(code): meaning for code, meaning in meanings.items()})


yes_or_no = coded({1: True, 2: False})
loan_type = coded({1: "conventional", 2: "FHA", 3: "VA", 4: "FSA/RHS"})
lien = coded({1: "first lien", 2: "junior lien", 3: "unsecured", 4: None})
preapproval = coded({1: "requested", 2: "not requested", 3: None})
hoepa_status = coded({1: 1, 2: 2, 3: 3})
purchaser_type = coded({code: code for code in range(10)} | {71: 7, 72: 7})
denial_reason = coded(
    {
        1: "debt-to-income",
        2: "employment",
        3: "credit history",
        4: "collateral",
        5: "cash",
        6: "unverifiable",
        7: "incomplete",
        8: "mortgage insurance",
        9: "other",
        10: None,
        1111: "exempt",
    }
)

regulator = coded({1: "OCC", 2: "FRS", 3: "FDIC", 4: "OTS", 5: "NCUA", 6: None, 7: "HUD", 8: None, 9: "CFPB"})
historic_purpose = coded({1: "home purchase", 2: "home improvement", 3: "refinance"})
historic_occupancy = coded({1: "principal residence", 2: "not owner-occupied", 3: "not applicable"})
historic_property_type = coded({1: "site-built", 2: "manufactured", 3: "multifamily"})

purpose = coded(
    {1: "home purchase", 2: "home improvement", 31: "refinance", 32: "cash-out refinance"}
    | {4: "other", 5: "not applicable"}
)
occupancy = coded({1: "principal residence", 2: "second home", 3: "investment"})
is_manufactured = coded({1: False, 2: True})
aus = coded({1: "DU", 2: "LP", 3: "TOTAL", 4: "GUS", 5: "other", 6: "not applicable", 7: "in-house", 1111: "exempt"})
is_age_62_plus = cells.choice({"YES": True, "NO": False, "TRUE": True, "FALSE": False})
units = cells.choice(
    {"1": 1, "2": 2, "3": 3, "4": 4, "5-24": 5, "25-49": 25, "50-99": 50, "100-149": 100, ">149": 150}
    | {"24-MAY": 5, "MAY-24": 5}  # Spreadsheets turn the band 5-24 into a date.
)

channel = coded({1: "direct", 2: "broker or correspondent", 3: None})
_AUS_RESULTS = {
    1: ("approve/eligible", True),
    2: ("approve/ineligible", False),
    3: ("refer/eligible", False),
    4: ("refer/ineligible", False),
    5: ("refer with caution", False),
    6: ("out of scope", None),
    7: ("error", None),
    8: ("accept", True),
    9: ("caution", False),
    10: ("ineligible", False),
    11: ("incomplete", None),
    12: ("invalid", None),
    13: ("refer", False),
    14: ("eligible", None),
    15: ("unable to determine", None),
    16: ("other", None),
    17: ("not applicable", None),
    18: ("accept/eligible", True),
    19: ("accept/ineligible", False),
    20: ("accept/unable to determine", None),
    21: ("refer with caution/eligible", False),
    22: ("refer with caution/ineligible", False),
    23: ("refer/unable to determine", False),
    24: ("refer with caution/unable to determine", False),
    1111: ("exempt", None),
}
"""Each result in words, and whether the system approved the loan as it stands."""
aus_result = coded({code: words for code, (words, _) in _AUS_RESULTS.items()})
is_aus_approved = coded({code: is_approved for code, (_, is_approved) in _AUS_RESULTS.items()})


def is_denied(cell: str) -> bool | None:
    return {"1": False, "2": False, "3": True}.get(cells.code(cell))


def dti_band(cell: str) -> str | None:
    text = cells.code(cell).replace(" ", "")
    if text in ("EXEMPT", "1111"):
        return EXEMPT
    if not text or text in DTI_BANDS:
        return text or None
    ratio = text.rstrip("%")
    if not ratio.isdigit() or int(ratio) not in EXACT_DTI:
        raise ValueError("is not a published band or a whole number from 36 to 49")
    return ratio


def dti(cell: str) -> float | None:
    band = dti_band(cell)
    if band is None or band == EXEMPT:
        return None
    return DTI_BANDS[band] if band in DTI_BANDS else float(band)


def fips(digits: int) -> cells.Parser:
    """A place's code, with any zeros that it lost. A spreadsheet's 3.6109E+10 has lost more, and is unknown."""

    def parse(cell: str) -> str | None:
        code = cells.code(cell)
        return code.zfill(digits) if code.isdigit() and len(code) <= digits and int(code) else None

    return parse


def historic_tract(cell: str) -> str | None:
    """0127.01, or 012701, as six digits."""
    value = cells.number()(cell)
    if not value:
        return None
    has_implied_point = cell.isdigit() and len(cell) > 4
    return cell.zfill(6) if has_implied_point else f"{round(value * 100):06d}"


def zero_if_blank(cell: str) -> float | None:
    """Points and credits are blank on a closed loan that had none."""
    return cells.number("EXEMPT")(cell) if cell else 0.0


def score_model(cell: str) -> str | None:
    code = cells.code(cell)
    return {"": None, "9": "not applicable", "1111": "exempt"}.get(code, f"model {code}")
