"""A study is one question: a source, an outcome, features, protected attributes and a split."""

from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies import findings
from mortgage_assets.studies.tables import STUDY_COLUMNS, STUDY_DATASET, STUDY_FUNNEL
from mortgage_assets.warehouse.step import STUDIES, Step

_SETTINGS = (
    *("source", "kind", "reference", "jurisdiction", "train", "test", "include", "all_features", "exclude"),
    *("directions", "population_bad_rate", "cutoff", "higher_is_riskier", "score_unit", "seed", "sample_rows"),
)


def steps() -> tuple[Step, ...]:
    of_sources = {name for source in SOURCES.values() for name in source.settings}
    dataset = Step(
        "study_dataset",
        STUDIES,
        "mortgage_assets.studies.build:build",
        "The study's rows, features and protected attributes, with the split.",
        version=1,
        tables=(STUDY_DATASET, STUDY_FUNNEL, STUDY_COLUMNS),
        reads=("study_rows",),
        reads_all=("race_proxy_tables",),
        findings=findings.ALL,
        files="mortgage_assets.studies.inputs:table_hash",
        settings=(*_SETTINGS, *sorted(of_sources)),
        gates={"features_are_allowed": "No feature is a performance, post-decision or protected field"},
    )
    return (dataset,)
