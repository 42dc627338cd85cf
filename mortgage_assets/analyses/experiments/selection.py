"""Chi-square against mutual information. Protected attributes are ranked too, to see whether they would be picked."""

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from mortgage_assets.analyses.experiments.bench import Bench, Matrix, with_attributes
from mortgage_assets.models.profile import profile
from mortgage_assets.stats.ranking import auc
from mortgage_assets.warehouse.stage import Stage

TOP, MAX_ADDED = 7, 20


def build(stage: Stage) -> None:
    bench = Bench(stage)
    (features, X, attributes), y, scores = with_attributes(bench.train), bench.train.y, {}
    for feature in features:
        known = X[feature.name].notna() | feature.learn_missing
        counts = pd.crosstab(profile(feature, X[feature.name]).bins.locate(X[feature.name])[known], y[known]).to_numpy()
        scores[feature.name] = {
            "chi-square": chi2_contingency(counts, correction=False).statistic,
            "mutual information": mutual_info_score(None, None, contingency=counts),
        }
    by_name, tops, remarks = {feature.name: feature for feature in features}, [], []
    for method, values in pd.DataFrame(scores).iterrows():
        ranked = values.sort_values(ascending=False, kind="stable")
        allowed = [name for name in ranked.index if name not in attributes]
        bench.detail(method, "score", ranked.items())

        def grow(count: int, allowed: list[str] = allowed) -> np.ndarray:
            matrix = Matrix([by_name[name] for name in allowed[:count]], X, is_scaled=False)
            tree = DecisionTreeClassifier(max_depth=6, min_samples_leaf=20, random_state=bench.seed).fit(
                matrix.train, y
            )
            return np.asarray(tree.predict_proba(matrix(bench.test.X))[:, 1])

        curve = bench.each(grow, range(1, min(len(allowed), MAX_ADDED) + 1))
        bench.detail(
            method, "test AUC as features are added", zip(allowed, (auc(bench.test.y, p) for p in curve), strict=False)
        )
        bench.judge(f"top {TOP} by {method}", len(y), bench.test.y, curve[:TOP][-1], curve[:TOP][-1] > 0.5)
        tops.append(set(allowed[:TOP]))
        if picked := [name for name in ranked.index[:TOP] if name in attributes]:
            remarks.append(
                f"By {method}, the protected {', '.join(picked)} would have been picked; no tree here uses it."
            )
    bench.judge_everyone(bench.test.y)
    remarks = remarks or ["Neither would have picked a protected attribute."] * bool(attributes)
    bench.finish(
        " ".join([f"The two methods share {len(tops[0] & tops[1])} of their top {len(tops[0])} features.", *remarks])
    )
