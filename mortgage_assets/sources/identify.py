"""Tell what a file holds from its content, whatever it is called."""

import codecs
import pkgutil
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.interface import SOURCES, Source
from mortgage_assets.sources.reading import archives, blocks, sniffing, splitting, workbooks
from mortgage_assets.sources.reading.member import Member

MIN_AGENCY_COLUMNS = 20
"""A single line with more fields than this is taken for the header of an agency's file that has no rows."""


def identify(path: Path, scratch: Path) -> tuple[list[Member], list[str], list[str]]:
    """The data in a file, what is wrong with it, and the names of texts in it that are no known kind of data."""
    members, problems, unknown = [], [], []
    try:
        for member, head in _contents(path, scratch):
            try:
                if _recognize(member, head):
                    members.append(member)
                else:
                    unknown.append(member.name)
            except MortgageError as error:
                problems.append(f"{member.name}: {error}.")
    except MortgageError as error:
        return [], [f"{path.name}: {error}."], []
    return members, problems, unknown


def _contents(path: Path, scratch: Path) -> Iterator[tuple[Member, bytes | None]]:
    """Each file packed in this one, with its first bytes; or the file itself, with None, if it is a workbook."""
    modified = path.stat().st_mtime
    if workbooks.is_workbook(path):
        yield Member(str(path), [], modified=modified), None
        return
    for layers, head in archives.walk(path, scratch):
        packed_at = next((layer.modified for layer in reversed(layers) if layer.name), 0)
        yield Member(str(path), list(layers), modified=packed_at or modified), head


def _recognize(member: Member, head: bytes | None) -> bool:
    """Fill in the member if it is some source's."""
    if head is None or workbooks.is_stata(head):
        source = _source_of_sheet(member)
    elif fault := _why_not_plain_lines(head):
        source = _source_of_sheet(member)
        if not source:
            raise MortgageError(fault)
    else:
        source = _source_of_text(member, head)
    if not source:
        return False
    crc, member.size = blocks.checksum(member)
    member.content = f"crc32:{crc:08x}:{member.size}"
    _survey(member, source, head)
    return True


def _why_not_plain_lines(head: bytes) -> str:
    """What keeps a text from being split as bytes, as the agencies' large files are."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it is UTF-16 text. Save it as UTF-8"
    if b"\n" not in head and b"\0" not in head and b"\r" in head.strip():
        return "its lines end in a carriage return alone. Save it with ordinary line ends"
    return ""


def _source_of_sheet(member: Member) -> Source | None:
    """Only sources that offer `recognize_sheet` can read such files. They read them whole, with `rows_of`."""
    member.delimiter = ""
    rows = workbooks.rows_of(member, sniffing.TOP_LINES)
    for source in SOURCES.values():
        recognize = source.offer("recognize_sheet")
        if rows and recognize and recognize(member, rows):
            return source
    return None


def _source_of_text(member: Member, head: bytes) -> Source | None:
    # The agencies' files are split as bytes, and their codes are ASCII, so any one-byte encoding will do.
    text = head.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        return None
    top = sniffing.sniff(text)
    if max(map(len, text.split("\n"))) > splitting.MAX_LINE_BYTES:
        raise splitting.line_too_long()
    member.delimiter = top.delimiter
    member.decimal = _decimal_mark(top)
    for source in SOURCES.values():
        if source.recognize and pkgutil.resolve_name(source.recognize)(member, top.rows):
            return source
    filled = [row for row in top.rows if any(row)]
    if len(filled) == 1 and len(filled[0]) > MIN_AGENCY_COLUMNS:
        raise MortgageError("it has a header but no rows")
    return None


def _decimal_mark(top: sniffing.Top) -> str:
    """An agency's file has decimal commas only if a spreadsheet saved it, and then in every column."""
    marks = Counter(found[1] for row in top.rows for cell in row if (found := re.fullmatch(r"-?\d+([.,])\d+", cell)))
    return "," if marks[","] > marks["."] and top.delimiter != "," else "."


def _survey(member: Member, source: Source, head: bytes | None) -> None:
    if source.survey:
        pkgutil.resolve_name(source.survey)(member, head)
