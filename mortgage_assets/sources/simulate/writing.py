"""Write columns as delimited text, straight into a zip."""

import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as pa_csv
from isal import isal_zlib

from mortgage_assets.errors import UsageError
from mortgage_assets.warehouse.storage import digest

MARK = b"SIMULATED"
MARKED_WITHIN_BYTES = 4096


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A zip comment that holds only for as long as its members are the ones that were simulated."""
    members = [(entry.filename, entry.CRC) for entry in archive.infolist()]
    return MARK + f" by mortgage-assets {digest(members)}".encode()


def _is_simulated(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _seal(archive)
    with path.open("rb") as file:
        return path.suffix != ".zip" and MARK in file.read(MARKED_WITHIN_BYTES)


def refuse_to_overwrite(path: Path) -> None:
    """Simulated files have the agencies' own names, so a real download could be in the way."""
    if path.exists() and not (path.is_file() and _is_simulated(path)):
        raise UsageError(f"{path} is not a simulated file, so it is left alone. Name another folder.")


@contextmanager
def new_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """The file appears only when it is whole, so a sensor never meets half of it."""
    refuse_to_overwrite(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            yield archive
            archive.comment = _seal(archive)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def new_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """A deflated member to write to."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    member = archive.open(entry, "w", force_zip64=True)
    member._compressor = isal_zlib.compressobj(2, wbits=-15)  # type: ignore[attr-defined]  # zlib's takes five times as long
    return member


def pick(options: Sequence[str | None], index: Any) -> pa.Array:
    """For each row, the text at its index."""
    return pa.array(options, pa.string()).take(np.asarray(index, np.int64))


def dollars(values: np.ndarray, is_empty: np.ndarray | None = None) -> pa.Array:
    """Amounts that are written with two decimals."""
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
