"""How the fields of each era's public layouts map to one schema."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mortgage_assets.sources.hmda import codes, people
from mortgage_assets.sources.hmda.codes import DTI_BANDS
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS, PUBLIC_COLUMNS
from mortgage_assets.sources.places import STATE_OF_FIPS
from mortgage_assets.sources.reading import cells
from mortgage_assets.sources.reading.blocks import Field, amount, spread
from mortgage_assets.sources.reading.cells import letters, number, whole
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.schema import flag, text

__all__ = ["COLUMNS", "DTI_BANDS", "field", "fields", "finish", "modern_fields", "modern_year", "year_field"]
COLUMNS = {
    column.name: column for column in (*HMDA_APPLICATIONS.columns, flag("is_manufactured", ""), text("agency", ""))
}
"""The table's columns, and two from which `finish` works others out."""
MAX_FAMILY_UNITS = 4
_PLAIN_TRACT = r"(?:0[1-9]|[1-8]\d)\d{9}"
"""A national file has some 85,000 tracts, too many to parse one by one."""
_Columns = dict[str, pa.ChunkedArray]


def field(source: str, column: str, parse: cells.Parser) -> Field:
    return Field(source, COLUMNS[column], parse)


_BOTH_ERAS = [
    field("action_taken", "action_taken", whole()),
    field("action_taken", "is_denied", codes.is_denied),
    field("loan_type", "loan_type", codes.loan_type),
    field("lien_status", "lien", codes.lien),
    field("preapproval", "preapproval", codes.preapproval),
    field("hoepa_status", "hoepa_status", codes.hoepa_status),
    field("purchaser_type", "purchaser_type", codes.purchaser_type),
    field("denial_reason_1", "denial_reason", codes.denial_reason),
]
_HISTORIC = [
    field("respondent_id", "lender", letters(width=10)),
    field("agency_code", "agency", letters()),
    field("agency_code", "regulator", codes.regulator),
    field("loan_amount_000s", "loan_amount_usd", number(scale=1000)),
    field("applicant_income_000s", "income_usd", number(scale=1000)),
    field("loan_purpose", "purpose", codes.historic_purpose),
    field("owner_occupancy", "occupancy", codes.historic_occupancy),
    field("property_type", "property_type", codes.historic_property_type),
    field("state_code", "state", codes.fips(2)),
    field("county_code", "county", codes.fips(3)),
    field("census_tract_number", "tract", codes.historic_tract),
    field("msamd", "msa", letters("0", "99999", width=5)),
    field("rate_spread", "rate_spread_pct", number()),
    field("population", "tract_population", number("0")),
    field("minority_population", "tract_minority_pct", number()),
    field("hud_median_family_income", "area_income_usd", number("0")),
    field("tract_to_msamd_income", "tract_income_pct", number("0")),
]
_MODERN = [
    field("lei", "lender", lambda cell: cell.upper() or None),
    field("loan_purpose", "purpose", codes.purpose),
    field("occupancy_type", "occupancy", codes.occupancy),
    field("construction_method", "is_manufactured", codes.is_manufactured),
    field("total_units", "units", codes.units),
    field("debt_to_income_ratio", "dti_band", codes.dti_band),
    field("debt_to_income_ratio", "dti_pct", codes.dti),
    field("debt_to_income_ratio", "is_exempt", lambda cell: codes.dti_band(cell) == codes.EXEMPT),
    field("open_end_line_of_credit", "is_open_end", codes.yes_or_no),
    field("reverse_mortgage", "is_reverse", codes.yes_or_no),
    field("business_or_commercial_purpose", "is_business", codes.yes_or_no),
    field("aus_1", "aus", codes.aus),
    field("applicant_credit_score_type", "score_model", codes.score_model),
    field("applicant_age", "age_band", letters("8888", "9999")),
    field("applicant_age_above_62", "is_age_62_plus", codes.is_age_62_plus),
    field("state_code", "state", letters()),
    field("county_code", "county", codes.fips(5)),
    Field("census_tract", COLUMNS["tract"], codes.fips(11), plain=_PLAIN_TRACT),
    field("derived_msa_md", "msa", letters("0", "99999", width=5)),
    field("discount_points", "discount_points_usd", codes.zero_if_blank),
    field("lender_credits", "lender_credits_usd", codes.zero_if_blank),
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


def modern_year(year: int | str) -> int:
    """A year of the layouts from 2018, or ValueError."""
    return _year_within(str(year), 2018, date.today().year + 1)


def _year_within(year: str, first: int, last: int) -> int:
    if not year.isdigit() or not first <= int(year) <= last:
        raise ValueError(f"is not a year from {first} to {last}, which this layout covers")
    return int(year)


def year_field(member: Member) -> Field:
    """The year of a public row. The Modified LAR of 2017, and old copies of later ones, hold the record type there."""
    years_in_name = re.findall(r"(?<![0-9A-Za-z])20\d\d(?![0-9A-Za-z])", member.name)

    def historic(cell: str) -> int:
        return 2017 if cells.code(cell) == "2" else _year_within(cells.code(cell), 2007, 2017)

    def modern(cell: str) -> int:
        if cells.code(cell) != "2":
            return modern_year(cells.code(cell))
        if not years_in_name:
            raise ValueError("is a record type, and the file's name has no year either")
        return modern_year(years_in_name[-1])

    if member.layout == "historic":
        return field("as_of_year", "year", historic)
    return field("activity_year", "year", modern)


def modern_fields(member: Member) -> list[Field]:
    """The fields from 2018 on, but for the year."""
    amounts = [amount(source, COLUMNS[name], "EXEMPT") for source, name in _MODERN_AMOUNTS.items()]
    return [*_BOTH_ERAS, *_MODERN, *amounts, *people.fields(member.columns)]


def fields(member: Member) -> list[Field]:
    """What to parse in a public file."""
    if member.layout == "historic":
        return [year_field(member), *_BOTH_ERAS, *_HISTORIC, *people.fields(member.columns)]
    return [year_field(member), *modern_fields(member)]


def finish(member: Member, table: pa.Table) -> pa.Table:
    """The public columns of parsed rows, with everything that takes more than one field to work out."""
    columns = dict(zip(table.column_names, table.columns, strict=True)) | people.derive(table)
    if member.layout == "historic":
        _finish_historic(columns)
    else:
        _finish_modern(columns)
    _blank_out(columns, "tract_minority_pct", columns["tract_population"].is_null())
    columns["file"] = spread(pa.array([member.name]), np.zeros(table.num_rows, np.int32))
    names = [column.name for column in PUBLIC_COLUMNS if column.name != "record"]
    return pa.table({name: columns[name] if name in columns else pa.nulls(table.num_rows) for name in names})


def _blank_out(columns: _Columns, name: str, where: pa.ChunkedArray) -> None:
    columns[name] = pc.if_else(where, None, columns[name])


def _joined(first: pa.ChunkedArray, second: pa.ChunkedArray, separator: str = "") -> pa.ChunkedArray:
    return pc.binary_join_element_wise(first.cast(pa.string()), second.cast(pa.string()), separator)


def _finish_historic(columns: _Columns) -> None:
    columns["lender"] = _joined(columns["agency"], columns["lender"], "-")
    columns["county"] = _joined(columns["state"], columns["county"])
    columns["tract"] = _joined(columns["county"], columns["tract"])
    states = columns["state"].combine_chunks()
    postal_codes = pa.array([STATE_OF_FIPS.get(fips) for fips in states.dictionary.to_pylist()], pa.string())
    columns["state"] = postal_codes.take(states.indices)


def _finish_modern(columns: _Columns) -> None:
    columns["income_usd"] = pc.multiply(columns["income_usd"], 1000.0)
    property_types = ["site-built", "manufactured", "multifamily", None]
    is_multifamily = pc.greater(columns["units"], MAX_FAMILY_UNITS).fill_null(False)
    position = pc.if_else(is_multifamily, 2, columns["is_manufactured"].cast(pa.int64())).fill_null(3)
    columns["property_type"] = spread(pa.array(property_types), position)
    if columns["county"].null_count:
        county_of_tract = pc.utf8_slice_codeunits(columns["tract"].cast(pa.string()), 0, 5)
        columns["county"] = pc.coalesce(columns["county"].cast(pa.string()), county_of_tract)
    for name in ("tract_population", "area_income_usd", "tract_income_pct"):
        _blank_out(columns, name, pc.equal(columns[name], 0))
    # A copy saved by pandas has blanks for NA too, so a blank means "none" only where costs were disclosed.
    has_no_costs = pc.and_(columns["loan_costs_usd"].is_null(), columns["origination_charges_usd"].is_null())
    for name in ("discount_points_usd", "lender_credits_usd"):
        _blank_out(columns, name, pc.and_(has_no_costs, pc.equal(columns[name], 0)))
