"""One loan in full: inputs, points, the statement of reasons, and how its label came about."""

import pandas as pd

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.freddie.tables import FREDDIE_COHORTS, FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE
from mortgage_assets.sources.offered import select_list
from mortgage_assets.studies.tables import STUDY_DATASET
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.home import Home


def _table(frame: pd.DataFrame) -> str:
    return str(
        frame.astype(object).where(frame.notna(), "").to_markdown(index=False, tablefmt="simple", disable_numparse=True)
    )


def explain(home: Home, row_id: str, study: str | None = None, model: str | None = None) -> str:
    with connect(home, STUDY_DATASET, FREDDIE_ORIGINATIONS) as connection:
        holders = [
            name
            for (name,) in connection.execute(
                "SELECT study FROM study_dataset WHERE row_id = ? ORDER BY 1", [row_id]
            ).fetchall()
        ]
        vintages = connection.execute(
            "SELECT vintage FROM freddie_originations WHERE loan_id = upper(?)", [row_id]
        ).fetchall()
    if vintages:
        row_id = row_id.upper()
        holders = [name for name, settings in home.settings.studies.items() if settings.source == "freddie"]
    holders = [name for name in holders if name in home.built("cutoffs")]
    if study:
        holders = [name for name in holders if name == home.choose_study(study)]
    elif "delinquency" in holders:
        holders = ["delinquency"]
    if len(holders) > 1:
        raise UsageError(f"The studies {', '.join(holders)} each have a row {row_id}. Choose one with --study.")
    if not holders and not vintages:
        raise MortgageError(f"No loan or row '{row_id}' is in {study or 'any vintage, or any study with a model'}.")
    vintage = str(vintages[0][0]) if vintages else None
    parts = (
        [_decision(Scorer(home, holders[0], model), row_id, vintage)] if holders else [f"{row_id}: no model is built."]
    )
    return "\n\n".join(parts + ([_history(home, row_id, vintage, holders)] if vintage else []))


def _decision(scorer: Scorer, row_id: str, vintage: str | None) -> str:
    study, model, found = scorer.study, scorer.model, scorer.data.take(scorer.data.rows["row_id"] == row_id)
    X = found.inputs
    if X.empty:
        with connect(scorer.home, FREDDIE_ORIGINATIONS, key=str(vintage)) as connection:
            query = f"SELECT {select_list(study.features)} FROM freddie_originations WHERE loan_id = ?"
            X = connection.execute(query, [row_id]).df()
    [result] = scorer.decide(pd.Series([row_id]), X).to_pylist()
    inputs = pd.DataFrame({"input": [f.label for f in model.features]}, X.columns)
    inputs["value"] = [feature.say(X[feature.name].iloc[0]) for feature in model.features]
    if isinstance(model.estimator, Scorecard):
        inputs["points"] = model.estimator.points_by_feature(X).iloc[0].astype(str)
    inputs["log-odds against the reference group"] = scorer.explainer.contributions(X)[0].iloc[0].map("{:+.3f}".format)
    reasons = [f"  {rank}. {result[f'reason_{rank}']}" for rank in (1, 2, 3, 4) if result[f"reason_{rank}"]]
    lines = [
        f"{row_id}, by {model.name} of the study {study.name}" + (" (SIMULATED data)" if study.is_simulated else ""),
        f"Probability {result['probability']:.4f}, {result['points']} points: {result['decision']} "
        f"(the cut-off is {scorer.threshold:.4f})" + (f". Flags: {result['flags']}" if result["flags"] else ""),
        f"\n{_table(inputs)}\n",
        "Statement of reasons. The principal reasons for this decision are:"
        if reasons
        else "Approved, so there are no reasons.",
        *reasons,
    ]
    if any("credit score" in reason.lower() for reason in reasons):
        lines.append("This notice is incomplete without the credit bureau's key factors for the score.")
    for split, is_bad in found.rows[["split", "is_bad"]].itertuples(index=False):
        happened = "not known yet" if pd.isna(is_bad) else "yes" if is_bad else "no"
        lines.append(f"\nOutcome ({study.outcome}): {happened}. It is among the {split} rows.")
    return "\n".join(lines)


def _history(home: Home, loan_id: str, vintage: str, holders: list[str]) -> str:
    horizon = home.settings.studies[holders[0]].horizon_months if holders else 24
    with connect(home, FREDDIE_ORIGINATIONS, FREDDIE_PERFORMANCE, FREDDIE_COHORTS, key=vintage) as connection:
        labels = connection.execute(
            "SELECT * EXCLUDE (vintage, loan_id) FROM freddie_cohorts WHERE loan_id = ? ORDER BY 1", [loan_id]
        ).df()
        months = connection.execute(
            """SELECT datediff('month', first_payment_month, month) + 1 AS n, strftime(month, '%Y-%m') AS month,
                p.balance_usd, if(is_reo, 'REO', months_late::VARCHAR) AS months_late,
                concat_ws(' ', assistance, if(is_disaster, 'disaster', NULL)) AS relief, modification, exit_code,
                loss_usd
            FROM freddie_performance p JOIN freddie_originations USING (loan_id)
            WHERE loan_id = ? AND (n <= ? OR months_late >= 3 OR is_reo OR exit_code IS NOT NULL) ORDER BY n""",
            [loan_id, horizon],
        ).df()
    if labels.empty:
        return "It has no labels, because its performance file is not loaded."
    heading = f"History: the first {horizon} months, and any later one that is 90 days late or an exit"
    return f"Labels\n{_table(labels)}\n\n{heading}\n{_table(months)}"
