"""A version's later vintages or years, read from the warehouse as its own study read the earlier ones."""

import pkgutil
from typing import cast

import pandas as pd

from mortgage_assets.analyses.monitoring.plan import Plan
from mortgage_assets.analyses.monitoring.rows import GROUP, decide
from mortgage_assets.errors import Skip
from mortgage_assets.models.versions.training_rows import were_trained_on
from mortgage_assets.scoring.fields import encode_frame
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.draft import Draft
from mortgage_assets.warehouse.stage import Stage


class _AsOfVersion:
    """A stage as a source sees it, but with a version's settings, so that the label keeps the version's meaning."""

    def __init__(self, stage: Stage, study: StudySettings) -> None:
        self._stage = stage
        self.study = study

    def __getattr__(self, name: str) -> object:
        return getattr(self._stage, name)

    def find(self, *kind: object, **values: object) -> None:
        """Findings on the data are the study's to record."""

    rule_out = leave_unevaluated = find


def later_loans(stage: Stage, scorer: Scorer, settings: StudySettings, plan: Plan) -> pd.DataFrame:
    """The sampled rows of each period that the version was neither fitted nor tested on. Mature ones have labels."""
    study_rows = pkgutil.resolve_name(SOURCES[scorer.rules.source].study_rows)
    try:
        draft: Draft = study_rows(cast(Stage, _AsOfVersion(stage, settings)))
    except Skip:
        return pd.DataFrame()
    data = Dataset(draft.study, draft.rows, draft.X, draft.groups)
    period = data.rows["period"]
    seen = plan.periods or period[were_trained_on(scorer.folder, scorer.model.features, data)].unique()
    data = data.take(~period.isin(seen))
    if data.rows.empty:
        return pd.DataFrame()
    rows = decide(scorer.decider, encode_frame(scorer.decider.fields, data.X))
    rows = rows.assign(period=data.rows["period"], is_bad=data.rows["is_bad"], weight=1.0, was_trained_on=False)
    return rows.join(data.groups.astype("str").add_prefix(GROUP))
