"""What an agency declares, and the steps and offers that follow from it. Nothing heavy is imported."""

from dataclasses import dataclass, replace
from datetime import date

from mortgage_assets.loans.schemas import LoanTables
from mortgage_assets.sources.interface import SOURCES, Source
from mortgage_assets.warehouse.step import Family, Step

HISTORIES = "histories"
"""The neutral name of the steps that hold originations, performance, outcomes and cohorts."""
LOAN_GATES = {
    "performance_has_origination": "Every loan with performance rows has an origination",
    "mature_loans_have_performance": "At most 1% of the loans a year into their life have no performance",
    "delinquency_is_known": "Most performance rows have a delinquency status",
}
STUDY_ROWS = "mortgage_assets.loans.study:study_rows"
STUDY_SETTINGS = ("label", "horizon_months")
PLAUSIBLE_AUC = 0.90
OFFERS = {
    "features": "mortgage_assets.loans.features:CATALOG",
    "observed_loss": "mortgage_assets.loans.study:observed_loss",
    "origination_quarters": "mortgage_assets.loans.lookup:origination_quarters",
}
"""What every source of agency loans offers."""


@dataclass(frozen=True)
class Agency:
    """A source with monthly loan histories. Its Source offers it under the name `agency`."""

    name: str
    """The name of its source."""
    title: str
    vintages: Family
    tables: LoanTables
    vintage_step: str
    """The first step of a vintage. It keeps a `Provenance`, and the first of its sizes is the number of loans."""
    relief_reported_from: date
    """The first month in which its files show forbearance."""
    prefix: str = ""
    """Stands before the names of steps and views that analyses add for it."""
    file_step: str = ""
    """The step of another family that stores its originations and performance, if a file holds several vintages.

    Its manifest counts the loans of each vintage under `vintages`, and each row group of its performance holds one.
    """

    def step(self, step: Step) -> Step:
        """A step of this agency's vintages, made to read the vintage's originations and performance as well."""
        step = replace(step, needs=(self.vintage_step, *step.needs))
        if not self.file_step:
            return step
        return replace(step, reads_all=(self.file_step,), narrow="mortgage_assets.loans.histories:holds_vintage")

    def labeling_steps(self) -> tuple[Step, ...]:
        """The steps that label a vintage and draw its sample."""
        cohorts = Step(
            self.tables.cohorts.name,
            self.vintages,
            "mortgage_assets.loans.labels:build",
            "Three delinquency labels at each horizon, on calendar months since the first payment.",
            version=1,
            provides=("study_rows", HISTORIES),
            reads_itself=True,
            if_skipped="No cohorts",
            tables=(self.tables.cohorts, self.tables.outcomes, self.tables.restatements),
            settings=("horizons",),
        )
        sample = Step(
            self.tables.sample.name,
            self.vintages,
            "mortgage_assets.loans.sample:build",
            "The loans with the smallest seeded hashes, which stay the same after a new release.",
            version=1,
            provides=("study_rows",),
            tables=(self.tables.sample,),
            settings=("seed", "sample_rows"),
        )
        return self.step(cohorts), self.step(sample)


def agencies() -> list[Agency]:
    """Every agency."""
    return [source.offer("agency") for source in SOURCES.values() if "agency" in source.offers]


def agencies_of(source: Source) -> list[Agency]:
    """The agencies whose loans a source's studies hold; none if it has no histories."""
    return [agency for agency in agencies() if agency.vintages in source.families]


def agency_of(family: Family) -> Agency:
    """The agency whose vintages these are."""
    return next(agency for agency in agencies() if agency.vintages == family)
