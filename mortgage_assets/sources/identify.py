"""Tell what a file holds from its content, whatever it is called."""

import csv
import pkgutil
import re
from collections import Counter
from pathlib import Path

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.interface import SOURCES, Source
from mortgage_assets.sources.reading import archives, blocks, splitting
from mortgage_assets.sources.reading.member import Member


def identify(path: Path, scratch: Path) -> tuple[list[Member], list[str], list[str]]:
    """The data in a file, what is wrong with it, and the names of texts in it that are no known kind of data."""
    members, problems, unknown = [], [], []
    try:
        for layers, head in archives.walk(path, scratch):
            member = Member(str(path), list(layers), modified=next((x.modified for x in layers[::-1] if x.name), 0))
            member.modified = member.modified or path.stat().st_mtime
            try:
                if source := _recognise(member, head):
                    crc, member.size = blocks.checksum(member)
                    member.content = f"crc32:{crc:08x}:{member.size}"
                    _survey(member, source, head)
                    members.append(member)
                else:
                    unknown.append(member.name)
            except MortgageError as error:
                problems.append(f"{member.name}: {error}.")
    except MortgageError as error:
        return [], [f"{path.name}: {error}."], []
    return members, problems, unknown


def _recognise(member: Member, head: bytes) -> Source | None:
    text = head.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise MortgageError("it is empty")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", text, re.IGNORECASE):
        raise MortgageError("it is an HTML page, probably an error or a login page saved in place of the data")
    if "\0" in text:
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise MortgageError("it is UTF-16 text. Save it as UTF-8")
        return None
    lines = text.split("\n")
    if "\n" not in text and "\r" in text.strip():
        raise MortgageError("its lines end in a carriage return alone. Save it with ordinary line ends")
    if max(map(len, lines)) > splitting.MAX_LINE_BYTES:
        raise splitting.line_too_long()
    lines = [line.replace("\r", "") for line in lines[:200]]
    member.delimiter = max("|\t;,", key=lambda mark: sum(line.count(mark) for line in lines))
    rows = [[cell.strip() for cell in next(csv.reader([line], delimiter=member.delimiter), [])] for line in lines]
    marks = Counter(found[1] for row in rows for cell in row if (found := re.fullmatch(r"-?\d+([.,])\d+", cell)))
    member.decimal = "," if marks[","] > marks["."] and member.delimiter != "," else "."
    for source in SOURCES.values():
        if source.recognize and pkgutil.resolve_name(source.recognize)(member, rows):
            return source
    if len(filled := [row for row in rows if any(row)]) == 1 and len(filled[0]) > 20:
        raise MortgageError("it has a header but no rows")
    return None


def _survey(member: Member, source: Source, head: bytes | None) -> None:
    if source.survey:
        pkgutil.resolve_name(source.survey)(member, head)


def survey_in_full(member: Member) -> None:
    """Count all of a member's rows by period, where only those at its top were counted."""
    for source in SOURCES.values():
        if any(member.kind in family.file_kinds for family in source.families):
            _survey(member, source, None)
