"""What a version is monitored against: its thresholds and its baseline. The model card states this same plan."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from mortgage_assets.analyses.monitoring.rows import decide, effective_totals
from mortgage_assets.analyses.versions.results import Candidate
from mortgage_assets.models.model import read_model
from mortgage_assets.models.versions import store
from mortgage_assets.scoring.decider import Decider
from mortgage_assets.scoring.fields import encode_frame
from mortgage_assets.scoring.policy import DECLINE
from mortgage_assets.scoring.rules import read_rules
from mortgage_assets.settings.study import StudySettings
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.stats.ranking import Z, delong, ranking_metrics
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import MIN_PEOPLE
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.storage import read_json, write_json

PLAN_FILE = "monitoring.json"
BASELINE_ROWS = 20_000
"""Training rows enough to fix every share within a point."""
SCORE_BINS = 10
KS_RESAMPLES = 300


@dataclass(frozen=True)
class Limits:
    psi_watch: float
    psi_act: float
    rate_shift: float
    reason_shift: float
    min_air: float
    auc_drop: float
    ks_drop: float
    min_auc: float
    level_tolerance: float
    maturity_months: int | None

    @classmethod
    def of(cls, settings: StudySettings) -> "Limits":
        validation = settings.validation
        return cls(
            psi_watch=validation.psi_watch,
            psi_act=validation.psi_act,
            min_air=settings.fairness.min_air,
            min_auc=validation.min_auc,
            level_tolerance=validation.level_tolerance,
            **settings.monitoring.model_dump(),
        )


@dataclass(frozen=True)
class Figure:
    value: float
    error: float
    """Its standard error."""


@dataclass
class Plan:
    """It holds only aggregates. A version from a format 1 home has the limits and no baseline."""

    limits: Limits
    window_months: int | None = None
    """The months that an outcome needs, if that is known."""
    periods: list[str] = field(default_factory=list)
    """Those that the version was fitted or tested on."""
    controls: dict[str, str] = field(default_factory=dict)
    """Each audited attribute's control group."""
    score_edges: list[float] = field(default_factory=list)
    """The training rows' deciles, as PDs."""
    score_counts: list[float] = field(default_factory=list)
    feature_counts: dict[str, list[float]] = field(default_factory=dict)
    decision_counts: list[float] = field(default_factory=list)
    reason_counts: dict[str, float] = field(default_factory=dict)
    """Declines by their principal reason's code."""
    ranking: dict[str, Figure] = field(default_factory=dict)
    """`auc` and `ks` on the test rows."""
    ranking_of_booked: dict[str, Figure] = field(default_factory=dict)
    """The same without the rows that it declines. Both are lower there, though the model is no worse."""

    def floor(self, measure: str, figure: Figure) -> float:
        """The threshold of `auc` or `ks`."""
        return figure.value - (self.limits.auc_drop if measure == "auc" else self.limits.ks_drop)


def read_plan(path: Path) -> Plan:
    return TypeAdapter(Plan).validate_python(read_json(path))


def settings_of(version: store.Version, source: str) -> StudySettings:
    """The study's settings as the version stored them."""
    of_sources = {name for other in SOURCES.values() for name in other.settings}
    names = (StudySettings.model_fields.keys() - of_sources) | set(SOURCES[source].settings)
    return StudySettings.model_validate({name: version.settings[name] for name in names if name in version.settings})


def plan_of(folder: Path, settings: StudySettings) -> Plan:
    """A stored version's plan, given the settings that it stored."""
    return read_plan(folder / PLAN_FILE) if (folder / PLAN_FILE).exists() else Plan(Limits.of(settings))


def ranking_figures(rows: pd.DataFrame) -> dict[str, Figure]:
    """The AUC and KS of scored rows with outcomes; nothing unless there are ten of each outcome."""
    y = rows["is_bad"].to_numpy(bool)
    if min(y.sum(), (~y).sum()) < MIN_PEOPLE:
        return {}
    probability = rows["probability"].to_numpy()
    weights = rows["weight"].to_numpy() if rows["weight"].nunique() > 1 else None
    area, error = delong(y, probability, weights=weights)
    ks = ranking_metrics(y, probability, KS_RESAMPLES, weights=weights)["ks"]
    return {"auc": Figure(area.value, error), "ks": Figure(ks.value, (ks.high - ks.low) / (2 * Z))}


def bin_totals(bins: Sequence[int] | np.ndarray | pd.Series, size: int, rows: pd.DataFrame) -> list[float]:
    return list(effective_totals(pd.Series(np.asarray(bins), rows.index), rows).reindex(range(size), fill_value=0.0))


def _scored(decider: Decider, data: Dataset, with_reasons: bool) -> pd.DataFrame:
    rows = decide(decider, encode_frame(decider.fields, data.X), with_reasons)
    return rows.assign(weight=data.rows["weight"].fillna(1.0), is_bad=data.rows["is_bad"])


def draw_up(limits: Limits, decider: Decider, data: Dataset) -> Plan:
    """The plan of a model, from its study's rows."""
    study = data.study
    train = _scored(decider, data.split("train").at_most(BASELINE_ROWS, seed=0), with_reasons=True)
    test = _scored(decider, data.split("test"), with_reasons=False)
    edges = np.unique(np.quantile(train["probability"], np.arange(1, SCORE_BINS) / SCORE_BINS).round(4))
    declined = train[train["decision"] == DECLINE]
    panel_window = re.search(r" within (\d+) months$", study.outcome)
    return Plan(
        limits,
        window_months=int(panel_window[1]) if panel_window else None,
        periods=sorted(set(data.split("train", "test").rows["period"])),
        controls={attribute.name: attribute.reference for attribute in study.attributes if not attribute.parts},
        score_edges=edges.tolist(),
        score_counts=bin_totals(np.searchsorted(edges, train["probability"]), len(edges) + 1, train),
        feature_counts={
            known.name: bin_totals(train[f"bin:{known.name}"], known.bins.size, train)
            for known in decider.model.profiles
            if known.name in decider.model.used_features
        },
        decision_counts=bin_totals(train["decision"], 3, train),
        reason_counts={str(code): n for code, n in effective_totals(declined["reason"], declined).items()},
        ranking=ranking_figures(test),
        ranking_of_booked=ranking_figures(test[test["decision"] != DECLINE]),
    )


def build(stage: Stage) -> None:
    candidate = stage.inputs.result("model_version", stage.key, Candidate)
    assert candidate is not None
    kept = store.study_folder(stage.home, stage.key) / candidate.version / PLAN_FILE
    if kept.exists():
        plan = read_plan(kept)
    else:
        rules = read_rules(stage.inputs.study_file(stage.key, store.RULES))
        decider = Decider(read_model(stage.inputs, stage.key, candidate.model), rules.models[candidate.model])
        plan = draw_up(Limits.of(stage.study), decider, load_dataset(stage.inputs, stage.key))
        plan.window_months = plan.window_months or stage.study.window_months
    write_json(stage.study_file(PLAN_FILE), asdict(plan))
    stage.keep(plan.limits)
