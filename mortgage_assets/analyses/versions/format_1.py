"""The version of one format 1 study, from the files that the release left."""

import shutil
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from mortgage_assets.analyses.policy.decisions import load_cut_offs
from mortgage_assets.errors import MortgageError
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.training_rows import TRAINING_ROWS, save_fingerprints
from mortgage_assets.scoring import drafting
from mortgage_assets.scoring.policy import CutOff
from mortgage_assets.scoring.reasons import Wording
from mortgage_assets.scoring.rules import ModelRules, Rules, version_id
from mortgage_assets.settings.reasons import ReasonSettings
from mortgage_assets.settings.validation import ValidationSettings
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.home import Home


def _earlier_wording(feature: Feature, given: dict[str, str]) -> Wording:
    label = feature.label if feature.label == feature.name else feature.label[0].upper() + feature.label[1:]
    if feature.kind == "category":
        plain = f"{label}: {{value}}"
    else:
        plain = f"{label} of {{value}}" + {0: "", 1: " is too high", -1: " is too low"}[feature.direction]
    sentence = given.get(feature.name, feature.reason) or plain
    unknown = given.get(f"{feature.name}_unknown", f"{label} not available")
    return Wording(feature.story or feature.name, feature.reason_code, unknown, unknown, sentence, sentence, sentence)


def _earlier_rules(home: Home, data: Dataset, model: Model, cut_off: CutOff, settings: ReasonSettings) -> ModelRules:
    stored = pd.read_parquet(home.study_file(data.study.name, f"{model.name}.parquet"))
    probability = stored["probability"][data.rows["split"] == "train"].to_numpy()
    return ModelRules(
        [drafting.plain_field(feature, known) for feature, known in zip(model.features, model.profiles, strict=True)],
        cut_off,
        [],
        [_earlier_wording(feature, settings.wording) for feature in model.features],
        drafting.baselines(model, data.split("train"), probability, cut_off.threshold, settings.reference),
        approves_nobody=bool(probability.min() >= cut_off.threshold),
        cites_any_gap=True,
    )


def keep_study(home: Home, study: str) -> None:
    """Store a study's version. One whose files are damaged could not score either, and is left to be rebuilt."""
    settings = home.settings.studies.get(study)
    limits = settings.validation if settings else ValidationSettings()
    try:
        data, champion = load_dataset(home, study), home.require("metrics", study).facts["champion"]
        rules = Rules(data.study.source, data.study.id_column, data.study.decimal, limits.psi_watch, limits.psi_act)
        for name, cut_off in load_cut_offs(home, study).items():
            if home.manifest(name, study):  # The user's own score has a cut-off and no model.
                reasons = settings.reasons if settings else ReasonSettings()
                rules.models[name] = _earlier_rules(home, data, read_model(home, study, name), cut_off, reasons)
        findings = home.read(FINDINGS, study)
    except (MortgageError, FileNotFoundError, pa.ArrowInvalid):
        return
    drafts = home.new_scratch("upgrade")
    drafts.mkdir()
    try:
        rules.save(drafts / store.RULES)
        save_fingerprints(drafts / TRAINING_ROWS, data.study.features, data.split("train"))
        models = {f"{name}.json": home.study_file(study, f"{name}.json") for name in rules.models}
        version = store.Version(
            version_id(champion, drafts / store.RULES, models),
            study,
            champion,
            rules.models[champion].cut_off.threshold,
            list(rules.models),
            settings.model_dump() if settings else {},
            data.study.inputs,
            store.Review(findings["message"][findings["severity"] == "high"].tolist()),
            data.study.is_simulated,
        )
        documents = {
            TRAINING_ROWS: drafts / TRAINING_ROWS,
            store.REPORT: home.reports / f"{study}.html",
            store.CARD: home.reports / f"{study}.md",
        }
        store.add_version(
            home,
            replace(version, created_at=home.require("cutoffs", study).built_at),
            models | {store.RULES: drafts / store.RULES},
            {name: path for name, path in documents.items() if path.exists()},
        )
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
