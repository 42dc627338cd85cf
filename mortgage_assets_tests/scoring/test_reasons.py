import numpy as np
import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.analyses.reasons.summary import _doubt
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import Model
from mortgage_assets.models.profile import Profile
from mortgage_assets.scoring import drafting, wording
from mortgage_assets.scoring.reasons import NO_FEATURE, Explainer
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.scoring.helpers import WEAK, loans, rebuild
from mortgage_assets_tests.support import build, query, up_to, value


def test_exactly_the_declined_test_rows_have_reasons_one_a_group(simulated):
    found = query(
        simulated,
        """SELECT probability >= threshold AS is_declined, count(rank) AS reasons, coalesce(max(rank), 0) AS last,
            count(DISTINCT replace(code, '_UNKNOWN', '')) AS groups
        FROM predictions JOIN cutoffs USING (study, model) LEFT JOIN reason_codes USING (study, model, row_id)
        WHERE split = 'test' GROUP BY study, model, row_id, is_declined""",
    )
    assert ((found["reasons"] > 0) == found["is_declined"]).all()
    assert (found["reasons"] == found["last"]).all() and (found["reasons"] == found["groups"]).all()
    assert found["reasons"].max() == 4


@pytest.mark.parametrize("name", fitted_names())
def test_sentences_are_true_of_the_applicant_and_quote_no_code(lender, name):
    table = loans(1500, 4)
    table.loc[::7, "credit_score"], table.loc[::5, "channel"] = 9999, "Never Seen LLC"
    scored = load_model("own", name, lender.root).score(table)
    given = pd.concat([table.assign(reason=scored[f"reason_{n}"], code=scored[f"code_{n}"]) for n in (1, 2, 3, 4)])
    given = given.dropna(subset="reason")
    assert not given["reason"].str.contains(r"9,?999\b|-7|Never Seen|rare|_").any()
    scores = given[given["code"] == "CREDIT_SCORE"]
    assert scores["reason"].tolist() == [f"Credit score of {score:.0f} is too low" for score in scores["credit_score"]]
    assert len(scores) > 100 and set(given[given["code"] == "CHANNEL"]["channel"]) <= {"Broker", "Web", "Retail"}
    coded = given[given["reason"].str.startswith("No figure")]
    assert len(coded) > 20 and (coded["months_since_inquiry"] == -7).all()
    widgets = given[given["code"] == "WIDGET"]
    assert widgets["reason"].str.endswith("is too high").mean() > 0.95 and widgets["widget"].median() > 11


def test_a_free_number_is_worded_by_its_side_of_the_safest_range():
    known = Profile("term_months", 20.0, False, 0, 40, [10, 20, 30])
    cells = np.array([5.0, 15, 25, 35])
    assert wording.safest_range(known, cells, np.array([0.5, -0.3, -0.295, 0.4])) == (10, 30)
    assert wording.safest_range(known, cells, np.array([-0.5, 0, 0.2, 0.4])) == (None, 10)


def test_a_weighted_baseline_is_that_of_copied_rows():
    p, weights = np.linspace(0.01, 0.5, 100), np.tile([1, 3], 50)
    weighted = drafting.baseline_rows(p, 0.3, "cutoff", weights)
    copied = drafting.baseline_rows(p.repeat(weights), 0.3, "cutoff", None)
    assert [set(p[mask]) for mask in weighted] == [set(p.repeat(weights)[mask]) for mask in copied]


def test_a_scorecards_contribution_is_the_shortfall_in_points_and_users_word_it(copy):
    rebuild(copy, "reasons = {reference = 'all', wording = {ltv = 'Lent {value} {0}', widget_high = 'Too wide'}}")
    scorer, table = load_model("own", "scorecard", copy.root), loans(200, 5)
    train = load_dataset(copy, "own").split("train").inputs
    shortfall = scorer.model.points_by_feature(train).mean() - scorer.model.points_by_feature(table)
    assert np.allclose(scorer.contributions(table)[shortfall.columns] * 20 / np.log(2), shortfall)
    assert {"Lent 96% {0}", "Too wide"} <= set(scorer.score(WEAK | {"widget": 15}).values())
    assert not value(copy, "SELECT bool_or(needs_wording) FROM reason_summary WHERE wording = 'Too wide'")


def test_the_summary_counts_each_reason_and_flags_the_doubtful(lender):
    summary = query(lender, "FROM reason_summary WHERE model = 'scorecard'")
    assert summary["n"].sum() == value(lender, "SELECT count(*) FROM reason_codes WHERE model = 'scorecard'")
    assert "widget" in set(summary["feature"][summary["needs_wording"]])
    sound = summary[summary["code"].isin(["CREDIT_SCORE", "COLLATERAL"])]
    assert len(sound) == 2 and sound["doubt"].isna().all() and not sound["needs_wording"].any()
    assert "widget" in value(lender, "SELECT message FROM findings WHERE code = 'reasons_need_wording'")
    decider, train = load_model(home=lender.root).decider, load_dataset(lender, "own").split("train")
    place = decider.names.index("channel")
    channel, sentences = decider.fields[place], decider.rules.wordings[place]
    assert "no worse" in _doubt(channel, sentences, np.array([channel.position("Retail")]), train)
    train.X["channel"] = train.X["channel"].where(train.X["credit_score"] > 760, channel.categories[0])
    assert "commonest" in _doubt(channel, sentences, np.array([0.0]), train)


def test_where_nobody_qualifies_no_feature_is_blamed_falsely(copy):
    loans()[["channel", "year", "bad"]].to_csv(copy.root / "own.csv", index=False)
    scored = load_model("own", "scorecard", rebuild(copy, "policy.max_pd = 0.001").root).score(loans(50))
    assert (scored["decision"] == "decline").all() and scored["reason_1"].notna().all()
    assert scored.nsmallest(1, "probability")["code_1"].item() == "NOBODY_QUALIFIES"


@pytest.mark.parametrize("name", fitted_names())
def test_the_shap_package_takes_the_contributions(lender, name):
    shap = pytest.importorskip("shap")
    scorer, table = load_model("own", name, lender.root), loans(30, 2)
    explanation = scorer.explanation(table)
    assert isinstance(explanation, shap.Explanation) and explanation[:, "ltv"].data.tolist() == table["ltv"].tolist()
    assert np.allclose(explanation.values.sum(axis=1) + explanation.base_values, scorer.model.margin(table), atol=1e-4)
    assert explanation[0].display_data[explanation.feature_names.index("channel")] == table["channel"][0]


def test_the_gates_on_reasons(copy, monkeypatch):
    ranked = Explainer._rank

    def forgetful(*arguments):
        ranking = ranked(*arguments)
        ranking.features[:] = NO_FEATURE
        return ranking

    with monkeypatch.context() as patch, pytest.raises(GateError, match="every_decline_has_a_reason"):
        patch.setattr(Explainer, "_rank", forgetful)
        rebuild(copy, "policy.max_pd = 0.3")
    monkeypatch.setattr(Model, "shapley", lambda _, X, *__: (X.assign(channel=0.0).fillna(0), 0.0))
    with pytest.raises(GateError, match="contributions_add_up"):
        build(copy.root, only=up_to("shap_importance"))
