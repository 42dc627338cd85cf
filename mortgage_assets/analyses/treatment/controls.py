"""Turn groups and legitimate factors into a regression's columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import Factor
from mortgage_assets.stats.design import NO_COLUMN, Design

_LTV_CLIFFS = (80, 90, 95, 97)
USUAL_CLIFFS = {"credit_score": (580, 620, 640, 680), "ltv": _LTV_CLIFFS, "cltv": _LTV_CLIFFS, "dti": (43, 45, 50)}
"""Where agency and FHA rules change, by role."""
GRID_SCORES = (620, 640, 660, 680, 700, 720, 740, 760, 780)
GRID_LTVS = (30, 60, 70, 75, 80, 85, 90, 95)
"""The edges of the agencies' loan-level price grids. A score band includes its lower edge, an LTV band its upper."""
EVIDENCE_FOR_GRID = 400
EVIDENCE_PER_STEP = 10
"""Events, or priced loans, for each step that a number is given: the usual rule of ten a coefficient."""
MOST_STEPS = 20
MOST_LEVELS = 250
"""A factor's rarer categories share one column. Lenders and markets never do."""
STEP_PENALTY = 0.5
"""A logit's ridge on steps and categories. It keeps a cliff beyond which all are denied from having no estimate."""
SLIGHT_PENALTY = 1e-4
MARKET_PENALTY = 1.0
"""A logit's ridge on the fixed effects that are not absorbed. It is nothing beside a market's own evidence, unless
that is a handful of rows, whose free intercept would inflate every gap."""
NUISANCE_PENALTY = 0.01
_MONEY = ("income", "co_income", "loan_amount", "property_value")
"""These enter as logarithms."""
_SAMPLE_ROWS = 100_000
"""Quantiles and scales are taken from about this many evenly spaced rows."""


def chosen_factors(available: list[Factor], settings: TreatmentSettings) -> list[Factor]:
    """The factors that the settings hold equal."""
    excluded = [find_factor(available, name, "exclude_controls") for name in settings.exclude_controls]
    if settings.controls is None:
        wanted = [factor for factor in available if factor.is_default]
    else:
        wanted = [find_factor(available, name, "controls") for name in settings.controls]
    return [factor for factor in dict.fromkeys(wanted) if factor not in excluded]


def find_factor(available: list[Factor], name: str, setting: str) -> Factor:
    for factor in available:
        if name.casefold() in [known.casefold() for known in (factor.column, *factor.names)]:
            return factor
    known_names = [factor.names[0] if factor.names else factor.column for factor in available]
    raise UsageError(f"'treatment.{setting}' names '{name}', which cannot be a control. {nearest(name, known_names)}")


@dataclass
class Term:
    """One line of the design, and the factor that it belongs to."""

    label: str
    values: np.ndarray
    """float32 for a number. For a category, each row's position among the term's columns from 1, or 0 for none."""
    penalties: np.ndarray
    """One for each of its columns."""
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Its columns in the design, once that is assembled."""

    @property
    def is_number(self) -> bool:
        return bool(self.values.dtype == np.float32)

    def effect(self, coefficients: np.ndarray) -> np.ndarray:
        """Its part of each row's linear predictor, once the design is assembled."""
        return np.asarray(self.values * coefficients[self.columns[0]] if self.is_number else coefficients[self.values])


def codes_of(column: pd.Series) -> np.ndarray:
    """A category's codes from 1, with 0 for unknown."""
    return np.asarray(column.astype("category").cat.codes.to_numpy(np.int32) + 1)


def category_term(label: str, codes: np.ndarray, penalty: float, most: int | None = MOST_LEVELS) -> Term:
    """A column for each code that occurs, apart from the commonest."""
    sizes = np.bincount(codes)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    positions = np.zeros(len(sizes), np.uint16)
    positions[by_size] = np.minimum(np.arange(len(by_size)), most or len(by_size))
    return Term(label, positions[codes], np.full(int(positions.max()), penalty))


def _sample(values: np.ndarray) -> np.ndarray:
    spaced = values[:: max(1, len(values) // _SAMPLE_ROWS)]
    return np.asarray(spaced[np.isfinite(spaced)])


def _line(label: str, values: np.ndarray) -> list[Term]:
    sample = _sample(values).astype(float)
    if not len(sample) or sample.std() < 1e-9:
        return []
    scaled = np.nan_to_num((values - sample.mean()) / sample.std()).astype(np.float32)
    return [Term(label, scaled, np.array([SLIGHT_PENALTY]))]


def _bands(values: np.ndarray, edges: np.ndarray, includes_upper_edge: bool = False) -> np.ndarray:
    """Each value's band from 1, with 0 for unknown."""
    bands = np.ones(len(values), np.uint16)
    for edge in edges:  # With so few edges this is quicker than a search, and takes a quarter of the memory.
        bands += values > edge if includes_upper_edge else values >= edge
    bands[np.isnan(values)] = 0
    return bands


def _flexible_number(factor: Factor, values: np.ndarray, steps: int, cliffs: list[float]) -> list[Term]:
    """A straight line, with a step at each quantile and on either side of each cliff."""
    sample = np.sort(_sample(values))
    if not len(sample):
        return []
    distinct = sample[np.append(True, sample[1:] > sample[:-1])]
    at_cliffs = np.array([*USUAL_CLIFFS.get(factor.column, ()), *cliffs], np.float32)
    edges = [at_cliffs, np.nextafter(at_cliffs, np.float32(np.inf))]
    if len(distinct) <= steps:
        edges.append(distinct)
    elif steps > 1:
        # Risk changes fastest in the tails, so the quantiles lie closer together there.
        shares = (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:-1])) / 2
        edges.append(sample[(shares * len(sample)).astype(int)])
    bands = _bands(values, np.unique(np.concatenate(edges)))
    outliers = len(sample) // 200 if len(distinct) > MOST_STEPS else 0
    straight = values.clip(sample[outliers], sample[-1 - outliers])
    if factor.column in _MONEY:
        straight = np.log(np.maximum(straight, 1))
    return [*_line(factor.label, straight), category_term(factor.label, bands, STEP_PENALTY)]


def control_terms(
    frame: pd.DataFrame, factors: list[Factor], evidence: int, is_flexible: bool, cliffs: dict[str, list[float]]
) -> list[Term]:
    """The terms of the legitimate factors.

    Args:
        frame: The rows.
        factors: The columns to hold equal.
        evidence: The rarer outcome's count, or the number of prices. More of it supports more steps.
        is_flexible: False gives each number a straight line and nothing else.
        cliffs: The user's further cliffs, by column.
    """
    numbers = [factor.column for factor in factors if pd.api.types.is_numeric_dtype(frame[factor.column])]
    steps = min(MOST_STEPS, evidence // (EVIDENCE_PER_STEP * max(1, len(numbers))))
    penalty = STEP_PENALTY if is_flexible else SLIGHT_PENALTY
    terms = []
    for factor in factors:
        column = frame[factor.column]
        if factor.column not in numbers:
            terms.append(category_term(factor.label, codes_of(column), penalty))
        elif is_flexible:
            terms += _flexible_number(factor, column.to_numpy(np.float32), steps, cliffs.get(factor.column, []))
        else:
            terms += _line(factor.label, column.to_numpy(np.float32))
            terms.append(category_term(factor.label, column.isna().to_numpy(np.int32), penalty))
    ratios = [role for role in ("ltv", "cltv") if role in numbers]
    if is_flexible and ratios and "credit_score" in numbers and evidence >= EVIDENCE_FOR_GRID:
        scores = _bands(frame["credit_score"].to_numpy(np.float32), np.array(GRID_SCORES, np.float32))
        ltvs = _bands(frame[ratios[0]].to_numpy(np.float32), np.array(GRID_LTVS, np.float32), includes_upper_edge=True)
        terms.append(category_term("credit score by LTV grid", scores * (len(GRID_LTVS) + 2) + ltvs, STEP_PENALTY))
    return [term for term in terms if len(term.penalties)]


def fixed_effects(frame: pd.DataFrame) -> tuple[str, np.ndarray, list[Term]]:
    """Lenders and markets: the label and codes of the more numerous, which is absorbed, and a term for the other."""
    held = {name: codes_of(frame[name]) for name in ("lender", "market") if name in frame}
    counts = {name: np.count_nonzero(np.bincount(codes)) for name, codes in held.items()}
    varying = sorted((name for name in held if counts[name] > 1), key=lambda name: -counts[name])
    if not varying:
        return "", np.zeros(len(frame), np.int32), []
    others = [category_term(name, held[name], MARKET_PENALTY, most=None) for name in varying[1:]]
    return varying[0], held[varying[0]], others


def assemble(terms: list[Term], strata: np.ndarray) -> tuple[Design, np.ndarray]:
    """The design and each column's penalty. The terms learn their columns, and give up their own copy of the values."""
    numbers = [term for term in terms if term.is_number]
    categories = [term for term in terms if not term.is_number]
    number_lines = np.empty((len(numbers), len(strata)), np.float32)
    level_lines = np.empty((len(categories), len(strata)), np.uint16)
    penalties = [np.ones(1)]
    width = 1
    lines: list[np.ndarray] = [*number_lines, *level_lines]
    for term, line in zip([*numbers, *categories], lines, strict=True):
        term.columns = np.arange(width, width + len(term.penalties))
        line[:] = term.values if term.is_number else np.append(NO_COLUMN, term.columns).astype(np.uint16)[term.values]
        term.values = line
        penalties.append(term.penalties)
        width += len(term.penalties)
    return Design(number_lines, level_lines, strata, int(strata.max()) + 1, width), np.concatenate(penalties)
