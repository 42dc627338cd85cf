"""The analyses on lenders whose practices are known."""

import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from mortgage_assets.analyses.treatment import measures, redlining, rows
from mortgage_assets.analyses.treatment.examination import examine
from mortgage_assets.errors import UsageError
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import GROUP, PROXY, Market
from mortgage_assets.sources.simulate.lender import BLACK, Lender, draw_lender
from mortgage_assets.stats.proxied import proxied_rates
from mortgage_assets_tests.support import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "treatment_conclusions.py"))
records_of = BENCHMARK["records_of"]


def drawn(rows=4000, seed=0, **changes):
    return draw_lender(np.random.default_rng(seed), Lender(rows, **changes))


def gap_of(found, measure=measures.DENIAL, group=BLACK):
    return next(gap for gap in found.overall(measure) if gap.group == group)


@pytest.mark.parametrize("row", BENCHMARK["ROWS"], ids=lambda row: row.truth)
def test_the_first_lender_of_each_benchmark_row(row):
    found = BENCHMARK["examined"](row, 0)
    if row.analysis:
        assert found.concerns(row.analysis)
    else:
        assert found.result == ("clear" if row.lender.rows > 1000 else "undetermined")


def test_linear_controls_equal_statsmodels_and_the_parts_add_up():
    table = drawn(practices=("underwriting", "pricing"), score_gap=40)
    settings = TreatmentSettings(form="linear", controls=["credit_score", "dti"])
    found = examine(records_of(table, ["rate_spread"]), settings)
    table = table.assign(black=(table["race"] == BLACK).astype(int), denied=table["is_bad"].astype(int))
    logit = smf.logit("denied ~ black + sex + credit_score + dti", table).fit(disp=0)
    odds = gap_of(found)
    assert [odds.estimate, odds.error] == pytest.approx([logit.params["black"], logit.bse["black"]], rel=1e-3)
    members = table[table["black"] == 1]
    shift = logit.predict(members) - logit.predict(members.assign(black=0))
    assert odds.difference == pytest.approx(100 * shift.mean(), rel=1e-3)

    loans = table[table["is_originated"]]
    line = smf.ols("I(100 * rate_spread) ~ black + sex + credit_score + dti", loans).fit(cov_type="HC1")
    price = gap_of(found, measures.RATES["rate_spread"])
    assert [price.estimate, price.error] == pytest.approx([line.params["black"], line.bse["black"]], rel=1e-3)
    score_gap = loans.groupby("black")["credit_score"].mean().diff().iloc[1]
    assert price.explained["credit score"] == pytest.approx(line.params["credit_score"] * score_gap, rel=1e-3)
    assert price.estimate + sum(price.explained.values()) == pytest.approx(price.raw_difference, abs=1e-3)
    assert price.dollars == pytest.approx(
        price.estimate / 1e4 * loans.loc[loans["black"] == 1, "loan_amount"].mean(), rel=0.1
    )
    shares = pd.DataFrame(rows.gap_factors(found)).groupby(["measure", "group_name"])["share"].sum()
    assert shares.to_numpy() == pytest.approx(1, abs=0.01)


def test_a_flat_fee_is_given_in_its_own_dollars():
    table = drawn()
    table["fees"] = 0.005 * table["loan_amount"] + 600 * (table["race"] == BLACK)
    found = examine(records_of(table, ["fees"]), TreatmentSettings(), with_review=False)
    assert gap_of(found, measures.CHARGES["fees"]).dollars == pytest.approx(600, rel=0.03)


def test_weights_undo_oversampling_of_one_groups_denials():
    table = drawn(30_000)
    is_thinned = ~((table["race"] == BLACK) & table["is_bad"])
    sample = table[~is_thinned | (table.index % 3 == 0)].assign(weight=1 + 2 * is_thinned)
    assert examine(records_of(sample), TreatmentSettings()).result == "concern"
    assert examine(records_of(sample, ["weight"]), TreatmentSettings()).result == "clear"


def test_a_small_group_that_is_always_denied_is_found():
    table = drawn(1500, groups={"White": 0.985, BLACK: 0.015})
    table["is_bad"] |= table["race"] == BLACK
    assert gap_of(examine(records_of(table), TreatmentSettings())).is_concern


def test_a_gap_against_the_control_group_is_a_concern_only_in_an_own_table():
    table = drawn(8000, practices=("underwriting",), groups={"White": 0.4, BLACK: 0.6})
    records = records_of(table)
    records = replace(records, attributes=[replace(records.attributes[0], reference=BLACK)])
    assert examine(records, TreatmentSettings()).result == "concern"
    assert examine(replace(records, has_usual_control_groups=True), TreatmentSettings()).result == "clear"


def test_two_attributes_that_name_the_same_people_are_each_estimated():
    records = records_of(drawn(6000, practices=("underwriting",)))
    records.rows.frame[GROUP + "color"] = records.rows.frame[GROUP + "race"]
    twin = replace(records.attributes[0], name="color")
    records = replace(records, attributes=[*records.attributes, twin], columns=records.columns | {GROUP + "color"})
    assert {gap.attribute for gap in examine(records, TreatmentSettings()).concerns("underwriting")} == {
        "race",
        "color",
    }


def test_a_proxied_gap_is_the_range_of_the_two_usual_estimators():
    table = drawn(6000)
    rng = np.random.default_rng(1)
    chance = rng.beta(0.4, 1.2, len(table))
    table["rate_spread"] += 0.4 * (rng.random(len(table)) < chance)
    table[[PROXY + "White", PROXY + BLACK]] = np.column_stack([1 - chance, chance])
    records = records_of(table, ["rate_spread", PROXY + "White", PROXY + BLACK])
    records = replace(records, attributes=[], proxy_groups=["White", BLACK])
    gap = gap_of(examine(records, TreatmentSettings(controls=[])), measures.RATES["rate_spread"])
    loans = table[table["is_originated"]]
    usual = proxied_rates(loans.filter(like=PROXY).to_numpy(), 100 * loans["rate_spread"].to_numpy())
    assert [gap.weighted_estimate, gap.estimate] == pytest.approx(usual.gap_range(1, 0), rel=1e-4)
    assert gap.is_concern and gap.is_proxied and not gap.files
    assert gap.estimate == pytest.approx(40, abs=7)


def test_pairs_are_matched_on_the_reason_within_the_tolerances():
    table = drawn(score_gap=20)
    records = records_of(table, ["denial_reason"])
    strict = {"credit_score": 0, "dti": 0, "ltv": 0, "denial_probability": 0}
    review = examine(records, TreatmentSettings(tolerances=strict)).review
    pairs = pd.DataFrame(map(vars, review.pairs))
    denied, approved = (table.loc[pairs[side]].reset_index() for side in ("denied", "approved"))
    assert pairs["approved"].value_counts().max() <= 3 and set(approved["race"]) == {"White"}
    assert denied["is_bad"].all() and not approved["is_bad"].any()
    assert (pairs["approved_probability"] >= pairs["denied_probability"]).all()
    for reason, weakness in {
        "credit history": denied["credit_score"] - approved["credit_score"],
        "debt-to-income": approved["dti"] - denied["dti"],
        "collateral": approved["cltv"] - denied["cltv"],
    }.items():
        assert weakness[denied["denial_reason"] == reason].min() >= 0
    assert 0.5 * review.denials < len(pairs) < len(examine(records, TreatmentSettings()).review.pairs)


def test_a_lender_wide_practice_accuses_no_officer_and_a_stated_policy_gives_overrides():
    table = drawn(12_000, practices=("pricing",))
    settings = TreatmentSettings(policy={"min_credit_score": 640, "max_dti": 45})
    found = examine(records_of(table, ["rate_spread", "loan_officer"]), settings, with_review=False)
    assert found.concerns("pricing") and len(found.unit_gaps) > 100 and not found.concerns("where")
    is_within = (table["credit_score"] >= 640) & (table["dti"] <= 45)
    assert set(found.overrides) == set(table.index[is_within == table["is_bad"]])


def test_what_cannot_run_says_what_it_lacks():
    records = records_of(drawn(800).drop(columns="loan_type"))
    lacking = examine(records, TreatmentSettings()).lacking
    assert list(lacking) == ["overrides", "pricing", "steering", "fallout", "redlining", "where"]
    assert "rate spread" in lacking["pricing"] and "loan type" in lacking["steering"]
    with pytest.raises(UsageError, match="Did you mean 'credit_score'"):
        examine(records, TreatmentSettings(controls=["credit_scor"]))


def test_peers_are_of_half_to_twice_the_volume_unless_chosen():
    sizes = {"own": (100, 5), "half": (50, 15), "twice": (200, 65), "huge": (900, 45), "tiny": (49, 0)}
    counts = pd.DataFrame(
        {"lender": name.upper(), "market": place, "basis": "loans", "segment": "x", "volume": n, "n": n, "inside": k}
        for place in ("10420", "10500")
        for name, (n, k) in sizes.items()
    )
    one, _, both = redlining.peer_gaps(Market(counts, "OWN", ""), TreatmentSettings())
    assert (one.peers, one.peer_share, one.shortfall, one.is_material) == (2, 0.32, 27, True)
    table = [[5, 95], [80, 170]]
    assert one.p_value == pytest.approx(2 * stats.fisher_exact(table, "less").pvalue)
    assert both.p_value == pytest.approx(StratifiedTable([table, table]).test_null_odds(True).pvalue, rel=0.01)
    assert not redlining.peer_gaps(Market(counts, "OWN", ""), TreatmentSettings(peers=["huge"]))[0].is_material
    assert redlining.peer_gaps(Market(counts, "HUGE", ""), TreatmentSettings())[0].peer_group == redlining.EVERY_OTHER
    with pytest.raises(UsageError, match="NOBODY"):
        redlining.peer_gaps(Market(counts, "OWN", ""), TreatmentSettings(peers=["nobody"]))
