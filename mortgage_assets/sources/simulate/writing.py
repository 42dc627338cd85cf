"""Write columns as delimited text, straight into a zip."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as pa_csv
from isal import isal_zlib


@contextmanager
def new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """The file appears only when it is whole, so a sensor never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            yield archive
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def new_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    member = archive.open(entry, "w", force_zip64=True)
    member._compressor = isal_zlib.compressobj(2, wbits=-15)  # type: ignore[attr-defined]  # zlib's takes five times as long
    return member


def pick(options: Sequence[str | None], index: Any) -> pa.Array:
    return pa.array(options, pa.string()).take(np.asarray(index, np.int64))


def dollars(values: np.ndarray, is_empty: np.ndarray | None = None) -> pa.Array:
    cents = pa.array(np.round(values * 100).astype(np.int64), mask=is_empty)
    return cents.view(pa.decimal64(18, 2))


def write_lines(out: IO[bytes], names: Sequence[str], columns: Mapping[str, Any], delimiter: str) -> None:
    """A text stands for itself on every row, and a name without a column is empty."""
    size = max(len(column) for column in columns.values() if not isinstance(column, str))
    filled = [columns.get(name, "") for name in names]
    table = pa.table([pa.repeat(c, size) if isinstance(c, str) else c for c in filled], names=list(names))
    text = pa.BufferOutputStream()
    pa_csv.write_csv(table, text, pa_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none"))
    out.write(text.getvalue())
