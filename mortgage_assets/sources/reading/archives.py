"""Streams of the text inside files, zips within zips, and gzip. A member's name is never used as a path."""

import gzip
import io
import shutil
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from isal import igzip, isal_zlib
from isal.igzip_lib import IsalError

from mortgage_assets.errors import MortgageError

MAX_DEPTH = 5
MAX_EXPANSION = 500
"""Unpacked over packed size. Real files reach about 20."""
EXPANSION_ALLOWANCE = 32 << 20
CHUNK = 1 << 20
TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".psv", ".dat", ".data", ".dta", ".xlsx", ".zip", ".gz", ""}


class Layer(NamedTuple):
    """One level of packing: a zip member, or gzip if it has no name."""

    name: str = ""
    offset: int = 0
    packed: int = 0
    size: int = 0
    crc: int = 0
    is_deflated: bool = True
    modified: float = 0


def may_hold_data(name: str) -> bool:
    path = PurePosixPath(name)
    is_hidden = path.name.startswith((".", "~$")) or "__MACOSX" in path.parts
    return not is_hidden and path.suffix.lower() in TEXT_SUFFIXES


def size_limit(path: Path) -> int:
    return EXPANSION_ALLOWANCE + MAX_EXPANSION * path.stat().st_size


def too_large() -> MortgageError:
    return MortgageError(f"it unpacks to over {MAX_EXPANSION} times its size, which no real file does")


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _take(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, CHUNK))):
            raise EOFError("it ends too early")
        size -= len(chunk)
        yield chunk


def _member(parent: IO[bytes], layer: Layer, is_file: bool) -> Iterator[bytes]:
    """A stored member's bytes, or a deflated one's dressed as gzip, which ISA-L inflates and verifies."""
    if is_file:
        parent.seek(layer.offset)
    for _ in _take(parent, 0 if is_file else layer.offset):
        pass
    name_and_extra = struct.unpack("<26xHH", b"".join(_take(parent, 30)))
    parent.read(sum(name_and_extra))
    if layer.is_deflated:
        yield b"\x1f\x8b\x08" + bytes(7)
        yield from _take(parent, layer.packed)
        yield struct.pack("<II", layer.crc, layer.size % 2**32)
        return
    crc = 0
    for chunk in _take(parent, layer.packed):
        crc = isal_zlib.crc32(chunk, crc)
        yield chunk
    if crc != layer.crc:
        raise EOFError("its checksum is wrong")


def _unpack(parent: IO[bytes], layer: Layer, is_file: bool) -> Any:
    stream = io.BufferedReader(_Chunks(_member(parent, layer, is_file))) if layer.name else parent
    return igzip.IGzipFile(fileobj=stream, mode="rb") if layer.is_deflated else stream


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (EOFError, IsalError, gzip.BadGzipFile, zipfile.BadZipFile) as error:  # type: ignore[misc]
        raise MortgageError(f"the archive is truncated or damaged ({error}). Download it again") from None


@contextmanager
def open_text(path: Path, layers: list[Layer]) -> Iterator[IO[bytes]]:
    """The innermost bytes, streamed: nothing is unpacked to disk."""
    with _naming_damage(), path.open("rb") as file:
        stream: IO[bytes] = file
        for layer in layers:
            stream = _unpack(stream, layer, stream is file)
        yield stream


def walk(path: Path, scratch: Path) -> Iterator[tuple[list[Layer], bytes]]:
    """The way to each text in a file, with its first bytes."""
    budget = size_limit(path)

    def descend(stream: IO[bytes], layers: list[Layer], is_file: bool) -> Iterator[tuple[list[Layer], bytes]]:
        nonlocal budget
        magic = stream.peek(4)[:4]  # type: ignore[attr-defined]
        if magic not in (b"PK\x03\x04", b"PK\x05\x06") and magic[:2] != b"\x1f\x8b":
            yield layers, stream.read(CHUNK // 4)
            return
        if len(layers) >= MAX_DEPTH:
            raise MortgageError(f"it has archives nested more than {MAX_DEPTH} deep")
        if magic[:2] == b"\x1f\x8b":
            yield from descend(_unpack(stream, Layer(), is_file), [*layers, Layer()], False)
            return
        with ExitStack() as stack:
            if not is_file:  # A zip's directory is at its end, so an inner zip is listed from a temporary copy.
                packed, stream = stream, stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                size = layers[-1].size or budget
                shutil.copyfileobj(_Chunks(_at_most(packed, size)), stream, CHUNK)
            entries = [e for e in zipfile.ZipFile(stream).infolist() if not e.is_dir() and may_hold_data(e.filename)]
            if (budget := budget - sum(entry.file_size for entry in entries)) < 0:
                raise too_large()
            for layer in map(_layer, entries):
                yield from descend(_unpack(stream, layer, True), [*layers, layer], False)

    with _naming_damage(), path.open("rb") as file:
        yield from descend(file, [], True)


def _at_most(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK):
        if (size := size - len(chunk)) < 0:
            raise too_large()
        yield chunk


def _layer(entry: zipfile.ZipInfo) -> Layer:
    if entry.flag_bits & 1:
        raise MortgageError(f"{entry.filename} in it is protected by a password")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        raise MortgageError(f"{entry.filename} in it is compressed with {method}. Unpack it with 7-Zip and use that")
    year, month, day, hour, minute, second = entry.date_time
    modified = datetime(year, min(max(month, 1), 12), 1).timestamp() + ((day - 1) * 24 + hour) * 3600 + minute * 60
    return Layer(
        entry.filename,
        entry.header_offset,
        entry.compress_size,
        entry.file_size,
        entry.CRC,
        entry.compress_type == zipfile.ZIP_DEFLATED,
        modified + second,
    )
