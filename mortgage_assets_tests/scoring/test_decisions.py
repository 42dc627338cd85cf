import zipfile

import numpy as np
import pandas as pd
import pytest

from mortgage_assets import load_model
from mortgage_assets.analyses.policy import cutoffs
from mortgage_assets.analyses.reasons import stored as explanations
from mortgage_assets.errors import MortgageError
from mortgage_assets.models import MODELS
from mortgage_assets.scoring.one_loan import explain
from mortgage_assets.scoring.reasons import Explainer
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import applicants, build, origination, query, study, up_to, value

REASONS = [f"reason_{rank}" for rank in (1, 2, 3, 4)]


def test_the_cost_curve_by_hand():
    costs, p = cutoffs.Costs(0.4, 0.1, ""), np.array([0.1, 0.15, 0.3, 0.9])
    found = cutoffs.curve(
        p, np.array([0.0, 1, 0, 1]), np.array([100.0, 200, 300, 400]), costs, np.array([0, 0.2, 0.5, 1.1])
    )
    assert found["realised_cost_usd"].tolist() == pytest.approx([40, 80 + 30, 80, 240])
    assert found["approval_rate"].tolist() == [0, 0.5, 0.75, 1]
    assert found["threshold"][found["expected_cost_usd"].idxmin()] == pytest.approx(costs.threshold)


def test_freddie_costs_use_observed_losses_and_the_horizons_margin(simulated):
    chosen = query(simulated, "FROM cutoffs WHERE study = 'delinquency'").iloc[0]
    assert chosen.margin == 0.005 and "observed" in chosen.lgd_source and 0.1 < chosen.lgd < 0.4
    assert chosen.threshold == pytest.approx(0.005 / (0.005 + chosen.lgd))
    swaps = query(simulated, "FROM swap_sets").pivot_table("n", ["study", "model"], "swap")
    assert (swaps["swap in"] == swaps["swap out"]).all()


def test_a_decision_study_keeps_the_observed_approval_rate(simulated):
    declined = query(simulated, "FROM cutoffs WHERE study = 'denial'")["decline_rate"]
    observed = value(simulated, "SELECT avg(is_bad::INT) FROM study_dataset WHERE study = 'denial' AND is_calibration")
    assert declined.to_numpy() == pytest.approx(observed, abs=0.002)


def test_exactly_the_declined_test_rows_have_reasons(simulated):
    found = query(
        simulated,
        """SELECT probability >= threshold AS is_declined, count(rank) AS reasons, coalesce(max(rank), 0) AS last,
            count(*) FILTER (feature IN ('ltv_pct', 'cltv_pct', 'insurance_pct')) AS collateral
        FROM predictions JOIN cutoffs USING (study, model) LEFT JOIN reason_codes USING (study, model, row_id)
        WHERE split = 'test' GROUP BY study, model, row_id, is_declined""",
    )
    assert ((found["reasons"] > 0) == found["is_declined"]).all() and (found["reasons"] == found["last"]).all()
    assert found["collateral"].max() == 1 and found["reasons"].max() == 4
    assert (
        value(
            simulated,
            (
                "SELECT count(*) FROM reason_codes WHERE reason ILIKE '%delinquent%' OR reason ILIKE "
                "'%loan-to-value%not available' AND study = 'denial'"
            ),
        )
        == 0
    )


def test_sentences_are_true_of_the_applicant(simulated):
    rows = query(
        simulated,
        (
            "SELECT reason, code, credit_score FROM reason_codes JOIN freddie_originations ON row_id = loan_id WHERE "
            "feature = 'credit_score'"
        ),
    )
    expected = [
        f"Credit score of {score:.0f} is too low" if pd.notna(score) else "Credit score not available"
        for score in rows["credit_score"]
    ]
    assert rows["reason"].tolist() == expected and len(rows) > 100
    assert (rows["code"].eq("CREDIT_SCORE_UNKNOWN") == rows["credit_score"].isna()).all()


def test_a_scorecards_contribution_is_the_shortfall_in_points(own_copy):
    own_copy.settings_file.write_text(
        own_copy.settings_text() + "reasons.reference = 'all'\nreasons.wording.ltv = 'Lent {value} {0}'"
    )
    scorer, table = load_model(home=own_copy.root), applicants(200, 5)
    card, train = scorer.model.estimator, scorer.data.split("train").inputs
    shortfall = card.points_by_feature(train).mean() - card.points_by_feature(table)
    assert np.allclose(scorer.contributions(table).drop(columns="base") * 20 / np.log(2), shortfall)
    assert f"Lent {table['ltv'].max():g} {{0}}" in set(scorer.score(table.assign(credit_score=600))[REASONS].stack())


def test_a_cutoff_that_declines_nobody_gets_an_illustrative_one(own_copy):
    built = build(own_copy.root, only=None, settings=own_copy.settings_text() + "costs = {lgd = 0.001, margin = 0.9}")
    tested = value(built, "SELECT count(*) FROM study_dataset WHERE split = 'test'")
    assert value(built, "SELECT count(*) FROM reason_codes") == 0
    assert value(
        built, "SELECT count(*) FROM illustrative_reason_codes WHERE model = 'scorecard' AND rank = 1"
    ) / tested == pytest.approx(0.05, abs=0.025)
    assert "illustrative" in set(query(built, "FROM disparities")["scope"])


@pytest.mark.parametrize("is_noise", [False, True])
def test_a_cutoff_that_declines_everyone_is_a_finding_and_blames_no_feature_falsely(home, is_noise):
    table = applicants(600)[["channel", "sex", "bad"]]
    table = table.assign(bad=(table.index % 2 if is_noise else table["bad"] | (table.index % 2)))
    built = study(home, table)
    assert value(built, "SELECT severity FROM findings WHERE code = 'declines_everyone'") == "high"
    given = query(built, "FROM reason_codes WHERE model = 'scorecard'")
    assert len(given) == 150 and (given["feature"].isna() == (given["code"] == "NOBODY_QUALIFIES")).all()
    safest = load_model("own", "scorecard", home).score(table).nsmallest(1, "probability")
    assert "even for the strongest applicants" in safest["reason_1"].item()


def test_the_gates_on_reasons(home, monkeypatch):
    study(home, applicants(600), "cutoffs")
    with monkeypatch.context() as patch, pytest.raises(GateError, match="every_decline_has_a_reason"):
        ranked = Explainer._rank
        patch.setattr(Explainer, "_rank", lambda *arguments: ranked(*arguments).query("row > 0"))
        build(home, only=up_to("reason_codes"))
    monkeypatch.setattr(explanations, "shapley_values", lambda _, X, __: (X[["ltv"]], 0.0))
    with pytest.raises(GateError, match="contributions_add_up"):
        build(home, only=up_to("shap_importance"))


@pytest.mark.parametrize("name", MODELS)
def test_scoring_an_agency_file_repeats_the_study(simulated, tmp_path, name):
    for studied, file, ids in (
        ("delinquency", "sample_2008.zip", "{}"),
        ("denial", "simulated_hmda_2023.zip", "2023-{}"),
    ):
        load_model(studied, name, simulated.root).score_file(simulated.raw / file, tmp_path / "out.parquet")
        scored = pd.read_parquet(tmp_path / "out.parquet")
        stored = query(
            simulated,
            f"""FROM predictions LEFT JOIN (FROM reason_codes WHERE rank = 1) USING (study, model, row_id)
            WHERE study = '{studied}' AND model = '{name}' AND split = 'test'""",
        )
        both = stored.merge(scored.assign(row_id=scored["row_id"].map(ids.format)), on="row_id", how="left")
        assert (both["probability_x"] == both["probability_y"]).all() and (
            both["reason"].fillna("") == both["reason_1"].fillna("")
        ).all()
        assert scored["flags"].str.startswith("simulated_model").all()


@pytest.mark.parametrize("name", MODELS)
def test_a_row_gets_the_same_answer_alone_as_in_any_batch(own, name):
    scorer, table = load_model("own", name, own.root), applicants(300, 9)
    batch = scorer.score(table)
    assert scorer.score(table.sample(frac=1, random_state=0)).sort_index().equals(batch)
    for row in batch.index[batch["decision"] == "decline"][:3]:
        alone = table.loc[[row]].rename(columns=str.upper).assign(CHANNEL=lambda frame: frame["CHANNEL"].str.lower())
        assert scorer.score(alone).iloc[0].fillna("").equals(batch.loc[row].fillna(""))


def test_a_percentage_is_scored_on_the_scale_of_training(home):
    table = applicants(600).assign(ltv=lambda frame: frame["ltv"].round() / 100)
    scorer = load_model(home=study(home, table, "cutoffs", "metrics").root)
    assert scorer.score(table.assign(ltv=table["ltv"].map("{:.0%}".format))).equals(scorer.score(table))


def test_odd_rows_are_flagged_and_csv_is_safe(own, tmp_path):
    table = applicants(400, 3).assign(income=lambda frame: frame["income"] * 9)
    table.loc[0, ["loan_id", "channel", "ltv"]], table.loc[1, "ltv"] = ["=cmd()", "Kiosk", 250], np.nan
    table.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    remarks = load_model(home=own.root).score_file(tmp_path / "new.csv", tmp_path / "out.csv")
    scored = pd.read_csv(tmp_path / "out.csv")
    assert list(scored) == ["row_id", "probability", "points", "decision", *REASONS, "flags"]
    assert scored["row_id"].tolist() == ["'=cmd()", *table["loan_id"][1:]]
    assert {"out_of_range:ltv", "unseen_category:channel"} <= set(
        scored["flags"][0].split(";")
    ) and "missing_unseen:ltv" in scored["flags"][1]
    assert [remark for remark in remarks if "Drift" in remark and "income" in remark]


def test_scoring_refuses_what_it_cannot_read_and_writes_nothing(own, simulated, tmp_path):
    applicants(9).drop(columns="ltv").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(MortgageError, match="needs the column ltv"):
        load_model(home=own.root).score_file(tmp_path / "new.csv", tmp_path / "out.csv")
    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        archive.writestr("a.txt", origination("F24Q10000001") + origination("F24Q10000002", f1="high"))
    with pytest.raises(MortgageError, match="line 2 cannot be scored"):
        load_model("delinquency", home=simulated.root).score_file(tmp_path / "new.zip", tmp_path / "out.csv")
    assert not list(tmp_path.glob("*out*"))


def test_a_new_model_never_scores_with_an_old_cutoff(own_copy):
    build(own_copy.root, only=up_to("scorecard"), settings=own_copy.settings_text() + "scorecard.max_bins = 3")
    with pytest.raises(MortgageError, match="older than what it was built from"):
        load_model(home=own_copy.root)


def test_explain_shows_the_reasons_and_the_months_behind_the_label(simulated):
    loan, reason = query(
        simulated,
        (
            "SELECT row_id, reason FROM reason_codes JOIN predictions USING (study, model, row_id) WHERE is_bad AND "
            "model = 'scorecard' AND study = 'delinquency' AND rank = 1 ORDER BY 1"
        ),
    ).iloc[0]
    text = explain(simulated, loan, model="scorecard")
    assert f"1. {reason}" in text and "SIMULATED" in text and "months_late" in text and "bad" in text
    relief = value(simulated, "SELECT min(loan_id) FROM freddie_originations WHERE is_relief_refinance")
    assert "not available" in explain(simulated, relief)
