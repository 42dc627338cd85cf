"""Decide which file speaks for each loan when a quarter was downloaded twice, so that no loan is counted twice."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from mortgage_assets.sources.fannie import SINGLE_FILE, layouts
from mortgage_assets.sources.reading import blocks
from mortgage_assets.sources.reading.member import Member

SAME_SET_SHARE = 0.9
"""A file with this share of its loans in a later one is an earlier release of it. The rest have been withdrawn."""
NO_LOANS = np.array([], np.int64)


@dataclass
class Choice:
    left_out: list[tuple[Member, np.ndarray]]
    """Each file to read, with the loans that a better one supplies."""
    superseded: list[Member]
    superseded_loans: np.ndarray


def _survey(member: Member) -> tuple[np.ndarray, int]:
    """A file's loans, and its last month in days."""
    ids = [NO_LOANS]
    last_month = 0
    for table in blocks.read_rows(member, [layouts.LOAN, layouts.MONTH], blocks.Tally()):
        ids.append(layouts.id_numbers(table["loan_id"].combine_chunks().dictionary))
        last_month = max(last_month, pc.max(table["month"]).value)
    return np.unique(np.concatenate(ids)), last_month


def choose(histories: list[Member]) -> Choice:
    """Rank the files with histories by their last month, then by their loans, then the single file first."""
    if len(histories) < 2:
        return Choice([(member, NO_LOANS) for member in histories], [], NO_LOANS)
    surveys = {member.content: _survey(member) for member in histories}

    def rank(member: Member) -> tuple[int, int, bool, float, str]:
        loans, last_month = surveys[member.content]
        return last_month, len(loans), member.kind == SINGLE_FILE, member.modified, member.content

    choice = Choice([], [], NO_LOANS)
    taken = NO_LOANS
    for member in sorted(histories, key=rank, reverse=True):
        loans, _ = surveys[member.content]
        shared = np.intersect1d(loans, taken)
        if len(shared) and len(shared) >= SAME_SET_SHARE * len(loans):
            choice.superseded.append(member)
            choice.superseded_loans = np.union1d(choice.superseded_loans, loans)
        else:
            choice.left_out.append((member, shared))
            taken = np.union1d(taken, loans)
    return choice
