"""Invented applications with the outputs that they must get. They are drawn from the version alone, not from anyone."""

import re

import numpy as np
import pandas as pd

from mortgage_assets.export.query import columns_read
from mortgage_assets.export.segments import edges_of
from mortgage_assets.export.specification import supplied_name
from mortgage_assets.scoring.fields import Field
from mortgage_assets.scoring.scorer import Scorer

EXPECTED = "expected_"
CASE = "test_case"
DRAWN_ROWS, ORDINARY_ROWS, ROWS_AT_THRESHOLD, MIXED_ROWS = 5000, 100, 5, 100
CATEGORIES_TRIED = 30
DECIMALS = 9
"""A value with more might not reach another system unchanged."""
_AMOUNTS = np.array([60_000.0, 150_000.0, 320_000.0])
"""For a column that only a formula reads, of which the version knows nothing."""

Value = str | float | None


def _drawn(scorer: Scorer, own: Field, generator: np.random.Generator) -> np.ndarray:
    """Ordinary values, about as they were spread in training."""
    known = next((known for known in scorer.model.profiles if known.name == own.name), None)
    if own.is_category:
        choices = own.categories[:CATEGORIES_TRIED] if known else [*own.categories, *["Other"] * 20]
        return generator.choice(np.array(choices or ["Other"], object), DRAWN_ROWS)
    if known and known.low is not None:
        knots = [known.low, *known.edges, known.high]
        values = np.interp(generator.uniform(0, len(knots) - 1, DRAWN_ROWS), range(len(knots)), np.array(knots, float))
        return np.asarray(values.round(0 if knots[-1] - knots[0] > 200 else 4))  # type: ignore[operator]
    limits = [value for rule in scorer.decider.rules.knock_outs if rule.column == own.name for value in rule.values]
    return generator.choice(np.add.outer(limits, [-1.0, 0.0, 1.0]).ravel() if limits else _AMOUNTS, DRAWN_ROWS)


def _awkward(scorer: Scorer, own: Field) -> list[tuple[str, Value]]:
    """Each awkward value of a column, after what is awkward about it."""
    feature, decider = own.feature, scorer.decider
    cases: list[tuple[str, Value]] = [("null", None)]
    if own.is_category:
        knocked_out = [rule.values for rule in decider.rules.knock_outs if rule.column == own.name]
        cases += [("knock-out", own.value(cell)) for values in knocked_out for cell in values]
        for text in own.categories[:CATEGORIES_TRIED]:
            cases += [("lower case", text.lower()), ("padded", f"  {text.upper().replace(' ', '  ')} ")]
        cases += [("words for a code", words) for words in list(feature.names.values())[:CATEGORIES_TRIED]]
        cases += [("code in its formula", text) for text in re.findall(r"'([^']*)'", feature.sql)]
        return [*cases, ("unseen category", "Never seen before"), ("blank", "N/A")]
    cases += [("unknown code", code) for code in feature.unknown_codes]
    cases += [("special value", code) for code in feature.special if code not in feature.special_words.values()]
    cases += [("special word", form) for word in feature.special_words for form in (word, f" {word.lower()} ")]
    if own.least is not None:
        cases.append(("impossible", own.least - 1.5))
    if own.most is not None:
        cases.append(("impossible", 2 * own.most + 1.5))
    if own.tiny is not None:
        cases.append(("another unit", own.tiny / 2))
    edges = edges_of(decider, decider.names.index(own.name)) if own.name in decider.names else []
    for edge in [edge for edge in edges if edge not in (*feature.special, *feature.unknown_codes)]:
        step = max(abs(edge), 1) * 1e-6
        beside = [("just under an edge", edge - step), ("just over an edge", edge + step)]
        cases += [(case, round(value, DECIMALS)) for case, value in beside]
        if round(edge, DECIMALS) == edge:
            cases.append(("on an edge", edge))
    return cases


def _at_thresholds(scorer: Scorer, probability: pd.Series) -> dict[int, str]:
    """The drawn rows that lie nearest to each threshold, on both sides."""
    cut_off = scorer.decider.rules.cut_off
    found: dict[int, str] = {}
    for name, threshold in (("referral band", cut_off.refer_threshold), ("cut-off", cut_off.threshold)):
        if threshold < 1:
            under, over = probability[probability < threshold], probability[probability >= threshold]
            found |= dict.fromkeys(under.nlargest(ROWS_AT_THRESHOLD).index, f"just short of the {name}")
            found |= dict.fromkeys(over.nsmallest(ROWS_AT_THRESHOLD).index, f"just reaching the {name}")
    return found


def invent_rows(scorer: Scorer) -> pd.DataFrame:
    """The id, what the row tests, the application's columns, and the outputs with `expected_` before their names."""
    generator, columns = np.random.default_rng(0), columns_read(scorer)
    drawn = pd.DataFrame({own.name: _drawn(scorer, own, generator) for own in columns})
    found = scorer.decider.decide(scorer.reader.read_frame(drawn).matrix, with_reasons=False)
    is_decided_by_score = ~found.knock_outs.is_met.any(axis=1) & ~np.isnan(found.checked.matrix).any(axis=1)
    probability = pd.Series(found.probability)
    if is_decided_by_score.any():
        probability = probability[is_decided_by_score]
    pool = drawn.to_dict("records")
    rows = [row | {CASE: "ordinary"} for row in pool[:ORDINARY_ROWS]]
    rows += [pool[place] | {CASE: case} for place, case in _at_thresholds(scorer, probability).items()]

    # An awkward value shows in the decision of a safe application, and in the reasons of a risky one.
    by_risk = probability.sort_values(kind="stable").index
    safe, risky = pool[by_risk[len(by_risk) // 10]], pool[by_risk[-1]]
    awkward = {own.name: _awkward(scorer, own) for own in columns}
    for name, cases in awkward.items():
        rows += [base | {name: value, CASE: f"{case}: {name}"} for case, value in cases for base in (safe, risky)]
    for row in pool[-MIXED_ROWS:]:
        names = [name for name in awkward if generator.random() < 2 / len(awkward)]
        changes = {name: awkward[name][generator.integers(len(awkward[name]))][1] for name in names}
        rows.append(row | changes | {CASE: "several awkward values"})
    rows.append(dict.fromkeys(awkward) | {CASE: "every input missing"})

    frame = pd.DataFrame(rows, columns=[CASE, *awkward])
    frame = frame.astype(
        {own.name: "str" if own.is_category or own.feature.special_words else float for own in columns}
    )
    frame.insert(0, scorer.rules.id_column or "row_id", [f"TEST-{number + 1:05d}" for number in range(len(frame))])
    batch = scorer.reader.read_frame(frame)
    for place, own in enumerate(scorer.decider.fields):
        if own.sources:
            frame[supplied_name(own)] = (
                batch.categories[own.name].to_pandas() if own.is_category else batch.matrix[:, place]
            )
    return frame.join(scorer.score(frame).drop(columns="row_id").add_prefix(EXPECTED))
