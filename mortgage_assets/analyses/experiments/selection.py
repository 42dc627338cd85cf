"""Chi-square against mutual information. Protected attributes are ranked too, to see whether they would be picked."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from mortgage_assets.analyses.experiments.bench import Bench, with_attributes
from mortgage_assets.analyses.experiments.matrix import Matrix
from mortgage_assets.models.profile import profile
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

TOP = 7
MAX_ADDED = 20


def _scores(feature: Feature, column: pd.Series, y: np.ndarray) -> dict[str, float]:
    is_used = column.notna() | feature.learn_missing
    counts = pd.crosstab(profile(feature, column).bins.locate(column)[is_used], y[is_used]).to_numpy()
    return {
        "chi-square": chi2_contingency(counts, correction=False).statistic,
        "mutual information": mutual_info_score(None, None, contingency=counts),
    }


def _tree_on_first(bench: Bench, ranked: list[Feature], count: int) -> np.ndarray:
    """The test set's probabilities from a tree on the first features."""
    matrix = Matrix(ranked[:count], bench.train.X, is_scaled=False)
    if not matrix.terms:
        return np.full(len(bench.test.rows), bench.train.y.mean())
    tree = DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=bench.seed)
    return np.asarray(tree.fit(matrix.train, bench.train.y).predict_proba(matrix(bench.test.X))[:, 1])


def build(stage: Stage) -> None:
    """Rank the features both ways, and grow a tree down each ranking."""
    bench = Bench(stage)
    test = bench.test
    features, X, attributes = with_attributes(bench.train)
    by_name = {feature.name: feature for feature in features}
    scores = pd.DataFrame({name: _scores(feature, X[name], bench.train.y) for name, feature in by_name.items()})

    tops = []
    remarks = []
    for method, values in scores.iterrows():
        ranking = values.sort_values(ascending=False, kind="stable")
        bench.detail(method, "score", ranking.items())
        allowed = [by_name[name] for name in ranking.index if name not in attributes][:MAX_ADDED]
        curve = bench.each(partial(_tree_on_first, bench, allowed), range(1, len(allowed) + 1))
        areas = [(feature.name, auc(test.y, p, test.weights)) for feature, p in zip(allowed, curve, strict=True)]
        bench.detail(method, "test AUC as features are added", areas)
        on_top = curve[:TOP][-1]
        bench.judge(f"top {TOP} by {method}", len(X), test.y, on_top, on_top > 0.5)
        tops.append({feature.name for feature in allowed[:TOP]})
        if picked := ", ".join(by_name[name].label for name in ranking.index[:TOP] if name in attributes):
            remarks.append(f"By {method}, the protected {picked} would have been picked; no tree here uses it.")
    if attributes and not remarks:
        remarks.append("Neither would have picked a protected attribute.")

    bench.judge_everyone(test.y)
    agreement = f"The two methods share {len(tops[0] & tops[1])} of their top {len(tops[0])} features."
    bench.finish_unweighted(" ".join([agreement, *remarks]))
