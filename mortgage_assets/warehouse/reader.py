"""What can be read from the warehouse: all of it from a Home, and only what it declares from within a step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mortgage_assets.errors import MortgageError
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.schema import Table

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")


class Reader(ABC):
    @abstractmethod
    def manifest(self, step: str, key: str) -> Manifest | None:
        """None if the step has not run for this partition."""

    @abstractmethod
    def built(self, step: str) -> dict[str, Manifest]:
        """The partitions for which a step has results, by key."""

    @abstractmethod
    def paths(self, table: Table, key: str = "*") -> list[Path]:
        """A table's files: of one partition, or of all."""

    @abstractmethod
    def study_file(self, study: str, name: str) -> Path:
        """A file that a step stored for a study beside its tables."""

    @abstractmethod
    def new_scratch(self, label: str) -> Path:
        """A name for temporary files."""

    def read(self, table: Table, key: str = "*", columns: list[str] | None = None) -> pd.DataFrame:
        """Rows in their stored order; none if the table is not built. A column that an older file lacks is null."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        names = columns or table.names
        parts = [table.arrow.empty_table().select(names)]
        for path in self.paths(table, key):
            try:
                parts.append(pq.ParquetFile(path).read(names))
            except (pa.ArrowInvalid, OSError):
                raise MortgageError(f"{path} is damaged. `mortgage run` builds it again.") from None
        return pa.concat_tables(parts, promote_options="permissive").to_pandas()

    def result(self, step: str, key: str, kind: type[Result]) -> Result | None:
        """The dataclass that a step stored with `Stage.keep`; None if the step has no results."""
        from pydantic import TypeAdapter

        manifest = self.manifest(step, key)
        if not manifest or manifest.skipped:
            return None
        return TypeAdapter(kind).validate_python(manifest.facts)

    def require(self, step: str, key: str) -> Manifest:
        """The manifest of a step that must have results."""
        manifest = self.manifest(step, key)
        if manifest and manifest.skipped:
            raise MortgageError(f"{key} has no {step}: {manifest.skipped}")
        if not manifest or not manifest.basis:
            raise MortgageError(f"{step} is not built for {key}. Run `mortgage run`.")
        return manifest
