"""Count a HMDA file's rows by year."""

import numpy as np

from mortgage_assets.sources.hmda import layouts
from mortgage_assets.sources.reading import splitting
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.sources.reading.survey import count_periods


def survey(member: Member, head: bytes | None) -> None:
    field = layouts.year_field(member)

    def count_one_year(block: np.ndarray) -> dict[str, int] | None:
        if member.columns[0] != field.source or not (lines := _lines_that_start_alike(block)):
            return None
        try:
            return {str(field.parse(block[:4].tobytes().decode())): lines}
        except ValueError:
            return None

    count_periods(member, field, lambda years: map(str, years.to_pylist()), shortcut=count_one_year)


def _lines_that_start_alike(data: np.ndarray) -> int:
    """The number of lines if all start with the same year, else 0. It spares most files a second parse."""
    starts = splitting.line_ends(data)[:-1] + 1
    is_alike = len(data) > 4 and all((data.take(starts + i, mode="clip") == data[i]).all() for i in range(4))
    return len(starts) + 1 if is_alike else 0
