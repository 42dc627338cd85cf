"""Findings about a study as a whole."""

from typing import get_args

from mortgage_assets.warehouse.finding import Finding, Question

SIMULATED = Finding(
    "simulated",
    None,
    "undetermined",
    "high",
    "The data is simulated, so the results say nothing about real loans.",
    "Run the study on real data.",
)
NO_MODEL = Finding(
    "no_model",
    "performance",
    "undetermined",
    "high",
    "No model could be tested: {reason}.",
    "Supply more rows of both outcomes, and at least one usable feature.",
)
NO_MODEL_TO_AUDIT = Finding(
    "no_model_to_audit",
    "model_fairness",
    "undetermined",
    "note",
    "There is no model whose decisions could be audited.",
    "Supply enough data to fit one, or bring your own score to `mortgage validate`.",
)
NOT_AUDITED = Finding(
    "not_audited",
    "model_fairness",
    "undetermined",
    "high",
    "The data has no protected attribute, so the model's fairness was not audited directly.",
    "Audit the model on applicants whose attributes are known, and record where in `fairness.audited_elsewhere`.",
)
AUDITED_ELSEWHERE = Finding(
    "audited_elsewhere",
    "model_fairness",
    "clear",
    "note",
    "The data has no protected attribute, and the settings record an audit elsewhere: {where}",
)
PERIODS_CHOSEN = Finding("periods_chosen", None, "remark", "medium", "{note}")
NOT_RUN = {
    question: Finding(
        f"{question}_not_run",
        question,
        "undetermined",
        "high",
        "Some steps have not run: {steps}.",
        "Run `mortgage run`.",
    )
    for question in get_args(Question)
}
ALL = (SIMULATED, NO_MODEL, NO_MODEL_TO_AUDIT, NOT_AUDITED, AUDITED_ELSEWHERE, PERIODS_CHOSEN, *NOT_RUN.values())
