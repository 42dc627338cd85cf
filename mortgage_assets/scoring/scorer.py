"""Score new applications with a study's model, cut-off and reasons."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq
from scipy.special import logit

from mortgage_assets.analyses.performance import stability
from mortgage_assets.analyses.performance.verdict import champion
from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.models import MODELS
from mortgage_assets.models.model import read_model
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.scoring.applications import agency_members, prepare, read_applications, source_of
from mortgage_assets.scoring.reasons import MAX_REASONS, Explainer
from mortgage_assets.sources.reading.columns import category_key
from mortgage_assets.sources.reading.table_file import TableFile
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.schema import FORMULA_START


class Scorer:
    """A study's model as it decides. A row gets the same answer alone as in any batch."""

    def __init__(self, home: Home, study: str | None = None, model: str | None = None) -> None:
        name = home.choose_study(study)
        if model and model not in MODELS:
            raise UsageError(f"'{model}' is no model that can score. {nearest(model, MODELS)}")
        with home.lock(f"study-{name}"):
            home.require("cutoffs", name)
            self.model = read_model(home, name, model or champion(home, name))
            self.threshold = float(home.read(CUTOFFS, name).set_index("model").at[self.model.name, "threshold"])
            self.data = load_dataset(home, name)
            self._stored = pd.read_parquet(home.study_file(name, f"{self.model.name}.parquet"))["probability"]
        self.home, self.study = home, self.data.study
        self.settings = home.settings.studies[name]

    @cached_property
    def explainer(self) -> Explainer:
        is_train = self.data.rows["split"] == "train"
        train, p = self.data.inputs[is_train], self._stored[is_train].to_numpy()
        return Explainer(self.model, self.threshold, train, p, self.settings.reasons)

    def features(self, frame: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
        """Row ids and model inputs for a frame that has the study's columns."""
        mixed = {name: "str" for name, kind in frame.dtypes.items() if kind == "object"}
        table = TableFile(Path("the frame")).tidy(pa.Table.from_pandas(frame.astype(mixed), preserve_index=False), True)
        ids, X = prepare(self.study, table)
        return ids, self._respell(X)

    def score(self, frame: pd.DataFrame) -> pd.DataFrame:
        """row_id, probability, points, decision, reason_1 to reason_4 and flags, on the frame's own index."""
        return self.decide(*self.features(frame)).to_pandas().set_axis(frame.index)

    def contributions(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Shapley values in log-odds against the reference group, with that group's mean log-odds as `base`."""
        values, base = self.explainer.contributions(self.features(frame)[1])
        return values.assign(base=base).set_axis(frame.index)

    def _respell(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give categories their spelling in training."""
        for feature, known in zip(self.model.features, self.model.profiles, strict=True):
            if known.categories is not None:
                column = X[known.name].astype("category").array
                spelling = {category_key(words): code for code, words in feature.names.items()}
                spelling |= {category_key(text): text for text in known.categories}
                texts = [spelling.get(category_key(text), text) for text in column.categories]
                X[known.name] = pd.Categorical(pd.array(texts, "str")).take(column.codes, allow_fill=True)
        return X

    def decide(self, ids: pd.Series, X: pd.DataFrame) -> pa.Table:
        estimator, scale = self.model.estimator, self.model.provenance["settings"]["scorecard"]
        p = self.model.probability(X)
        if isinstance(estimator, Scorecard):
            points = estimator.points(X)
        else:
            doublings = (-logit(p.clip(1e-12, 1 - 1e-12)) - math.log(scale["base_odds"])) / math.log(2)
            points = np.round(scale["base_points"] + scale["pdo"] * doublings).astype(np.int64)
        declined = np.flatnonzero(p >= self.threshold)
        places, sentences = np.full((MAX_REASONS, len(X)), -1), pa.array([], pa.string())
        if len(declined):
            found = self.explainer.reasons(X.iloc[declined])
            places[found["rank"] - 1, declined[found["row"]]] = np.arange(len(found))
            sentences = pa.array(found["reason"], pa.string())
            if (places[0, declined] < 0).any():
                raise MortgageError("A declined row has no feature that could be given as a reason.")
        return pa.table(
            {"row_id": pa.array(ids, pa.string()), "probability": p, "points": points}
            | {"decision": pc.if_else(p >= self.threshold, "decline", "approve")}
            | {f"reason_{rank}": sentences.take(pa.array(at, mask=at < 0)) for rank, at in enumerate(places, 1)}
            | {"flags": self._flags(X)}
        )

    def _flags(self, X: pd.DataFrame) -> pa.Array:
        raised = {f"{kind}:{k.name}": rows for k in self.model.profiles for kind, rows in k.flags(X[k.name]).items()}
        texts = np.full(len(X), ("simulated_model;" if self.study.is_simulated else ""), object)
        for name, rows in raised.items():
            texts[rows] += f"{name};"
        return pc.utf8_rtrim(pa.array(texts, mask=texts == "", type=pa.string()), ";")

    def score_file(self, path: Path, out: Path) -> list[str]:
        """Stream a file's decisions to CSV or Parquet, which appears only when whole. Returns remarks for the user."""
        if out.suffix.lower() not in (".csv", ".parquet") or out.resolve() == path.resolve():
            raise UsageError("--out must be another file, ending in .csv or .parquet.")
        is_csv, draft = out.suffix.lower() == ".csv", out.with_name(f".{out.name}.{os.getpid()}")
        counts, tally, writer = {k.name: np.zeros(len(k.counts)) for k in self.model.profiles}, Counter[str](), None
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            for ids, X in _ahead(read_applications(self.study, path, self.home)):
                table = self.decide(ids, X := self._respell(X))
                writer = writer or (pa_csv.CSVWriter if is_csv else pq.ParquetWriter)(draft, table.schema)
                writer.write_table(_as_text(table) if is_csv else table)
                tally.update(rows=len(X), declined=len(X) - table["reason_1"].null_count)
                for known in self.model.profiles:
                    counts[known.name] += known.count(X[known.name])
                    tally.update(
                        {f"{kind}:{known.name}": int(at.sum()) for kind, at in known.flags(X[known.name]).items()}
                    )
            assert writer is not None
            writer.close()
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
        remarks = [
            (
                f"{tally.pop('rows'):,} rows scored by {self.model.name} of {self.study.name}, and "
                f"{tally.pop('declined'):,} declined at a probability of {self.threshold:.4g} or more."
            )
        ]
        remarks += [f"Flagged {flag}: {rows:,} rows." for flag, rows in tally.items() if rows]
        for known in self.model.profiles:
            index, noise = stability.psi(known.counts, counts[known.name])
            if (reading := stability.reading(index, noise, self.settings.validation)) != "stable":
                remarks.append(f"Drift from the training data in {known.name}: PSI {index:.2f} ({reading}).")
        return remarks + ["The model was fitted on SIMULATED data."] * self.study.is_simulated


def _ahead(batches: Iterator[tuple[pd.Series, pd.DataFrame]]) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """Read the next batch while this one is scored."""
    with ThreadPoolExecutor(1) as reader:
        pending = reader.submit(next, batches, None)
        while batch := pending.result():
            pending = reader.submit(next, batches, None)
            yield batch


def _as_text(table: pa.Table) -> pa.Table:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    columns = [
        pc.replace_substring_regex(c, FORMULA_START, r"'\0") if c.type == pa.string() else c for c in table.columns
    ]
    return pa.table(columns, schema=table.schema)


def study_for(home: Home, path: Path) -> str | None:
    """The only study whose source an agency's file is from, if there is just one."""
    if len(built := list(home.built("cutoffs"))) > 1:
        sources = set(map(source_of, agency_members(path, home)))
        built = [
            name for name in built if name in home.settings.studies and home.settings.studies[name].source in sources
        ]
    return built[0] if len(built) == 1 else None


def load_model(
    study: str | None = None, model: str | None = None, home: str | os.PathLike[str] | None = None
) -> Scorer:
    """A study's champion, or the model that is named, ready to score a DataFrame."""
    return Scorer(Home(home), study, model)
