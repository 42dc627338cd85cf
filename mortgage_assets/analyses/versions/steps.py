"""Fix the candidate's id before the report shows it, and keep the candidate once the report is written."""

from pathlib import Path

from mortgage_assets.analyses.conclusions.result import Conclusion, Conclusions, Recorded, conclude
from mortgage_assets.analyses.performance.assessment import assess, measure
from mortgage_assets.analyses.performance.review import load_review
from mortgage_assets.analyses.policy.decisions import load_cut_offs
from mortgage_assets.analyses.versions import MONITORING_THRESHOLDS
from mortgage_assets.analyses.versions.results import Candidate, Comparison, Kept
from mortgage_assets.models.interface import fitted_names
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.versions import store
from mortgage_assets.models.versions.approval import APPROVED
from mortgage_assets.models.versions.training_rows import TRAINING_ROWS, save_fingerprints
from mortgage_assets.scoring.drafting import draft_rules
from mortgage_assets.scoring.policy import RatingScale
from mortgage_assets.scoring.rules import Rules, version_id
from mortgage_assets.sources.interface import SOURCES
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
    thresholds = [stage.declared_settings[name] for name in MONITORING_THRESHOLDS]
    version = version_id(champion, stage.study_file(store.RULES), _model_files(stage, names), thresholds)
    stage.keep(Candidate(version, champion, cut_offs[champion].threshold, names))


def _own_performance(stage: Stage, candidate: Candidate) -> list[Recorded]:
    data, settings = load_dataset(stage.inputs, stage.key), stage.study.validation
    is_test = (data.rows["split"] == "test").to_numpy()
    test, p = data.take(is_test), load_predictions(stage.inputs, stage.key)[candidate.model]["probability"][is_test]
    measured = measure(test.y, p.to_numpy(), test.weights, settings.resamples, stage.seed)
    title, limit = f"the candidate {candidate.version}", SOURCES[data.study.source].plausible_auc
    return [raised.recorded() for raised in assess(measured, title, settings, not data.study.is_decision, limit)]


def _questions(stage: Stage, conclusions: Conclusions, candidate: Candidate, is_approved: bool) -> list[Conclusion]:
    if conclusions.model == candidate.model or (is_approved and conclusions.model == APPROVED):
        return conclusions.questions
    # They are about the approved version or the user's own score, and the candidate may perform quite otherwise.
    subject = f"the candidate {candidate.version}"
    questions = [conclude("performance", subject, _own_performance(stage, candidate))]
    questions += [question for question in conclusions.questions if question.question != "performance"]
    if protected := load_study(stage.inputs, stage.key).protected_features:
        reason = f"It is fitted on protected attributes: {', '.join(protected)}."
        questions.append(Conclusion("model_fairness", subject, "concern", reason))
    return questions


def _review(stage: Stage, candidate: Candidate) -> store.Review:
    """What stands against approving the candidate."""
    conclusions = stage.inputs.result("recommendations", stage.key, Conclusions)
    comparison = stage.inputs.result("version_comparison", stage.key, Comparison)
    review = store.Review()
    if conclusions:
        is_approved = comparison is not None and comparison.approved == candidate.version
        questions = _questions(stage, conclusions, candidate, is_approved)
        review.concerns += [str(question) for question in questions if question.result == "concern"]
        review.missing_evidence += [str(question) for question in questions if question.result == "undetermined"]
    else:
        review.concerns.append(NOT_REVIEWED)
    if load_study(stage.inputs, stage.key).is_simulated:
        review.concerns.append("It was fitted on SIMULATED data.")
    if comparison:
        review.concerns += comparison.against_candidate
    return review


def keep(stage: Stage) -> None:
    candidate = stage.inputs.result("model_version", stage.key, Candidate)
    assert candidate is not None
    study, review = load_study(stage.inputs, stage.key), _review(stage, candidate)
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
    for step in stage.inputs.providers("version_document"):
        if manifest := stage.inputs.manifest(step.name, stage.key):
            documents |= {Path(name).name: manifest.root / name for name in manifest.files}
    store.add_version(stage.home, version, deciding, documents)
    stage.keep(Kept(candidate.version, review))
