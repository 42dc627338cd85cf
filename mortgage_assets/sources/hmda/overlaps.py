"""Public files have no ids, so rows that two of them share are found by their content."""

from dataclasses import dataclass

from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.warehouse.catalogue import connect, scan
from mortgage_assets.warehouse.stage import Stage

GATE = "files_do_not_overlap"
CONTENT = """lender, action_taken, loan_amount_usd, income_usd, loan_type, purpose, occupancy, lien, property_type,
    state, county, tract, race, ethnicity, sex, has_co_applicant, purchaser_type, preapproval, dti_band, age_band,
    property_value_usd, term_months, is_open_end, round(interest_rate_pct, 3), round(cltv_pct, 3)"""
"""What every layout of an era carries, and a re-save leaves alone."""
CONTAINED_SHARE = 0.99
"""Versions of one year differ by about 1% of their rows."""
MAX_CHANCE_SHARE = 0.005


@dataclass(frozen=True)
class Overlap:
    larger: str
    smaller: str
    common: int
    size: int
    """Rows of the smaller file."""
    twins: int
    """Rows of the smaller file that look like another of its own."""

    @property
    def may_be_chance(self) -> bool:
        """Different applications can look alike, about as often across two files as within one."""
        return self.common <= min(MAX_CHANCE_SHARE * self.size, 3 * self.twins + 2)


def _overlaps(stage: Stage, public_rows: int) -> list[Overlap]:
    rows = f"(FROM {scan(stage.staged[HMDA_APPLICATIONS])} WHERE record <= {public_rows})"
    with connect(stage.inputs) as connection:
        connection.execute(f"""
            CREATE TABLE files AS SELECT file, min(record) AS place, count(*) AS size FROM {rows} GROUP BY file;
            CREATE TABLE copies AS
            SELECT place, hash({CONTENT}) AS content, count(*)::INTEGER AS n FROM {rows} JOIN files USING (file)
            GROUP BY ALL""")
        pairs = connection.sql("""
            WITH repeated AS (FROM copies WHERE content IN (SELECT content FROM copies
                GROUP BY ALL HAVING count(*) > 1)),
            shared AS (
                SELECT a.place AS larger, b.place AS smaller, sum(least(a.n, b.n)) AS common
                FROM repeated a JOIN repeated b ON a.content = b.content AND a.place < b.place GROUP BY ALL)
            SELECT a.file, b.file, common, b.size, (SELECT sum(n - 1) FROM copies WHERE place = smaller)
            FROM shared JOIN files a ON a.place = larger JOIN files b ON b.place = smaller
            ORDER BY larger, smaller""").fetchall()
    return [Overlap(*pair) for pair in pairs]


def contained_files(stage: Stage, public_rows: int) -> list[str]:
    """Files whose rows a larger file has too. A partial overlap fails the gate.

    Args:
        stage: It has staged the year's rows, with the larger files first.
        public_rows: How many of them, from the first, are public.
    """
    overlaps = _overlaps(stage, public_rows)
    contained: list[str] = []
    for pair in overlaps:
        if pair.common >= CONTAINED_SHARE * pair.size and not {pair.larger, pair.smaller} & set(contained):
            contained.append(pair.smaller)
            stage.notes.append(
                f"{pair.smaller} is left out: {pair.larger} has {pair.common:,} of its {pair.size:,} rows."
            )
    for pair in overlaps:
        if {pair.larger, pair.smaller} & set(contained):
            continue
        message = f"{pair.larger} and {pair.smaller} have {pair.common:,} rows in common"
        if not pair.may_be_chance:
            stage.check(GATE, False, f"{message}, and neither has all. Drop one with `mortgage remove`")
        stage.notes.append(f"{message}, no more than look alike by chance; they are kept.")
    return contained
