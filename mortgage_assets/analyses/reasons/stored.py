"""The stored explanations of a study: what drives each model, and why each declined test row is declined."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.analyses.reasons import tables
from mortgage_assets.models import MODELS
from mortgage_assets.models.boosting.shapley import shapley_values
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.scoring.reasons import Explainer
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.stage import Stage

ADDITIVITY_TOLERANCE = 1e-4
"""XGBoost adds its trees in single precision, which over a thousand trees is itself off by about 1e-5."""
SUMMARISED_ROWS, MIN_BLENDED_ROWS = 20_000, 10


def _check_additivity(stage: Stage, gaps: list[float]) -> None:
    worst = float(np.max(gaps, initial=0))
    stage.check("contributions_add_up", worst <= ADDITIVITY_TOLERANCE, f"the largest gap is {worst:.1e} in log-odds")


def _gap(model: Model, X: pd.DataFrame, values: pd.DataFrame, base: float) -> float:
    return float(np.abs(values.to_numpy().sum(axis=1) + base - model.margin(X)).max(initial=0))


def build_importance(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    X, reference = data.split("test").at_most(SUMMARISED_ROWS, stage.seed).inputs, data.split("train").inputs
    importance, dependence, gaps = [], [], []
    for model in (read_model(stage.inputs, stage.key, name) for name in MODELS):
        values, base = shapley_values(model.estimator, X, reference)
        gaps.append(_gap(model, X, values, base))
        for known in [known for known in model.profiles if known.name in values]:
            own, labels = values[known.name], known.bins.labels
            importance.append({"model": model.name, "feature": known.name, "importance": own.abs().mean()})
            for place, part in own.groupby(known.bins.locate(X[known.name])):
                if len(part) >= MIN_BLENDED_ROWS:
                    low, high = np.quantile(part, [0.1, 0.9])
                    label = "Other" if known.categories and len(labels[place]) > 60 else labels[place]
                    sizes = {"bin": label, "n": len(part), "contribution": part.mean(), "low": low, "high": high}
                    dependence.append({"model": model.name, "feature": known.name} | sizes)
    _check_additivity(stage, gaps)
    stage.write(tables.SHAP_IMPORTANCE, importance)
    stage.write(tables.SHAP_DEPENDENCE, dependence)


def build_reasons(stage: Stage) -> None:
    data, scores = load_dataset(stage.inputs, stage.key), load_predictions(stage.inputs, stage.key)
    cutoffs = stage.inputs.read(CUTOFFS, stage.key).set_index("model")
    is_train, is_test = ((data.rows["split"] == name).to_numpy() for name in ("train", "test"))
    gaps, unexplained, examples = [], list[str](), list[pd.DataFrame]()
    with stage.writer(tables.REASON_CODES) as real, stage.writer(tables.ILLUSTRATIVE_REASON_CODES) as illustrative:
        for model in (read_model(stage.inputs, stage.key, name) for name in MODELS):
            p, blended = scores[model.name]["probability"].to_numpy(), list[pd.DataFrame]()
            for write, column in ((real, "threshold"), (illustrative, "illustrative_threshold")):
                threshold = cutoffs.at[model.name, column]
                if not (is_declined := is_test & (p >= threshold)).any():
                    continue
                explainer = Explainer(model, threshold, data.inputs[is_train], p[is_train], stage.study.reasons)
                X, ids = data.inputs[is_declined], data.rows["row_id"][is_declined]
                values, base = explainer.contributions(X)
                gaps.append(_gap(model, X, values, base))
                found = explainer.reasons(X, values)
                unexplained += ids.drop(ids.index[found["row"].unique()]).tolist()
                write(found.assign(model=model.name, row_id=ids.array[found["row"].to_numpy()]).drop(columns="row"))
                blended = blended or [
                    example.assign(model=model.name, is_illustrative=write is illustrative)
                    for example in _examples(explainer, X, found, threshold, data.inputs)
                ]
            examples += blended
    _check_additivity(stage, gaps)
    message = f"{len(unexplained):,} declined rows have none"
    stage.check("every_decline_has_a_reason", not unexplained, message, [{"row_id": row} for row in unexplained[:5]])
    stage.write(tables.WORKED_EXAMPLES, pd.concat(examples) if examples else [])


def _examples(
    explainer: Explainer, X: pd.DataFrame, found: pd.DataFrame, threshold: float, every: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """For the commonest principal reasons, an applicant made of the rounded medians of the rows declined for it."""
    model, principal = explainer.model, found[(found["rank"] == 1) & found["feature"].notna()]
    sizes, blends = principal["code"].value_counts(), []
    for code in sizes.index[sizes >= MIN_BLENDED_ROWS][:5]:
        rows = X.iloc[principal["row"][principal["code"] == code]]
        blend = {name: _typical(column) for name, column in rows.items()}
        is_same = np.all([every[name].isna() if pd.isna(v) else every[name] == v for name, v in blend.items()], axis=0)
        if not 0 < is_same.sum() < MIN_BLENDED_ROWS:
            blends.append(blend)
    made = pd.DataFrame(blends, columns=X.columns).astype(X.dtypes)
    if not len(made := made[model.probability(made) >= threshold].head(3).reset_index(drop=True)):
        return
    values, p = explainer.contributions(made)[0], model.probability(made)
    reasons = explainer.reasons(made, values)
    for i in range(len(made)):
        rows = [
            {"feature": f.name, "value": f.say(made.at[i, f.name]), "contribution": values.at[i, f.name]}
            for f in model.features
            if f.name in values
        ]
        own = reasons.loc[reasons["row"] == i, ["feature", "rank", "reason"]]
        yield pd.DataFrame(rows).merge(own, how="left").assign(example=i + 1, probability=p[i])


def _typical(column: pd.Series) -> object:
    if column.isna().mean() > 0.5:
        return np.nan
    if column.dtype == "category":
        return column.mode().iloc[0]
    median = column.quantile(0.5, interpolation="lower")
    return median if column.nunique() < 25 else float(f"{median:.2g}")
