"""What a source hands over to become a study."""

from dataclasses import dataclass, field

import pandas as pd

from mortgage_assets.studies.dataset import Dataset, Population, Study


@dataclass
class Draft:
    study: Study
    rows: pd.DataFrame
    """row_id, period and is_bad, and whichever other columns of `study_dataset` the source knows."""
    X: pd.DataFrame
    groups: pd.DataFrame
    funnel: dict[str, int]
    pairs: list[tuple[str, str]] = field(default_factory=list)
    """Attributes whose intersections are audited too."""
    population: Population | None = None
    """Counts of every row, where `rows` is only a sample."""
    forbidden: dict[str, str] = field(default_factory=dict)
    """Columns that can never be features, and why."""
    column_roles: dict[str, str] = field(default_factory=dict)
    """The role of every column of an own table, in the table's order."""
    confirmed: set[str] = field(default_factory=set)
    """Features that the user says are known at application."""
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    """By attribute, the group that each of the table's own codes became."""
    role_columns: pd.DataFrame | None = None
    """The recognized columns, named by role."""
    race_probabilities: pd.DataFrame | None = None
    coverage: Dataset | None = None
    """Where the user's score leaves rows unscored: every row, with `is_scored`, `weight` and its groups."""
    has_calendar: bool = True
    """The periods are known to be in calendar order, and are not merely numbered or named."""
