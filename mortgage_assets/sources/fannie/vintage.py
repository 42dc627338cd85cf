"""An origination year, gathered from the acquisition quarters that hold its loans. Nothing heavy is imported."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mortgage_assets.errors import Skip
from mortgage_assets.loans.histories import Provenance, connect_loans, holds_vintage
from mortgage_assets.sources.fannie import FANNIE
from mortgage_assets.warehouse.home import Home

if TYPE_CHECKING:
    from mortgage_assets.warehouse.stage import Stage

LATE_QUARTERS = 2
"""About half of a quarter's acquisitions were originated earlier, but under 1% more than two quarters earlier."""
FIRST_QUARTER = "2000Q1"
"""The data set has no earlier acquisitions."""


def vintages(home: Home) -> list[str]:
    """The origination years of the loans in every quarter that is built."""
    quarters = home.built(FANNIE.file_step).values()
    return sorted({vintage for quarter in quarters for vintage in quarter.facts.get("vintages", {})})


def needed_quarters(vintage: int) -> list[str]:
    """The acquisition quarters that hold nearly all of a year's loans."""
    quarters = [f"{vintage + n // 4}Q{n % 4 + 1}" for n in range(4 + LATE_QUARTERS)]
    return [quarter for quarter in quarters if quarter >= FIRST_QUARTER]


def build(stage: Stage) -> None:
    """Record the vintage's files, and say whether it is complete."""
    loaded = stage.inputs.built(FANNIE.file_step)
    quarters = [quarter for quarter in loaded.values() if holds_vintage(quarter, stage.key)]
    if not quarters:
        raise Skip("no file holds its loans any more")
    files = {name: content for quarter in quarters for name, content in quarter.facts["inputs"].items()}
    stage.origin = ", ".join(files)
    with connect_loans(stage.inputs, FANNIE, stage.key, "originations") as connection:
        query = "SELECT loan_id FROM originations GROUP BY ALL HAVING count(*) > 1 ORDER BY ALL"
        repeated = connection.sql(query).to_arrow_table()
    message = f"{len(repeated):,} loans are in two quarters' files"
    if len(repeated):
        message += ". Drop the copy with `mortgage remove`"
    stage.check("loans_are_distinct", not len(repeated), message, repeated.slice(0, 5).to_pylist())

    missing = [quarter for quarter in needed_quarters(int(stage.key)) if quarter not in loaded]
    incomplete = ""
    if missing:
        incomplete = f"The vintage is incomplete: it lacks its loans that were acquired in {', '.join(missing)}."
    elif stage.key < FIRST_QUARTER[:4]:
        incomplete = f"The vintage is incomplete: no acquisitions before {FIRST_QUARTER} are published."
    stage.check("vintage_is_complete", not incomplete, incomplete or "all of its acquisition quarters are loaded")
    stage.keep(Provenance(files, any(quarter.is_simulated for quarter in quarters), incomplete))
    # The headline of `mortgage status` shows no notes, so the count itself says it.
    label = "loans so far (incomplete)" if incomplete else "loans"
    stage.sizes[label] = sum(quarter.facts["vintages"][stage.key] for quarter in quarters)
