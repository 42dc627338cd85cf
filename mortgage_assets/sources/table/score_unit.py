"""Tell whether the user's own score is in points or is a probability of default (PD), and in what unit."""

import re
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from mortgage_assets.errors import UsageError
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.stats.ranking import delong
from mortgage_assets.studies.roles.matching import phrase

ScoreUnit: TypeAlias = Literal["points", "fraction", "percent", "basis_points"]

CERTAINTY: dict[ScoreUnit, int] = {"fraction": 1, "percent": 100, "basis_points": 10_000}
"""A PD of 100% in each unit."""
IN_WORDS: dict[ScoreUnit, str] = {
    "points": "points, which have no level to test",
    "fraction": "a PD from 0 to 1",
    "percent": "a PD in percent",
    "basis_points": "a PD in basis points",
}
SAME_LEVEL = 1.5
"""An unnamed score whose mean is within this factor of the bad rate, in percent, is taken for a PD."""
HIGHEST_MEDIAN_PD = 25
"""In percent. Scores spread evenly from 0 to 100 have a median well above it."""

_PD = re.compile(r"\b(pd|prob|proba|probability|likelihood|chance|edf|(default|bad) (rate|risk|percent))\b")
_POINTS = re.compile(r"\b(point|pts|grade|rating|band|bucket|class|tier|rank|decile|percentile|index)\b")


def score_unit(name: str, rows: pd.DataFrame, has_percent_signs: bool, settings: StudySettings) -> ScoreUnit:
    """The unit that the settings give, or that the column's name, values and outcomes show.

    Args:
        name: The score's column.
        rows: `own_score` and `is_bad`, and `weight` if there is one.
        has_percent_signs: Whether its cells are written as 2.5%.
        settings: The study's.

    Raises:
        UsageError: It may or may not be a PD in percent, or does not fit the unit in the settings.
    """
    scores = rows["own_score"].dropna()
    if settings.score_unit:
        _refuse_impossible(name, scores, settings.score_unit, settings.higher_is_riskier)
        return settings.score_unit
    if scores.empty or scores.min() < 0 or settings.higher_is_riskier is False:
        return "points"
    words = phrase(name)
    if re.search(r"\b(bps?|basis point)\b", words) and scores.max() <= CERTAINTY["basis_points"]:
        return "basis_points"
    if scores.max() > CERTAINTY["percent"]:
        if _PD.search(words) and not _POINTS.search(words) and "score" not in words.split():
            raise _ask(name, "is named like a PD, but runs over 100")
        return "points"
    if has_percent_signs:
        return "percent"
    known = rows.dropna(subset=["own_score", "is_bad"])
    if scores.max() <= 1:
        # A name such as `pd_pct` is often given to fractions, so the outcomes choose the nearer of the two readings.
        is_percent = "percent" in words.split() and _times_the_bad_rate(known, settings) > np.sqrt(100)
        return "percent" if is_percent else "fraction"
    if _POINTS.search(words):
        return "points"
    if _PD.search(words):
        return "percent"
    return _unit_of_unnamed(name, known, settings)


def _unit_of_unnamed(name: str, known: pd.DataFrame, settings: StudySettings) -> ScoreUnit:
    """For a score between 0 and 100 whose name says nothing."""
    scores = known["own_score"].to_numpy(float)
    area, _ = delong(known["is_bad"].to_numpy(bool), scores)
    if not area.low > 0.5:  # A PD rises with risk.
        return "points"
    is_whole = not (scores % 1).any()  # Grades of 1 to 10 can average the bad rate by chance.
    if not is_whole and 1 / SAME_LEVEL <= _times_the_bad_rate(known, settings) / 100 <= SAME_LEVEL:
        return "percent"
    is_shaped_like_a_pd = np.median(scores) < min(HIGHEST_MEDIAN_PD, scores.mean())
    if settings.higher_is_riskier and (is_whole or not is_shaped_like_a_pd):
        return "points"
    raise _ask(name, "lies between 0 and 100 and rises with risk, so it may be a PD in percent or points")


def _times_the_bad_rate(known: pd.DataFrame, settings: StudySettings) -> float:
    """The population's mean score over its bad rate; NaN unless there are both outcomes."""
    is_bad = known["is_bad"].to_numpy(bool)
    scores = known["own_score"].to_numpy(float)
    weights = known["weight"].to_numpy(float) if "weight" in known else np.ones(len(known))
    if not weights[is_bad].any() or not weights[~is_bad].any():
        return np.nan
    bad_rate = settings.population_bad_rate or np.average(is_bad, weights=weights)
    of_bad = np.average(scores[is_bad], weights=weights[is_bad])
    of_good = np.average(scores[~is_bad], weights=weights[~is_bad])
    return float((bad_rate * of_bad + (1 - bad_rate) * of_good) / bad_rate)


def _ask(name: str, doubt: str) -> UsageError:
    return UsageError(
        f"The score '{name}' {doubt}. Say which with --score-unit: percent or basis_points for a PD, whose level is "
        "then tested, or points. Add --higher-is-riskier for points that rise with risk."
    )


def _refuse_impossible(name: str, scores: pd.Series, unit: ScoreUnit, higher_is_riskier: bool | None) -> None:
    if unit == "points":
        return
    if higher_is_riskier is False:
        raise UsageError(f"A higher PD is riskier, so --higher-is-safer cannot go with --score-unit {unit}.")
    if outside := int((~scores.between(0, CERTAINTY[unit])).sum()):
        raise UsageError(
            f"The score '{name}' cannot be {IN_WORDS[unit]}: {outside:,} of its {len(scores):,} values are not "
            f"between 0 and {CERTAINTY[unit]:,}. Check --score-unit."
        )
