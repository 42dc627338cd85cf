"""A study is one question: a source, an outcome, features, protected attributes and a split."""

from mortgage_assets.studies.tables import STUDY_DATASET, STUDY_FUNNEL
from mortgage_assets.warehouse.step import Step

STEPS = (
    Step(
        "study_dataset",
        "study",
        "mortgage_assets.studies.build:build",
        "The study's rows, features and protected attributes, with the split.",
        tables=(STUDY_DATASET, STUDY_FUNNEL),
        reads=("freddie_cohorts", "freddie_sample", "hmda_sample"),
        settings=(
            *("source", "sheet", "decimal", "day_first", "outcome", "bad", "good", "decision", "id", "period"),
            *("score", "exposure", "protected", "reference", "jurisdiction", "label", "horizon_months", "lender"),
            *("train", "test", "include", "all_features", "exclude", "directions", "seed", "sample_rows"),
        ),
        gates={"features_are_allowed": "No feature is a performance, post-decision or protected field"},
    ),
)
