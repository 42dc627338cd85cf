"""What the studies of all the agencies' sources share: choosing features from a catalog, and handing over rows."""

from collections.abc import Iterable

import duckdb

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.places import REGION_OF_STATE
from mortgage_assets.studies.catalog import Catalog
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.roles import ROLES
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.stage import Stage


def _catalog(source: str) -> Catalog:
    catalog: Catalog = SOURCES[source].offer("features")
    return catalog


def describe_study(stage: Stage, outcome: str, sources: list[Manifest]) -> Study:
    """A study with the features that the source's catalog and the settings choose.

    Args:
        stage: The stage of `study_dataset`.
        outcome: What a bad row is, in words.
        sources: The partitions that the rows come from, earliest first.
    """
    settings = stage.study
    catalog = _catalog(settings.source)
    every = [*catalog.default, *catalog.optional]
    known = [feature.name for feature in every]
    for name in [*settings.include, *settings.exclude, *settings.directions]:
        if name in catalog.forbidden and name not in settings.exclude:
            raise UsageError(f"'{name}' can never be a feature: {catalog.forbidden[name]}.")
        if name not in known and name not in catalog.forbidden:
            raise UsageError(f"'{name}' is not a feature of this source. {nearest(name, known)}")
    excluded = {}
    for feature in catalog.optional:
        if not settings.all_features and feature.name not in settings.include:
            excluded[feature.name] = f"on request only: {ROLES[feature.role].why}"
    excluded |= dict.fromkeys(settings.exclude, "left out in the settings")
    return Study(
        stage.key,
        settings.source,
        is_decision=catalog.is_decision,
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
    """Part a query's columns into the study's rows, features and protected attributes."""
    frame = query.to_arrow_table().to_pandas(strings_to_categorical=True)
    features = [feature.name for feature in study.features + study.optional_features]
    groups = [name for name in attributes if name in frame]
    rows = frame.drop(columns=features + groups).astype({"row_id": "str", "period": "str", "is_bad": "boolean"})
    rows["region"] = rows["region"].astype("str").map(REGION_OF_STATE)
    return Draft(study, rows, frame[features], frame[groups], funnel, forbidden=_catalog(study.source).forbidden)
