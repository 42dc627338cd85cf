"""Choose a portfolio's scenarios, their weights, and the month that it is projected from."""

import re
from dataclasses import dataclass

import pandas as pd

from mortgage_assets.analyses.loss import queries
from mortgage_assets.analyses.loss.tables import LOSS_SCENARIOS, WEIGHTED
from mortgage_assets.analyses.loss.upstream import (
    AsOf,
    each_vintage,
    economy_until,
    has_simulated_histories,
    requested,
    result_of,
)
from mortgage_assets.errors import MortgageError, UsageError, nearest
from mortgage_assets.sources import inventory
from mortgage_assets.sources.economy.files import economic_members
from mortgage_assets.sources.economy.history import AREAS, WHERE_TO_GET, History, month_name, to_months
from mortgage_assets.sources.economy.tables import (
    ECONOMIC_SCENARIOS,
    HOUSE_PRICES,
    MEASURE_WORDS,
    MEASURES,
    MORTGAGE_RATE,
    NATION,
    UNEMPLOYMENT,
)
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.stage import Stage

REVERSION_ONLY = "Long-run average"
"""The scenario of a home that has none."""
NO_EXPECTATION = "No scenario is a baseline by name, so this is not an expected loss. Add one, or give --weight."
_BASELINE = re.compile(r"base|central|expected|most.likely", re.IGNORECASE)
USUAL_DELAY_MONTHS = 3
LONGEST_DELAY_MONTHS = 12
"""A series may end this long before the as-of month. Its last value is then carried forward."""


@dataclass(frozen=True)
class Scenarios:
    """The result of `loss_scenarios`."""

    names: list[str]
    starts: dict[str, int]
    """The month that each was made to start from."""
    weights: dict[str, float]
    """The user's, adding up to 1; empty if there are none."""
    are_simulated: bool

    @property
    def headline(self) -> str:
        """What the report leads with: the weighted average, else a baseline, else the first scenario."""
        if self.weights:
            return WEIGHTED
        return next((name for name in self.names if _BASELINE.search(name)), self.names[0])

    @property
    def has_expectation(self) -> bool:
        """Whether the headline is an expected loss, and not the loss under one what-if."""
        return self.headline in (WEIGHTED, REVERSION_ONLY) or bool(_BASELINE.search(self.headline))

    @property
    def headline_weights(self) -> dict[str, float]:
        return self.weights or {self.headline: 1.0}


def build(stage: Stage) -> None:
    settings = requested(stage)
    points = stage.inputs.read(ECONOMIC_SCENARIOS)
    if settings.scenarios:
        points = _from_files(stage, points, settings.scenarios)
    elif settings.default_scenarios is not None:
        points = _latest(_from_files(stage, points, settings.default_scenarios), settings.as_of, stage.notes)
    else:
        shared = _without_what_ifs(stage.home, points, stage.settings.loss.what_if_scenarios)
        points = _latest(shared, settings.as_of, stage.notes)
    for name, path in points.groupby("scenario"):
        if fault := _fault(str(name), path):
            raise MortgageError(fault)
        for measure in sorted(set(MEASURES) - set(path.loc[path["area"] == NATION, "measure"])):
            stage.notes.append(
                f"{name} has no national path for {MEASURE_WORDS[measure]}, so wherever a state has none of its own, "
                "the reversion to the long run starts at once."
            )
    firsts = points.drop_duplicates("scenario")
    starts = dict(zip(firsts["scenario"], to_months(firsts["start_month"]).tolist(), strict=True))
    names = sorted(starts) or [REVERSION_ONLY]
    if not starts:
        stage.notes.append(
            "There is no scenario, so the economy only reverts to its long run. Add one with --scenario."
        )
    stage.write(LOSS_SCENARIOS, points[LOSS_SCENARIOS.names[1:]])
    are_simulated = bool(points["is_simulated"].any())
    scenarios = Scenarios(names, starts, match_weights(settings.weights, names), are_simulated)
    if not scenarios.has_expectation:
        stage.notes.append(f"The headline is the loss under {scenarios.headline}. {NO_EXPECTATION}")
    stage.keep(scenarios)
    stage.facts["is_simulated"] = are_simulated or has_simulated_histories(stage)


def default_files(home: Home, as_of: str | None, notes: list[str]) -> list[str]:
    """The stored names of the files whose scenarios a portfolio would take today, if it names none.

    Args:
        home: A home whose economic data is built.
        as_of: The month asked for, if any.
        notes: Receives a sentence for each scenario that cannot be run.
    """
    shared = _without_what_ifs(home, home.read(ECONOMIC_SCENARIOS), home.settings.loss.what_if_scenarios)
    contents = set(_latest(shared, as_of, notes)["content"])
    return sorted({name for name, content in input_contents(home) if content in contents})


def input_contents(home: Home) -> list[tuple[str, str]]:
    """The stored name of each input file, with each content that it holds."""
    members = inventory.remembered(home).members
    return [(inventory.stored_name(home, home.root / member.path), member.content) for member in members]


def _without_what_ifs(home: Home, points: pd.DataFrame, what_ifs: list[str]) -> pd.DataFrame:
    contents = [content for name, content in input_contents(home) if name in what_ifs]
    return points[~points["content"].isin(contents)]


def _from_files(stage: Stage, points: pd.DataFrame, files: list[str]) -> pd.DataFrame:
    contents = []
    for name in files:
        if not (stage.home.root / name).is_file():
            raise MortgageError(f"The scenario file {name} is gone. Put it back, or choose again with `mortgage loss`.")
        own = [member.content for member in economic_members(stage.home.root / name, stage.folder)]
        if not points["content"].isin(own).any():
            raise MortgageError(
                f"The scenarios of {name} are not in the home's economic data. Correct any error in that data, and "
                "give the file to `mortgage loss --scenario`."
            )
        contents += own
    return points[points["content"].isin(contents)]


def _latest(points: pd.DataFrame, as_of: str | None, notes: list[str]) -> pd.DataFrame:
    """The usable scenarios that start at the as-of month, else those that start last. Real ones come first."""
    if not points["is_simulated"].all():
        points = points[~points["is_simulated"]]
    faults = {name: fault for name, path in points.groupby("scenario") if (fault := _fault(str(name), path))}
    usable = points[~points["scenario"].isin(faults)]
    if usable.empty:
        return points
    notes += [f"Left out: {fault}" for fault in faults.values()]
    starts = to_months(usable["start_month"])
    is_at_as_of = starts == (to_months(as_of) if as_of else starts.max())
    return usable[is_at_as_of if is_at_as_of.any() else starts == starts.max()]


def _fault(name: str, path: pd.DataFrame) -> str:
    """Why a scenario cannot be run; empty if it can."""
    start = int(to_months(path["start_month"])[0])
    is_start = to_months(path["month"]) == start
    is_price = path["measure"] == HOUSE_PRICES
    file = path["file"].iloc[0]
    if name == WEIGHTED:
        return f"{file} names a scenario '{WEIGHTED}', which is kept for the weighted average. Rename it."
    if is_start.all():
        return f"{name} in {file} has only its starting point. Add rows for later dates."
    if not is_start.any():
        return (
            f"{name} in {file} lacks the quarter that it starts from, so its first change in house prices is unknown. "
            f"Give `mortgage run` the Federal Reserve's Historic Domestic file that ends in {month_name(start)} "
            "(https://www.federalreserve.gov/supervisionreg/dfa-stress-tests.htm)."
        )
    if lacking := set(path.loc[is_price, "area"]) - set(path.loc[is_price & is_start, "area"]):
        return f"{name} in {file} has no house price for {min(lacking)} in {month_name(start)}, its start. Add one."
    is_unusable = ~path["area"].isin(AREAS) | ((path["measure"] == MORTGAGE_RATE) & (path["area"] != NATION))
    if is_unusable.any():
        return f"{name} in {file} may give paths only for US or a state, and mortgage rates only for US."
    return ""


def match_weights(given: dict[str, float], names: list[str]) -> dict[str, float]:
    """Weights by the scenarios' full names, from weights by any part of a name that fits only one."""
    weights: dict[str, float] = {}
    for part, weight in given.items():
        plain = part.casefold().replace("_", " ")
        matches = [name for name in names if name.casefold().replace("_", " ") == plain]
        matches = matches or [name for name in names if plain in name.casefold().replace("_", " ")]
        if not matches:
            raise UsageError(f"There is a weight for '{part}', but no such scenario. {nearest(part, names)}")
        if len(matches) > 1 or matches[0] in weights:
            raise UsageError(f"The weight for '{part}' must be the only one for one of: {', '.join(names)}.")
        weights[matches[0]] = weight / sum(given.values())
    return weights


def build_date(stage: Stage) -> None:
    settings = requested(stage)
    scenarios = result_of(stage, "loss_scenarios", Scenarios)
    loans_end = max(connection.sql(queries.LAST_MONTH).fetchall()[0][0] for connection in each_vintage(stage))
    if settings.as_of:
        month = int(to_months(settings.as_of))
    elif scenarios.starts:
        month = max(scenarios.starts.values())
    else:
        month = min(loans_end, economy_until(stage, None).last_month + USUAL_DELAY_MONTHS)
    if month > loans_end and not settings.tape:
        if settings.as_of:
            raise UsageError(f"The loan histories end in {month_name(loans_end)}. Choose an --as-of up to then.")
        month = loans_end
    _require_recent(economy_until(stage, month), month)
    stage.keep(AsOf(month))


def _require_recent(history: History, month: int) -> None:
    for measure, last in history.last_months.items():
        if month - last > LONGEST_DELAY_MONTHS:
            raise MortgageError(
                f"The series of {MEASURE_WORDS[measure]} ends in {month_name(last)}, over a year before the as-of "
                f"month, {month_name(month)}. Download {WHERE_TO_GET[measure]} again, or choose an earlier --as-of."
            )


def caveats(scenarios: Scenarios, history: History, month: int) -> list[str]:
    """Sentences on where the economy at the as-of month, or a scenario, had to be stretched."""
    notes = [
        f"{name} was made to start from {month_name(start)}. Its path is run from {month_name(month)} instead."
        for name, start in scenarios.starts.items()
        if start != month
    ]
    for measure, last in history.last_months.items():
        if month - last > USUAL_DELAY_MONTHS:
            notes.append(f"The series of {MEASURE_WORDS[measure]} ends in {month_name(last)}, and is held flat after.")
    for measure in (HOUSE_PRICES, UNEMPLOYMENT):
        if not history.own_areas[measure] & set(AREAS[1:]):
            notes.append(
                f"Every state takes the national series of {MEASURE_WORDS[measure]}, which hides most of the signal. "
                f"Add {WHERE_TO_GET[measure]}."
            )
    return notes
