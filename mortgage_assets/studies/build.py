"""Turn a source's rows into a study: split, screen, check and store."""

import pkgutil
import re
from dataclasses import dataclass, replace

import pandas as pd

from mortgage_assets.errors import Skip, UsageError
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies import column_uses, findings, protected, screening, splits
from mortgage_assets.studies.dataset import OTHER_COLUMN, Dataset, Population, Study, save_coverage, save_dataset
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import MIN_PEOPLE, Direction, Feature, pooled
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.studies.tables import STUDY_COLUMNS, STUDY_DATASET, STUDY_FUNNEL
from mortgage_assets.studies.weights import effective_rows, row_weights
from mortgage_assets.warehouse.stage import Stage

_FITS_NOTHING = {
    "validation": "a validation reviews your own score and fits no model",
    "examination": "an examination reviews the lender's own decisions and fits no model",
}


@dataclass(frozen=True)
class DatasetFacts:
    """The result of `study_dataset`."""

    train_rows: int
    test_rows: int
    is_simulated: bool
    features: list[str]


def build(stage: Stage) -> None:
    settings = stage.study
    source = SOURCES[settings.source]
    draft: Draft = pkgutil.resolve_name(source.study_rows)(stage)
    study = draft.study
    study.kind = settings.kind
    rows = _split_rows(stage, draft)
    is_used = rows["split"].notna()
    data = Dataset(study, rows, draft.X, protected.complete(draft.groups, draft.pairs), draft.race_probabilities)
    population = _settle_attributes(stage, draft, data)
    data = data.take(is_used)

    study.unfit = _FITS_NOTHING.get(study.kind) or splits.shortage(data.rows["is_bad"], data.rows["split"])
    _settle_features(stage, draft, data)
    if not study.unfit and not study.features:
        study.unfit = "no column is left to be a feature"
    if study.kind == "model" and study.unfit and not study.attributes and data.race_probabilities is None:
        raise Skip(study.unfit)
    _check_features(stage, draft)

    train, test = (list(data.rows.loc[data.rows["split"] == name, "period"].unique()) for name in ("train", "test"))
    if train and (observed_loss := source.offer("observed_loss")):
        study.observed_loss = observed_loss(stage, train)
    if not study.unfit:
        _remark_on_split(stage, draft, train, test)
    study.columns = column_uses.column_uses(study, draft)
    _record(stage, draft, data, labeled_rows=int(rows["is_bad"].notna().sum()))
    data.X = data.X[[feature.name for feature in study.features + study.optional_features]]
    save_dataset(stage, data, population, _role_columns(draft, is_used))
    if draft.coverage:
        save_coverage(stage, draft.coverage)


def _role_columns(draft: Draft, is_used: pd.Series) -> pd.DataFrame:
    if draft.role_columns is None:
        return pd.DataFrame()
    # Those that are features have passed the screen, or the user has vouched for them.
    unscreened = [OTHER_COLUMN + name for name in draft.study.excluded if OTHER_COLUMN + name in draft.role_columns]
    leaks = screening.leaks_among(draft.role_columns[unscreened], draft.rows["is_bad"])
    by_role = draft.role_columns[is_used].drop(columns=leaks).reset_index(drop=True)
    for name in by_role.select_dtypes("category"):
        # Places, staff and actions are keys that an examination joins and counts by, so they stay whole.
        if name not in ROLES or ROLES[name].use in ("factor", "protected"):
            sizes = by_role[name].value_counts()
            by_role[name] = pooled(by_role[name], sizes.index[sizes >= MIN_PEOPLE])
    return by_role


def _split_rows(stage: Stage, draft: Draft) -> pd.DataFrame:
    """The columns of `study_dataset`. The split is null on rows of periods that were not asked for."""
    study, rows, rate = draft.study, draft.rows, stage.study.population_bad_rate
    rows["split"], is_later = splits.assign(rows, study.periods, stage.study, stage.seed)
    study.is_out_of_time = is_later and draft.has_calendar
    rows["is_calibration"] = splits.calibration_rows(rows, study.periods)
    rows = rows.reindex(columns=STUDY_DATASET.names[1:])
    rows["weight"] = row_weights(rows["weight"], rows["is_bad"], rate)
    if rate is not None:
        study.weighting = " and ".join(filter(None, [study.weighting, f"a population bad rate of {100 * rate:.3g}%"]))
    return rows


def _settle_attributes(stage: Stage, draft: Draft, data: Dataset) -> Population:
    """Describe the attributes, drop those without a known group, and count everyone by group."""
    if draft.population:
        population = Population(draft.population.counts, protected.complete(draft.population.groups, draft.pairs))
    else:
        data.groups = protected.pool_small(data.groups, data.rows["is_bad"].notna())
        population = _count(data.take(data.rows["is_bad"].notna()))
    asked = {name: draft.codes.get(name, {}).get(group, group) for name, group in stage.study.reference.items()}
    attributes = protected.describe(population.groups, population.counts["n"], draft.pairs, asked, draft.column_roles)
    names = [attribute.name for attribute in attributes]
    data.study.attributes, data.groups = attributes, data.groups[names]
    return Population(population.counts, population.groups[names])


def _count(labeled: Dataset) -> Population:
    measures = pd.DataFrame({"n": 1, "bad": labeled.y.astype(int)})
    if (weights := labeled.weights) is not None:
        measures = measures.assign(weight=weights, bad_weight=weights * labeled.y, weight_squared=weights**2)
    keys = [labeled.rows["period"].rename(None), *(column for _, column in labeled.groups.items())]
    counts = measures.groupby(keys, observed=True).sum()
    cells = counts.index.to_frame(index=False)
    counts = counts.reset_index(drop=True).assign(period=cells.iloc[:, 0], segment="all", is_headline=False)
    return Population(counts, cells.iloc[:, 1:])


def _settle_features(stage: Stage, draft: Draft, data: Dataset) -> None:
    """Apply the directions, pool rare categories, and drop features that are constant or give the outcome away."""
    study = data.study
    is_seen = data.rows["is_bad"].notna() if study.unfit else data.rows["split"] == "train"
    columns = dict(data.X.items())
    for features in (study.features, study.optional_features):
        settled = []
        for offered in features:
            feature = _with_direction(offered, stage.study.directions.get(offered.name, offered.direction))
            column = columns[feature.name]
            if feature.kind == "category":
                sizes = column[is_seen].value_counts()
                common = sorted(sizes.index[sizes >= MIN_PEOPLE])
                if not common:
                    study.excluded[feature.name] = "none of its categories is held by ten people"
                    continue
                if len(common) < column.nunique():
                    names = {code: name for code, name in feature.names.items() if code in common}
                    feature = replace(feature, categories=common, names=names)
                    column = columns[feature.name] = pd.Series(feature.pool(column))
            if column[is_seen].nunique(dropna=not feature.learn_missing) < 2:
                study.excluded[feature.name] = "it is constant" + ("" if study.unfit else " in the training rows")
            else:
                settled.append(feature)
        features[:] = settled
    data.X = pd.DataFrame(columns, data.X.index)
    seen = data.take(is_seen)
    if min(seen.y.sum(), (~seen.y).sum()) >= screening.MIN_ROWS_OF_EACH_OUTCOME:
        screening.screen(stage, draft, data, seen)
    kept = {feature.name for feature in study.features}
    study.protected_features = {name: role for name, role in study.protected_features.items() if name in kept}


def _with_direction(feature: Feature, direction: Direction) -> Feature:
    if direction and feature.kind == "category":
        raise UsageError(f"'{feature.name}' is a category, so it cannot have a direction.")
    return feature if direction == feature.direction else replace(feature, direction=direction, reason="")


def _check_features(stage: Stage, draft: Draft) -> None:
    study = draft.study
    used = {word for feature in study.features for word in [feature.name, *re.findall(r"\w+", feature.sql)]}
    attributes = {attribute.name for attribute in study.attributes} - study.protected_features.keys()
    barred = sorted(used & {*draft.forbidden, *attributes})
    stage.check("features_are_allowed", not barred, f"{', '.join(barred)} must not be used" if barred else "none is")


def _remark_on_split(stage: Stage, draft: Draft, train: list[str], test: list[str]) -> None:
    study = draft.study
    if set(train) & set(test) and not study.is_out_of_time:
        stage.find(findings.NOT_OUT_OF_TIME, how="comes from the same periods as the training set")
    elif not draft.has_calendar:
        stage.find(findings.NOT_OUT_OF_TIME, how="is not known to be later, since its periods are not dates")
    elif not study.is_out_of_time:
        stage.find(findings.NOT_OUT_OF_TIME, how="is not later than the training set")
    elif study.horizon_months and int(max(train)) + 1 + study.horizon_months / 12 > int(min(test)):
        stage.find(findings.WINDOWS_OVERLAP, months=study.horizon_months, train=max(train), test=min(test))


def _record(stage: Stage, draft: Draft, data: Dataset, labeled_rows: int) -> None:
    study: Study = data.study
    train, test = (int((data.rows["split"] == name).sum()) for name in ("train", "test"))
    funnel = draft.funnel | {"With an outcome": labeled_rows}
    if study.kind == "model":
        funnel["In a training or test period"] = train + test
    stage.write(STUDY_FUNNEL, [{"stage": name, "rows": rows} for name, rows in funnel.items()])
    uses = [
        {"column_name": u.name, "role": u.role, "is_feature": u.is_feature, "reason": u.reason} for u in study.columns
    ]
    stage.write(STUDY_COLUMNS, uses)
    stage.keep(DatasetFacts(train, test, study.is_simulated, [feature.name for feature in study.features]))
    stage.sizes = {"training rows": train, "test rows": test} if study.kind == "model" else {"rows": test}
    if draft.column_roles:
        stage.summary += column_uses.summary(study)
    if study.weighting:
        labeled = data.rows[data.rows["is_bad"].notna()]
        rate = labeled["weight"][labeled["is_bad"]].sum() / labeled["weight"].sum()
        stage.summary.append(
            f"Rows are weighted by {study.weighting}: the weighted bad rate is {rate:.1%}, and the {len(labeled):,} "
            f"rows count as {effective_rows(labeled['weight']):,.0f} in intervals."
        )
