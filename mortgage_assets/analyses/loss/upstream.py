"""What several of the loss steps read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import duckdb
import pandas as pd
import pyarrow.parquet as pq

from mortgage_assets.analyses.loss.tables import LOSS_SAMPLE
from mortgage_assets.errors import MortgageError
from mortgage_assets.loans.histories import connect_loans, labeled_vintages, provenance
from mortgage_assets.settings.loss import PortfolioSettings
from mortgage_assets.sources.economy.history import History, monthly_history
from mortgage_assets.sources.economy.tables import ECONOMIC_SERIES
from mortgage_assets.warehouse.stage import Stage

LOANS_AT_ONCE = 250_000
Result = TypeVar("Result")


@dataclass(frozen=True)
class AsOf:
    """The result of `loss_date`."""

    month: int
    """Months since January 1970."""


def result_of(stage: Stage, step: str, kind: type[Result]) -> Result:
    """The result of a step that this one needs."""
    result = stage.inputs.result(step, stage.key, kind)
    assert result is not None
    return result


def as_of_month(stage: Stage) -> int:
    return result_of(stage, "loss_date", AsOf).month


def requested(stage: Stage) -> PortfolioSettings:
    return stage.settings.loss.portfolios[stage.key]


def economy_until(stage: Stage, month: int | None) -> History:
    return monthly_history(stage.inputs.read(ECONOMIC_SERIES), month)


def read_sample(stage: Stage) -> pd.DataFrame:
    (path,) = stage.inputs.paths(LOSS_SAMPLE, stage.key)
    return pq.ParquetFile(path).read().to_pandas(date_as_object=False)


def each_vintage(stage: Stage) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to each vintage of each agency in turn."""
    vintages = labeled_vintages(stage.inputs)
    if not vintages:
        raise MortgageError(
            "The loss model is fitted on agency loan histories, and the home has none. Give Freddie Mac's or Fannie "
            "Mae's origination and performance files to `mortgage run`, or try `mortgage demo`."
        )
    for agency, vintage in vintages:
        with connect_loans(stage.inputs, agency, vintage, "originations", "performance", "outcomes") as connection:
            yield connection


def has_simulated_histories(stage: Stage) -> bool:
    return any(provenance(stage.inputs, *vintage).is_simulated for vintage in labeled_vintages(stage.inputs))


def in_batches(query: duckdb.DuckDBPyRelation, rows: int = LOANS_AT_ONCE) -> Iterator[pd.DataFrame]:
    """A query's rows in their order, some at a time."""
    for batch in query.to_arrow_reader(rows):
        if len(batch):
            yield batch.to_pandas(date_as_object=False)
