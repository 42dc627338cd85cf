import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from fairlearn import metrics as fair
from scipy import stats
from sklearn.metrics import accuracy_score, roc_auc_score

from mortgage_assets.analyses.disparities import groups as audit
from mortgage_assets.analyses.proxies.associations import association
from mortgage_assets.analyses.treatment.regression import Design, denial_gaps, price_gaps
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.studies.dataset import Attribute, load_dataset
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import applicants, build, query, real, study, up_to, value


def test_group_metrics_equal_fairlearn(own):
    rows = query(own, "FROM predictions JOIN cutoffs USING (study, model) WHERE model = 'xgboost' AND split = 'test'")
    rows = rows.set_index("row_id").loc[(test := load_dataset(own, "own").split("test")).rows["row_id"]]
    measures = {
        "accuracy": accuracy_score,
        "false_approval_rate": fair.false_negative_rate,
        "false_denial_rate": fair.false_positive_rate,
        "declined": fair.selection_rate,
    }
    options = {"y_true": test.y, "sensitive_features": test.groups["sex"].to_numpy()}
    theirs = fair.MetricFrame(
        metrics=measures, y_pred=(rows["probability"] >= rows["threshold"]).to_numpy(), **options
    ).by_group
    theirs["auc"] = fair.MetricFrame(metrics=roc_auc_score, y_pred=rows["probability"].to_numpy(), **options).by_group
    ours = query(own, "FROM group_metrics WHERE model = 'xgboost'").pivot_table("value", "group_name", "metric")
    ours["declined"] = (
        1 - query(own, "FROM bias_audit WHERE decider = 'xgboost'").set_index("group_name")["approval_rate"]
    )
    assert np.allclose(ours[theirs.columns], theirs)


def test_regressions_equal_statsmodels():
    table = applicants(3000, gap=0.5).dropna().astype({"channel": "category"})
    controls, formula = (
        table[["credit_score", "ltv", "channel"]],
        "C(sex, Treatment('Male')) + credit_score + ltv + channel",
    )
    design = Design(table, [Attribute("sex", "Male", [])], controls, np.ones(len(table)))
    odds, points = denial_gaps(design, table["bad"].to_numpy(float))
    fit = smf.logit(f"bad ~ {formula}", table).fit(disp=0)
    assert [odds["value"], odds["low"], odds["high"]] == pytest.approx(
        np.exp([fit.params.iloc[1], *fit.conf_int().iloc[1]]), rel=1e-3
    )
    women = fit.model.exog[table["sex"] == "Female"]

    def effect(beta):
        return (
            100 * (fit.model.predict(beta, women) - fit.model.predict(beta, women * (np.arange(len(beta)) != 1))).mean()
        )

    slope = np.array(
        [
            (effect(fit.params.to_numpy() + step) - effect(fit.params.to_numpy() - step)) / 2e-7
            for step in 1e-7 * np.eye(6)
        ]
    )
    error = np.sqrt(slope @ fit.cov_params().to_numpy() @ slope)
    assert [points["value"], points["high"]] == pytest.approx(
        effect(fit.params.to_numpy()) + np.array([0, 1.96 * error]), rel=2e-3
    )
    [price], line = (
        price_gaps(design, table["income"].to_numpy(), ""),
        smf.ols(f"income ~ {formula}", table).fit(cov_type="HC1"),
    )
    assert [price["value"], price["low"], price["high"]] == pytest.approx(
        [line.params.iloc[1], *line.conf_int().iloc[1]], rel=1e-3
    )


def test_proxy_tests_equal_scipy():
    table = applicants(500).dropna()
    groups, three = pd.factorize(table["sex"])[0], pd.factorize(table["channel"])[0]
    ranked, counted = (
        association(table["credit_score"], groups),
        association(table["channel"].astype("category"), groups),
    )
    assert ranked["effect"] == pytest.approx(abs(stats.spearmanr(table["credit_score"], groups).statistic))
    assert association(table["ltv"], three)["p_value"] == pytest.approx(
        stats.kruskal(*(g for _, g in table["ltv"].groupby(three))).pvalue
    )
    assert counted["effect"] == pytest.approx(
        stats.contingency.association(pd.crosstab(table["channel"], groups).to_numpy())
    )


def test_not_provided_is_a_row_and_totals_reconcile(home, monkeypatch):
    table = pd.DataFrame({"race": ["a", "a", "b", "b", None, None], "bad": [1, 0] * 3})
    found = query(study(home / "a", table, "bias_audit"), "SELECT group_name, n FROM bias_audit ORDER BY 1")
    assert found.to_numpy().tolist() == [["Not provided", 2], ["a", 2], ["b", 2]]
    counts = audit.observed_counts
    monkeypatch.setattr(audit, "observed_counts", lambda population: counts(population).iloc[1:])
    with pytest.raises(GateError, match="totals_reconcile"):
        study(home / "b", table, "bias_audit")


def test_a_planted_odds_ratio_and_a_redlining_lender_are_found_on_every_row(home):
    hmda.write_year(home / "raw", 2023, 300_000, odds_ratio=2.5)
    built = build(home, only=up_to("examiner_screens"), settings="sample_rows = 3000")
    gaps = query(built, "FROM adjusted_gaps WHERE is_adjusted").set_index(["measure", "group_name"])
    assert (
        gaps.loc[("denial odds ratio", "Black or African American"), "low"]
        < 2.5
        < gaps.loc[("denial odds ratio", "Black or African American"), "high"]
    )
    assert (
        gaps.loc[("denial odds ratio", "Female"), "p_holm"] > 0.05
        and gaps.loc["rate spread in basis points", "value"].abs().median() < 2
    )
    assert query(built, "SELECT mode(lender) FROM redlining WHERE is_flagged").iloc[0, 0] == "SIMULATED00000000003"
    pairs = query(built, "FROM matched_pairs")
    assert (
        len(pairs) > 100
        and (pairs["approved_cltv_pct"] >= pairs["denied_cltv_pct"]).all()
        and (pairs["approved_income_usd"] <= pairs["denied_income_usd"]).all()
    )
    build(home, only=up_to("predictions", "metrics", "cutoffs", "bias_audit"))
    audited = "SELECT sum(n) FROM bias_audit WHERE decider = 'observed' AND attribute = 'race_ethnicity'"
    assert value(built, audited) == value(built, "SELECT count(is_denied) FROM hmda_applications")


def test_the_freddie_model_is_audited_only_in_part(simulated):
    assert value(simulated, "SELECT count(*) FROM bias_audit WHERE study = 'delinquency'") == 0
    assert value(simulated, "SELECT air FROM companion_audit WHERE attribute = 'race' AND group_name LIKE 'Black%'") < 1
    assert "not_audited" in set(query(simulated, "FROM findings WHERE study = 'delinquency'")["code"])


def test_a_proxy_is_found_justified_and_replaced_with_one_setting(home):
    table = applicants(9000, gap=0.6)
    table["shoe_size"] = np.random.default_rng(1).normal(40 + 4 * (table["sex"] == "Male"), 1.5).round()
    built = study(home, table)
    assert {"unjustified_proxy", "no_model_disparity"} <= set(
        query(built, "FROM findings WHERE severity = 'high'")["code"]
    )
    chosen = query(built, "FROM alternatives WHERE is_chosen").iloc[0]
    assert "shoe_size" in chosen.setting and chosen.test_air > 0.93
    justified = study(home, table, extra="fairness.justifications.shoe_size = 'It is needed.'")
    assert "unjustified_proxy" not in set(query(justified, "FROM findings")["code"])
    adopted = study(home, table, extra=chosen.setting)
    assert value(adopted, "SELECT air FROM bias_audit WHERE decider = 'scorecard' AND group_name = 'Female'") > 0.93


def test_a_gap_against_the_reference_group_is_no_pass(home):
    built = study(home, applicants(4000, gap=-1.2), "bias_audit", "metrics", "cutoffs", extra="decision = true")
    assert "reference_is_worse_off" in set(query(built, "FROM findings WHERE severity = 'high'")["code"])


def test_only_a_settled_audit_is_a_go(own, home):
    assert (
        value(
            own, "SELECT count(*) FROM recommendations WHERE recommendation = 'no-go' AND reason LIKE '%inconclusive%'"
        )
        == 1
    )
    assert value(study(home, applicants(16_000)), "SELECT recommendation FROM recommendations") == "go"


def test_the_loan_approval_set(home):
    built = study(
        home,
        real("tables/loan_prediction.csv"),
        outcome="Loan_Status",
        bad="N",
        extra="decision = true\nprotected = ['Gender', 'Married']",
    )
    gaps = query(built, "FROM bias_audit WHERE decider = 'observed'").set_index("group_name")
    assert gaps.loc[["Female", "No"], "gap_points"].round(1).tolist() == [2.4, 8.7]
    assert gaps.loc[["Female", "No"], "verdict"].tolist() == ["inconclusive", "disparity"]
    proxies = query(built, "FROM proxy_audit").set_index(["feature", "attribute"])
    found = proxies.loc[[("CoapplicantIncome", "Gender"), ("Dependents", "Married"), ("Dependents", "Gender")]]
    assert found["is_strong"].tolist() == [True, True, False]
    assert found["p_value"].iloc[[0, 2]].tolist() == pytest.approx([2.6e-7, 0.0007], rel=0.06)
    assert value(built, "SELECT recommendation FROM recommendations") == "no-go"


def test_boston(home):
    built = study(
        home, real("tables/boston_1990.csv"), "examiner_screens", outcome="deny", extra="protected = ['black']"
    )
    found = query(
        built,
        (
            "SELECT value, low, high FROM adjusted_gaps WHERE is_adjusted AND attribute = 'black' AND measure LIKE "
            "'%odds%'"
        ),
    )
    assert found.iloc[0].round(3).tolist() == [2.021, 1.419, 2.878]
