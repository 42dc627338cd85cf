"""The rows of a Freddie Mac or HMDA study."""

from collections.abc import Iterable

import duckdb

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.sources.offered import CATALOGUES
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.stage import Stage


def describe_study(stage: Stage, outcome: str, sources: list[Manifest]) -> Study:
    settings = stage.study
    catalogue = CATALOGUES[settings.source]
    optional = {feature.name: why for feature, why in catalogue.optional}
    every = [*catalogue.default, *(feature for feature, _ in catalogue.optional)]
    for name in [*settings.include, *settings.exclude, *settings.directions]:
        if name in catalogue.forbidden and name not in settings.exclude:
            raise UsageError(f"'{name}' can never be a feature: {catalogue.forbidden[name]}.")
        if name not in (known := [feature.name for feature in every]) and name not in catalogue.forbidden:
            raise UsageError(f"'{name}' is no feature of this source. {nearest(name, known)}")
    excluded = {
        name: f"on request only: {why}"
        for name, why in optional.items()
        if not settings.all_features and name not in settings.include
    } | dict.fromkeys(settings.exclude, "left out in the settings")
    return Study(
        stage.key,
        settings.source,
        is_decision=settings.source != "freddie",
        outcome=outcome,
        features=[feature for feature in every if feature.name not in excluded],
        optional_features=[f for f in every if f.name in excluded and f.name not in settings.exclude],
        excluded=excluded,
        periods=[manifest.key for manifest in sources],
        is_simulated=any(manifest.facts["is_simulated"] for manifest in sources),
        inputs={name: content for manifest in sources for name, content in manifest.facts["inputs"].items()},
    )


def draft_from(
    study: Study, query: duckdb.DuckDBPyRelation, funnel: dict[str, int], attributes: Iterable[str] = ()
) -> Draft:
    frame = query.to_arrow_table().to_pandas(strings_to_categorical=True)
    features = [feature.name for feature in study.features + study.optional_features]
    groups = [name for name in attributes if name in frame]
    rows = frame.drop(columns=features + groups).astype({"row_id": "str", "period": "str", "is_bad": "boolean"})
    rows["region"] = rows["region"].astype("str").map(REGION_OF_STATE)
    return Draft(study, rows, frame[features], frame[groups], funnel, forbidden=CATALOGUES[study.source].forbidden)
