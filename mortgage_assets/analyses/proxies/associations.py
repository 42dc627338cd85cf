"""What is examined before any model is fitted: exclusions, outcome gaps, proxies and missingness."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mortgage_assets.analyses.disparities.groups import KEYS, NO_ATTRIBUTES, observed_counts, say_gaps, say_group
from mortgage_assets.analyses.disparities.rates import ALPHA, compare, fisher_p, holm
from mortgage_assets.analyses.proxies.tables import AUDIT_TRAIL, GROUP_PREDICTABILITY, MISSINGNESS, PROXY_AUDIT
from mortgage_assets.errors import Skip
from mortgage_assets.models.boosting.estimator import Boosted, Recipe
from mortgage_assets.models.boosting.tuning import stratified_folds
from mortgage_assets.stats.ranking import delong
from mortgage_assets.studies.dataset import Attribute, Dataset, load_dataset, load_population
from mortgage_assets.warehouse.stage import Stage

MAX_ROWS, MAX_PREDICTED_ROWS, MIN_GROUP_ROWS = 300_000, 30_000, 50
FEW_VALUES = 6
"""A number with no more values than this, such as a count of dependants, is tested as a category."""


def association(column: pd.Series, groups: np.ndarray) -> dict[str, Any] | None:
    """A test and an effect size from 0 to 1. `groups` are codes, with -1 where the group is not known."""
    known = column.notna().to_numpy() & (groups >= 0)
    values, group = pd.factorize(column[known], sort=True)[0], pd.factorize(groups[known])[0]
    n, sizes, ties = len(values), np.bincount(group), np.bincount(values)
    if len(sizes) < 2 or len(ties) < 2:
        return None
    if column.dtype == "category" or len(ties) <= FEW_VALUES:
        observed = np.bincount(values * len(sizes) + group, minlength=len(ties) * len(sizes)).reshape(len(ties), -1)
        expected = np.outer(ties, sizes) / n
        statistic, freedom = ((observed - expected) ** 2 / expected).sum(), (len(ties) - 1) * (len(sizes) - 1)
        test, effect = "chi-square", np.sqrt(statistic / n / (min(observed.shape) - 1))
    else:
        ranks = (ties.cumsum() - (ties + n) / 2)[values]  # Mid-ranks, centred.
        effect = np.sqrt((np.bincount(group, ranks) ** 2 / sizes).sum() / (ranks @ ranks))
        statistic, freedom, test = (
            (n - 1) * effect**2,
            len(sizes) - 1,
            "Mann-Whitney" if len(sizes) == 2 else "Kruskal-Wallis",
        )
    return {"test": test, "n": n, "effect": effect, "p_value": special.chdtrc(freedom, statistic)}


def _predictability(data: Dataset, attribute: Attribute, seed: int) -> Iterator[dict[str, Any]]:
    groups, free = data.groups[attribute.name], [replace(feature, direction=0) for feature in data.study.features]
    sizes = groups.value_counts().drop(attribute.not_given, errors="ignore")
    others = sizes[sizes >= max(MIN_GROUP_ROWS, 0.02 * len(groups))].index.drop(attribute.reference, errors="ignore")
    for group in others[:3] if sizes.get(attribute.reference, 0) >= MIN_GROUP_ROWS else ():
        pair = data.take(groups.isin([group, attribute.reference])).at_most(MAX_PREDICTED_ROWS, seed)
        y = (pair.groups[attribute.name] == group).to_numpy()
        held = stratified_folds(y, 3, seed) == 0
        model = Boosted("lightgbm", Recipe(3, 3, 0.7, 0.2, 40), free, seed).fit(pair.X[~held], y[~held])
        area = delong(y[held], model.decision_function(pair.X[held]))[0]
        yield {"attribute": attribute.name, "group_name": group, "auc": area.value, "low": area.low, "high": area.high}


def _missingness(train: Dataset) -> Iterator[dict[str, Any]]:
    for feature in train.study.features:
        y, gap = train.y, train.X[feature.name].isna().to_numpy()
        if 0 < gap.sum() < len(gap):
            yield {
                "feature": feature.name,
                "n": gap.sum(),
                "bad_rate_missing": y[gap].mean(),
                "bad_rate_known": y[~gap].mean(),
                "p_value": fisher_p(y[gap].sum(), gap.sum(), y[~gap].sum(), (~gap).sum())[0],
                "treatment": "a bin of its own" if feature.learn_missing else "neutral, and never a reason",
            }


def build(stage: Stage) -> None:
    data, limits = load_dataset(stage.inputs, stage.key), stage.study.fairness
    if not (attributes := [attribute for attribute in data.study.attributes if not attribute.parts]):
        raise Skip(NO_ATTRIBUTES)
    rows = data.split("train", "test").at_most(MAX_ROWS, stage.seed)
    trail = {
        "Protected attributes": (
            f"{', '.join(a.name for a in attributes)}: excluded from the features, kept for the audit."
        )
    }

    counts = observed_counts(load_population(stage.inputs, stage.key))
    counts = counts[(counts["scope"] == "all") & counts["attribute"].isin([a.name for a in attributes])]
    gaps = compare(counts, attributes, KEYS, limits).query("verdict == 'disparity' and note != 'not given'")
    trail["Outcome gaps by group"] = (
        f"Over all rows, a disparity for {say_gaps(gaps)}." if len(gaps) else "No disparity is shown."
    )

    tests = []
    for attribute in attributes:
        codes = (
            rows.groups[attribute.name].mask(rows.groups[attribute.name].isin(attribute.not_given)).cat.codes.to_numpy()
        )
        found = {name: association(column, codes) for name, column in rows.inputs.items()}
        tests += [test | {"feature": name, "attribute": attribute.name} for name, test in found.items() if test]
    proxies = pd.DataFrame(tests, columns=["feature", "attribute", "test", "n", "effect", "p_value"])
    proxies["p_holm"] = holm(proxies["p_value"].astype(float))
    proxies["is_strong"] = (proxies["effect"] >= limits.strong_proxy) & (proxies["p_holm"] < ALPHA)
    stage.write(PROXY_AUDIT, proxies)
    strong = [f"{r.feature} for {r.attribute} ({r.effect:.2f})" for r in proxies[proxies["is_strong"]].itertuples()]
    trail["Proxies"] = (
        f"{len(proxies)} tests, of which {(proxies['p_holm'] < ALPHA).sum()} are significant after Holm's correction. "
        f"Strong proxies: {', '.join(strong) or 'none'}."
    )

    predictable = [row for a in attributes if data.study.features for row in _predictability(rows, a, stage.seed)]
    stage.write(GROUP_PREDICTABILITY, predictable)
    top = max(predictable, key=lambda row: row["auc"], default=None)
    trail["All features together"] = (
        f"They best predict {say_group(top['attribute'], top['group_name'])}, with an AUC of {top['auc']:.2f}."
        if top
        else "No group is large enough to try."
    )

    missing = pd.DataFrame(
        _missingness(data.split("train")), columns=[n for n in MISSINGNESS.names[1:] if n != "p_holm"]
    )
    missing["p_holm"] = holm(missing["p_value"].astype(float))
    stage.write(MISSINGNESS, missing)
    telling = [f"{r.feature} ({r.treatment})" for r in missing[missing["p_holm"] < ALPHA].itertuples()]
    trail["Missingness"] = (
        f"An unknown value predicts the outcome in {', '.join(telling)}. No row is dropped for it."
        if telling
        else "No feature's being unknown predicts the outcome. No row is dropped for it."
    )
    stage.write(AUDIT_TRAIL, [{"position": i, "question": q, "answer": a} for i, (q, a) in enumerate(trail.items(), 1)])
