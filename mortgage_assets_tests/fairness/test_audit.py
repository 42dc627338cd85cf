import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn.metrics import accuracy_score, roc_auc_score

from mortgage_assets.analyses.disparities import groups as audit
from mortgage_assets.analyses.proxies.associations import association
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.sources.test_census import NAMES_2010, ZIP_CODES
from mortgage_assets_tests.support import applicants, build, query, real, save, study, value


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


def test_proxy_tests_equal_scipy():
    table = applicants(500).dropna()
    groups, three = pd.factorize(table["sex"])[0], pd.factorize(table["channel"])[0]
    ranked, counted = (
        association(table["credit_score"], groups),
        association(table["channel"].astype("category"), groups),
    )
    assert ranked.effect == pytest.approx(abs(stats.spearmanr(table["credit_score"], groups).statistic))
    assert association(table["ltv"], three).p_value == pytest.approx(
        stats.kruskal(*(g for _, g in table["ltv"].groupby(three))).pvalue
    )
    assert counted.effect == pytest.approx(
        stats.contingency.association(pd.crosstab(table["channel"], groups).to_numpy())
    )


def test_not_provided_is_a_row_and_totals_reconcile(home, monkeypatch):
    table = pd.DataFrame({"race": ["White", "Black", None] * 10, "bad": [1, 0] * 15})
    found = query(study(home / "a", table, "bias_audit"), "SELECT group_name, n FROM bias_audit ORDER BY 1")
    assert found.to_numpy().tolist() == [["Black", 10], ["Not provided", 10], ["White", 10]]
    counts = audit.observed_counts
    monkeypatch.setattr(audit, "observed_counts", lambda population: counts(population).iloc[1:])
    with pytest.raises(GateError, match="totals_reconcile"):
        study(home / "b", table, "bias_audit")


def test_the_freddie_model_is_audited_only_in_part(simulated):
    assert value(simulated, "SELECT count(*) FROM bias_audit WHERE study = 'delinquency'") == 0
    assert value(simulated, "SELECT air FROM companion_audit WHERE attribute = 'race' AND group_name LIKE 'Black%'") < 1
    assert "not_audited" in set(query(simulated, "FROM findings WHERE study = 'delinquency'")["code"])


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
    found = proxies.loc["CoapplicantIncome", "Gender"]
    assert found.is_strong and found.is_standard_factor and found.p_value == pytest.approx(2.6e-7, rel=0.06)
    assert value(built, "SELECT recommendation FROM recommendations") == "no-go"
    findings = query(built, "FROM findings")
    assert findings.loc[findings["effect"] == "undetermined", "message"].str.contains("Female").any()
    assert findings["message"].str.contains("62.9% of the Married = No", case=False).any()


def test_a_model_that_is_made_to_score_sex_and_a_proxy_for_it(home):
    table = applicants(2500, gap=1.0)
    table["shoe_size"] = np.random.default_rng(1).normal(40 + 4 * (table["sex"] == "Male"), 1.5).round()
    built = study(home, table, "proxy_audit", "metrics", "cutoffs", "bias_audit", extra="include = ['sex']")
    assert {"protected_feature", "no_model_disparity"} <= set(
        query(built, "FROM findings WHERE effect = 'concern'")["code"]
    )
    assert value(built, "SELECT is_strong FROM proxy_audit WHERE feature = 'shoe_size'")


def test_a_score_that_follows_the_surname_is_found_by_proxy(home, tmp_path):
    build(home, save(tmp_path / "census", names__csv=NAMES_2010, zip_codes__dta=ZIP_CODES))
    table = applicants(3000).dropna()[["credit_score", "bad"]].reset_index(drop=True)
    table = table.assign(last_name=np.resize(["Smith", "Smith", "Munoz"], len(table)), zip=2139)
    table["vendor"] = table.pop("credit_score") - 50 * (table["last_name"] == "Munoz")
    built = study(home, table, extra="kind = 'validation'\nscore = 'vendor'\ncutoff = 660")
    reason = value(built, "SELECT reason FROM conclusions WHERE question = 'model_fairness' AND result = 'concern'")
    assert "of the Hispanic (proxied)" in reason
    report = (built.reports / "own.html").read_text()
    assert "by proxied race" in report and "Munoz" not in report
