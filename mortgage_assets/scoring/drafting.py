"""Draw up a model's rules from its study: the only part of scoring that sees training rows."""

import json
import re
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.model import Model
from mortgage_assets.models.profile import Profile
from mortgage_assets.scoring import wording
from mortgage_assets.scoring.fields import ABSENT, FAR_BELOW, UNSEEN, Field, encode_frame
from mortgage_assets.scoring.policy import CutOff, KnockOut
from mortgage_assets.scoring.reasons import Wording
from mortgage_assets.scoring.rules import ModelRules
from mortgage_assets.settings.policy import KnockOutSettings
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets.studies.features import Feature
from mortgage_assets.studies.roles import ROLES

NEVER_IN_A_RULE = ("protected", "personal", "after_decision", "never")
YES, NO = ("Y", "Yes", "true", "1"), ("N", "No", "false", "0")
BASELINE_SHARE = 0.05
WORDING_ROWS = 2000
"""Enough training rows to tell on which side of a number the risk lies."""
FAR_ABOVE = 10
"""A value this many times the greatest in training is a mistake, such as 80 for an LTV of 0.8."""
NINES = (99.0, 999.0, 9999.0, 99999.0)
"""What systems write in a field that was not filled in. They count from twice the greatest value in training."""
NEAR_ZERO = 0.1
"""Of the median."""
STRAY_SHARE = 0.001
"""Values that a smaller share of training rows has are slips, and do not make their like usual."""


def sql_sources(feature: Feature) -> list[str]:
    """The columns that a feature's SQL reads."""
    if not feature.sql:
        return []
    with duckdb.connect() as connection:
        [(tree,)] = connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [f"SELECT {feature.sql}"]).fetchall()
    names: list[str] = []

    def note_column(node: dict[str, Any]) -> dict[str, Any]:
        names.extend(node.get("column_names", ())[-1:])
        return node

    json.loads(tree, object_hook=note_column)
    return list(dict.fromkeys(names))


def plain_field(feature: Feature, known: Profile) -> Field:
    """A field that is flagged where it is unlike training, and never referred."""
    categories = list(known.categories or ())
    return Field(
        feature, categories, sql_sources(feature), low=known.low, high=known.high, had_missing=known.has_missing
    )


def model_fields(model: Model, train: Dataset, settings: StudySettings) -> list[Field]:
    """The fields of a model's features. Those that its score or a knock-out rule depends on get limits."""
    special = settings.scorecard.special
    in_rules = {rule.column.strip().casefold() for rule in settings.policy.knock_outs}
    fields = []
    for feature, known in zip(model.features, model.profiles, strict=True):
        codes = sorted({*feature.special, *special.get(feature.name, ())})
        own = plain_field(replace(feature, special=codes), known)
        if feature.name in model.used_features:
            own.is_required = not known.has_missing and feature.learn_missing
            own.is_usual = bool(train.X[feature.name].isna().mean() < ABSENT)
            own.refers_unseen = own.unlisted == UNSEEN
        if not own.is_category and (feature.name in model.used_features or feature.name.casefold() in in_rules):
            _set_limits(own, known)
            _set_placeholders(own, known, train.X[feature.name].to_numpy(float))
        fields.append(own)
    return fields


def _set_limits(own: Field, known: Profile) -> None:
    own.least, own.most = own.feature.low, own.feature.high
    if known.low is None or known.high is None or not isinstance(known.typical, float) or known.typical <= 0:
        return
    own.most = min(FAR_ABOVE * known.high, np.inf if own.most is None else own.most)
    if own.feature.unit in ("pct", "usd"):
        own.tiny = known.typical / FAR_BELOW if known.low <= 0 else min(known.low, known.typical / FAR_BELOW)


def _set_placeholders(own: Field, known: Profile, values: np.ndarray) -> None:
    """Rule out what is possible in principle but had nothing near it in training: a negative, a zero, all nines."""
    codes = [*own.feature.special, *own.feature.unknown_codes]
    quantities = values[np.isfinite(values) & ~np.isin(values, codes)]
    if not len(quantities) or known.high is None:
        return
    if own.least is None and np.mean(quantities < 0) < STRAY_SHARE:
        own.least = 0.0
    suspects = [nines for nines in NINES if nines >= 2 * known.high]
    if np.mean(quantities <= max(0.0, NEAR_ZERO * np.median(quantities))) < STRAY_SHARE:
        suspects.insert(0, 0.0)
    least = -np.inf if own.least is None else own.least
    most = np.inf if own.most is None else own.most
    own.placeholders = [value for value in suspects if least <= value <= most and value not in codes]


def add_knock_outs(fields: list[Field], study: Study, given: list[KnockOutSettings]) -> list[KnockOut]:
    """The rules that the settings describe. Columns and categories that only they name are added to `fields`."""
    rules = []
    for settings in given:
        own = _field_for(settings, fields, study)
        start, label = wording.opening(own.feature), wording.plain_label(own.feature)
        tests: list[tuple[Any, list[float], str]] = []
        for side, limit, bound in (("above", settings.above, "maximum"), ("below", settings.below, "minimum")):
            if limit is None:
                continue
            if own.is_category:
                raise UsageError(f"'{own.name}' is a category, so its knock-out rule takes 'values', not '{side}'.")
            tests.append((side, [limit], f"{start} of {{value}} is {side} our {bound} of {own.feature.say(limit)}"))
        if settings.values:
            cells = sorted({_cell_for(own, text) for value in settings.values for text in _spellings(own, value)})
            tests.append(("among", cells, f"The {label} on the application ({{value}}) is outside our credit policy"))
        code = "POLICY_" + re.sub(r"\W+", "_", own.name).upper()
        for test, values, sentence in tests:
            refers = settings.if_missing == "refer"
            rules.append(KnockOut(own.name, test, values, settings.reason or sentence, code, refers))
        if settings.if_missing == "decline":
            sentence = f"{start} not available, and our credit policy requires it"
            rules.append(KnockOut(own.name, "missing", [], sentence, f"{code}_UNKNOWN"))
    return rules


def _field_for(settings: KnockOutSettings, fields: list[Field], study: Study) -> Field:
    uses = {column.name: column for column in study.columns}
    optional = {feature.name: feature for feature in study.optional_features}
    known = [*(own.name for own in fields), *optional, *uses, *study.excluded]
    name = next((name for name in known if name.casefold() == settings.column.strip().casefold()), settings.column)
    role = ROLES.get(uses[name].role) if name in uses else None
    if name in [attribute.name for attribute in study.attributes] or (role and role.use in NEVER_IN_A_RULE):
        raise UsageError(f"A knock-out rule cannot test '{name}': {uses[name].reason if role else 'it is protected'}.")
    if name not in known:
        raise UsageError(f"A knock-out rule names '{name}', which is no column of the study. {nearest(name, known)}")
    own = next((own for own in fields if own.name == name), None)
    if not own:
        kind: Any = "category" if settings.above is None and settings.below is None else "number"
        feature = optional.get(name) or (role.feature(name, kind=kind) if role else Feature(name, kind, name))
        own = Field(feature, sources=sql_sources(feature), is_feature=False)
        fields.append(own)
    if not own.is_category:
        own.least = own.feature.low if own.least is None else own.least
        own.most = own.feature.high if own.most is None else own.most
    return own


def _spellings(own: Field, value: str | bool | float) -> tuple[str, ...]:
    """A rule on a yes-or-no column must not be escaped by writing Yes for Y."""
    if not own.is_category:
        return (str(int(value) if isinstance(value, bool) else value),)
    text = str(value).removesuffix(".0")
    is_yes_or_no = {category.casefold() for category in own.categories} <= set(map(str.casefold, YES + NO))
    for words in (YES, NO):
        if is_yes_or_no and text.casefold() in map(str.casefold, words):
            return words
    return (text,)


def _cell_for(own: Field, text: str) -> float:
    if not own.is_category:
        try:
            return own.number(text)
        except ValueError:
            raise UsageError(f"'{own.name}' is a number, so its knock-out rule cannot test for '{text}'.") from None
    if own.position(text) == own.unlisted:
        own.add_category(text)
    return own.position(text)


def baseline_rows(
    probability: np.ndarray, threshold: float, reference: str, weights: np.ndarray | None
) -> list[np.ndarray]:
    """Masks of training rows: the baseline, then safer ones for a declined row that falls short of it in nothing."""
    order = np.argsort(probability, kind="stable")
    ordered = probability[order]
    cumulative = np.arange(1, len(order) + 1) if weights is None else weights[order].cumsum()
    size = max(1, round(BASELINE_SHARE * len(order))) * cumulative[-1] / len(order)
    passing = int(np.searchsorted(ordered, threshold))
    passing_weight = cumulative[passing - 1] if passing else 0
    # Tied rows are all in or all out, so that a baseline does not depend on their order.
    nearest_passing = ordered[min(np.searchsorted(cumulative, passing_weight - size, side="right"), len(order) - 1)]
    just_passing = (probability >= nearest_passing) & (probability < threshold)
    safest = probability <= ordered[min(np.searchsorted(cumulative, size), len(order) - 1)]
    masks = [just_passing, safest]
    if reference == "all":
        masks.insert(0, np.ones(len(order), bool))
    return [mask for mask in masks if mask.any()]


def baselines(model: Model, train: Dataset, probability: np.ndarray, threshold: float, reference: str) -> list[Any]:
    weights = train.weights
    return [
        model.baseline(train.inputs[mask], None if weights is None else weights[mask])
        for mask in baseline_rows(probability, threshold, reference, weights)
    ]


def _wordings(model: Model, fields: list[Field], train: Dataset, given: dict[str, str], baseline: Any) -> list[Wording]:
    wording.refuse_unknown_wording(model.features, given)
    features = [own.feature for own in fields[: len(model.features)]]
    free = [place for place, feature in enumerate(features) if feature.kind == "number" and not feature.direction]
    safe: dict[int, tuple[float | None, float | None]] = {}
    if free:  # The Shapley values of some training rows show on which side of such a number the risk lies.
        matrix = encode_frame(fields[: len(features)], train.X.iloc[:: max(1, len(train.rows) // WORDING_ROWS)])
        values = model.explainer(baseline).values(matrix)
        for place in free:
            cells = matrix[:, place]
            rows = ~np.isnan(cells) & ~np.isin(cells, features[place].special)
            safe[place] = wording.safest_range(model.profiles[place], cells[rows], values[rows, place])
    return [wording.word(feature, given, *safe.get(place, (None, None))) for place, feature in enumerate(features)]


def draft_rules(
    model: Model, train: Dataset, probability: np.ndarray, cut_off: CutOff, settings: StudySettings
) -> ModelRules:
    """How a model will decide.

    Args:
        model: The fitted model.
        train: Its training rows.
        probability: Its PD for each of them.
        cut_off: Its cut-off.
        settings: The study's, of which `policy`, `reasons` and the special values are read.
    """
    fields = model_fields(model, train, settings)
    against = baselines(model, train, probability, cut_off.threshold, settings.reasons.reference)
    wordings = _wordings(model, fields, train, settings.reasons.wording, against[0])
    knock_outs = add_knock_outs(fields, train.study, settings.policy.knock_outs)
    return ModelRules(fields, cut_off, knock_outs, wordings, against, bool(probability.min() >= cut_off.threshold))
