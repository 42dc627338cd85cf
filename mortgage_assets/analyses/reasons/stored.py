"""Why each declined test row is declined, by the very code and rules that score new applications."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.cutoffs import shown_thresholds
from mortgage_assets.analyses.reasons import findings, tables
from mortgage_assets.analyses.reasons.examples import worked_examples
from mortgage_assets.analyses.reasons.importance import additivity_gap, check_additivity
from mortgage_assets.analyses.reasons.summary import summarize
from mortgage_assets.analyses.versions.results import Candidate
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.versions.store import RULES
from mortgage_assets.scoring import drafting
from mortgage_assets.scoring.decider import Decider, Decisions
from mortgage_assets.scoring.fields import encode_frame
from mortgage_assets.scoring.policy import CutOff
from mortgage_assets.scoring.results import spell_reasons
from mortgage_assets.scoring.rules import ModelRules, read_rules
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.stage import Stage

CHECKED_ROWS = 2000
"""Declined rows whose Shapley values are added up for the gate. `shap_importance` adds up many more."""


def _for_study_rows(rules: ModelRules, data: Dataset) -> ModelRules:
    """A study's figures count every row by its score, so none is referred for its inputs here."""
    fields = [replace(own, least=None, most=None, tiny=None, is_required=False, is_usual=False) for own in rules.fields]
    return replace(rules, fields=fields, knock_outs=[rule for rule in rules.knock_outs if rule.column in data.X])


def listed_reasons(decider: Decider, found: Decisions) -> pd.DataFrame:
    """A row for each reason: row, rank, subject, cell, feature, contribution, reason and code."""
    places, sentences, codes = spell_reasons(decider, found)
    rows, ranks = np.nonzero(places >= 0)
    subjects = found.reasons[rows, ranks]
    columns = np.array([subject.column for subject in decider.subjects])[subjects]
    names = [None if subject.is_nobody_qualifies else decider.names[subject.column] for subject in decider.subjects]
    return pd.DataFrame(
        {
            "row": rows,
            "rank": ranks + 1,
            "subject": subjects,
            "cell": found.checked.matrix[rows, columns],
            "feature": pd.array(names, "str").take(subjects),
            "contribution": found.contributions[rows, ranks],
            "reason": sentences.take(places[rows, ranks]).to_pandas(),
            "code": codes.take(places[rows, ranks]).to_pandas(),
        }
    )


def build(stage: Stage) -> None:
    data, predictions = load_dataset(stage.inputs, stage.key), load_predictions(stage.inputs, stage.key)
    train, test = data.split("train"), data.split("test")
    shown = shown_thresholds(stage.inputs, stage.key)
    candidate = stage.inputs.result("model_version", stage.key, Candidate)
    assert candidate is not None
    gaps: list[float] = []
    unexplained: list[str] = []
    examples, summaries = [], []
    with stage.writer(tables.REASON_CODES) as real, stage.writer(tables.ILLUSTRATIVE_REASON_CODES) as illustrative:
        for name, stored in read_rules(stage.inputs.study_file(stage.key, RULES)).models.items():
            model, rules = read_model(stage.inputs, stage.key, name), _for_study_rows(stored, data)
            matrix = encode_frame(rules.fields, test.X)
            variants = [(real, rules)]
            threshold, is_illustrative = shown[name]
            if is_illustrative:
                on_train = predictions[name]["probability"][data.rows["split"] == "train"].to_numpy()
                baselines = drafting.baselines(model, train, on_train, threshold, stage.study.reasons.reference)
                variants.append((illustrative, replace(rules, cut_off=CutOff(threshold), baselines=baselines)))
            for write, variant in variants:
                decider = Decider(model, variant)
                found = decider.decide(matrix)
                reasons = listed_reasons(decider, found)
                given = reasons.assign(model=name, row_id=test.rows["row_id"].array[reasons["row"].to_numpy()])
                write(given.drop(columns=["row", "subject", "cell"]))
                gaps.append(_gap(decider, matrix[found.probability >= variant.cut_off.threshold][:CHECKED_ROWS]))
                unexplained += test.rows["row_id"][_lacks_a_reason(decider, found)].tolist()
            # The report shows the last variant: the illustrative one, if there is one.
            summary = summarize(decider, reasons, train, test.weights)
            summaries.append(summary.assign(model=name))
            for example in worked_examples(decider, matrix, reasons, encode_frame(rules.fields, data.X)):
                examples.append(example.assign(model=name, is_illustrative=is_illustrative))
            if name == candidate.model:
                _remark(stage, summary, reasons, test.weights)
    check_additivity(stage, gaps)
    stage.check("every_decline_has_a_reason", not unexplained, f"{len(unexplained):,} declined rows have none")
    stage.write(tables.WORKED_EXAMPLES, pd.concat(examples) if examples else [])
    stage.write(tables.REASON_SUMMARY, pd.concat(summaries).drop(columns="rows"))


def _gap(decider: Decider, matrix: np.ndarray) -> float:
    if not len(matrix):
        return 0.0
    inputs, against = decider.for_model(matrix), decider.explainer.against(0)
    return additivity_gap(against.values(inputs), against.base, decider.model.margin_of(inputs))


def _lacks_a_reason(decider: Decider, found: Decisions) -> np.ndarray:
    """A row may rightly have none only where the model replaced one of its values. Scoring refers such a row."""
    lacks = found.is_unexplained.copy()
    if lacks.any():
        lacks[lacks] = ~decider.explainer.cannot_cite(decider.for_model(found.checked.matrix[lacks])).any(axis=1)
    return lacks


def _remark(stage: Stage, summary: pd.DataFrame, reasons: pd.DataFrame, weights: np.ndarray | None) -> None:
    for kind, flagged in (
        (findings.NEEDS_WORDING, summary[summary["needs_wording"]]),
        (findings.NO_CREDIT_SENSE, summary[summary["doubt"].notna()]),
    ):
        if len(flagged):
            rows, declined = np.unique(np.concatenate(list(flagged["rows"]))), reasons["row"].unique()
            share = len(rows) / len(declined) if weights is None else weights[rows].sum() / weights[declined].sum()
            stage.find(kind, features=", ".join(flagged["feature"].unique()), share=share)
