"""Decide which file speaks for each loan when downloads overlap, so that no loan is counted twice."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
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
    if not len(sorted_ids):
        return np.zeros(len(ids), bool)
    return np.asarray(sorted_ids[np.searchsorted(sorted_ids, ids).clip(max=len(sorted_ids) - 1)] == ids)


def of_vintage(ids: list[np.ndarray], vintage: str) -> np.ndarray:
    """The distinct loans of a vintage among these, sorted. They mostly are already, which a stable sort exploits."""
    loans = np.sort(np.concatenate([NO_LOANS, *ids]), kind="stable")
    return loans[(layouts.quarters(loans) // 10 == int(vintage)) & (loans != np.append(b"", loans[:-1]))]


def survey(member: Member, vintage: str) -> Download:
    fields = [f for f in layouts.fields(member) if f.source in ("loan_id", "month")]
    ids, cutoff = [], 0
    for table in read_rows(member, fields, Tally()):
        ids.append(layouts.id_bytes(pc.unique(table["loan_id"])))
        if member.kind == "performance":
            cutoff = max(cutoff, pc.max(table["month"]).value)
    return Download(member, of_vintage(ids, vintage), cutoff)


def files_compete(members: list[Member], vintage: str) -> bool:
    claims = [(member.kind, quarter) for member in members for quarter in member.rows if quarter.startswith(vintage)]
    return len(set(claims)) < len(claims)


def _supersedes(better: Download, other: Download, loans: np.ndarray) -> bool:
    """Whether `better` is another issue of the quarter that these loans of `other` belong to."""
    if among(loans, better.loans).any():
        return True
    if int(layouts.quarters(loans[:1])[0]) not in better.quarters:
        return False
    # With no loan in common they may be different sets, unless the sample was redrawn or Release 27 changed the ids.
    sets = [re.findall("excl|harp", d.member.name.lower())[-1:] for d in (better, other)]
    if (has_new_ids := better.loans[0][3:4] == b"Q") and loans[0][3:4] != b"Q" and sets[0] != ["excl"]:
        return True
    return sets[0] == sets[1] and (other.is_sample or has_new_ids != (loans[0][3:4] == b"Q"))


def choose(members: list[Member], vintage: str) -> list[Download]:
    """Each file that is still needed, with the loans that it supplies."""
    downloads = [survey(member, vintage) for member in members]
    originations = [d for d in downloads if d.member.kind == "originations"]
    histories = [d for d in downloads if d.member.kind == "performance"]
    for download in originations:
        # An origination file has no date: it is as late as the performance file that it was stored with.
        nearness = [
            (
                sum(takewhile(bool, map(eq, history.place, download.place))),
                -abs(history.member.modified - download.member.modified),
                history.cutoff,
            )
            for history in histories
            if among(history.loans, download.loans).any()
        ]
        download.cutoff = max(nearness, default=(0, 0, 0))[2]
    chosen: list[Download] = []
    for download in sorted(originations, key=lambda d: d.rank, reverse=True):
        quarter = layouts.quarters(download.loans)
        parts = [download.loans[quarter == q] for q in np.unique(quarter)]
        if kept := [part for part in parts if not any(_supersedes(better, download, part) for better in chosen)]:
            chosen.append(Download(download.member, np.sort(np.concatenate(kept))))
    known = of_vintage([d.loans for d in originations], vintage)
    waiting = of_vintage([d.loans for d in chosen], vintage)
    spoken_for = NO_LOANS
    for history in sorted(histories, key=lambda d: d.rank, reverse=True):
        is_wanted = among(history.loans, waiting) | ~among(history.loans, known)
        loans = history.loans[is_wanted & ~among(history.loans, spoken_for)]
        # Loans without an origination are passed on for the gate to name, unless a better file has replaced this one.
        if among(loans, waiting).any() or (
            len(loans) and not history.quarters <= Download(history.member, spoken_for).quarters
        ):
            chosen.append(Download(history.member, loans))
            spoken_for = np.union1d(spoken_for, loans)
    return chosen
