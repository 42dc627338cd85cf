"""Decide which file speaks for each loan when downloads overlap, so that no loan is counted twice."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from mortgage_assets.sources.freddie import layouts
from mortgage_assets.sources.reading.blocks import Tally, read_rows
from mortgage_assets.sources.reading.member import Member

SAMPLE_LOANS = 50_000
NO_LOANS = np.array([], "S12")


@dataclass(eq=False)
class Download:
    """One file, and what it holds of a vintage."""

    member: Member
    loans: np.ndarray = field(default_factory=lambda: NO_LOANS)
    """Its loans of this vintage, sorted. Known for a performance file only if files compete."""
    cutoff: int = 0
    """The latest month of its release, in days."""

    @property
    def is_sample(self) -> bool:
        name = re.split(r"[/>]", self.member.name.lower())[-1]
        is_quarterly = re.search(r"historical|\d{4}q\d", name)
        return "sample" in name or (not is_quarterly and len(self.loans) <= SAMPLE_LOANS and len(self.quarters) > 1)

    @property
    def place(self) -> list[str]:
        """The folders and archives that lead to it."""
        return [*Path(self.member.path).parts, *(layer[0] for layer in self.member.layers)]

    @property
    def quarters(self) -> set[int]:
        return set(np.unique(layouts.quarters(self.loans)).tolist())

    @property
    def rank(self) -> tuple[bool, int, str, int, float]:
        """The full files come before the sample, and a later release before an earlier one."""
        member = self.member
        return not self.is_sample, self.cutoff, member.layout, len(self.loans), member.modified


def among(ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    """Whether each id is one of the sorted ones."""
    if not len(sorted_ids):
        return np.zeros(len(ids), bool)
    return np.asarray(sorted_ids[np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)] == ids)


def of_vintage(ids: list[np.ndarray], vintage: str) -> np.ndarray:
    """The distinct loans of a vintage among these, sorted. They mostly are already, which a stable sort exploits."""
    loans = np.sort(np.concatenate([NO_LOANS, *ids]), kind="stable")
    return loans[(layouts.quarters(loans) // 10 == int(vintage)) & (loans != np.append(b"", loans[:-1]))]


def survey(member: Member, vintage: str) -> Download:
    """Read a file's loans and its last month."""
    fields = [f for f in layouts.fields(member) if f.source in ("loan_id", "month")]
    ids = []
    cutoff = 0
    for table in read_rows(member, fields, Tally()):
        ids.append(layouts.id_bytes(pc.unique(table["loan_id"])))
        if member.kind == "performance":
            cutoff = max(cutoff, pc.max(table["month"]).value)
    return Download(member, of_vintage(ids, vintage), cutoff)


def files_compete(members: list[Member], vintage: str) -> bool:
    """Whether two files of one kind have loans of the same quarter."""
    claims = [(member.kind, quarter) for member in members for quarter in member.rows if quarter.startswith(vintage)]
    return len(set(claims)) < len(claims)


def _loan_set(download: Download) -> str:
    """`excl` or `harp` for the sets that are published beside the standard one, which has no name."""
    names = re.findall("excl|harp", download.member.name.lower())
    return str(names[-1]) if names else ""


def _has_new_ids(loans: np.ndarray) -> bool:
    """Release 27 changed F119Q1000001 to F19Q10000001."""
    return bool(loans[0][3:4] == b"Q")


def _supersedes(better: Download, other: Download, loans: np.ndarray) -> bool:
    """Whether `better` is another issue of the quarter that these loans of `other` belong to."""
    if among(loans, better.loans).any():
        return True
    if int(layouts.quarters(loans[:1])[0]) not in better.quarters:
        return False
    # With no loan in common they may be different sets, unless the sample was redrawn or Release 27 changed the ids.
    if _has_new_ids(better.loans) and not _has_new_ids(loans) and _loan_set(better) != "excl":
        return True
    have_ids_changed = _has_new_ids(better.loans) != _has_new_ids(loans)
    return _loan_set(better) == _loan_set(other) and (other.is_sample or have_ids_changed)


def _cutoff_of(origination: Download, histories: list[Download]) -> int:
    """An origination file has no date: it is as late as the performance file that it was stored with."""

    def nearness(history: Download) -> tuple[int, float, int]:
        is_same = (ours == theirs for ours, theirs in zip(history.place, origination.place, strict=False))
        shared_folders = sum(takewhile(bool, is_same))
        return shared_folders, -abs(history.member.modified - origination.member.modified), history.cutoff

    related = [history for history in histories if among(history.loans, origination.loans).any()]
    return max(related, key=nearness).cutoff if related else 0


def _choose_originations(originations: list[Download]) -> list[Download]:
    chosen: list[Download] = []
    for download in sorted(originations, key=lambda download: download.rank, reverse=True):
        quarters = layouts.quarters(download.loans)
        kept = []
        for quarter in np.unique(quarters):
            loans = download.loans[quarters == quarter]
            if not any(_supersedes(better, download, loans) for better in chosen):
                kept.append(loans)
        if kept:
            chosen.append(Download(download.member, np.sort(np.concatenate(kept))))
    return chosen


def _choose_histories(histories: list[Download], wanted: np.ndarray, known: np.ndarray) -> list[Download]:
    """`wanted` are the loans that were chosen, and `known` those of any origination file."""
    chosen = []
    spoken_for = NO_LOANS
    for history in sorted(histories, key=lambda download: download.rank, reverse=True):
        # Loans without an origination are passed on for the gate to name, unless a better file has replaced this one.
        is_needed = among(history.loans, wanted) | ~among(history.loans, known)
        loans = history.loans[is_needed & ~among(history.loans, spoken_for)]
        is_replaced = history.quarters <= set(layouts.quarters(spoken_for).tolist())
        if among(loans, wanted).any() or (len(loans) and not is_replaced):
            chosen.append(Download(history.member, loans))
            spoken_for = np.union1d(spoken_for, loans)
    return chosen


def choose(members: list[Member], vintage: str) -> list[Download]:
    """Each file that is still needed, with the loans that it supplies."""
    downloads = [survey(member, vintage) for member in members]
    originations = [download for download in downloads if download.member.kind == "originations"]
    histories = [download for download in downloads if download.member.kind == "performance"]
    for download in originations:
        download.cutoff = _cutoff_of(download, histories)
    chosen = _choose_originations(originations)
    wanted = of_vintage([download.loans for download in chosen], vintage)
    known = of_vintage([download.loans for download in originations], vintage)
    return chosen + _choose_histories(histories, wanted, known)
