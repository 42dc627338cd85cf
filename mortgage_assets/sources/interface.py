"""What a source is. Code outside `sources` asks a source for what it has, and never tests its name."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mortgage_assets.registry import Registry
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import Family, Step

INPUT_FILES = "mortgage_assets.sources.inventory:hashes_of_partition"
"""`Step.files` for a step that reads its partition's input files."""


@dataclass(frozen=True)
class Source:
    """Functions are named as `module:function`, so that a declaration imports nothing heavy."""

    name: str
    """The value of a study's `source` setting."""
    title: str
    """What its rows are, in words."""
    families: tuple[Family, ...] = ()
    """Its partitions."""
    has_key: Callable[[str], bool] = bool
    """Which keys of those families are its own, where sources share a family."""
    steps: tuple[Step, ...] = ()
    """Those that its study rows come from provide `study_rows`."""
    views: tuple[Table, ...] = ()
    """Tables that are queries on its steps' tables."""
    recognize: str = ""
    """Takes a Member and its first rows. If they are this source's, it fills the member in and returns True."""
    survey: str = ""
    """Takes a recognized Member and perhaps the top of its text, and counts its rows by period."""
    review_files: str = ""
    """Takes all of its Members after a scan, and corrects in place what one file alone could not tell."""
    is_replaced: str = ""
    """Takes a Member that can no longer be read and its partition's readable ones: whether those take its place."""
    study_rows: str = ""
    """Takes the Stage of `study_dataset` and returns a Draft. Without it the source has no studies."""
    built_in_study: str = ""
    """The study that exists whenever this source has data."""
    settings: tuple[str, ...] = ()
    """Settings of a study that only some sources take."""
    required_settings: tuple[str, ...] = ()
    """Those that a study of this source must give. The first of them selects the source."""
    is_default: bool = False
    """A study that names no source has this one."""
    plausible_auc: float = 0.985
    """The test AUC above which a field of such data is probably leaking."""
    offers: Mapping[str, str] = field(default_factory=dict)
    """What else it has, by a name that all sources share. docs/architecture.md lists them."""

    def owns(self, family: Family, key: str) -> bool:
        return family in self.families and self.has_key(key)

    def reads(self, file_kind: str) -> bool:
        """Whether it is the source that recognizes this kind of file."""
        return bool(self.recognize) and any(file_kind in family.file_kinds for family in self.families)

    def offer(self, name: str) -> Any:
        """The function or object that it offers under this name, or None."""
        return pkgutil.resolve_name(self.offers[name]) if name in self.offers else None


SOURCES: Registry[Source] = Registry("mortgage_assets.sources", "SOURCES")
