"""What other parts of the product ask of HMDA's files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import gettempdir

import pyarrow as pa

from mortgage_assets.sources.hmda import layouts, submission
from mortgage_assets.sources.identify import identify
from mortgage_assets.sources.reading.applications import read_strictly
from mortgage_assets.sources.reading.blocks import Field
from mortgage_assets.sources.reading.member import Member


def applications(member: Member, source_name: str) -> Iterator[pa.Table] | None:
    """A file's records as new applications to score, or None if it is no HMDA file of this source's era."""
    source_of_member = "hmda_historic" if member.layout == "historic" else "hmda"
    if member.kind != "hmda" or source_of_member != source_name:
        return None
    if submission.is_submission(member):
        return _submitted_applications(member)
    return read_strictly(member, _without_action(layouts.fields(member)), partial(layouts.finish, member))


def _submitted_applications(member: Member) -> Iterator[pa.Table]:
    fields = _without_action(submission.fields(member, submission.transmittal(member)))
    with submission.as_text(member) as readable:
        yield from read_strictly(readable, fields, partial(submission.finish, member))


def _without_action(fields: list[Field]) -> list[Field]:
    """A new application has no action yet."""
    return [
        replace(field, column=replace(field.column, required=False)) if field.source == "action_taken" else field
        for field in fields
    ]


@dataclass(frozen=True)
class Register:
    """What a HMDA file holds."""

    years: list[str]
    lender: str | None
    """The LEI, if it is a submission file."""


def register_in(path: Path) -> Register | None:
    """The years and the submitting lender of a HMDA file in any layout, or None if it is no readable one."""
    members = [member for member in identify(path, Path(gettempdir()))[0] if member.kind == "hmda"]
    if not members:
        return None
    submissions = [member for member in members if submission.is_submission(member)]
    years = sorted({year for member in members for year in member.keys})
    return Register(years, submission.lender_of(submissions[0]) if submissions else None)
