"""What is examined before any model is fitted: exclusions, outcome gaps, proxies and missingness."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mortgage_assets.analyses.disparities import rates
from mortgage_assets.analyses.disparities.groups import KEYS, observed_counts
from mortgage_assets.analyses.disparities.tables import NO_ATTRIBUTES
from mortgage_assets.analyses.disparities.wording import say_attribute, say_group, say_groups, showable
from mortgage_assets.analyses.proxies.tables import AUDIT_TRAIL, GROUP_PREDICTABILITY, MISSINGNESS, PROXY_AUDIT
from mortgage_assets.errors import Skip
from mortgage_assets.stats.ranking import delong, or_ones
from mortgage_assets.stats.rates import ALPHA, effective_counts, effective_size, fisher_p, holm
from mortgage_assets.studies.dataset import Attribute, Dataset, load_dataset, load_population
from mortgage_assets.warehouse.stage import Stage

MAX_ROWS = 50_000
"""Enough to measure an effect to 0.01."""
MAX_PREDICTED_ROWS = 12_000
MIN_GROUP_ROWS = 50
MIN_PREDICTED_SHARE = 0.02
PREDICTED_GROUPS = 3
"""The largest of each attribute, besides its control group."""
FEW_VALUES = 6
"""A number with no more values than this, such as a count of dependents, is tested as a category."""


class Association(NamedTuple):
    test: str
    n: int
    effect: float
    """From 0 to 1: Cramér's V, or the correlation ratio of the ranks."""
    p_value: float


def association(column: pd.Series, groups: np.ndarray) -> Association | None:
    """How closely a feature follows an attribute, whose `groups` are codes with -1 for unknown."""
    is_known = column.notna().to_numpy() & (groups >= 0)
    values, levels = pd.factorize(column[is_known], sort=True)
    group, names = pd.factorize(groups[is_known])
    if len(names) < 2 or len(levels) < 2:
        return None
    if column.dtype == "category" or len(levels) <= FEW_VALUES:
        table = stats.contingency.crosstab(values, group).count
        p_value = stats.chi2_contingency(table, correction=False).pvalue
        return Association("chi-square", len(values), stats.contingency.association(table), p_value)
    statistic, p_value = stats.kruskal(*(values[group == code] for code in range(len(names))))
    test = "Mann-Whitney" if len(names) == 2 else "Kruskal-Wallis"
    return Association(test, len(values), np.sqrt(max(statistic, 0) / (len(values) - 1)), p_value)


def _like_the_population(data: Dataset, seed: int) -> Dataset:
    """At most `MAX_ROWS` rows that need no weights: with weights, as many as the effective size, drawn by weight."""
    if (weights := data.weights) is None:
        return data.at_most(MAX_ROWS, seed)
    size = int(min(MAX_ROWS, effective_size(weights)))
    # Systematic sampling takes each row as near to its share as a whole number can be.
    order = np.random.default_rng(seed).permutation(len(weights))
    marks = (np.arange(size) + 0.5) * weights.sum() / size
    return data.take(order[np.searchsorted(weights[order].cumsum(), marks)])


def _associations(rows: Dataset, attributes: list[Attribute], strong: float) -> pd.DataFrame:
    found = []
    for attribute in attributes:
        groups = rows.groups[attribute.name]
        codes = groups.mask(groups.isin(attribute.not_given)).cat.codes.to_numpy()
        for feature in rows.study.features:
            if tested := association(rows.X[feature.name], codes):
                which = {"feature": feature.name, "attribute": attribute.name}
                found.append({**which, **tested._asdict(), "is_standard_factor": feature.is_standard_factor})
    tests = pd.DataFrame(found, columns=["feature", "attribute", "is_standard_factor", *Association._fields])
    tests["p_holm"] = holm(tests["p_value"])
    tests["is_strong"] = (tests["effect"] >= strong) & (tests["p_holm"] < ALPHA)
    return tests.astype({"is_standard_factor": bool})


def _predictability(data: Dataset, attribute: Attribute, seed: int) -> Iterator[dict[str, Any]]:
    # Slow to import, and not needed by the studies that skip this step.
    from sklearn.model_selection import train_test_split

    from mortgage_assets.models.general import flexible_classifier

    groups, free = data.groups[attribute.name], [replace(feature, direction=0) for feature in data.study.features]
    sizes = groups.value_counts().drop(attribute.not_given, errors="ignore")
    large = list(sizes.index[sizes >= max(MIN_GROUP_ROWS, MIN_PREDICTED_SHARE * len(groups))])
    if attribute.reference not in large:
        return
    large.remove(attribute.reference)
    for group in large[:PREDICTED_GROUPS]:
        pair = data.take(groups.isin([group, attribute.reference])).at_most(MAX_PREDICTED_ROWS, seed)
        is_member = (pair.groups[attribute.name] == group).to_numpy()
        fitted, held = train_test_split(
            np.arange(len(is_member)), test_size=1 / 3, stratify=is_member, random_state=seed
        )
        model = flexible_classifier(free, seed, depth=3, trees=40, learning_rate=0.2, leaf_weight=3)
        model.fit(pair.X.iloc[fitted], is_member[fitted])
        area, _ = delong(is_member[held], model.margin(pair.X.iloc[held]))
        yield {"attribute": attribute.name, "group_name": group, "auc": area.value, "low": area.low, "high": area.high}


def _missingness(train: Dataset) -> pd.DataFrame:
    y, weights, found = train.y, or_ones(train.weights, len(train.rows)), []
    for feature in train.study.features:
        is_missing = train.X[feature.name].isna().to_numpy()
        missing, known = (effective_counts(y[rows], weights[rows]) for rows in (is_missing, ~is_missing))
        if missing[1] and known[1]:
            found.append(
                {
                    "feature": feature.name,
                    "n": is_missing.sum(),
                    "bad_rate_missing": missing[0] / missing[1],
                    "bad_rate_known": known[0] / known[1],
                    "p_value": fisher_p(*missing, *known)[0],
                    "treatment": "a bin of its own" if feature.learn_missing else "neutral, and never a reason",
                }
            )
    rows = pd.DataFrame(found, columns=MISSINGNESS.names[1:])
    return rows.assign(p_holm=holm(rows["p_value"]))


def _say_outcome_gaps(stage: Stage, attributes: list[Attribute]) -> str:
    counts = observed_counts(load_population(stage.inputs, stage.key))
    counts = counts[(counts["scope"] == "all") & counts["attribute"].isin([a.name for a in attributes])]
    gaps = rates.judged(showable(rates.compare(counts, attributes, KEYS, stage.study.fairness)), attributes)
    gaps = gaps[gaps["verdict"] == "disparity"].sort_values("shortfall", ascending=False)
    return f"Over all rows there is a raw disparity for {say_groups(gaps)}." if len(gaps) else "No disparity is shown."


def _say_associations(tests: pd.DataFrame) -> str:
    def listed(rows: pd.DataFrame) -> str:
        pairs = rows[["feature", "attribute", "effect"]].to_numpy()
        return ", ".join(f"{feature} with {say_attribute(name)} ({effect:.2f})" for feature, name, effect in pairs)

    strong = tests[tests["is_strong"]]
    text = f"Significant after Holm's correction: {(tests['p_holm'] < ALPHA).sum()} of {len(tests)}. "
    text += f"Strong proxies: {listed(strong[~strong['is_standard_factor']]) or 'none'}."
    if standard := listed(strong[strong["is_standard_factor"]]):
        text += f" Standard underwriting factors that are strongly associated: {standard}."
    return text


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    study, attributes = data.study, [attribute for attribute in data.study.attributes if not attribute.parts]
    if not attributes:
        raise Skip(NO_ATTRIBUTES)
    if study.kind != "model":
        raise Skip("no model is fitted, so there are no features to examine")
    names = ", ".join(say_attribute(attribute.name) for attribute in attributes)
    kept = f"The settings keep {', '.join(study.protected_features)} as a feature." if study.protected_features else ""
    trail = {
        "Protected attributes": f"Audited: {names}. {kept or 'None is a feature.'}",
        "Outcome gaps by group": _say_outcome_gaps(stage, attributes),
    }

    rows = _like_the_population(data.split("train", "test"), stage.seed)
    tests = _associations(rows, attributes, stage.study.fairness.strong_proxy)
    stage.write(PROXY_AUDIT, tests)
    trail["Proxies"] = _say_associations(tests)

    predictable = [row for a in attributes if study.features for row in _predictability(rows, a, stage.seed)]
    stage.write(GROUP_PREDICTABILITY, predictable)
    trail["All features together"] = "No group is large enough to try."
    if top := max(predictable, key=lambda row: row["auc"], default=None):
        group = say_group(top["attribute"], top["group_name"])
        trail["All features together"] = f"They best predict {group}, with an AUC of {top['auc']:.2f}."

    missing = _missingness(data.split("train"))
    stage.write(MISSINGNESS, missing)
    telling = showable(missing[missing["p_holm"] < ALPHA])["feature"]
    where = f"predicts the outcome in {', '.join(telling)}" if len(telling) else "does not predict the outcome"
    trail["Missingness"] = f"An unknown value {where}. No row is dropped for it."
    entries = enumerate(trail.items(), start=1)
    stage.write(AUDIT_TRAIL, [{"position": place, "question": q, "answer": answer} for place, (q, answer) in entries])
