"""Whether a gap is wider at some branch, loan officer, channel or market than at the lender as a whole.

Among hundreds of loan officers some will look bad by chance. So each estimate is shrunk toward the lender's, and a
unit is flagged only after a correction for the number of units and then for every other test of the examination.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from mortgage_assets.analyses.treatment.adjusted import FILES_PER_GAP
from mortgage_assets.analyses.treatment.measures import LEAST_PEOPLE, Comparison, Gap, Measure
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import GROUP

DIMENSIONS = {"branch": "branch", "loan_officer": "loan officer", "channel": "channel", "market": "market"}
"""By column, its name in words."""
OUTLIER_DEVIATIONS = 3
"""A price's residual counts for at most this many standard deviations, so that one odd loan accuses nobody."""
_OFFSET_PENALTY = 0.1
_NEWTON_STEPS = 12


@dataclass(kw_only=True)
class UnitGap(Comparison):
    """`p_value` is already corrected for the number of units, by Bonferroni's method."""

    measure: Measure
    dimension: str
    unit: str
    attribute: str
    group: str
    n: int
    control_n: int
    excess: float
    """The unit's gap less the lender's, as observed."""
    shrunk: float
    """The unit's own gap: the lender's, plus as much of the excess as the evidence supports."""
    files: list[int] = field(default_factory=list)


def unit_gaps(rows: pd.DataFrame, overall: Gap, dimension: str, settings: TreatmentSettings) -> list[UnitGap]:
    """One group's gap at each unit of a dimension that has enough applicants of both groups.

    Args:
        rows: The dimension and the groups, with the outcome `y` and the adjusted model's linear predictor `fitted`.
        overall: The group's gap at the whole lender, which `fitted` already includes.
        dimension: A column of `DIMENSIONS`.
        settings: Gives the material gap.
    """
    groups = rows[GROUP + overall.attribute]
    rows = rows[groups.isin([overall.group, overall.control]) & rows[dimension].notna()]
    is_member = (rows[GROUP + overall.attribute] == overall.group).to_numpy()
    units, names = pd.factorize(rows[dimension], sort=True)
    cells = 2 * units + is_member
    sizes = np.bincount(cells, minlength=2 * len(names)).reshape(-1, 2)
    tested = np.flatnonzero(sizes.min(axis=1) >= LEAST_PEOPLE)
    if len(tested) < 2:
        return []
    y = rows["y"].to_numpy(float)
    fitted = rows["fitted"].to_numpy(float)
    is_odds = overall.measure.unit == "odds"
    excess, variance, statistic = (
        values[tested] for values in (_in_odds if is_odds else _in_amount)(cells, len(names), y, fitted)
    )
    material = overall.measure.material_gap(settings)
    # DerSimonian and Laird's estimate of how much units truly differ. It is never taken to be under a material gap,
    # or one unit among many alike would be shrunk to nothing however strong the evidence.
    spread = max(((excess**2 / variance).sum() - len(tested)) / (1 / variance).sum(), material**2)
    shrunk = overall.estimate + excess * spread / (spread + variance)
    p_values = np.minimum(1, len(tested) * chdtrc(1, np.maximum(statistic, 0)))
    harm = pd.Series(y - (expit(fitted) if is_odds else fitted), rows.index)
    gaps = []
    for place, unit in enumerate(tested):
        gap = UnitGap(
            measure=overall.measure,
            dimension=dimension,
            unit=str(names[unit]),
            attribute=overall.attribute,
            group=overall.group,
            n=int(sizes[unit, 1]),
            control_n=int(sizes[unit, 0]),
            excess=float(excess[place]),
            shrunk=float(shrunk[place]),
            p_value=float(p_values[place]),
            is_material=bool(excess[place] > 0 and shrunk[place] >= material),
        )
        if gap.p_value < 1:
            gap.files = list(harm[(cells == 2 * unit + 1) & (harm > 0)].nlargest(FILES_PER_GAP).index)
        gaps.append(gap)
    return gaps


def _in_amount(cells: np.ndarray, units: int, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each unit's excess gap, its variance and its chi-square statistic."""
    limit = OUTLIER_DEVIATIONS * np.std(y - fitted)
    residuals = (y - fitted).clip(-limit, limit)
    sizes = np.maximum(np.bincount(cells, minlength=2 * units), 1)
    means = np.bincount(cells, residuals, 2 * units) / sizes
    squares = np.bincount(cells, (residuals - means[cells]) ** 2, 2 * units) / sizes
    # Some officers' prices vary more than others', and a few loans can vary little by chance.
    variance = (np.maximum(squares, residuals.var() + 1e-9) / sizes).reshape(-1, 2).sum(axis=1)
    excess = means[1::2] - means[::2]
    return excess, variance, excess**2 / variance


def _in_odds(cells: np.ndarray, units: int, y: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, ...]:
    """The same, by a likelihood ratio, whose tail holds with few denials where Wald's does not."""
    apart, information, loss_apart = _offsets(cells, 2 * units, y, fitted, _OFFSET_PENALTY)
    _, _, loss_together = _offsets(cells // 2, units, y, fitted, 2 * _OFFSET_PENALTY)
    statistic = 2 * (loss_together - loss_apart.reshape(-1, 2).sum(axis=1))
    return apart[1::2] - apart[::2], (1 / information).reshape(-1, 2).sum(axis=1), statistic


def _offsets(
    cells: np.ndarray, count: int, y: np.ndarray, fitted: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shift in log odds that best fits each cell, with its information and the cell's loss."""
    offsets = np.zeros(count)
    for _ in range(_NEWTON_STEPS):
        p = expit(fitted + offsets[cells])
        information = np.bincount(cells, p * (1 - p), count) + penalty
        step = ((np.bincount(cells, y - p, count) - penalty * offsets) / information).clip(-1, 1)
        offsets += step
        if np.abs(step).max() < 1e-3:
            break
    log_odds = fitted + offsets[cells]
    loss = np.bincount(cells, np.logaddexp(0, log_odds) - y * log_odds, count) + penalty * offsets**2 / 2
    return offsets, information, loss
