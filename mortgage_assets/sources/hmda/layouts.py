"""HMDA's public layouts: how to tell them apart, and how each era's codes map to one schema."""

import re
from collections import Counter
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.hmda import headers, people
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.sources.places import STATE_OF_FIPS
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.blocks import Field, amount, spread
from mortgage_assets.sources.reading.cells import choice, letters, number, whole
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.schema import Column, flag, text

COLUMNS: dict[str, Column] = {column.name: column for column in HMDA_APPLICATIONS.columns}
COLUMNS |= {"is_manufactured": flag("is_manufactured", ""), "agency": text("agency", "")}
HEADERLESS = {44: headers.HISTORIC[:44], 45: headers.HISTORIC, 85: headers.MODIFIED_LAR, 99: headers.SNAPSHOT}
DTI_BANDS = {"<20%": 15.0, "20%-<30%": 25.0, "30%-<36%": 33.0, "50%-60%": 55.0, ">60%": 65.0}
_NEEDED = "loan_type loan_purpose lien_status action_taken applicant_race_1 applicant_sex co_applicant_sex"
_NEEDED_BY_ERA = {
    "historic": "as_of_year loan_amount_000s applicant_income_000s owner_occupancy property_type applicant_ethnicity",
    "modern": """activity_year loan_amount income occupancy_type construction_method total_units debt_to_income_ratio
        combined_loan_to_value_ratio loan_term applicant_ethnicity_1""",
}


def recognise(member: Member, rows: list[list[str]]) -> bool:
    """Fill in the member if these rows are HMDA's: by the header's names, else by the number of fields."""
    for line, row in enumerate(rows[:30], 1):
        names = [cells.column_key(cell) for cell in row]
        if {"action_taken", "action_taken_name"} & set(names) and len(names) > 9:
            member.skip_lines = line
            break
    else:
        dated = [i for i, row in enumerate(rows) if any(re.fullmatch(r"20\d\d|2", cells.code(c)) for c in row[:2])]
        width = Counter(len(rows[i]) for i in dated).most_common(1)[0][0] if dated else 0
        dated = [i for i in dated if len(rows[i]) == width]
        lead = int(bool(dated) and width - 1 in HEADERLESS and re.fullmatch(r"20\d\d", rows[dated[-1]][1]) is not None)
        if width - lead not in HEADERLESS:
            if width > 30 and re.fullmatch(r"20\d\d", rows[dated[0]][0]) and len(rows[dated[0]][1]) in (10, 20):
                raise MortgageError(f"it is like an HMDA file without a header, but no layout has {width} fields")
            return False
        # pandas gives a headerless file the header 0, 1, 2 and so on.
        member.skip_lines = next(i for i in dated if rows[i][lead : lead + 3] != ["0", "1", "2"])
        names = ["index"] * lead + HEADERLESS[width - lead]
    names = [headers.OTHER_SPELLINGS.get(name, name) for name in names]
    member.columns = [name if name not in names[:i] else f"{name} {i}" for i, name in enumerate(names)]
    member.kind, member.layout = "hmda", "historic" if "as_of_year" in names else "modern"
    if "action_taken" not in names:
        raise MortgageError(
            "it is an export of the old HMDA Explorer, which has labels but no codes. Use the CFPB's file"
        )
    if missing := sorted({*_NEEDED.split(), *_NEEDED_BY_ERA[member.layout].split()} - set(names)):
        raise MortgageError(f"it is like an HMDA file, but lacks the columns {', '.join(missing)}")
    member.is_simulated = any(cell.startswith("SIMULATED") for row in rows[:50] for cell in row[:3])
    return True


def year_field(member: Member) -> Field:
    first, last = (2007, 2017) if member.layout == "historic" else (2018, date.today().year + 1)
    named = re.findall(r"(?<![0-9A-Za-z])20\d\d(?![0-9A-Za-z])", member.name)

    def year(cell: str) -> int:
        if (found := cells.code(cell)) == "2":  # Old copies of the Modified LAR hold a record type here.
            if not named:
                raise ValueError("is a record type, and the file's name has no year either")
            found = named[-1]
        if not found.isdigit() or not first <= int(found) <= last:
            raise ValueError(f"is not a year from {first} to {last}, which this layout covers")
        return int(found)

    return Field("as_of_year" if member.layout == "historic" else "activity_year", COLUMNS["year"], year)


def _numbered(*meanings: Any, **more: Any) -> cells.Parser:
    """Codes from 1 in order, and further ones as `c31=`."""
    codes = {str(i): meaning for i, meaning in enumerate(meanings, 1)} | {k[1:]: v for k, v in more.items()}
    return choice({"0": None, "1111": None, "EXEMPT": None} | codes)


def _dti_band(cell: str) -> str | None:
    found = cells.code(cell).replace(" ", "")
    if found in ("EXEMPT", "1111"):
        return "Exempt"
    if found and found not in DTI_BANDS and not (found.rstrip("%").isdigit() and 36 <= int(found.rstrip("%")) <= 49):
        raise ValueError("is not a published band or a whole number from 36 to 49")
    return found if found in DTI_BANDS else found.rstrip("%") or None


def _dti(cell: str) -> float | None:
    band = _dti_band(cell)
    return None if band in (None, "Exempt") else DTI_BANDS.get(str(band)) or float(str(band))


def _fips(digits: int) -> cells.Parser:
    def parse(cell: str) -> str | None:
        # A spreadsheet's 3.6109E+10 has lost its last digits, and becomes unknown.
        found = cells.code(cell)
        return found.zfill(digits) if found.isdigit() and len(found) <= digits and int(found) else None

    return parse


def _old_tract(cell: str) -> str | None:
    value = number()(cell)
    return f"{round(value * 100):06d}" if value else None


def _none_if_blank(cell: str) -> float | None:
    return number("EXEMPT")(cell) if cell else 0.0


def _score_model(cell: str) -> str | None:
    return {"": None, "9": "not applicable", "1111": "exempt"}.get(cells.code(cell), f"model {cells.code(cell)}")


_YES_NO = _numbered(True, False)
_REASONS = ["debt-to-income", "employment", "credit history", "collateral", "cash", "unverifiable", "incomplete"]
# Spreadsheets turn the band 5-24 into a date.
_UNITS = {"5-24": 5, "24-MAY": 5, "MAY-24": 5, "25-49": 25, "50-99": 50, "100-149": 100, ">149": 150}
_BOTH_ERAS = [
    ("action_taken", "action_taken", whole()),
    ("action_taken", "is_denied", lambda cell: {"1": False, "2": False, "3": True}.get(cells.code(cell))),
    ("loan_type", "loan_type", _numbered("conventional", "FHA", "VA", "FSA/RHS")),
    ("lien_status", "lien", _numbered("first lien", "junior lien", "unsecured", None)),
    ("preapproval", "preapproval", _numbered("requested", "not requested", None)),
    ("hoepa_status", "hoepa_status", _numbered(1, 2, 3)),
    ("purchaser_type", "purchaser_type", _numbered(*range(1, 10), c0=0, c71=7, c72=7)),
    ("denial_reason_1", "denial_reason", _numbered(*_REASONS, "mortgage insurance", "other", None, c1111="exempt")),
]
_HISTORIC = [
    ("respondent_id", "lender", letters(width=10)),
    ("agency_code", "agency", letters()),
    ("agency_code", "regulator", _numbered("OCC", "FRS", "FDIC", "OTS", "NCUA", None, "HUD", None, "CFPB")),
    ("loan_amount_000s", "loan_amount_usd", number(scale=1000)),
    ("applicant_income_000s", "income_usd", number(scale=1000)),
    ("loan_purpose", "purpose", _numbered("home purchase", "home improvement", "refinance")),
    ("owner_occupancy", "occupancy", _numbered("principal residence", "not owner-occupied", "not applicable")),
    ("property_type", "property_type", _numbered("site-built", "manufactured", "multifamily")),
    ("state_code", "state", _fips(2)),
    ("county_code", "county", _fips(3)),
    ("census_tract_number", "tract", _old_tract),
    ("msamd", "msa", letters("0", "99999", width=5)),
    ("rate_spread", "rate_spread_pct", number()),
    ("population", "tract_population", number("0")),
    ("minority_population", "tract_minority_pct", number()),
    ("hud_median_family_income", "area_income_usd", number("0")),
    ("tract_to_msamd_income", "tract_income_pct", number("0")),
]
_MODERN = [
    ("lei", "lender", lambda cell: cell.upper() or None),
    (
        "loan_purpose",
        "purpose",
        _numbered(
            "home purchase",
            "home improvement",
            c31="refinance",
            c32="cash-out refinance",
            c4="other",
            c5="not applicable",
        ),
    ),
    ("occupancy_type", "occupancy", _numbered("principal residence", "second home", "investment")),
    ("construction_method", "is_manufactured", _numbered(False, True)),
    ("total_units", "units", choice({str(n): n for n in range(1, 5)} | _UNITS)),
    ("debt_to_income_ratio", "dti_band", _dti_band),
    ("debt_to_income_ratio", "dti_pct", _dti),
    ("open_end_line_of_credit", "is_open_end", _YES_NO),
    ("reverse_mortgage", "is_reverse", _YES_NO),
    ("business_or_commercial_purpose", "is_business", _YES_NO),
    ("debt_to_income_ratio", "is_exempt", lambda cell: _dti_band(cell) == "Exempt"),
    ("aus_1", "aus", _numbered("DU", "LP", "TOTAL", "GUS", "other", "not applicable", "in-house", c1111="exempt")),
    ("applicant_credit_score_type", "score_model", _score_model),
    ("applicant_age", "age_band", letters("8888", "9999")),
    ("applicant_age_above_62", "is_age_62_plus", choice({"YES": True, "NO": False, "TRUE": True, "FALSE": False})),
    ("state_code", "state", letters()),
    ("county_code", "county", _fips(5)),
    ("census_tract", "tract", _fips(11)),
    ("derived_msa_md", "msa", letters("0", "99999", width=5)),
    ("discount_points", "discount_points_usd", _none_if_blank),
    ("lender_credits", "lender_credits_usd", _none_if_blank),
]
_MODERN_AMOUNTS = {
    "loan_amount": "loan_amount_usd",
    "income": "income_usd",
    "property_value": "property_value_usd",
    "combined_loan_to_value_ratio": "cltv_pct",
    "loan_term": "term_months",
    "interest_rate": "interest_rate_pct",
    "rate_spread": "rate_spread_pct",
    "total_loan_costs": "loan_costs_usd",
    "origination_charges": "origination_charges_usd",
    "tract_population": "tract_population",
    "tract_minority_population_percent": "tract_minority_pct",
    "ffiec_msa_md_median_family_income": "area_income_usd",
    "tract_to_msa_income_percentage": "tract_income_pct",
}


_PLAIN = {"census_tract": r"(?:0[1-9]|[1-8]\d)\d{9}"}
"""A national file has some 85,000 tracts."""


def fields(member: Member) -> list[Field]:
    is_modern = member.layout == "modern"
    rules = _BOTH_ERAS + (_MODERN if is_modern else _HISTORIC)
    return [
        year_field(member),
        *(Field(source, COLUMNS[name], parse, plain=_PLAIN.get(source, "")) for source, name, parse in rules),
        *(amount(source, COLUMNS[name], "EXEMPT") for source, name in _MODERN_AMOUNTS.items() if is_modern),
        *people.fields(member.columns),
    ]


def finish(member: Member, table: pa.Table) -> pa.Table:
    """Everything that takes more than one field to work out."""
    columns = dict(zip(table.column_names, table.columns, strict=True)) | people.derive(table)

    def join(*names: str, by: str = "") -> pa.Array:
        return pc.binary_join_element_wise(*(columns[name].cast(pa.string()) for name in names), by)

    def unless(name: str, is_unknown: pa.Array) -> None:
        columns[name] = pc.if_else(is_unknown, None, columns[name])

    if member.layout == "historic":
        columns["lender"], columns["county"] = join("agency", "lender", by="-"), join("state", "county")
        columns["tract"] = join("county", "tract")
        states = columns["state"].combine_chunks()
        postal = pa.array([STATE_OF_FIPS.get(fips) for fips in states.dictionary.to_pylist()], pa.string())
        columns["state"] = postal.take(states.indices)
    else:
        columns["income_usd"] = pc.multiply(columns["income_usd"], 1000.0)
        kind = pc.if_else(
            pc.greater(columns["units"], 4).fill_null(False), 2, columns["is_manufactured"].cast(pa.int64())
        )
        columns["property_type"] = spread(
            pa.array(["site-built", "manufactured", "multifamily", None]), kind.fill_null(3)
        )
        if columns["county"].null_count:
            in_tract = pc.utf8_slice_codeunits(columns["tract"].cast(pa.string()), 0, 5)
            columns["county"] = pc.coalesce(columns["county"].cast(pa.string()), in_tract)
        for name in ("tract_population", "area_income_usd", "tract_income_pct"):
            unless(name, pc.equal(columns[name], 0))
        # A copy saved by pandas has blanks for NA too, so a blank means "none" only where costs were disclosed.
        has_no_costs = pc.and_(columns["loan_costs_usd"].is_null(), columns["origination_charges_usd"].is_null())
        for name in ("discount_points_usd", "lender_credits_usd"):
            unless(name, pc.and_(has_no_costs, pc.equal(columns[name], 0)))
    unless("tract_minority_pct", columns["tract_population"].is_null())
    columns["file"] = spread(pa.array([member.name]), np.zeros(table.num_rows, np.int32))
    names = [name for name in HMDA_APPLICATIONS.names if name != "record"]
    return pa.table({name: columns[name] if name in columns else pa.nulls(table.num_rows) for name in names})
