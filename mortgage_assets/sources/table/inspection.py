"""What a study would make of a table, in words, without fitting anything."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.reading import periods
from mortgage_assets.sources.table import outcome
from mortgage_assets.sources.table.loans import one_row_each
from mortgage_assets.sources.table.understanding import Column, named_as, read_sheet, understand
from mortgage_assets.sources.table.values import refuse_unit_change
from mortgage_assets.studies.column_uses import listed, why_a_feature
from mortgage_assets.studies.features import MIN_PEOPLE, Feature

_DIRECTIONS = {1: "risk must rise with it", -1: "risk must fall as it rises"}
_MAX_NAME_WIDTH = 40


def inspect_table(path: Path, settings: StudySettings, study: str) -> list[str]:
    """The lines that `mortgage inspect` prints.

    Args:
        path: The table.
        settings: Those of the study on it, or the defaults.
        study: That study's name, for the examples of settings.
    """
    sheet = read_sheet(path, settings)
    columns = understand(sheet, settings)
    remarks = list(sheet.file.notes)
    is_bad = _outcomes(columns, settings, remarks)
    period = _periods(columns, remarks)
    decided = named_as(columns, "outcome")
    is_decision = settings.decision or bool(decided and outcome.is_decision(decided))
    try:
        known = pd.Series(False, range(len(sheet.table)), "boolean") if is_bad is None else is_bad
        note = one_row_each(columns, known, settings.window_months, is_decision).note
        remarks += [note.partition(" Each has")[0] if is_bad is None else note] if note else []
    except MortgageError as error:
        remarks.append(f"A study would stop: {error}")

    table = [("Column", "Role", "Use", "Why")]
    for column in columns:
        use, why = _use(column, is_bad, period, is_decision)
        evidence = f" (by {column.evidence})" if column.role and not column.named_as else ""
        table.append((column.name, column.role_name + evidence, use, why))
    widths = [min(_MAX_NAME_WIDTH, max(len(row[place]) for row in table)) for place in range(3)]
    lines = [f"{path.name}: {len(sheet.table):,} rows, {len(columns):,} columns", ""]
    lines += ["  ".join([*map(str.ljust, row, widths), row[3]]) for row in table]
    if remarks:
        lines += ["", *remarks]
    return [*lines, "", *_how_to_change(columns, study)]


def _outcomes(columns: list[Column], settings: StudySettings, remarks: list[str]) -> pd.Series | None:
    column = named_as(columns, "outcome")
    if column is None or settings.bad is None:
        return None
    is_bad, words = outcome.outcomes(column, settings)
    remarks.append(f"{is_bad.sum():,} of the {is_bad.notna().sum():,} rows with an outcome are bad ({words}).")
    try:
        outcome.refuse_swapped_outcomes(columns, is_bad, words)
    except MortgageError as error:
        remarks.append(f"A study would stop: {error}")
    return is_bad


def _periods(columns: list[Column], remarks: list[str]) -> pd.Series | None:
    column = named_as(columns, "period")
    if column is None:
        return None
    labels = periods.periods(column.cells.raw, column.name, column.cells.sheet.day_first)
    remarks.append(f"Periods, in order: {listed(list(labels.categories))}.")
    return pd.Series(labels)


def _use(column: Column, is_bad: pd.Series | None, period: pd.Series | None, is_decision: bool) -> tuple[str, str]:
    if column.why_excluded and column.is_audited:
        is_decoded = column.cells.is_numeric and column.meanings() and not column.asked.codes
        return "audited", column.why_excluded + ("; its codes are read as HMDA's" if is_decoded else "")
    if column.role_name == "weight":
        return "weight", column.why_excluded
    if column.why_excluded:
        return "excluded", column.why_excluded
    try:
        feature, values = column.feature, column.values
        if period is not None and feature.kind == "number":
            refuse_unit_change(feature, values, period)
    except MortgageError as error:
        return "refused", str(error)
    facts = [why_a_feature(feature, column.asked.use == "feature", column.is_audited)]
    facts += _facts(column, feature, values)
    if impossible := column.impossible_rows:
        facts.append(f"impossible values taken as unknown: {impossible:,}")
    if is_bad is not None and column.asked.use != "feature" and 0 < is_bad.sum() < is_bad.notna().sum():
        from mortgage_assets.studies import screening

        y = is_bad.dropna().to_numpy(bool)
        power = screening.telling_power(values[is_bad.notna()], y)
        kind, evidence = screening.judge(feature, power, is_decision, y.mean())
        if kind:
            return "in question", f"it {evidence}. Is it known at application?"
    return "feature", "; ".join(facts)


def _facts(column: Column, feature: Feature, values: pd.Series) -> list[str]:
    if feature.kind == "category":
        sizes = values.value_counts()
        rare = int((sizes < MIN_PEOPLE).sum())
        return [
            f"{len(sizes):,} {'category' if len(sizes) == 1 else 'categories'}"
            + (f", {rare:,} pooled as rare" if rare else "")
        ]
    facts = [_DIRECTIONS[feature.direction]] if feature.direction else []
    if feature.role and feature.unit == "share":
        facts.append("a fraction, so 0.8 is 80%")
    present = np.intersect1d(feature.unknown_codes, column.cells.numbers[0])
    if len(present):
        facts.append(f"unknown: {', '.join(f'{code:g}' for code in present)}")
    return facts


def _how_to_change(columns: list[Column], study: str) -> list[str]:
    example = min(columns, key=lambda column: (bool(column.why_excluded), column.role is not None)).name
    key = example if re.fullmatch(r"[A-Za-z0-9_-]+", example) else json.dumps(example, ensure_ascii=False)
    lines = [
        "To change how a column is taken, give any of these in mortgage.toml:",
        f"  [studies.{study}.columns.{key}]",
        '  role = "credit_score"    # any role, or "unrecognized"',
        '  use = "feature"          # or "protected", "personal", "exclude"',
        "  special = [-7]           # likewise unknown_codes, low, high, unit, direction, kind, codes, label",
    ]
    on_request = [column.name for column in columns if column.why_excluded.startswith("on request")]
    if on_request:
        lines.append(
            f"To add a column that is on request: "
            f"include = {json.dumps(on_request[:1], ensure_ascii=False)} under [studies.{study}]."
        )
    return lines
