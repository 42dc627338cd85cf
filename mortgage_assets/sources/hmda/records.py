"""HMDA rows as lending records: those of one lender, public or submitted, or those of the whole market."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from mortgage_assets.errors import Skip, UsageError
from mortgage_assets.sources import peers
from mortgage_assets.sources.extract import join_extract
from mortgage_assets.sources.hmda import FIRST_MODERN_YEAR
from mortgage_assets.sources.hmda.study import HMDA_ATTRIBUTES
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.sources.lending import (
    GROUP,
    Factor,
    LendingRecords,
    RowsInMemory,
    Selection,
    known_columns,
    products_of,
)
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.schema import literal, quote
from mortgage_assets.warehouse.stage import Stage

_ATTRIBUTES = ("race_ethnicity", "sex", "age_62_plus")
"""`race_ethnicity` stands for race and for ethnicity, so that no applicant is compared twice."""
_FACTORS = {
    "credit_score": "credit_score::FLOAT",
    "co_credit_score": "co_applicant_credit_score::FLOAT",
    "aus_result": "aus_result",
    "dti": "dti_pct::FLOAT",
    "cltv": "cltv_pct::FLOAT",
    "income": "income_usd::FLOAT",
    "loan_amount": "loan_amount_usd::FLOAT",
    "term": """CASE WHEN term_months <= 180 THEN 'up to 15 years' WHEN term_months < 360 THEN 'under 30 years'
        WHEN term_months = 360 THEN '30 years' WHEN term_months > 360 THEN 'over 30 years' END""",
    "loan_type": "loan_type",
    "purpose": "purpose",
    "lien": "if(lien = 'junior lien', 'subordinate lien', lien)",
    "occupancy": "occupancy",
    "property_type": "if(units > 1, 'two to four units', property_type)",
    "open_end": "is_open_end::VARCHAR",
    "channel": "channel",
}
_COLUMNS = _FACTORS | {
    "row_id": "year || '-' || record",
    "loan_id": "loan_id",
    "is_decided": "is_denied IS NOT NULL",
    "is_bad": "action_taken = 3",
    "is_originated": "action_taken = 1",
    "is_fallout": "action_taken IN (4, 5)",
    "is_recommended": "is_aus_approved::FLOAT",
    "denial_reason": "denial_reason",
    "lender": "lender",
    "market": "coalesce(msa, state)",
    "state": "state",
    "county": "county",
    "tract": "tract",
    "tract_minority": "tract_minority_pct::FLOAT",
    "tract_income": "tract_income_pct::FLOAT",
    "race": "race",
    "ethnicity": "ethnicity",
    "loan_officer": "loan_officer",
    "period": "year::VARCHAR",
    "month": "strftime(action_date, '%Y-%m')",
    "days_to_decision": "(action_date - application_date)::FLOAT",
    "note_rate": "interest_rate_pct::FLOAT",
    "rate_spread": "rate_spread_pct::FLOAT",
    "points": "discount_points_usd::FLOAT",
    "fees": "origination_charges_usd::FLOAT",
    "loan_costs": "coalesce(loan_costs_usd, points_and_fees_usd)::FLOAT",
    "lender_credits": "lender_credits_usd::FLOAT",
    "dti_band": "dti_band",
    "file": "file",
}
_SCREENED = "is_reverse IS NOT true AND property_type IS DISTINCT FROM 'multifamily'"
_LEFT_OUT = "Purchased loans, preapproval requests, reverse mortgages and multifamily loans are left out."
_PRODUCT_PARTS = ("loan_type", "purpose", "lien", "open_end")
_PLACE_AND_GROUP = "key, is_originated, purpose, state, county, tract, tract_minority, tract_income, race, ethnicity"
_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class _RowsOnDisk:
    """Reads only what is asked for, a batch at a time, so that a national year fits in memory."""

    connection: duckdb.DuckDBPyConnection
    cells: pd.DataFrame
    """Each combination of `_PRODUCT_PARTS`, with its product."""

    def read(self, columns: Sequence[str], selection: Selection, products: Sequence[str] | None = None) -> pd.DataFrame:
        condition: str = "true" if selection == "every" else selection
        if products is not None:
            cells = self.cells[self.cells["product"].isin(products)]
            # `cell` alone would do, but the stored columns let the scan skip the other rows before it computes any.
            for column in [name for name in ("loan_type", "purpose", "cell") if cells[name].notna().all()]:
                condition += f" AND {column} IN ({', '.join(map(literal, cells[column].unique()))})"
        return _frame(self.connection, ", ".join(map(quote, ["key", *columns])), condition)

    def files(self, keys: np.ndarray) -> pd.DataFrame:
        self.connection.register("wanted", pd.DataFrame({"key": np.asarray(keys, np.int64)}))
        return _frame(self.connection, "* EXCLUDE (cell)", "key IN (FROM wanted)").loc[keys]


def _frame(connection: duckdb.DuckDBPyConnection, columns: str, condition: str, view: str = "records") -> pd.DataFrame:
    """Rows of a view by their key, with text as Categoricals."""
    reader = connection.sql(f"SELECT {columns} FROM {view} WHERE {condition}").to_arrow_reader(_BATCH_ROWS)
    pieces: dict[str, list[pd.Series]] = {name: [] for name in reader.schema.names}
    batches = (batch.to_pandas(strings_to_categorical=True) for batch in reader)
    for batch in batches:
        for name, column in batch.items():
            pieces[name].append(column.copy())
    if not pieces["key"]:
        return pd.DataFrame(reader.schema.empty_table().to_pandas(strings_to_categorical=True).set_index("key"))
    joined = {name: _join(pieces.pop(name)) for name in reader.schema.names}
    keys = pd.Index(joined.pop("key"))
    return pd.DataFrame(joined, index=keys, copy=False)


def _join(pieces: list[pd.Series]) -> pd.Categorical | np.ndarray:
    if pieces[0].dtype != "category":
        return np.concatenate(pieces)
    alike = [piece.cat.set_categories(piece.cat.categories.astype("str")) for piece in pieces]
    return union_categoricals(alike, sort_categories=True)


@contextmanager
def lending_records(stage: Stage, study: Study) -> Iterator[LendingRecords]:
    """One lender's rows of all the study's years, or every lender's rows of the years of its headline."""
    lender = (stage.study.lender or "").strip().upper()
    years = [int(year) for year in (study.periods if lender else study.headline_periods or study.periods)]
    attributes = [attribute for attribute in study.attributes if attribute.name in _ATTRIBUTES]
    columns = _COLUMNS | {GROUP + attribute.name: HMDA_ATTRIBUTES[attribute.name] for attribute in attributes}
    parts = ", ".join(f"coalesce({_COLUMNS[role]}, '')" for role in _PRODUCT_PARTS)
    whose = f"lender = {literal(lender)}" if lender else "true"
    with connect(stage.inputs, HMDA_APPLICATIONS) as connection:
        connection.execute(f"""
            CREATE VIEW applications AS
            SELECT year * 1000000000::BIGINT + record AS key, concat_ws('|', {parts}) AS cell,
                {_SCREENED} AS is_screened,
                {", ".join(f"{sql} AS {quote(name)}" for name, sql in columns.items())}
            FROM hmda_applications
            WHERE year IN {tuple(years)} AND action_taken <= 5 AND {whose};
            CREATE VIEW records AS SELECT * EXCLUDE (is_screened) FROM applications WHERE is_screened""")
        records = _of_one_lender(stage, connection, lender, years) if lender else _of_market(stage, connection, years)
        yield replace(
            records,
            attributes=attributes + records.attributes,
            is_public="credit_score" not in records.columns and "loan_id" not in records.columns,
            is_spread_censored=max(years) < FIRST_MODERN_YEAR,
            has_usual_control_groups=True,
            notes=[_LEFT_OUT, *records.notes],
        )


def _factors(columns: frozenset[str]) -> list[Factor]:
    stored_names = {"dti": "dti_pct", "cltv": "cltv_pct", "income": "income_usd", "loan_amount": "loan_amount_usd"}
    return [Factor(role, ROLES[role].label, (stored_names.get(role, role),)) for role in _FACTORS if role in columns]


def _of_one_lender(
    stage: Stage, connection: duckdb.DuckDBPyConnection, lender: str, years: list[int]
) -> LendingRecords:
    frame = _frame(connection, "* EXCLUDE (cell)", "true")
    if frame.empty:
        raise Skip(f"the lender {lender} has no application for a loan on one to four units")
    frame["product"], products = products_of(frame)
    columns = known_columns(frame)
    settings = stage.study.treatment
    # Peers are counted with all their applications, so the lender is too.
    every_application = _frame(connection, _PLACE_AND_GROUP, "true", view="applications")
    records = LendingRecords(
        subject=f"the decisions and prices of lender {lender} in {_in_words(years)}",
        rows=RowsInMemory(frame),
        columns=columns,
        products=products,
        attributes=[],
        factors=_factors(columns),
        market=peers.market_of_one_lender(stage.inputs, every_application, lender, years, settings.assessment_area),
        notes=[f"The lender's rows come from {', '.join(frame['file'].cat.categories)}."],
    )
    if not settings.extract:
        return records
    if "loan_id" not in columns:
        raise UsageError(
            f"The extract is joined by loan id, but the home has only public rows of {lender}, which have none. "
            "Add its submission file, or examine the extract alone with --outcome and --bad."
        )
    return join_extract(stage, records, frame)


def _of_market(stage: Stage, connection: duckdb.DuckDBPyConnection, years: list[int]) -> LendingRecords:
    if stage.study.treatment.extract:
        raise UsageError("'treatment.extract' is joined to one lender's submission file, so it needs 'lender'.")
    parts = ", ".join(_PRODUCT_PARTS)
    cells = connection.sql(f"SELECT cell, {parts}, count(*) AS rows FROM records GROUP BY ALL ORDER BY ALL").df()
    if cells.empty:
        raise Skip("it has no application for a loan on one to four units")
    cells["product"], products = products_of(cells)
    names = [name for name in connection.table("records").columns if name != "cell"]
    # A confidential field would be known for one lender only, and the market is compared on the same terms.
    confidential = "credit_score co_credit_score aus_result is_recommended channel month loan_id loan_officer"
    uncertain = ["dti", "cltv", "term", "note_rate", "rate_spread", "points", "fees", "loan_costs", "lender_credits"]
    [sizes] = connection.sql(f"SELECT {', '.join(f'count({name})' for name in uncertain)} FROM records").fetchall()
    absent = [name for name, size in zip(uncertain, sizes, strict=True) if not size]
    columns = frozenset(names).difference(absent, confidential.split(), ["days_to_decision"])
    return LendingRecords(
        subject=f"the decisions and prices of all lenders in {_in_words(years)}",
        rows=_RowsOnDisk(connection, cells),
        columns=columns,
        products=products,
        attributes=[],
        factors=_factors(columns),
        is_whole_market=True,
        market=peers.market_of_every_lender(stage.inputs, years, stage.study.treatment.assessment_area),
    )


def _in_words(years: list[int]) -> str:
    return " and ".join(map(str, years)) if len(years) <= 2 else f"{len(years)} years from {min(years)} to {max(years)}"
