"""Cut each input into segments, within which everything that a decision takes from the input is the same.

The SQL, the PMML and the test rows all follow from these. What a segment does is asked of the Python that scores, on
one of its values, so no rule about a single input is written a second time.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mortgage_assets.models import matrices
from mortgage_assets.scoring.decider import Decider
from mortgage_assets.scoring.fields import Field
from mortgage_assets.sources.reading.cells import BLANKS

MISSING, UNREADABLE = 0, 1
"""The positions of two segments that every input has."""


@dataclass(frozen=True)
class Reason:
    sentence: str
    """With `{value}` where it quotes a number."""
    code: str


@dataclass(frozen=True)
class Effect:
    points: int
    shortfalls: tuple[float, ...]
    """Against each baseline, what it adds to the log-odds; 0 where it could not be a true reason."""
    reason: Reason | None
    refers: bool
    """The value is nonsense, an unseen category, or missing although it is required."""
    is_absent: bool
    """It counts toward "most inputs are missing"."""
    is_untested: bool
    """A knock-out rule has no value to test."""
    rules: tuple[tuple[int, Reason], ...]
    """The knock-out rules that it meets, by their positions."""


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    includes_low: bool
    includes_high: bool


@dataclass(frozen=True)
class Segment:
    effect: Effect
    numbers: Range | None = None
    spellings: tuple[str, ...] = ()
    """Of a category."""


def edges_of(decider: Decider, place: int) -> list[float]:
    """Every number at which something changes for an input."""
    own = decider.fields[place]
    feature = own.feature
    edges = [own.least, own.most, feature.low, feature.high, *feature.special, *feature.unknown_codes]
    edges += own.placeholders
    if own.tiny is not None:
        edges += [0.0, own.tiny]
    if bins := decider.model.bins.get(own.name):
        edges += [bins.low, bins.high, *bins.edges, *bins.special, *bins.unknown_codes]
    if own.is_feature:
        wording = decider.rules.wordings[place]
        edges += [wording.safe_from, wording.safe_to]
    edges += [value for rule in decider.rules.knock_outs if rule.column == own.name for value in rule.values]
    return sorted({float(edge) for edge in edges if edge is not None and math.isfinite(edge)})


def spellings_of(own: Field, position: float) -> tuple[str, ...]:
    """The usual ways to write a category, apart from letter case and spacing. NaN gives those of a blank."""
    texts = sorted(BLANKS) if math.isnan(position) else [*own.categories, *own.feature.names.values()]
    found = []
    for text in (" ".join(text.split()) for text in texts):
        forms = [text, f"{text}.", text.removesuffix(".")]
        if text.isdecimal():
            code = str(int(text))
            forms += [code, f"{code}.0", f"{code}.00", *(code.zfill(width) for width in range(2, 6))]
        found += [form for form in forms if np.array_equal(own.position(form), position, equal_nan=True)]
    return tuple(dict.fromkeys(found))


def cut(decider: Decider, place: int) -> list[Segment]:
    """MISSING, UNREADABLE, and then a number's ranges in order, or the categories and last of all any other."""
    own = decider.fields[place]
    [missing] = _effects(decider, place, [math.nan])
    blanks = spellings_of(own, math.nan) if own.is_category else ()
    segments = [Segment(missing, spellings=blanks), Segment(replace(missing, refers=True, rules=()))]
    if own.is_category:
        positions = [float(position) for position in range(len(own.categories)) if position != own.unlisted]
        *listed, other = _effects(decider, place, [*positions, own.unlisted])
        segments += [Segment(effect, None, spellings_of(own, at)) for at, effect in zip(positions, listed, strict=True)]
        return [*segments, Segment(other)]

    pieces, cells = [], []
    for low, high in pairwise([-math.inf, *edges_of(decider, place), math.inf]):
        pieces.append(Range(low, high, False, False))
        cells.append(math.nextafter(high, low) if math.isfinite(high) else max(2 * low, 1.0))
        if math.isfinite(high):
            pieces.append(Range(high, high, True, True))
            cells.append(high)
    for piece, effect in zip(pieces, _effects(decider, place, cells), strict=True):
        last = segments[-1]
        if last.numbers and last.effect == effect:
            segments[-1] = Segment(effect, replace(last.numbers, high=piece.high, includes_high=piece.includes_high))
        else:
            segments.append(Segment(effect, piece))
    return segments


def _effects(decider: Decider, place: int, cells: list[float]) -> list[Effect]:
    own, model = decider.fields[place], decider.model
    matrix = np.full((len(cells), len(decider.fields)), np.nan)
    matrix[:, place] = cells
    found = decider.decide(matrix, with_reasons=False)
    cleaned = found.checked.matrix[:, place]
    is_mistaken = found.checked.is_mistaken[:, place]
    rules = [number for number, rule in enumerate(decider.rules.knock_outs) if rule.column == own.name]

    points = np.zeros(len(cells), int)
    shortfalls = np.zeros((len(cells), len(decider.rules.baselines)))
    if own.name in model.bins:
        inputs = decider.for_model(found.checked.matrix)
        by_feature = model.points_by_feature(matrices.to_frame(model.profiles, inputs))
        assert by_feature is not None
        points = by_feature[own.name].to_numpy()
        for baseline in range(shortfalls.shape[1]):
            shortfalls[:, baseline] = decider.explainer.against(baseline).values(inputs)[:, place]
        shortfalls[decider.explainer.cannot_cite(inputs)[:, place]] = 0

    return [
        Effect(
            points=int(points[row]),
            shortfalls=tuple(shortfalls[row].tolist()),
            reason=_reason(decider, place, cell) if (shortfalls[row] > 0).any() else None,
            refers=bool(found.checked.refers[row, place]),
            is_absent=bool(own.is_usual and math.isnan(cell) and not is_mistaken[row]),
            is_untested=bool(found.knock_outs.is_untested[row, rules].any()),
            rules=tuple(
                (number, _reason(decider, len(model.features) + number, cell))
                for number in rules
                if found.knock_outs.is_met[row, number]
            ),
        )
        for row, cell in enumerate(cleaned.tolist())
    ]


def _reason(decider: Decider, number: int, cell: float) -> Reason:
    subject = decider.subjects[number]
    own = decider.fields[subject.column]
    sentence, code = decider.say(subject, cell)
    if own.is_category or math.isnan(cell) or cell in own.feature.special:
        return Reason(sentence, code)
    if subject.rule is not None:
        return Reason(decider.rules.knock_outs[subject.rule].reason, code)
    wording = decider.rules.wordings[subject.column]
    return Reason(getattr(wording, wording.case(own, cell)), code)


@dataclass(frozen=True)
class PointsScale:
    """A points table's thresholds in whole points, so that no rounding of a PD can move a decision."""

    offset: float
    factor: float
    least: int
    probabilities: np.ndarray
    """Of each possible score from the least, as Python computes them."""

    @classmethod
    def of(cls, decider: Decider, inputs: list[list[Segment]]) -> "PointsScale":
        scale = decider.model.scale
        factor = scale.pdo / math.log(2)
        offset = scale.base_points - factor * math.log(scale.base_odds)
        least, most = (sum(end(s.effect.points for s in segments) for segments in inputs) for end in (min, max))
        return cls(offset, factor, least, decider.model.calibrated((offset - np.arange(least, most + 1)) / factor))

    def first_under(self, probability: float) -> int:
        """The lowest score whose PD is under this."""
        return self.least + int((self.probabilities >= probability).sum())

    def first_within(self, probability: float) -> int:
        """The lowest score whose PD is at most this."""
        return self.least + int((self.probabilities > probability).sum())
