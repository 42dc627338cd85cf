"""Every lender's business by kind of tract and of applicant, which is what a lender is compared with."""

from collections.abc import Sequence

import duckdb
import pandas as pd

from mortgage_assets.errors import UsageError
from mortgage_assets.sources.census.tables import CENSUS_AREAS
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.sources.lending import Market
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.reader import Reader
from mortgage_assets.warehouse.schema import literal

MAJORITY_MINORITY = "majority-minority tracts"
BLACK_AND_HISPANIC = "majority-Black and Hispanic tracts"
_RACE = "CASE WHEN NOT regexp_matches(race, '(?i)not |free form|unknown') THEN regexp_matches(race, '(?i){}') END"
SEGMENTS = {
    MAJORITY_MINORITY: "minority_pct > 50",
    BLACK_AND_HISPANIC: "black_hispanic_share > 0.5",
    "low- and moderate-income tracts": "income_pct < 80",
    "Black applicants": _RACE.format("black|african"),
    "Asian applicants": _RACE.format("^asian"),
    "American Indian or Alaska Native applicants": _RACE.format("american indian|native american"),
    "Hispanic applicants": """CASE WHEN regexp_matches(ethnicity, '(?i)^hispanic|^latin') THEN true
        WHEN regexp_matches(ethnicity, '(?i)^no[nt].hispanic|^joint') THEN false END""",
}
"""SQL that is true inside the segment, false outside it and null where that is not known."""
_FIRST_YEAR_OF_CENSUS = {2020: 2022, 2010: 2012, 2000: 0}
"""Tracts are redrawn after each census, and HMDA takes the new ones up in these years."""
_MARKET = "coalesce(msa, 'county ' || county)"
_BASES = {"applications": "true", "loans": "is_originated"}
OWN_ROWS = "the lender"


def _census_of(year: int) -> int:
    return next(census for census, first_year in _FIRST_YEAR_OF_CENSUS.items() if year >= first_year)


def _fetch_advice(year: int | None, states: Sequence[str]) -> str:
    command = f"mortgage fetch hmda --year {year or 'YEAR'}" + (f" --state {states[0]}" if len(states) == 1 else "")
    return f"It needs other lenders' public HMDA rows for the same places. `{command}` downloads them."


def market_of_every_lender(inputs: Reader, years: list[int], area: list[str]) -> Market | str:
    """Each lender's business in majority-minority tracts, by metropolitan area."""
    with connect(inputs, HMDA_APPLICATIONS) as connection:
        connection.execute(f"""
            CREATE VIEW placed AS
            SELECT lender, state, msa, county, tract, action_taken = 1 AS is_originated,
                tract_minority_pct AS minority_pct
            FROM hmda_applications WHERE action_taken <= 5 AND msa IS NOT NULL AND year IN {tuple(years)}""")
        counts = count_business(connection, [MAJORITY_MINORITY], area)
    if counts.empty:
        return "It needs applications in metropolitan areas whose tracts' minority shares are known."
    return Market(counts, None, f"HMDA rows of {', '.join(map(str, years))}")


def market_of_one_lender(
    inputs: Reader, own: pd.DataFrame, lender: str | None, years: list[int], area: list[str]
) -> Market | str:
    """The lender's business and that of every other lender in the same markets.

    Args:
        inputs: Gives the HMDA years in the home, and the census tables if it has them.
        own: The lender's applications: `is_originated` and any of `state`, `county`, `tract`, `race`,
            `ethnicity`, `purpose`, `tract_minority` and `tract_income`.
        lender: Its id in HMDA, so that it is not its own peer.
        years: When it took these applications, if that is known.
        area: Codes of the assessment area, if one is named.
    """
    states = list(own["state"].dropna().value_counts().loc[lambda sizes: sizes > 0].index) if "state" in own else []
    advice = _fetch_advice(max(years, default=None), [str(state) for state in states])
    texts = own.reindex(columns=["county", "tract", "race", "ethnicity", "purpose"]).astype("string")
    numbers = own.reindex(columns=["tract_minority", "tract_income"]).astype(float)
    with connect(inputs, HMDA_APPLICATIONS, CENSUS_AREAS) as connection:
        connection.register("given", texts.join(numbers).assign(is_originated=own["is_originated"]))
        connection.execute(
            "CREATE TABLE own AS SELECT * REPLACE (coalesce(left(tract, 5), county) AS county) FROM given"
        )
        # Another lender's submission file is confidential, and is no part of the public benchmark.
        others = (
            f"action_taken <= 5 AND is_submitted IS NOT true AND lender IS DISTINCT FROM {literal(lender or OWN_ROWS)}"
        )
        query = f"SELECT DISTINCT year FROM hmda_applications WHERE {others} AND county IN (SELECT county FROM own)"
        peer_years = _peer_years([year for (year,) in connection.sql(query).fetchall()], years)
        if not peer_years:
            return advice
        lacking = _keep_purposes_of_peers(connection, f"{others} AND year IN {tuple(peer_years)}")
        _place(connection, others, peer_years, lender or OWN_ROWS)
        counts = count_business(connection, list(SEGMENTS), area)
    own_counts = counts[counts["lender"] == (lender or OWN_ROWS)]
    if area and own_counts.empty:
        raise UsageError(
            f"The lender has no application in the assessment area {', '.join(area)} for which the home has other "
            "lenders' public rows. Check the codes, or fetch those rows."
        )
    if MAJORITY_MINORITY not in set(own_counts["segment"]):
        lacking.append("No kind of tract was compared, since no application's census tract is among the public rows.")
    elif BLACK_AND_HISPANIC not in set(own_counts["segment"]):
        lacking.append(f"The {BLACK_AND_HISPANIC} were not compared. `mortgage fetch census` downloads their table.")
    return Market(counts, lender or OWN_ROWS, f"HMDA rows of {', '.join(map(str, peer_years))}", lacking)


def _keep_purposes_of_peers(connection: duckdb.DuckDBPyConnection, public: str) -> list[str]:
    """Public files are often cut to home purchases, whose applicants differ from those who refinance."""
    query = f"SELECT DISTINCT purpose FROM hmda_applications WHERE {public} AND county IN (SELECT county FROM own)"
    purposes = [purpose for (purpose,) in connection.sql(query).fetchall()]
    if len(purposes) > 1 or not connection.execute("FROM own WHERE purpose = ? LIMIT 1", purposes).fetchall():
        return []
    [(dropped,)] = connection.execute("DELETE FROM own WHERE purpose <> ?", purposes).fetchall()
    note = f"They are all for {purposes[0]}, so the lender's {dropped:,} other applications are not compared with them."
    return [note] if dropped else []


def _peer_years(available: list[int], wanted: list[int]) -> list[int]:
    """The lender's own years, or else the nearest that has the same tracts. Public rows appear months after a LAR."""
    if same := sorted(set(available) & set(wanted)):
        return same
    if not wanted:
        return sorted(available)[-1:]
    alike = [year for year in available if _census_of(year) == _census_of(max(wanted))]
    return sorted(alike, key=lambda year: (abs(year - max(wanted)), year))[:1]


def _place(connection: duckdb.DuckDBPyConnection, others: str, years: list[int], lender: str) -> None:
    """Create the table `placed`. A row without its tract's demographics gets them from another row of that tract."""
    connection.execute(f"""
        CREATE VIEW of_years AS FROM hmda_applications WHERE year IN {tuple(years)};
        CREATE TABLE counties AS
        SELECT county, min(state) AS state, min(msa) AS msa FROM of_years WHERE {others} GROUP BY county;
        -- The home may hold the nation, of which only the lender's own states matter, with their metropolitan areas.
        DELETE FROM counties
        WHERE state NOT IN (SELECT state FROM counties SEMI JOIN own USING (county) WHERE state IS NOT NULL)
            AND coalesce(msa, '') NOT IN (SELECT msa FROM counties SEMI JOIN own USING (county) WHERE msa IS NOT NULL);
        CREATE TABLE tracts AS
        SELECT tract, max(tract_minority_pct) AS usual_minority, max(tract_income_pct) AS usual_income
        FROM of_years GROUP BY tract;
        CREATE TABLE placed AS
        SELECT *, coalesce(tract_minority, usual_minority) AS minority_pct,
            coalesce(tract_income, usual_income) AS income_pct
        FROM (
            SELECT lender, county, tract, race, ethnicity, action_taken = 1 AS is_originated,
                tract_minority_pct AS tract_minority, tract_income_pct AS tract_income
            FROM of_years WHERE {others}
            UNION ALL BY NAME SELECT *, {literal(lender)} AS lender FROM own)
        JOIN counties USING (county) LEFT JOIN tracts USING (tract)
        LEFT JOIN (
            SELECT area AS tract, (black + hispanic) / nullif(white + black + api + aian + multiracial + hispanic, 0)
                AS black_hispanic_share
            FROM {CENSUS_AREAS.name} WHERE level = 'tract' AND census_year = {_census_of(max(years))}) USING (tract)""")


def count_business(connection: duckdb.DuckDBPyConnection, segments: list[str], area: list[str]) -> pd.DataFrame:
    """`Market.counts`, from the connection's `placed`."""
    market = _MARKET
    inside_area = "true"
    if area:
        codes = ", ".join(map(literal, area))
        market = "'the assessment area'"
        inside_area = " OR ".join(f"{place} IN ({codes})" for place in ("state", "msa", "county", "tract"))
    rows = f"(SELECT *, {market} AS market FROM placed WHERE {inside_area})"
    for column in ("lender", "market"):  # As enumerations, a nation's million pairs of them take little memory.
        query = f"SELECT DISTINCT {column} FROM {rows} WHERE {column} IS NOT NULL ORDER BY 1"
        connection.execute(f"CREATE TYPE {column}_name AS ENUM ({query})")
    parts = []
    for basis, condition in _BASES.items():
        for segment in segments:
            counts = connection.sql(f"""
                SELECT lender::lender_name AS lender, market::market_name AS market, count(*)::INT AS volume,
                    count({SEGMENTS[segment]})::INT AS n, count_if({SEGMENTS[segment]})::INT AS inside
                FROM {rows} WHERE {condition} AND lender IS NOT NULL GROUP BY ALL HAVING n > 0 ORDER BY 1, 2""").df()
            counts["basis"] = pd.Series(basis, counts.index, pd.CategoricalDtype(list(_BASES)))
            counts["segment"] = pd.Series(segment, counts.index, pd.CategoricalDtype(segments))
            parts.append(counts)
    return pd.concat(parts, ignore_index=True)
