"""The rows of a study on a user's own table."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from mortgage_assets.errors import MortgageError, Skip, UsageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.census.bisg import RaceProxy, race_proxy
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.sources.reading import periods
from mortgage_assets.sources.reading.table_file import find_column
from mortgage_assets.sources.table import outcome
from mortgage_assets.sources.table.cells import Sheet
from mortgage_assets.sources.table.groups import MAX_GROUPS, audited_groups
from mortgage_assets.sources.table.loans import one_row_each
from mortgage_assets.sources.table.role_table import role_columns
from mortgage_assets.sources.table.score_unit import CERTAINTY, IN_WORDS, score_unit
from mortgage_assets.sources.table.understanding import Column, named_as, read_sheet, understand, with_role
from mortgage_assets.sources.table.values import refuse_unit_change
from mortgage_assets.studies import findings, protected
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.studies.roles.matching import is_of_second_person
from mortgage_assets.warehouse.stage import Stage

MIN_KNOWN_SHARE = 0.95
"""Of loan amounts, for them to serve as exposures. The others take the median."""
MIN_KNOWN_RACE = 0.5
"""With race on a smaller share of rows than this, it is estimated too."""


def load(stage: Stage) -> Draft:
    settings = stage.study
    path = stage.home.root / str(settings.file)
    study = Study(stage.key, settings.source, settings.decision, "", [], decimal=settings.decimal)
    study.inputs = {path.name: str(inventory.content_of(stage.home, path))}
    sheet = read_sheet(path, settings)
    stage.notes += sheet.file.notes
    funnel = {"Rows read": len(sheet.table)}
    columns, rows, coverage = _loans(stage, study, sheet, funnel)
    outcome.refuse_swapped_outcomes(columns, rows["is_bad"], study.outcome)

    study.periods, rows["period"] = ["all"], "all"
    if period := named_as(columns, "period"):
        labels = periods.periods(period.cells.raw, period.name, settings.day_first)
        study.periods, rows["period"] = list(labels.categories), labels.astype(str)
    X = _features(stage, study, columns, rows["period"])
    groups = _groups(stage, columns)
    by_role, _, faults = role_columns(columns, groups)
    stage.notes += [f"{fault} Until then it is not used." for fault in faults]
    _add_exposure(stage, columns, by_role, rows)
    if "state" in by_role:
        rows["region"] = by_role["state"].astype("str").map(REGION_OF_STATE)

    audited = [column for column in columns if column.name in groups]
    study.protected_features = {c.name: c.role_name for c in columns if c.is_audited and not c.why_excluded}
    return Draft(
        study,
        rows,
        X,
        groups,
        funnel,
        pairs=protected.own_pairs([column.name for column in audited if not is_of_second_person(column.name)]),
        forbidden={column.name: column.why_excluded for column in columns if column.named_as},
        column_roles={column.name: column.role_name for column in columns},
        confirmed={column.name for column in columns if column.asked.use == "feature"},
        codes={column.name: column.meanings() for column in audited if column.cells.distinct <= MAX_GROUPS},
        role_columns=by_role,
        race_probabilities=_race_probabilities(stage, columns, by_role),
        coverage=coverage,
        has_calendar=periods.is_calendar(study.periods),
    )


def _loans(
    stage: Stage, study: Study, sheet: Sheet, funnel: dict[str, int]
) -> tuple[list[Column], pd.DataFrame, Dataset | None]:
    """The table with one row for each loan that can be studied, and those rows' ids, outcomes, weights and scores.

    Last comes `Draft.coverage`.
    """
    settings = stage.study
    columns = understand(sheet, settings)
    decided = outcome.outcome_column(columns)
    is_bad, study.outcome = outcome.outcomes(decided, settings)
    study.is_decision = settings.decision or settings.kind == "examination" or outcome.is_decision(decided)

    loans = one_row_each(columns, is_bad, settings.window_months, study.is_decision)
    study.id_column = loans.id_column
    rows = pd.DataFrame({"row_id": (loans.rows + 1).astype(str) if loans.ids is None else loans.ids})
    rows["is_bad"] = loans.is_bad
    if loans.window_months:
        study.outcome += f" within {loans.window_months} months"
    elif settings.window_months:
        raise UsageError("--window-months needs a table with a row for each loan and month, and this one is not.")
    if loans.alike is not None:
        rows["loan"] = loans.alike
    if loans.note:
        stage.find(findings.REPEATED_ROWS, what=loans.note)
        stage.summary.append(loans.note)
    if len(rows) < len(sheet.table):
        funnel["One row for each loan"] = len(rows)

    is_kept = np.ones(len(rows), bool)
    if weight := outcome.weight_column(columns):
        weights = outcome.amounts(weight.cells, "a weight", "If it is no sampling weight, leave it out with --exclude.")
        rows["weight"] = weights[loans.rows]
        study.weighting = f"the column {weight.name}"
        is_kept = _keep(is_kept, rows["weight"] > 0, "With a weight above zero", stage, funnel)
    coverage = None
    if score := named_as(columns, "score"):
        study.score_column = score.name
        _add_own_score(stage, score, outcome.own_scores(score)[loans.rows], rows)
        study.unscored_rows = int(rows["own_score"][is_kept].isna().sum())
        if study.unscored_rows:
            coverage = _coverage(stage, study, understand(sheet.take(loans.rows[is_kept]), settings), rows[is_kept])
        is_kept = _keep(is_kept, rows["own_score"].notna(), f"With a score in {score.name}", stage, funnel)
    if is_kept.sum() < len(sheet.table):
        columns = understand(sheet.take(loans.rows[is_kept]), settings)
    return columns, rows[is_kept].reset_index(drop=True), coverage


def _coverage(stage: Stage, study: Study, columns: list[Column], rows: pd.DataFrame) -> Dataset:
    """The groups of scored and unscored rows alike, so that the audit can see whom the score leaves out."""
    kept = rows.reindex(columns=["weight"]).assign(is_scored=rows["own_score"].notna()).reset_index(drop=True)
    groups = audited_groups(columns)
    try:
        proxy = _race_proxy(stage, columns, role_columns(columns, groups)[0])
    except Skip:  # The scored rows meet the same obstacle, and it is reported there.
        proxy = None
    return Dataset(study, kept, kept[[]], groups, proxy.probabilities if proxy else None)


def _add_own_score(stage: Stage, column: Column, scores: np.ndarray, rows: pd.DataFrame) -> None:
    """Add `own_score`, and `own_probability` if the score is a probability of a bad outcome."""
    rows["own_score"] = scores
    unit = score_unit(column.name, rows, column.feature.unit == "pct", stage.study)
    if unit != "points":
        rows["own_probability"] = scores / CERTAINTY[unit]
    if not stage.study.score_unit:
        stage.summary.append(f"{column.name} is read as {IN_WORDS[unit]}. --score-unit would change that.")


def _keep(is_kept: np.ndarray, condition: pd.Series, words: str, stage: Stage, funnel: dict[str, int]) -> np.ndarray:
    """Leave out the rows that fail a condition, and say so."""
    remaining = is_kept & condition.to_numpy()
    described = words[0].lower() + words[1:]
    if not remaining.any():
        raise MortgageError(f"There is no row {described}.")
    if remaining.sum() < is_kept.sum():
        funnel[words] = int(remaining.sum())
        stage.notes.append(f"Only the {remaining.sum():,} of {is_kept.sum():,} rows {described} are used.")
    return remaining


def _features(stage: Stage, study: Study, columns: list[Column], period: pd.Series) -> pd.DataFrame:
    values = {}
    for column in columns:
        if column.why_excluded:
            study.excluded[column.name] = column.why_excluded
            continue
        feature = column.feature
        values[column.name] = column.values
        if impossible := column.impossible_rows:
            count = "1 value" if impossible == 1 else f"{impossible:,} values"
            stage.notes.append(f"{column.name} has {count} that no {feature.label} can have, taken as unknown.")
        if feature.kind == "number" and len(study.periods) > 1 and column.asked.unit is None:
            refuse_unit_change(feature, values[column.name], period)
        if feature.kind == "number" and not study.decimal and column.cells.decimal == ",":
            study.decimal = ","
        study.features.append(feature)
    study.decimal = study.decimal or "."
    uses = Counter(feature.label for feature in study.features)
    study.features = [replace(f, label=f"{f.label} ({f.name})") if uses[f.label] > 1 else f for f in study.features]
    return pd.DataFrame(values, period.index)


def _groups(stage: Stage, columns: list[Column]) -> pd.DataFrame:
    groups = audited_groups(columns)
    for name in list(groups):
        sizes = groups[name].value_counts()
        if (sizes >= MIN_PEOPLE).sum() > MAX_GROUPS or (len(sizes) > MAX_GROUPS and sizes.max() < MIN_PEOPLE):
            stage.find(findings.NOT_AUDITED, name=name)
            del groups[name]
    return groups


def _add_exposure(stage: Stage, columns: list[Column], by_role: pd.DataFrame, rows: pd.DataFrame) -> None:
    if asked := stage.study.exposure:
        by_name = {column.name: column for column in columns}
        column = by_name[find_column(asked, by_name, columns[0].cells.sheet.file.path.name)]
        rows["exposure_usd"] = outcome.amounts(column.cells, "an amount")
    elif "loan_amount" in by_role and by_role["loan_amount"].gt(0).mean() >= MIN_KNOWN_SHARE:
        rows["exposure_usd"] = by_role["loan_amount"].fillna(by_role["loan_amount"].median())
        stage.summary.append(f"Each row's exposure is its {with_role(columns, 'loan_amount')[0].name}.")


def _race_proxy(stage: Stage, columns: list[Column], by_role: pd.DataFrame) -> RaceProxy | None:
    """Estimate race where it is missing. The surnames go no further than this."""
    surnames = with_role(columns, "surname")
    if not surnames or not {"zip", "tract"} & set(by_role):
        return None
    if "race" in by_role and protected.is_given(by_role["race"]).mean() >= MIN_KNOWN_RACE:
        return None
    names = [column.cells.raw.cast("string").to_pandas() for column in surnames[:2]]
    co_surnames = names[1] if len(names) > 1 else None
    places = {role: by_role[role].astype("str") if role in by_role else None for role in ("zip", "tract")}
    return race_proxy(stage.inputs, names[0], co_surnames, zip_codes=places["zip"], tracts=places["tract"])


def _race_probabilities(stage: Stage, columns: list[Column], by_role: pd.DataFrame) -> pd.DataFrame | None:
    try:
        proxy = _race_proxy(stage, columns, by_role)
    except Skip as reason:
        stage.notes.append(f"Race was not estimated from surnames: {str(reason).rstrip('.')}.")
        return None
    if not proxy:
        return None
    stage.summary.append(proxy.description)
    return proxy.probabilities
