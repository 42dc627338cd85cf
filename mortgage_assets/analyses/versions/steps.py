"""Fix the candidate's id before the report shows it, and keep the candidate once the report is written."""

from pathlib import Path

from mortgage_assets.analyses.conclusions.result import Conclusions
from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.policy.decisions import load_cut_offs
from mortgage_assets.analyses.versions.results import Candidate, Comparison, Kept
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.training_rows import TRAINING_ROWS, save_fingerprints
from mortgage_assets.scoring.drafting import draft_rules
from mortgage_assets.scoring.policy import RatingScale
from mortgage_assets.scoring.rules import Rules, version_id
from mortgage_assets.studies.dataset import load_dataset, load_study
from mortgage_assets.warehouse.stage import Stage

NOT_REVIEWED = "The study's conclusions were not built, so nothing shows that this version is sound."


def _model_files(stage: Stage, names: list[str]) -> dict[str, Path]:
    return {f"{name}.json": stage.inputs.study_file(stage.key, f"{name}.json") for name in names}


def draft(stage: Stage) -> None:
    data, settings = load_dataset(stage.inputs, stage.key), stage.study
    predictions, cut_offs = load_predictions(stage.inputs, stage.key), load_cut_offs(stage.inputs, stage.key)
    train, is_train = data.split("train"), (data.rows["split"] == "train").to_numpy()
    rules = Rules(
        data.study.source,
        data.study.id_column,
        data.study.decimal,
        settings.validation.psi_watch,
        settings.validation.psi_act,
        RatingScale.of(settings.policy.grades),
    )
    for name in fitted_names():
        model = read_model(stage.inputs, stage.key, name)
        probability = predictions[name]["probability"].to_numpy()[is_train]
        rules.models[name] = draft_rules(model, train, probability, cut_offs[name], settings)
    rules.save(stage.study_file(store.RULES))
    save_fingerprints(stage.study_file(TRAINING_ROWS), data.study.features, train)
    champion, names = load_review(stage.inputs, stage.key).champion, list(rules.models)
    version = version_id(champion, stage.study_file(store.RULES), _model_files(stage, names))
    stage.keep(Candidate(version, champion, cut_offs[champion].threshold, names))


def _review(stage: Stage) -> store.Review:
    conclusions = stage.inputs.result("recommendations", stage.key, Conclusions)
    if not conclusions:
        return store.Review([NOT_REVIEWED])
    review = store.Review(
        [str(question) for question in conclusions.questions if question.result == "concern"],
        [str(question) for question in conclusions.questions if question.result == "undetermined"],
    )
    if load_study(stage.inputs, stage.key).is_simulated:
        review.concerns.append("It was fitted on SIMULATED data.")
    if comparison := stage.inputs.result("version_comparison", stage.key, Comparison):
        review.concerns += comparison.against_candidate
    return review


def keep(stage: Stage) -> None:
    candidate = stage.inputs.result("model_version", stage.key, Candidate)
    assert candidate is not None
    study, review = load_study(stage.inputs, stage.key), _review(stage)
    settings = stage.declared_settings
    version = store.Version(
        candidate.version,
        stage.key,
        candidate.model,
        candidate.threshold,
        candidate.models,
        settings,
        study.inputs,
        review,
        study.is_simulated,
    )
    deciding = _model_files(stage, candidate.models) | {store.RULES: stage.inputs.study_file(stage.key, store.RULES)}
    documents = {TRAINING_ROWS: stage.inputs.study_file(stage.key, TRAINING_ROWS)}
    report = stage.inputs.manifest("report", stage.key)
    if report and not report.skipped:
        documents[store.REPORT] = report.root / "reports" / f"{stage.key}.html"
        documents[store.CARD] = report.root / "reports" / f"{stage.key}.md"
    store.add_version(stage.home, version, deciding, documents)
    stage.keep(Kept(candidate.version, review))
