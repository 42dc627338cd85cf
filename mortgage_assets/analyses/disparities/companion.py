"""A partial audit of a study on agency loans, on public applicants. No loan is linked across the two sources."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from mortgage_assets.analyses.disparities import findings, rates
from mortgage_assets.analyses.disparities.tables import COMPANION_AUDIT
from mortgage_assets.analyses.disparities.wording import gap_values, showable
from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.policy.cutoffs import ILLUSTRATIVE_DECLINES, shown_thresholds, threshold_declining
from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.errors import Skip
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.stage import Stage


@dataclass(frozen=True)
class Companion:
    """What the step keeps."""

    applicants: str
    """Whom it was applied to, in words."""
    features: list[str]
    auc: float
    decline_rate: float
    is_illustrative: bool
    is_simulated: bool


def _applicants(stage: Stage) -> Any:
    """What the first source that offers `applicants` has. It raises Skip if it has none."""
    for source in SOURCES.values():
        if offered := source.offer("applicants"):
            return offered(stage.inputs)
    raise Skip("no source has applicants with protected attributes")


def build(stage: Stage) -> None:
    data = load_dataset(stage.inputs, stage.key)
    if data.study.attributes or not SOURCES[data.study.source].offer("loan_history"):
        raise Skip("only a study of agency loans needs a companion")
    applicants = _applicants(stage)
    features = [feature for feature in data.study.features if feature.name in applicants.shared_features]
    if not features:
        raise Skip(f"the study shares no feature with {applicants.title}")
    from mortgage_assets.models.general import baseline_classifier  # Slow to import, and seldom needed.

    data.X = applicants.as_published(data.X)
    train, test = data.split("train"), data.split("test")
    model = baseline_classifier(features).fit(train.X, train.y, sample_weight=train.weights)

    subject = load_review(stage.inputs, stage.key).subject
    _, is_illustrative = shown_thresholds(stage.inputs, stage.key)[subject]
    cutoffs = stage.inputs.read(CUTOFFS, stage.key)
    share = float(cutoffs.loc[cutoffs["model"] == subject, "decline_rate"].iloc[0])
    share = ILLUSTRATIVE_DECLINES if is_illustrative else share
    threshold = threshold_declining(model.predict_proba(train.X[train.rows["is_calibration"]])[:, 1], share)

    parts = []
    for X, groups in applicants.batches([feature.name for feature in features]):
        decided = rates.tally(model.predict_proba(X)[:, 1] < threshold, None)
        parts.append(decided.groupby([column for _, column in groups.items()], observed=True).sum())
    if not parts:
        raise Skip(f"there are no comparable {applicants.title}")
    counts = pd.concat(parts).reset_index()
    groups = counts.drop(columns=["n", "approved"]).astype("str")
    attributes = protected.describe(groups, counts["n"], [], {})
    by_group = rates.count_groups(groups[[attribute.name for attribute in attributes]], counts, [])
    rows = rates.compare(by_group, attributes, [], stage.study.fairness)
    stage.write(COMPANION_AUDIT, rows)

    area = auc(test.y, model.margin(test.X), test.weights)
    names = [feature.name for feature in features]
    stage.keep(Companion(applicants.title, names, area, share, is_illustrative, applicants.is_simulated))
    gaps = rates.judged(showable(rows), attributes)
    if len(gaps := gaps[gaps["verdict"] == "disparity"]):
        stage.find(findings.COMPANION_DISPARITY, applicants=applicants.title, **gap_values(gaps))
