"""What a credit policy decides on a study's own rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.models.versions import approval, store
from mortgage_assets.scoring.drafting import add_knock_outs
from mortgage_assets.scoring.fields import Checker, Field, encode_frame
from mortgage_assets.scoring.policy import DECLINE, NEVER, CutOff, KnockOut, apply_knock_outs
from mortgage_assets.scoring.rules import read_rules
from mortgage_assets.settings.policy import KnockOutSettings
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.reader import Reader

DECISIONS_FILE = "decisions.parquet"


@dataclass
class Screening:
    """What some knock-out rules say of each row of a dataset."""

    fields: dict[str, Field]
    rules: list[KnockOut]
    """Those whose column the dataset has."""
    is_met: np.ndarray
    """[row, rule]"""
    is_untestable: np.ndarray

    @property
    def is_knocked_out(self) -> np.ndarray:
        return np.asarray(self.is_met.any(axis=1))


def screen(data: Dataset, fields: list[Field], rules: list[KnockOut]) -> Screening:
    rules = [rule for rule in rules if rule.column in data.X]
    tested = [own for own in fields if own.name in [rule.column for rule in rules]]
    matrix = encode_frame(tested, data.X)
    is_special = Checker(tested).is_special(matrix)
    found = apply_knock_outs(rules, [own.name for own in tested], matrix, is_special)
    return Screening({own.name: own for own in fields}, rules, found.is_met, np.asarray(found.is_untested.any(axis=1)))


def screen_by_settings(data: Dataset, given: list[KnockOutSettings]) -> Screening:
    fields = []
    for feature in data.study.features:
        categories = data.X[feature.name].astype("category").cat.categories if feature.kind == "category" else ()
        fields.append(Field(feature, [str(text) for text in categories]))
    return screen(data, fields, add_knock_outs(fields, data.study, given))


@dataclass
class Policy:
    """One model's policy, and what it decides on each row of the dataset."""

    rule: str
    cut_off: CutOff
    screening: Screening
    probability: np.ndarray

    def decide(self, threshold: float | None = None) -> np.ndarray:
        """By its own cut-off, or by another."""
        cut_off = self.cut_off if threshold is None else CutOff(threshold, self.cut_off.refer_threshold)
        return cut_off.decide(self.probability, self.screening.is_knocked_out, self.screening.is_untestable)


def approved_policy(home: Home, data: Dataset, probability: np.ndarray) -> Policy:
    """The approved version keeps the policy that it was approved with."""
    version = approval.approved(home, data.study.name)
    assert version is not None
    rules = read_rules(store.verified_file(store.folder_of(home, version), version, store.RULES))
    own = rules.models[version.model]
    return Policy("given", own.cut_off, screen(data, own.fields, own.knock_outs), probability)


def illustrative_column(model: str) -> str:
    return f"{model} illustrative"


def decisions(reader: Reader, study: str, model: str, illustrative: bool = False) -> np.ndarray:
    """APPROVE, REFER or DECLINE for each row of the study's dataset. The caller needs the step `cutoffs`.

    Args:
        reader: The warehouse.
        study: The study's name.
        model: Any model that has predictions.
        illustrative: Use the illustrative cut-off, where the model has one.
    """
    column = illustrative_column(model) if illustrative else model
    return pd.read_parquet(reader.study_file(study, DECISIONS_FILE), columns=[column])[column].to_numpy()


def declined(reader: Reader, study: str, model: str, illustrative: bool = False) -> np.ndarray:
    """Which rows of the dataset the cut-off or a knock-out rule declines. A referral is not a decline."""
    return np.asarray(decisions(reader, study, model, illustrative) == DECLINE)


def load_cut_offs(reader: Reader, study: str) -> dict[str, CutOff]:
    rows = reader.read(CUTOFFS, study).fillna({"refer_threshold": NEVER}).to_dict("records")
    return {row["model"]: CutOff(row["threshold"], row["refer_threshold"]) for row in rows}
