"""Turn a source's rows into a study: split, screen, check and store."""

import pkgutil
import re
from dataclasses import replace

import pandas as pd

from mortgage_assets.errors import Skip, UsageError
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies import protected, screening, splits
from mortgage_assets.studies.dataset import Dataset, Population, save_dataset
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.tables import STUDY_DATASET, STUDY_FUNNEL
from mortgage_assets.warehouse.stage import Stage


def build(stage: Stage) -> None:
    settings = stage.study
    source = SOURCES[settings.source]
    draft: Draft = pkgutil.resolve_name(source.study_rows)(stage)
    study, rows = draft.study, draft.rows
    rows["split"], study.is_out_of_time = splits.assign(rows, study.periods, settings, stage.seed)
    rows["is_calibration"] = splits.calibration_rows(rows, study.periods)
    rows = rows.reindex(columns=STUDY_DATASET.names[1:])
    data = Dataset(study, rows, draft.X, protected.complete(draft.groups, draft.pairs))
    population = _population(draft, data)
    study.attributes = protected.describe(population.groups, population.counts["n"], draft.pairs, settings.reference)
    names = [attribute.name for attribute in study.attributes]
    data.groups, population.groups = data.groups[names], population.groups[names]
    data = data.take(rows["split"].notna())
    study.unfit = splits.shortage(data.rows["is_bad"], data.rows["split"])
    if not study.unfit:
        _settle_features(stage, data)
        study.unfit = "" if study.features else "no column is left to be a feature"
    if study.unfit and not study.attributes:
        raise Skip(study.unfit)
    used = {word for f in study.features for word in [f.name, *re.findall(r"\w+", f.sql)]}
    barred = sorted(used & {*draft.forbidden, *names})
    stage.check("features_are_allowed", not barred, f"{', '.join(barred)} must not be used" if barred else "none is")
    train, test = (list(data.rows.loc[data.rows["split"] == name, "period"].unique()) for name in ("train", "test"))
    if train and (observed_loss := source.offer("observed_loss")):
        study.observed_loss = observed_loss(stage, train)
    if not study.unfit:
        _remark(stage, data, train, test)
    sizes = data.rows["split"].value_counts()
    funnel = draft.funnel | {
        "With an outcome": int(rows["is_bad"].notna().sum()),
        "In a training or test period": int(data.rows["is_bad"].notna().sum()),
    }
    stage.write(STUDY_FUNNEL, [{"stage": name, "rows": n} for name, n in funnel.items()])
    stage.facts |= {f"{name}_rows": int(sizes.get(name, 0)) for name in ("train", "test")}
    stage.sizes = {"training rows": int(sizes.get("train", 0)), "test rows": int(sizes.get("test", 0))}
    stage.facts |= {"is_simulated": study.is_simulated, "features": [feature.name for feature in study.features]}
    data.X = data.X[[feature.name for feature in study.features + study.optional_features]]
    save_dataset(stage, data, population, pd.DataFrame())


def _population(draft: Draft, data: Dataset) -> Population:
    if draft.population:
        return Population(draft.population.counts, protected.complete(draft.population.groups, draft.pairs))
    labelled = data.take(data.rows["is_bad"].notna())
    keys = [labelled.rows["period"].rename(None), *(column for _, column in labelled.groups.items())]
    counts = pd.Series(labelled.y).groupby(keys, observed=True).agg(n="size", bad="sum")
    cells = counts.index.to_frame(index=False)
    counts = counts.reset_index(drop=True).assign(period=cells.iloc[:, 0], segment="all", is_headline=False)
    return Population(counts, cells.iloc[:, 1:])


def _settle_features(stage: Stage, data: Dataset) -> None:
    study, train = data.study, data.X[data.rows["split"] == "train"]
    for features in (study.features, study.optional_features):
        for place, feature in enumerate(features):
            if (direction := stage.study.directions.get(feature.name, feature.direction)) != feature.direction:
                features[place] = replace(feature, direction=direction, reason="")
            if direction and feature.kind == "category":
                raise UsageError(f"'{feature.name}' is a category, so it cannot have a direction.")
        for feature in [f for f in features if train[f.name].nunique(dropna=not f.learn_missing) < 2]:
            features.remove(feature)
            study.excluded[feature.name] = "it is constant in the training rows"
    screening.screen(stage, data)
    if study.source == "table":
        given = ("it is the outcome", "left out in the settings")
        stage.notes += [f"{name} is no feature: {why}." for name, why in study.excluded.items() if why not in given]


def _remark(stage: Stage, data: Dataset, train: list[str], test: list[str]) -> None:
    study = data.study
    if not study.is_out_of_time:
        how = "is drawn at random" if set(train) & set(test) else "is not later than the training set"
        stage.finding("low", "not_out_of_time", f"The test set {how}, so it does not show how the model ages.")
    elif study.horizon_months and int(max(train)) + 1 + study.horizon_months / 12 > int(min(test)):
        stage.finding(
            "note",
            "label_windows_overlap",
            f"The {study.horizon_months}-month windows of the {max(train)} training loans reach into the test period, "
            f"so a model built at the start of {min(test)} could not have had all these labels.",
        )
    if study.source == "table":
        for name in filter(lambda name: protected.is_protected_name(name, stage.study.jurisdiction), data.inputs):
            stage.finding("medium", "protected_name", f"{name} is named like a protected attribute, yet is a feature.")
        hashes = pd.util.hash_pandas_object(data.inputs, index=False)
        twins = hashes[data.rows["split"] == "test"].isin(hashes[data.rows["split"] == "train"]).mean()
        if twins > 0.05 and hashes.nunique() > 0.2 * len(hashes) and data.inputs.nunique().max() > 100:
            message = f"{twins:.0%} of test rows have the very features of a training row, which flatters the test."
            stage.finding("medium", "repeated_rows", message)
