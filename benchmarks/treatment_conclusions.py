"""How often the `treatment` conclusion is right, over seeded invented lenders whose practices are known.

python benchmarks/treatment_conclusions.py [--seeds 200] [--only WORD]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd

from mortgage_assets.analyses.treatment import measures
from mortgage_assets.analyses.treatment.examination import examine
from mortgage_assets.analyses.treatment.judgment import Examination
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import GROUP, LendingRecords, Market, RowsInMemory, known_columns, products_of
from mortgage_assets.sources.peers import BLACK_AND_HISPANIC, SEGMENTS, count_business
from mortgage_assets.sources.simulate.lender import BLACK, HISPANIC, WHITE, Lender, draw_lender
from mortgage_assets.sources.table.records import factors_of, with_derived_columns
from mortgage_assets.studies.dataset import Attribute

DECISIONS = ("credit_score", "dti", "cltv", "loan_amount", "purpose", "loan_type", "aus_result", "lender")
PRICES = ("rate_spread",)
EVERYTHING = ("rate_spread", "note_rate", "fees", "is_fallout", "application_date", "decision_date")
UNITS = ("branch", "loan_officer", "market")
FIVE_GROUPS = {WHITE: 0.6, BLACK: 0.2, HISPANIC: 0.12, "Asian": 0.07, "American Indian or Alaska Native": 0.01}
FULL_SERVICE = Lender(score_gap=40, has_fha=True, has_price_grid=True, has_underwriting_system=True, has_fallout=True)
MOST_FALSE_CONCERNS = 0.07
LEAST_CLEAR = 0.80
LEAST_FOUND = 0.95
PEERS = 2


@dataclass(frozen=True)
class Row:
    truth: str
    lender: Lender
    columns: tuple[str, ...] = ()
    """What the data has beside the decisions and their factors."""
    analysis: str = ""
    """The analysis that must raise the concern; empty if the lender is fair."""
    must_be_clear: bool = False
    has_peers: bool = False


def _practice(name: str, truth: str, analysis: str, *columns: str) -> Row:
    return Row(
        truth, Lender(practices=(name,), score_gap=40), columns, analysis, has_peers=analysis == measures.REDLINING
    )


_ODDS = ("underwriting",)
ROWS = (
    Row("Fair", Lender(), must_be_clear=True),
    Row("Fair, with a 40-point score gap", Lender(score_gap=40), must_be_clear=True),
    Row("Fair, with the gap and policy cliffs", Lender(score_gap=40, has_cliffs=True)),
    Row("Fair, with the gap and a price grid", Lender(score_gap=40, has_price_grid=True), PRICES),
    Row("Fair, 2,000 small lenders", Lender(score_gap=40, lenders=2000), PRICES),
    Row("Fair, five groups and four products", Lender(score_gap=40, groups=FIVE_GROUPS, purposes=4), PRICES),
    Row("Fair, 600 applications", Lender(600, score_gap=40, has_cliffs=True, has_price_grid=True), PRICES),
    Row("Fair, with every analysis running", FULL_SERVICE, (*EVERYTHING, *UNITS), has_peers=True),
    Row("Denial odds of 1.8, group less qualified", Lender(practices=_ODDS, score_gap=40), (), measures.UNDERWRITING),
    Row(
        "Denial odds of 1.8, group better qualified", Lender(practices=_ODDS, score_gap=-40), (), measures.UNDERWRITING
    ),
    Row(
        "Denial odds of 1.8 in one of four products",
        Lender(practices=_ODDS, score_gap=40, purposes=4, only_purpose="refinance"),
        PRICES,
        measures.UNDERWRITING,
    ),
    Row("25 bp on about 3,000 loans", Lender(3700, ("pricing",), score_gap=40), PRICES, measures.PRICING),
    _practice("overrides", "Overrides: odds of 2 where approval is recommended", measures.OVERRIDES),
    _practice("fees", "Fees: 25 bp of the loan", measures.PRICING, "fees"),
    _practice("steering", "Steering: odds of 1.8 for FHA", measures.STEERING),
    _practice("fallout", "Fallout: odds of 1.8", measures.FALLOUT, "is_fallout"),
    _practice("delay", "Delay: five days", measures.FALLOUT, "application_date", "decision_date"),
    _practice("redlining", "Redlining: half of minority tracts' applications", measures.REDLINING),
    _practice("discouragement", "Discouragement: half of Black applicants", measures.REDLINING),
    _practice("officer", "One of 60 loan officers: 75 bp", measures.WHERE, *PRICES, *UNITS),
    _practice("branch", "One of 12 branches: denial odds of 5", measures.WHERE, *UNITS),
)


def _market(rng: np.random.Generator, lender: Lender, own: pd.DataFrame) -> Market:
    """The lender beside two fair peers of half its size, counted as the product counts public rows."""
    peers = draw_lender(rng, replace(lender, practices=()))
    columns = ["race", "market", "minority_pct", "income_pct", "is_originated"]
    placed = pd.concat([own[columns], peers[columns]]).rename(columns={"market": "msa"})
    names = pd.Index(["examined", *(f"peer {number}" for number in range(PEERS))])
    placed["lender"] = pd.Categorical.from_codes(np.append(np.zeros(len(own), int), 1 + peers.index % PEERS), names)
    segments = [name for name in SEGMENTS if name != BLACK_AND_HISPANIC and "Hispanic" not in name]
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("drawn", placed)
        connection.execute("""CREATE VIEW placed AS
            SELECT * REPLACE (race::TEXT AS race, msa::TEXT AS msa, lender::TEXT AS lender), '' AS county FROM drawn""")
        return Market(count_business(connection, segments, []), "examined", "invented peers")


def records_of(drawn: pd.DataFrame, columns: Sequence[str] = ()) -> LendingRecords:
    """An invented lender as an own table that has its decisions, their factors and these further columns."""
    kept = ["is_decided", "is_bad", "is_originated", *DECISIONS, *columns]
    frame = drawn[[name for name in kept if name in drawn]]
    factors = factors_of(frame, {})
    frame = with_derived_columns(frame).assign(**{GROUP + "race": drawn["race"], GROUP + "sex": drawn["sex"]})
    frame["product"], products = products_of(frame)
    attributes = [Attribute("race", WHITE, [], role="race"), Attribute("sex", "Male", [])]
    return LendingRecords("a lender", RowsInMemory(frame), known_columns(frame), products, attributes, factors)


def examined(row: Row, seed: int) -> Examination:
    rng = np.random.default_rng([seed, *row.truth.encode()])
    drawn = draw_lender(rng, row.lender)
    records = records_of(drawn, row.columns)
    if row.has_peers:
        records = replace(records, market=_market(rng, row.lender, drawn))
    return examine(records, TreatmentSettings(), with_review=False)


def shares(row: Row, seeds: int) -> Counter:
    """The share of lenders with each result, and under `found` those whose concern came from the right analysis."""
    counts = Counter()
    for seed in range(seeds):
        found = examined(row, seed)
        counts[found.result] += 1
        counts["found"] += bool(row.analysis and found.concerns(row.analysis))
    return Counter({name: count / seeds for name, count in counts.items()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", default="", help="Run the rows whose truth contains this.")
    options = parser.parse_args()
    print(f"| Truth ({options.seeds} lenders each) | Concern | By the right analysis | Clear | Limit met |")
    print("|---|---|---|---|---|")
    failures = 0
    for row in [row for row in ROWS if options.only.lower() in row.truth.lower()]:
        share = shares(row, options.seeds)
        if row.analysis:
            is_met = share["found"] >= LEAST_FOUND
        else:
            is_met = share["concern"] <= MOST_FALSE_CONCERNS and share["clear"] >= LEAST_CLEAR * row.must_be_clear
        failures += not is_met
        found = f"{share['found']:.1%}" if row.analysis else ""
        cells = [row.truth, f"{share['concern']:.1%}", found, f"{share['clear']:.1%}", "yes" if is_met else "NO"]
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
