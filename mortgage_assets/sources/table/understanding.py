"""Decide what each column of an own table is, and what it may be used for."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mortgage_assets.errors import UsageError
from mortgage_assets.settings.columns import UNRECOGNIZED, ColumnSettings
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.reading.table_file import TableFile, find_column
from mortgage_assets.sources.table import meanings
from mortgage_assets.sources.table.cells import Cells, Sheet
from mortgage_assets.sources.table.recognition import recognize, why_unusable
from mortgage_assets.sources.table.values import feature_values, is_impossible, number_feature
from mortgage_assets.studies.features import Feature
from mortgage_assets.studies.roles import ROLES, Role
from mortgage_assets.studies.roles.matching import is_of_second_person, phrase

LEFT_OUT = "left out in the settings"
_NAMED_AS = {
    "outcome": "it is the outcome",
    "id": "it is the id",
    "period": "it is the period",
    "score": "it is your own score",
    "weight": "it is the sampling weight",
}
"""Settings that name a column, which then cannot be a feature."""
_YES_NO = {"Y": "yes", "YES": "yes", "TRUE": "yes", "N": "no", "NO": "no", "FALSE": "no"}
_PROTECTED = ROLES["race"].why


@dataclass
class Column:
    """One column, understood."""

    cells: Cells
    role: Role | None
    evidence: str
    """What the role rests on, in words."""
    asked: ColumnSettings
    named_as: str = ""
    """The setting that names it, such as `outcome`."""
    why_excluded: str = ""
    """Empty for a feature."""
    is_audited: bool = False
    is_hmda_coded: bool = False

    @property
    def name(self) -> str:
        return self.cells.name

    @property
    def role_name(self) -> str:
        """Its role in `study_columns`."""
        if self.named_as:
            return {"id": "loan_id", "score": "own_score"}.get(self.named_as, self.named_as)
        return self.role.name if self.role else "protected" if self.is_audited else UNRECOGNIZED

    @property
    def is_personal(self) -> bool:
        return self.asked.use == "personal" or bool(self.role and self.role.use == "personal")

    @property
    def could_explain_decisions(self) -> bool:
        """It is a factor or unrecognized, and is a feature or would be but for `exclude`."""
        if self.is_audited or self.named_as or self.asked.use in ("exclude", "personal"):
            return False
        is_factor = not self.role or self.role.use == "factor"
        return is_factor and not why_unusable(self.cells, has_role=self.role is not None)

    @property
    def is_number(self) -> bool:
        if self.asked.kind:
            return self.asked.kind == "number"
        return self.cells.is_numeric and not self.asked.codes and not (self.role and self.role.kind == "category")

    def meanings(self) -> dict[str, str]:
        """The standard name of each category that has one."""
        return meanings.meanings(self.cells, self.role, self.is_hmda_coded, self.asked.codes)

    @cached_property
    def feature(self) -> Feature:
        """The column as a feature, whether or not it is to be one."""
        feature = number_feature(self.cells, self.role, self.asked) if self.is_number else self._category_feature()
        if self.asked.direction is not None and self.asked.direction != feature.direction:
            feature = replace(feature, direction=self.asked.direction, reason="")
        return replace(feature, label=self.asked.label or feature.label, story=self.asked.reason_group or feature.story)

    def _category_feature(self) -> Feature:
        if self.role is None:
            return Feature(self.name, "category", self.name, names=self.meanings())
        texts = self.cells.categories.categories
        names = {text: meaning for text, meaning in self.meanings().items() if len(text) <= 2 or self.asked.codes}
        if {text.upper() for text in texts} <= _YES_NO.keys():
            names = {text: _YES_NO[text.upper()] for text in texts}
        return self.role.feature(self.name, kind="category", names=names)

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        return np.asarray(feature_values(self.feature, self.cells.raw, self.cells.decimal)[0])

    @property
    def impossible_rows(self) -> int:
        """The number of values beyond the feature's range."""
        return int(is_impossible(self.feature, self._numbers).sum()) if self.is_number else 0

    @property
    def values(self) -> pd.Series:
        """Its values as a model sees them, with the impossible ones as unknown."""
        if not self.is_number:
            return pd.Series(self.cells.categories)
        return pd.Series(self._numbers).mask(is_impossible(self.feature, self._numbers))

    @property
    def quantities(self) -> pd.Series:
        """Its values, with the special ones as unknown too."""
        return self.values.mask(self.values.isin(self.feature.special))


def read_sheet(path: Path, settings: StudySettings) -> Sheet:
    named = [getattr(settings, setting) for setting in (*_NAMED_AS, "exposure")]
    file = TableFile(path, filter(None, [*named, *settings.protected]), settings.sheet)
    return Sheet(file, file.read(), settings.decimal, settings.day_first)


def understand(sheet: Sheet, settings: StudySettings) -> list[Column]:
    """Every column of a table, in order, with its role and use."""

    def find(name: str) -> str:
        return find_column(name, sheet.table.column_names, sheet.file.path.name)

    asked = {find(name): section for name, section in settings.columns.items()}
    for name, direction in settings.directions.items():
        asked[find(name)] = asked.get(find(name), ColumnSettings()).model_copy(update={"direction": direction})
    named_as = {find(getattr(settings, key)): key for key in reversed(_NAMED_AS) if getattr(settings, key)}
    protected, included, left_out = (
        set(map(find, names)) for names in (settings.protected, settings.include, settings.exclude)
    )

    found = []
    for name in sheet.table.column_names:
        cells, section = Cells(sheet, name), asked.get(name, ColumnSettings())
        role, evidence = (
            (ROLES.get(section.role), "the settings") if section.role else recognize(cells, settings.jurisdiction)
        )
        if named_as.get(name) == "id" and role and role.use == "factor":
            role, evidence = None, ""  # An id measures nothing, whatever its name suggests.
        column = Column(cells, role, evidence, section, named_as.get(name, ""))
        is_declared = name in protected or section.use == "protected"
        if is_declared and column.named_as == "outcome":
            raise UsageError(f"'{name}' cannot be both the outcome and a protected attribute.")
        column.is_audited = is_declared or _is_audited_by_role(column)
        column.why_excluded = _why_excluded(column, is_declared, name in included, settings.all_features)
        if name in left_out and not column.named_as and not column.is_audited:
            column.why_excluded = LEFT_OUT
        elif name in left_out:
            column.why_excluded = column.why_excluded or LEFT_OUT
        found.append(column)
    is_hmda_coded = any(meanings.shows_hmda_coding(column.role, column.cells) for column in found if column.role)
    for column in found:
        column.is_hmda_coded = is_hmda_coded
    return found


def _is_audited_by_role(column: Column) -> bool:
    """HMDA's further slots for race and ethnicity, and its notes on how they were observed, are no groups."""
    if not column.role or column.role.use != "protected" or column.named_as:
        return False
    is_side_note = re.search(r"(race|ethnicity)( name)? [2-5]$|observed|free (form )?text", phrase(column.name))
    return not is_side_note and column.asked.use not in ("exclude", "personal")


def _why_excluded(column: Column, is_declared_protected: bool, is_included: bool, all_features: bool) -> str:
    role, use = column.role, column.asked.use
    if column.named_as or is_declared_protected:
        why = _NAMED_AS.get(column.named_as, _PROTECTED)
        if is_included or (use == "feature" and column.named_as):
            raise UsageError(f"'{column.name}' can never be a feature: {why}.")
        return "" if use == "feature" else why
    if use:
        return {"feature": "", "personal": ROLES["surname"].why, "exclude": LEFT_OUT}[use]
    if is_included and role and role.use in ("after_decision", "personal", "never"):
        raise UsageError(
            f"'{column.name}' can never be a feature: {role.why}. If it was taken for the wrong thing, say so under "
            f'[studies.NAME.columns."{column.name}"] with role = "{UNRECOGNIZED}".'
        )
    if is_included:
        return ""
    if role and role.use == "on_request" and not all_features:
        return f"on request only: {role.why}"
    if role and role.use not in ("factor", "on_request"):
        return role.why
    return why_unusable(column.cells, has_role=role is not None)


def with_role(columns: list[Column], role: str, even_left_out: bool = False) -> list[Column]:
    """The columns that have a role: those that the settings give it first, and a co-applicant's last."""
    found = [c for c in columns if c.role and c.role.name == role and c.asked.use != "exclude"]
    found = [column for column in found if even_left_out or column.why_excluded != LEFT_OUT]
    return sorted(found, key=lambda column: (not column.asked.role, is_of_second_person(column.name)))


def named_as(columns: list[Column], setting: str) -> Column | None:
    """The column that a setting such as `outcome` names."""
    return next((column for column in columns if column.named_as == setting), None)
