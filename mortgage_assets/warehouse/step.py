"""How a part of the product declares what it builds. Declarations import nothing heavy, so planning is quick."""

from dataclasses import dataclass, field

from mortgage_assets.warehouse.finding import Finding
from mortgage_assets.warehouse.schema import Table

EVERY_SETTING = "*"
"""In `Step.settings`, all of a study's own settings."""
EVERY_STEP = "*"
"""In `Step.uses`, every step of the partition that does not follow this one or wait for a request."""


@dataclass(frozen=True)
class Family:
    """A kind of partition, such as a vintage or a study. Every step belongs to one."""

    name: str
    title: str
    """Stands before a key in messages, as in "Study denial"."""
    column: str
    """The column of its tables that holds the key."""
    file_kinds: tuple[str, ...] = ()
    """The kinds of input file whose periods are its keys."""
    file_names: str = ""
    """A pattern for such files' usual names, by which one that cannot be read at all is traced to its partition."""
    keys: str = ""
    """`module:function` that lists its keys from a Home, if they do not come from input files."""
    after: tuple[str, ...] = ()
    """Families that are built first, beside those that its steps read."""
    is_published_whole: bool = False
    """A partition's rebuilt steps stay out of sight until all that follows from them is rebuilt too."""


STUDIES = Family("study", "Study", "study", keys="mortgage_assets.studies.inputs:study_names", is_published_whole=True)


@dataclass(frozen=True)
class Step:
    """One function that builds, checks and publishes some tables of one partition together.

    It can read only what is declared here, so its lineage is true and an incremental build equals a clean one.
    """

    name: str
    """The asset's name."""
    family: Family
    build: str
    """`module:function`, called with a Stage."""
    doc: str
    version: int
    """Raise it whenever the same inputs would give another output, and it is rebuilt in every home."""
    tables: tuple[Table, ...] = ()
    """What it may write."""
    also: tuple[str, ...] = ()
    """Further assets that it publishes, each named after one of its tables."""
    provides: tuple[str, ...] = ()
    """Neutral names, such as `model`, by which other steps ask for it without knowing its own."""
    needs: tuple[str, ...] = ()
    """Steps of the same partition that it cannot do without. If one is skipped, so is this."""
    uses: tuple[str, ...] = ()
    """Steps of the same partition that it reads if they have results."""
    after: tuple[str, ...] = ()
    """Steps that run first, although it does not read them."""
    reads: tuple[str, ...] = ()
    """Steps of other families, of which it reads the partitions that belong to its study's source."""
    reads_all: tuple[str, ...] = ()
    """Steps of other families, of which it reads every partition."""
    narrow: str = ""
    """`module:function` of a Manifest and this partition's key: whether that partition of `reads_all` is read."""
    reads_itself: bool = False
    """It keeps a history, and so reads what it last published."""
    files: str = ""
    """`module:function` of a Home, a Step, a key and the Inventory: hashes of what it reads outside the warehouse."""
    settings: tuple[str, ...] = ()
    """Dotted names of the settings that it reads: the study's if it has one so named, else the home's."""
    gates: dict[str, str] = field(default_factory=dict)
    """Checks that block, beyond those from the schemas: name and rule."""
    warnings: dict[str, str] = field(default_factory=dict)
    """Checks on input data that add a note and do not block: name and rule."""
    findings: tuple[Finding, ...] = ()
    """What it may find about a study."""
    if_skipped: str = ""
    """What the terminal says before the reason, if the step is skipped: "No models"."""
    on_request: bool = False
    """Built only by `mortgage experiments`."""

    @property
    def assets(self) -> tuple[str, ...]:
        return (self.name, *self.also)

    @property
    def earlier(self) -> tuple[str, ...]:
        """The steps of its partition that run before it."""
        return (*self.needs, *self.uses, *self.after)

    @property
    def advisory_rules(self) -> dict[str, str]:
        """The checks that do not block: name and rule."""
        return self.warnings | {finding.code: finding.rule for finding in self.findings if finding.rule}
