"""One loan or application in full: inputs, points, the statement of reasons, and how its label came about."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.models.versions import store
from mortgage_assets.scoring import choosing, results
from mortgage_assets.scoring.fields import decode_frame, encode_frame
from mortgage_assets.scoring.reasons import CREDIT_SCORE_NOTE
from mortgage_assets.scoring.scored import find_scored
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.interface import SOURCES, Source
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.studies.tables import STUDY_DATASET
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.home import Home

USUAL_HORIZON_MONTHS = 24


@dataclass
class Loan:
    """A loan in one of the sources that keep histories."""

    sources: list[Source]
    """Its own source first, then any that pools it with others."""
    origination: pa.Table
    history: dict[str, pd.DataFrame]


def _table(frame: pd.DataFrame) -> str:
    cells = frame.astype(object).where(frame.notna(), "")
    return str(cells.to_markdown(index=False, tablefmt="simple", disable_numparse=True))


def _find_loan(home: Home, row_id: str, study: str | None) -> Loan | None:
    loan = None
    for source in sorted(SOURCES.values(), key=lambda source: len(source.families)):
        if look_up := source.offer("loan_history"):
            settings = home.settings.studies.get(study or source.built_in_study)
            if found := look_up(home, row_id, settings.horizon_months if settings else USUAL_HORIZON_MONTHS):
                loan = loan or Loan([], *found)
                loan.sources.append(source)
    return loan


def _studies_with(home: Home, row_id: str, loan: Loan | None, study: str | None) -> list[str]:
    """The studies that have a model and could explain this row."""
    if loan:
        sources = [source.name for source in loan.sources]
        holders = [name for name, settings in home.settings.studies.items() if settings.source in sources]
    else:
        with connect(home, STUDY_DATASET) as connection:
            query = "SELECT study FROM study_dataset WHERE row_id = ? ORDER BY 1"
            holders = [name for (name,) in connection.execute(query, [row_id]).fetchall()]
    holders = [name for name in holders if name in store.studies_with_versions(home) and study in (None, name)]
    built_in = loan.sources[0].built_in_study if loan else None
    return [built_in] if built_in in holders else holders


def explain(
    home: Home,
    row_id: str,
    study: str | None = None,
    model: str | None = None,
    version: str | None = None,
    in_study: bool = False,
) -> str:
    """Explain the application with this id that was scored last, or else the study's own row.

    Args:
        home: The home.
        row_id: The id, as the output of scoring or the view `study_dataset` has it.
        study: By default the study that has the row.
        model: One of the version's challengers.
        version: By default the one that scored the application; for a study's row, the one that scores now.
        in_study: Take the study's own row, although an application with the same id was scored.
    """
    study = choosing.choose_study(home, study) if study else None
    loan = _find_loan(home, row_id, study)
    scored = None if in_study else find_scored(home, row_id, study)
    if scored:
        chosen = version or (scored.version.partition("-")[0] if model else scored.version)
        scorer = choosing.open_scorer(home, scored.study, model, chosen)
        parts = [
            _decision(home, scorer, row_id, scored.inputs),
            f"It was scored from {scored.file} on {scored.scored_at:%Y-%m-%d at %H:%M} UTC, by {scored.version}.",
        ]
    else:
        holders = _studies_with(home, row_id, loan, study)
        if len(holders) > 1:
            raise UsageError(f"The studies {', '.join(holders)} each have a row {row_id}. Choose one with --study.")
        if not holders and not loan:
            where = f"the study {study}" if study else "any vintage or any study with a model"
            raise MortgageError(f"No loan or row '{row_id}' is in {where}, or among the applications that were scored.")
        if holders:
            parts = _study_row(home, choosing.open_scorer(home, holders[0], model, version), row_id, loan)
        else:
            parts = [f"{row_id}: no model is built."]
    if loan:
        parts += [f"{heading}\n{_table(frame)}" for heading, frame in loan.history.items()]
        if not loan.history:
            parts.append("It has no labels, because its performance file is not loaded.")
    return "\n\n".join(parts)


def _study_row(home: Home, scorer: Scorer, row_id: str, loan: Loan | None) -> list[str]:
    data = load_dataset(home, scorer.record.study)
    row_id = row_id.upper() if loan else row_id
    found = data.take(data.rows["row_id"] == row_id)
    inputs = found.X
    if loan:  # It may be outside the study's sample.
        inputs = decode_frame(scorer.decider.fields, scorer.reader.read_table(loan.origination).matrix)
    parts = [_decision(home, scorer, row_id, inputs)]
    for split, is_bad in found.rows[["split", "is_bad"]].itertuples(index=False):
        if pd.isna(is_bad):
            parts.append(f"Outcome ({data.study.outcome}): not known yet.")
        else:
            parts.append(f"Outcome ({data.study.outcome}): {'yes' if is_bad else 'no'}. It is among the {split} rows.")
    return parts


def _decision(home: Home, scorer: Scorer, row_id: str, inputs: pd.DataFrame) -> str:
    decider = scorer.decider
    if absent := [own.name for own in decider.fields if own.is_feature and own.name not in inputs]:
        raise MortgageError(f"Version {scorer.version} needs {', '.join(absent)}, which is not kept for {row_id}.")
    matrix = encode_frame(decider.fields, inputs)
    [result] = scorer.as_table(pa.array([row_id]), decider.decide(matrix)).to_pylist()
    simulated = " (SIMULATED data)" if scorer.record.is_simulated else ""
    lines = [
        f"{row_id}, by {scorer.model.name} of the study {scorer.record.study}, version {scorer.version}{simulated}",
        choosing.standing(home, scorer),
        f"Probability {result['probability']:.4f}, {result['points']} points: {result['decision']} "
        f"(the cut-off is {scorer.threshold:.4f})",
    ]
    if "grade" in result:
        lines.append(f"Grade: {result['grade']}")
    if result["flags"]:
        lines.append(f"Flags: {result['flags']}")
    lines.append(f"\n{_table(_inputs_table(scorer, inputs, matrix))}\n")
    if result["decision"] == "decline":
        lines.append("Statement of reasons. The principal reasons for this decision are:")
        given = [result[name] for name in results.REASON_COLUMNS if result[name]]
        lines += [f"  {rank}. {reason}" for rank, reason in enumerate(given, 1)]
        if any("credit score" in own.feature.label for own in decider.fields):
            lines.append(CREDIT_SCORE_NOTE)
    elif result["decision"] == "refer":
        lines.append(f"Referred to an underwriter. {result['referred_because']}.")
    else:
        lines.append("Approved, so there are no reasons.")
    return "\n".join(lines)


def _inputs_table(scorer: Scorer, inputs: pd.DataFrame, matrix: np.ndarray) -> pd.DataFrame:
    fields = scorer.decider.fields
    seen, values, _ = scorer.shapley_values(matrix)
    points = scorer.model.points_by_feature(decode_frame(fields[: seen.shape[1]], seen))
    rows = []
    for place, own in enumerate(fields):
        value = own.value(float(matrix[0, place]))
        if matrix[0, place] == own.unlisted:
            value = inputs[own.name].iloc[0]
        is_used = own.name in scorer.model.used_features
        row = {"input": own.feature.label, "value": own.feature.say(value)}
        if np.isinf(matrix[0, place]):
            row["value"] = "not a number"
        if points is not None:
            row["points"] = str(points[own.name].iloc[0]) if is_used else ""
        row["log-odds against the baseline"] = f"{values[0, place]:+.3f}" if is_used else "not in the score"
        rows.append(row)
    return pd.DataFrame(rows)
