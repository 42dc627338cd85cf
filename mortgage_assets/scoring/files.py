"""Score a whole file. One that is wrong as a whole is refused, and then nothing is written."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError, UsageError
from mortgage_assets.scoring.applications import Batch
from mortgage_assets.scoring.decider import Decisions
from mortgage_assets.scoring.fields import FAR_BELOW, decode_column
from mortgage_assets.scoring.policy import DECLINE, REFER
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.warehouse.schema import FORMULA_START

LEAST_ROWS_FOR_UNIT = 5
"""Fewer odd values than this are single mistakes, which are referred."""
BATCHES_AHEAD = 6
"""About as many as can be read while the model's libraries load."""
SAMPLED_VALUES = 1000
"""From each batch, to take a column's median from."""
_OUR_OWN_WORDS = ("decision", "model_version", "flags", "referred_because")


class FileCheck:
    """Gathers, batch by batch, what shows only in a file as a whole."""

    def __init__(self, scorer: Scorer, path: Path) -> None:
        self._scorer, self._name = scorer, path.name
        self._ids: list[pa.Array] = []
        self._samples: list[np.ndarray] = []
        self.rows = 0
        self.has_ids = True
        self.decisions = np.zeros(3, np.int64)
        self.flags: Counter[str] = Counter()
        self._known = np.zeros(len(scorer.decider.fields), np.int64)
        self._mistaken = np.zeros(len(scorer.decider.fields), np.int64)
        self._unreadable = np.zeros(len(scorer.decider.fields), np.int64)
        self._counts = {known.name: np.zeros(len(known.counts)) for known in scorer.model.profiles}

    def add(self, batch: Batch, found: Decisions) -> None:
        decider, checked = self._scorer.decider, found.checked
        self.rows += len(batch.matrix)
        self.has_ids = batch.has_ids
        if batch.has_ids:
            self._ids.append(batch.ids)
        self.decisions += np.bincount(found.decision, minlength=3)
        self.flags.update({flag: int(rows.sum()) for flag, _, rows in decider.remarks(found)})
        mistaken = (checked.flags["impossible"] | checked.flags["wrong_unit"]).sum(axis=0)
        self._mistaken += mistaken
        self._unreadable += checked.flags["not_a_number"].sum(axis=0)
        self._known += mistaken + len(batch.matrix) - np.isnan(checked.matrix).sum(axis=0)
        sample = checked.matrix[:: max(1, len(batch.matrix) // SAMPLED_VALUES)]
        self._samples.append(np.where(decider.checker.is_special(sample), np.nan, sample))
        for place, known in enumerate(self._scorer.model.profiles):
            self._counts[known.name] += known.count(decode_column(decider.fields[place], checked.matrix[:, place]))

    def refuse_if_wrong(self) -> None:
        """Raise if an id is repeated, or a column has no number or is in another unit than in training."""
        self._refuse_repeated_ids()
        for own, unreadable, known_values in zip(
            self._scorer.decider.fields, self._unreadable, self._known, strict=True
        ):
            if unreadable >= LEAST_ROWS_FOR_UNIT and not known_values:
                raise MortgageError(
                    f"{self._name} has text and not one number for {own.name}. Check that the columns are under the "
                    "right headings, and score again. Nothing was scored."
                )
        medians = pd.DataFrame(np.vstack(self._samples)).median().to_numpy()
        for place, known in enumerate(self._scorer.model.profiles):
            own = self._scorer.decider.fields[place]
            if own.most is None or self._known[place] < LEAST_ROWS_FOR_UNIT or not isinstance(known.typical, float):
                continue
            is_mostly_mistaken = self._mistaken[place] > self._known[place] / 2
            is_beyond_deciles = bool(known.edges) and not known.edges[0] <= medians[place] <= known.edges[-1]
            ratio = medians[place] / known.typical if medians[place] > 0 and known.typical > 0 else 1
            if is_mostly_mistaken or (own.feature.unit and is_beyond_deciles and not 1 / FAR_BELOW < ratio < FAR_BELOW):
                say = own.feature.say
                raise MortgageError(
                    f"{self._name} seems to have {own.name} in another unit than the training data, where it ran from "
                    f"{known.low:,.10g} to {known.high:,.10g} and was typically {say(known.typical)}. Convert the "
                    "column and score again. Nothing was scored."
                )

    def _refuse_repeated_ids(self) -> None:
        ids = pa.chunked_array(self._ids, pa.string())
        counts = pc.value_counts(ids.filter(pc.not_equal(ids, "")))
        repeated = counts.filter(pc.greater(counts.field("counts"), 1)).field("values")
        if len(repeated):
            rows = np.flatnonzero(pc.equal(ids, repeated[0]).to_numpy())[:2] + 1
            others = f", and {len(repeated) - 1:,} more ids are repeated" if len(repeated) > 1 else ""
            raise MortgageError(
                f"{self._name} has the id '{repeated[0]}' repeated, in rows {rows[0]} and {rows[1]}{others}. An "
                "application can have only one decision, so give each row an id of its own. Nothing was scored."
            )

    def remarks(self) -> list[str]:
        from mortgage_assets.stats import drift

        scorer = self._scorer
        remarks = [
            f"{_rows(self.rows)} scored by {scorer.model.name} of {scorer.record.study}, version {scorer.version}: "
            f"{self.decisions[DECLINE]:,} declined and {self.decisions[REFER]:,} referred. " + _policy_in_words(scorer)
        ]
        if not self.has_ids:
            wanted = f" ({scorer.rules.id_column})" if scorer.rules.id_column else ""
            remarks.append(f"{self._name} has no id column{wanted}, so row_id is the row's number, from 1.")
        if blank := sum(pc.sum(pc.equal(ids, "")).as_py() for ids in self._ids):
            remarks.append(f"The id is empty in {_rows(blank)}. The output has the rows in the file's order.")
        remarks += [f"Flagged {flag}: {_rows(rows)}." for flag, rows in self.flags.items() if rows]
        for known in scorer.model.profiles:
            index, noise = drift.psi(known.counts, self._counts[known.name])
            reading = drift.reading(index, noise, scorer.rules.psi_watch, scorer.rules.psi_act)
            if reading != "stable":
                remarks.append(f"Drift from the training data in {known.name}: PSI {index:.2f} ({reading}).")
        if scorer.record.is_simulated:
            remarks.append("The model was fitted on SIMULATED data.")
        return remarks


def _policy_in_words(scorer: Scorer) -> str:
    """The version's cut-off, referral band and knock-out rules, on the scale on which they were set."""
    rules, policy = scorer.decider.rules, scorer.record.settings.get("policy", {})
    cut_off = f"from a probability of {min(scorer.threshold, 1):.4g}"
    if policy.get("min_score") is not None:
        cut_off = f"under {policy['min_score']:g} points"
    sentence = f"The policy declines {cut_off}"
    if columns := list(dict.fromkeys(rule.column for rule in rules.knock_outs)):
        sentence += f" or by a knock-out rule ({', '.join(columns)})"
    if policy.get("refer_below_score") is not None:
        sentence += f", and refers under {policy['refer_below_score']:g} points"
    elif rules.cut_off.refer_threshold < scorer.threshold:
        sentence += f", and refers from a probability of {rules.cut_off.refer_threshold:.4g}"
    return f"{sentence}."


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def score_file(scorer: Scorer, path: Path, out: Path, keep: Callable[[Batch], None] | None = None) -> list[str]:
    """Stream a file's decisions to CSV or Parquet, which appears only when whole.

    Args:
        scorer: The version that decides.
        path: The applications.
        out: Where the decisions go.
        keep: Called with each batch of applications.

    Returns:
        Remarks for the user.
    """
    if out.suffix.lower() not in (".csv", ".parquet") or out.resolve() == path.resolve():
        raise UsageError("--out must be another file, ending in .csv or .parquet.")
    is_csv = out.suffix.lower() == ".csv"
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    notes: list[str] = []
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with ExitStack() as stack:
            batches = stack.enter_context(_read_ahead(scorer.read_file(path, notes)))
            check = FileCheck(scorer, path)
            writers: list[pa_csv.CSVWriter | pq.ParquetWriter] = []

            def write(batch: Batch, found: Decisions) -> None:
                table = scorer.as_table(batch.ids, found)
                if not writers:
                    kind = pa_csv.CSVWriter if is_csv else pq.ParquetWriter
                    writers.append(stack.enter_context(kind(draft, table.schema)))
                writers[0].write_table(_as_text(table) if is_csv else table)
                check.add(batch, found)
                if keep:
                    keep(batch)

            # The last batch is written while this one is decided.
            with ThreadPoolExecutor(1) as behind:
                writing: Future[None] | None = None
                for batch in batches:
                    found = scorer.decider.decide(batch.matrix)
                    if writing:
                        writing.result()
                    writing = behind.submit(write, batch, found)
                if not writing:
                    raise MortgageError(f"{path.name} has no applications.")
                writing.result()
        check.refuse_if_wrong()
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    return check.remarks() + notes


@contextmanager
def _read_ahead(batches: Iterator[Batch]) -> Iterator[Iterator[Batch]]:
    """The same batches, which another thread starts to read at once."""
    reader = ThreadPoolExecutor(1)
    pending = deque(reader.submit(next, batches, None) for _ in range(BATCHES_AHEAD))

    def in_order() -> Iterator[Batch]:
        while batch := pending.popleft().result():
            pending.append(reader.submit(next, batches, None))
            yield batch

    try:
        yield in_order()
    finally:
        reader.shutdown(cancel_futures=True)


def _as_text(table: pa.Table) -> pa.Table:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    for place, name in enumerate(table.column_names):
        column = table[name]
        if column.type != pa.string() or name in _OUR_OWN_WORDS:
            continue
        first_letters = pc.unique(pc.utf8_slice_codeunits(column, 0, 1))
        if pc.any(pc.match_substring_regex(first_letters, FORMULA_START)).as_py():
            table = table.set_column(place, name, pc.replace_substring_regex(column, FORMULA_START, r"'\0"))
    return table
