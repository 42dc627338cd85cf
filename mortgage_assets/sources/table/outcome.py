"""An own table's outcome, and the columns that the settings name beside it: weight, score and exposure."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.reading import columns
from mortgage_assets.sources.table.cells import Cells
from mortgage_assets.sources.table.special_values import no_score_codes
from mortgage_assets.sources.table.understanding import Column, named_as, with_role
from mortgage_assets.studies.features import MIN_PEOPLE

_DENIED = ("denied", "preapproval denied")
_APPROVED = ("originated", "approved", "approved not accepted", "preapproval approved")
_TRUTH = {"TRUE": "1", "FALSE": "0"}
MAX_REVERSED_AUC, REVERSED_P_VALUE = 0.45, 0.001
"""A credit score that ranks this much worse than chance, this surely, points to swapped outcomes."""


def value_key(value: object) -> str:
    key = columns.category_key(str(value))
    return _TRUTH.get(key, key)


def outcome_column(table: list[Column]) -> Column:
    """The column that the settings name; or, in an examination without one, the lender's decision."""
    if named := named_as(table, "outcome"):
        return named
    for column in with_role(table, "action_taken"):
        if set(_DENIED) & set(column.meanings().values()):
            return column
    raise UsageError("No column says which applications were denied. Name it with --outcome COL --bad VALUE.")


def is_decision(column: Column) -> bool:
    return bool(column.role and column.role.name == "action_taken")


def outcomes(column: Column, settings: StudySettings) -> tuple[pd.Series, str]:
    """Whether each row is bad, null where it has no outcome, and what a bad row is in words."""
    values = pd.Series(column.cells.categories)
    by_key = {value_key(text): text for text in values.cat.categories}
    actions = column.meanings() if is_decision(column) else {}

    def spelled(given: object) -> str:
        if value_key(given) not in by_key:
            common = values.value_counts().loc[lambda rows: (rows >= MIN_PEOPLE) | (len(rows) <= MIN_PEOPLE)].index
            raise UsageError(f"The column '{column.name}' has no value '{given}'. {nearest(str(given), common)}")
        return by_key[value_key(given)]

    denied = [text for text, action in actions.items() if action in _DENIED]
    given_bad = settings.bad if isinstance(settings.bad, list) else [settings.bad]
    bad = denied if settings.bad is None else list(map(spelled, given_bad))
    others = [text for text in by_key.values() if text not in bad]
    good = list(map(spelled, settings.good)) or others
    if both := set(good) & set(bad):
        raise UsageError(f"'{min(both)}' cannot be both a bad and a good value of '{column.name}'.")
    if not settings.good and len(others) > 1:
        is_understood = set(bad) <= set(denied) and all(text in actions for text in others)
        if not is_understood:
            counts = values.value_counts()[others].sort_values(ascending=False).head(8)
            listed = ", ".join(f"{text!r} ({rows:,} {'row' if rows == 1 else 'rows'})" for text, rows in counts.items())
            raise MortgageError(
                f"Besides the bad value, the column '{column.name}' has {listed}. Name the good ones with --good; "
                "rows with any other value then have no outcome."
            )
        good = [text for text in others if actions[text] in _APPROVED]
    is_bad = values.isin(bad).astype("boolean").where(values.isin(bad + good))
    return is_bad, f"{column.name} = {' or '.join(bad)}"


def refuse_swapped_outcomes(table: list[Column], is_bad: pd.Series, outcome: str) -> None:
    """Stop if the bad rows have clearly the better credit scores."""
    for column in with_role(table, "credit_score")[:1]:
        if not column.is_number or column.asked.direction not in (None, -1):
            return
        scores = column.quantities[is_bad.notna()].dropna()
        of_bad, of_good = (scores[is_bad[scores.index] == value] for value in (True, False))
        if min(len(of_bad), len(of_good)) < MIN_PEOPLE or of_bad.mean() <= of_good.mean():
            return
        from scipy.stats import mannwhitneyu  # Slow to import, and seldom needed.

        test = mannwhitneyu(of_good, of_bad, alternative="less")
        if test.statistic / (len(of_good) * len(of_bad)) < MAX_REVERSED_AUC and test.pvalue < REVERSED_P_VALUE:
            raise UsageError(
                f"Risk runs against the credit score, so --bad may be wrong: rows with {outcome} average "
                f"{of_bad.mean():.0f} in '{column.name}', and the others {of_good.mean():.0f}. If --bad is right, "
                f'set direction = 0 under [studies.NAME.columns."{column.name}"].'
            )


def weight_column(table: list[Column]) -> Column | None:
    """The column that the settings name, or else the one that is named like a sampling weight."""
    if named := named_as(table, "weight"):
        return named
    candidates = [column for column in with_role(table, "weight") if column.why_excluded and not column.named_as]
    if len(candidates) > 1:
        names = " and ".join(f"'{column.name}'" for column in candidates)
        raise UsageError(f"{names} are named like sampling weights. Choose one with --weight, or --exclude them.")
    return candidates[0] if candidates else None


def amounts(cells: Cells, what: str, remedy: str = "") -> NDArray[np.float64]:
    """A column that must hold a number of 0 or more on every row."""
    values = cells.numbers[0]
    is_faulty = ~(np.isfinite(values) & (values >= 0))
    if is_faulty.any():
        raise MortgageError(
            f"The column '{cells.name}' must hold {what} of 0 or more on every row, but "
            f"{cells.show(int(is_faulty.argmax()))}. {remedy}".strip()
        )
    return values


def own_scores(column: Column) -> NDArray[np.float64]:
    """The user's own score as it was given, and NaN where there is none."""
    cells = column.cells
    if not column.is_number:
        is_text = cells.numbers[1]
        found = f", but {cells.show(int(is_text.argmax()))}" if is_text.any() else ", but is empty"
        raise MortgageError(f"The score column '{cells.name}' must hold points or probabilities{found}.")
    feature = column.feature
    scores = column.values.to_numpy(float)
    codes = feature.special
    if column.asked.special is None:
        # A heap at 0 or 1 may be a floor or a cap on a probability, which `no_score_codes` tells from a code.
        codes = [code for code in codes if not 0 <= code <= 1]
        codes += no_score_codes(scores[~np.isin(scores, codes)])
    return np.where(np.isin(scores, codes), np.nan, scores)
