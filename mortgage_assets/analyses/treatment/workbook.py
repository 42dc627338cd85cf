"""The loan-level lists, in an Excel workbook that is marked confidential and kept apart from the report."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from mortgage_assets.analyses.disparities.wording import say_attribute
from mortgage_assets.analyses.treatment import measures, rows, wording
from mortgage_assets.analyses.treatment.judgment import Examination
from mortgage_assets.analyses.treatment.measures import Gap
from mortgage_assets.analyses.treatment.where import DIMENSIONS, UnitGap
from mortgage_assets.report.elements import capital
from mortgage_assets.sources.lending import GROUP, LendingRecords
from mortgage_assets.studies.roles import ROLES

MARK = "CONFIDENTIAL: loan-level records. Do not share this workbook with the report."
MOST_ROWS = 5000
"""Of a list, which starts with the files that most deserve a look."""
MOST_FINDINGS = 40
CONTENTS = "Contents"
_HEADER_ROW = 3
_CREATED = datetime(2000, 1, 1)
"""A fixed date, so that the same results give the same file."""
_SHOWN = (
    *("loan_type", "purpose", "denial_reason", "aus_result", "credit_score", "dti", "ltv", "cltv", "income"),
    *("loan_amount", "note_rate", "rate_spread", "points", "fees", "lender_credits", "branch", "loan_officer"),
)


@dataclass(frozen=True)
class _Sheet:
    name: str
    description: str
    table: pd.DataFrame


def _files(records: LendingRecords, keys: list[int]) -> pd.DataFrame:
    """What a reviewer needs to pull each file and see why it is listed. No proxy of race is among it."""
    files = records.rows.files(np.array(keys, np.int64))
    shown = {"Loan id": files["loan_id"] if "loan_id" in records.columns else files["row_id"]}
    shown |= {capital(say_attribute(a.name)): files[GROUP + a.name] for a in records.attributes}
    actions = np.select([files["is_bad"], files["is_decided"]], ["denied", "approved"], "withdrawn or incomplete")
    shown["Action"] = pd.Series(actions, files.index)
    shown |= {capital(ROLES[role].label): files[role] for role in _SHOWN if role in records.columns}
    for factor in records.factors:
        if factor.column not in _SHOWN and records.rows.read([factor.column], "every")[factor.column].nunique() > 1:
            shown.setdefault(capital(factor.label), files[factor.column])
    if "days_to_decision" in records.columns:
        shown["Days to a decision"] = files["days_to_decision"]
    return pd.DataFrame({label: column.reset_index(drop=True) for label, column in shown.items()})


def _finding_sheets(found: Examination, records: LendingRecords) -> list[_Sheet]:
    sheets = []
    for analysis in measures.ANALYSES:
        for number, concern in enumerate(wording.distinct(found.concerns(analysis))[:MOST_FINDINGS], 1):
            keys = concern.files if isinstance(concern, Gap | UnitGap) else []
            description = wording.say(concern, found, records)
            if isinstance(concern, Gap) and concern.is_proxied:
                description += " No files are listed, since a proxy says nothing certain about one applicant."
            sheets.append(_Sheet(f"{capital(analysis)} {number}", description, _files(records, keys)))
    return sheets


def _review_sheets(found: Examination, records: LendingRecords) -> list[_Sheet]:
    pairs = rows.listed_pairs(found)
    sides = [key for pair in pairs for key in (pair.denied, pair.approved)]
    paired = _files(records, sides)
    paired.insert(0, "Pair", np.arange(len(sides)) // 2 + 1)
    paired.insert(1, "Compared by", np.repeat([say_attribute(pair.attribute) for pair in pairs], 2))
    paired["Matched on"] = np.repeat([rows.say_basis(pair) for pair in pairs], 2)
    paired["Probability of denial"] = [
        p for pair in pairs for p in (pair.denied_probability, pair.approved_probability)
    ]
    sheets = [_Sheet("Matched pairs", "Each denial is followed by an approval that is no stronger.", paired)]
    for name, description, chances, is_ascending in (
        ("Marginal denials", "The denials that the model expected least.", found.review.marginal_denials, True),
        ("Marginal approvals", "The approvals that the model expected least.", found.review.marginal_approvals, False),
    ):
        ranked = pd.Series(chances, dtype=float).sort_values(ascending=is_ascending, kind="stable").head(MOST_ROWS)
        files = _files(records, list(ranked.index)).assign(**{"Probability of denial": ranked.to_numpy()})
        sheets.append(_Sheet(name, description, files))
    for name, description, is_denial in (
        ("Low-side overrides", "Denied where the policy and the underwriting system indicated approval.", True),
        ("High-side overrides", "Approved where the policy or the underwriting system did not indicate it.", False),
    ):
        keys = [key for key, was_denied in found.overrides.items() if was_denied == is_denial]
        if len(keys) > MOST_ROWS:
            description += f" These are the first {MOST_ROWS:,} of {len(keys):,}."
        sheets.append(_Sheet(name, description, _files(records, keys[:MOST_ROWS])))
    numbered = [
        {"Unit": f"{DIMENSIONS[dimension]} {name}", "Id in your data": unit}
        for (dimension, unit), name in wording.unit_names(found).items()
        if name != unit
    ]
    sheets.append(_Sheet("Loan officers", "The key to the report's numbered loan officers.", pd.DataFrame(numbered)))
    return [sheet for sheet in sheets if len(sheet.table)]


def write_workbook(path: Path, found: Examination, records: LendingRecords, legend: str, is_simulated: bool) -> None:
    """A first sheet of findings and lists, each linked to a sheet of its files."""
    marking = " ".join(filter(None, ["SIMULATED DATA." if is_simulated else "", legend, MARK]))
    sheets = _finding_sheets(found, records) + _review_sheets(found, records)
    with xlsxwriter.Workbook(path, {"in_memory": True}) as workbook:
        workbook.set_properties({"title": "File review", "comments": marking, "created": _CREATED})
        warning = workbook.add_format({"bold": True, "font_color": "#B00020"})
        heading = workbook.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
        wrapped = workbook.add_format({"text_wrap": True, "valign": "top"})

        def new_page(name: str, description: str, labels: list[str]) -> Any:
            page = workbook.add_worksheet(name)
            page.write_string(0, 0, marking, warning)
            page.write_string(1, 0, description)
            page.set_header("&C" + marking[:120].replace("&", "&&"))
            page.freeze_panes(_HEADER_ROW + 1, 0)
            for place, label in enumerate(labels):
                page.write_string(_HEADER_ROW, place, label, heading)
            return page

        about = f"Files to review for {records.subject}. These are screens, not findings of discrimination."
        contents = new_page(CONTENTS, about, ["Sheet", "Rows", "What it is"])
        contents.set_column(0, 0, 22)
        contents.set_column(2, 2, 120)
        for row, sheet in enumerate(sheets, _HEADER_ROW + 1):
            contents.write_string(row, 2, sheet.description, wrapped)
            if sheet.table.empty:
                contents.write_string(row, 0, sheet.name)
                continue
            contents.write_url(row, 0, f"internal:'{sheet.name}'!A1", string=sheet.name)
            contents.write_number(row, 1, len(sheet.table))
            page = new_page(sheet.name, sheet.description, list(sheet.table.columns))
            page.write_url(2, 0, f"internal:'{CONTENTS}'!A1", string="Back to the contents")
            _write_table(page, sheet.table)


def _write_table(page: Any, table: pd.DataFrame) -> None:
    """Text is written as text, so a cell that starts with = is never run and an id keeps its leading zeros."""
    for place, (_, column) in enumerate(table.items()):
        is_number = pd.api.types.is_numeric_dtype(column)
        values = column.astype(float).replace([np.inf, -np.inf], np.nan).round(3) if is_number else column.astype("str")
        write = page.write_number if is_number else page.write_string
        for row, value in values.dropna().items():
            write(_HEADER_ROW + 1 + row, place, value)
        page.set_column(place, place, 13 if is_number else max(13, min(48, values.fillna("").str.len().max() + 2)))
    page.autofilter(_HEADER_ROW, 0, _HEADER_ROW + len(table), len(table.columns) - 1)
