"""Tell what a file holds from its content, whatever it is called."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources.freddie import layouts as freddie
from mortgage_assets.sources.hmda import layouts as hmda
from mortgage_assets.sources.reading import archives, blocks, cells, splitting
from mortgage_assets.sources.reading.member import Member

SURVEY_BYTES = 8 << 20
"""A performance file above this size is placed by its top rows, unless an origination file spans vintages."""


def identify(path: Path, scratch: Path) -> tuple[list[Member], list[str], list[str]]:
    """The data in a file, what is wrong with it, and the names of texts in it that are no known kind of data."""
    members, problems, unknown = [], [], []
    try:
        for layers, head in archives.walk(path, scratch):
            member = Member(str(path), list(layers), modified=next((x.modified for x in layers[::-1] if x.name), 0))
            member.modified = member.modified or path.stat().st_mtime
            try:
                if _recognise(member, head):
                    crc, member.size = blocks.checksum(member)
                    member.content = f"crc32:{crc:08x}:{member.size}"
                    survey(member, head if member.kind == "performance" and member.size > SURVEY_BYTES else None)
                    members.append(member)
                else:
                    unknown.append(member.name)
            except MortgageError as error:
                problems.append(f"{member.name}: {error}.")
    except MortgageError as error:
        return [], [f"{path.name}: {error}."], []
    return members, problems, unknown


def _recognise(member: Member, head: bytes) -> bool:
    text = head.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise MortgageError("it is empty")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", text, re.IGNORECASE):
        raise MortgageError("it is an HTML page, probably an error or a login page saved in place of the data")
    if "\0" in text:
        if head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise MortgageError("it is UTF-16 text. Save it as UTF-8")
        return False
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
    if freddie.recognise(member, rows) or hmda.recognise(member, rows) or _is_series(member, rows):
        return True
    if len(filled := [row for row in rows if any(row)]) == 1 and len(filled[0]) > 20:
        raise MortgageError("it has a header but no rows")
    return False


def _is_series(member: Member, rows: list[list[str]]) -> bool:
    """A FRED download: a date column and one series."""
    for line, row in enumerate(rows[:10], 1):
        if len(row) == 2 and cells.column_key(row[0]) in ("date", "observation_date"):
            named = cells.column_key(row[1]) not in ("value", "")
            member.layout = row[1].upper() if named else Path(member.name.split(" > ")[-1]).stem.upper()
            member.kind, member.columns, member.skip_lines = "macro", ["date", "value"], line
            return True
    return False


def survey(member: Member, head: bytes | None = None) -> None:
    """Count the member's rows by year or quarter: all of them, or only those in `head`."""
    if member.kind == "macro":
        return
    field = hmda.year_field(member) if member.kind == "hmda" else freddie.LOAN
    parse = blocks.BlockParser(member, [field])
    counts, first_fault = Counter[str](), ""
    parts: Iterator[np.ndarray] = blocks.line_blocks(member)
    if head:
        parts = iter(
            [blocks.as_block(b"\n".join(head.removeprefix(b"\xef\xbb\xbf").split(b"\n")[member.skip_lines : -1]))]
        )
    for block in parts:
        if member.kind == "hmda" and member.columns[0] == field.source and (alike := _lines_that_start_alike(block)):
            with suppress(ValueError):
                counts[str(field.parse(block[:4].tobytes().decode()))] += alike
                continue
        table, _, _, rejected = parse(block)
        first_fault = first_fault or "".join(reason for _, reason in rejected[:1])
        counts.update(
            map(str, table[0].to_pylist())
            if member.kind == "hmda"
            else freddie.quarter_names(table[0].combine_chunks())
        )
    if not counts:
        raise MortgageError(
            f"none of its rows can be read; the first: {first_fault}" if first_fault else "it has a header but no rows"
        )
    member.rows, member.is_surveyed = dict(sorted(counts.items())), not head


def _lines_that_start_alike(data: np.ndarray) -> int:
    """The number of lines if all start with the same year, else 0. It spares most files a second parse."""
    starts = splitting.line_ends(data)[:-1] + 1
    is_alike = len(data) > 4 and all((data.take(starts + i, mode="clip") == data[i]).all() for i in range(4))
    return len(starts) + 1 if is_alike else 0
