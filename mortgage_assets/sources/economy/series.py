"""Check the economic files, settle where they overlap, and publish their series and scenarios."""

import pandas as pd

from mortgage_assets.sources import inventory
from mortgage_assets.sources.economy import layouts
from mortgage_assets.sources.economy.files import read_file
from mortgage_assets.sources.economy.tables import (
    ECONOMIC_SCENARIOS,
    ECONOMIC_SERIES,
    HOUSE_PRICES,
    MEASURE_WORDS,
    MORTGAGE_RATE,
    UNEMPLOYMENT,
)
from mortgage_assets.warehouse.stage import Stage

PLAUSIBLE = {HOUSE_PRICES: (0.01, 1e7), UNEMPLOYMENT: (0.5, 60), MORTGAGE_RATE: (0.5, 30)}
"""The lower bounds catch a rate that is written as a fraction. Nevada's unemployment reached 30.5% in April 2020."""
LONGEST_GAP_DAYS = 370
_RANKS = {layouts.OWN: 2, layouts.FED: 0}
"""The user's own series comes before a publisher's (1). The Federal Reserve's quarterly history comes last."""


def build(stage: Stage) -> None:
    members = inventory.readable(stage.home, stage.step.family, stage.key)
    rows = pd.concat(
        [
            read_file(member).assign(
                file=member.name,
                content=member.content,
                layout=member.layout,
                modified=member.modified,
                is_simulated=member.is_simulated,
            )
            for member in members
        ],
        ignore_index=True,
    )
    rows = rows.drop_duplicates(["content", "series", "area", "scenario", "date", "value"])
    _check_values(stage, rows)
    history = rows[rows["scenario"] == ""]
    series = _mark_preferred(_latest_releases(_real_before_simulated(stage, history)))
    _check_gaps(stage, series)
    if len(series):
        stage.write(ECONOMIC_SERIES, series.sort_values(list(ECONOMIC_SERIES.key))[ECONOMIC_SERIES.names[1:]])
        stage.sizes["series"] = len(series[["series", "area"]].drop_duplicates())
    if len(history) < len(rows):
        scenarios = _scenarios(stage, rows[rows["scenario"] != ""], history)
        stage.write(ECONOMIC_SCENARIOS, scenarios)
        count = scenarios["scenario"].nunique()
        stage.sizes["scenario" if count == 1 else "scenarios"] = count
    stage.facts["is_simulated"] = bool(series["is_simulated"].any() or rows["is_simulated"].all())


def _describe(row: pd.Series) -> str:
    series = row["series"]
    if row["scenario"] and row["measure"] in MEASURE_WORDS:
        series = f"{MEASURE_WORDS[row['measure']]} under the scenario {row['scenario']}"
    return f"{row['file']} gives {row['value']:g} for {series} in {row['area']} on {row['date']:%Y-%m-%d}"


def implausible_value(rows: pd.DataFrame) -> str:
    """A sentence on a value that cannot be right, among rows of `read_file` with their `file`; empty if none is."""
    for measure, (low, high) in PLAUSIBLE.items():
        odd = rows[(rows["measure"] == measure) & ~rows["value"].between(low, high)]
        if len(odd):
            advice = "Give the index's level, not its change" if measure == HOUSE_PRICES else "Write 6.5% as 6.5"
            return f"{_describe(odd.iloc[0])}, which is not plausible. {advice}."
    return ""


def _check_values(stage: Stage, rows: pd.DataFrame) -> None:
    fault = implausible_value(rows)
    stage.check("plausible_values", not fault, fault)
    twice = rows[rows.duplicated(["content", "series", "area", "scenario", "date"])]
    fault = f"{_describe(twice.iloc[0])}, and another value too. Keep one." if len(twice) else ""
    stage.check("one_value_a_date", not fault, fault)


def _check_gaps(stage: Stage, series: pd.DataFrame) -> None:
    used = series[series["is_preferred"] & (series["area"].str.len() == 2)].sort_values("date")
    after_gap = used[used.groupby(["series", "area"])["date"].diff().dt.days > LONGEST_GAP_DAYS]
    fault = ""
    if len(after_gap):
        fault = f"{_describe(after_gap.iloc[0])} after a gap of over a year, which the loss model interpolates."
    stage.check("no_long_gaps", not fault, fault)


def _real_before_simulated(stage: Stage, history: pd.DataFrame) -> pd.DataFrame:
    """Real and invented series of one measure are never mixed."""
    is_replaced = history["is_simulated"] & history["measure"].isin(history.loc[~history["is_simulated"], "measure"])
    for measure in history.loc[is_replaced, "measure"].unique():
        stage.notes.append(f"The simulated {MEASURE_WORDS[measure]} gave way to a real series.")
    return history[~is_replaced]


def _latest_releases(history: pd.DataFrame) -> pd.DataFrame:
    """Each release revises the past, so the one that runs latest wins. An index is never spliced across releases."""
    rows = history.assign(last_date=history.groupby(["content", "series", "area"])["date"].transform("max"))
    rows = rows.sort_values(["last_date", "modified", "content"], ascending=False)
    is_latest = rows["content"] == rows.groupby(["series", "area"])["content"].transform("first")
    is_rate = rows["measure"].isin([UNEMPLOYMENT, MORTGAGE_RATE])
    return rows[is_latest | is_rate].drop_duplicates(["series", "area", "date"])


def _mark_preferred(series: pd.DataFrame) -> pd.DataFrame:
    ranked = series.assign(rank=series["layout"].map(_RANKS).fillna(1))
    ranked = ranked.sort_values(["rank", "last_date", "series"], ascending=[False, False, True])
    best = ranked.groupby(["measure", "area"])["series"].transform("first")
    return ranked.assign(is_preferred=ranked["measure"].notna() & (ranked["series"] == best))


def _scenarios(stage: Stage, rows: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    paths = []
    for _, path in rows.groupby(["content", "scenario"]):
        if path["layout"].iloc[0] == layouts.FED:
            paths.append(_with_starting_quarter(stage, path, history))
        else:
            months = path["date"].dt.to_period("M").dt.start_time
            paths.append(path.assign(month=months, start_month=months.min()))
    scenarios = pd.concat(paths, ignore_index=True)
    for distinction in (
        (scenarios["start_month"] + pd.DateOffset(months=1)).dt.year.astype(str),
        scenarios["file"],
        scenarios["content"],
    ):
        is_told_apart = distinction.groupby(scenarios["scenario"]).transform("nunique") > 1
        scenarios.loc[is_told_apart, "scenario"] += " (" + distinction[is_told_apart] + ")"
    return scenarios.sort_values(list(ECONOMIC_SCENARIOS.key))[ECONOMIC_SCENARIOS.names[1:]]


def _with_starting_quarter(stage: Stage, path: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """A Federal Reserve scenario lacks the quarter that it starts from, which ends that year's historic file."""
    quarter = path["date"].min() - pd.DateOffset(months=3)
    published = history[history["layout"] == layouts.FED]
    ends = published.groupby("content")["date"].max()
    ends = ends[ends >= quarter]
    if len(ends):
        start = published[(published["content"] == ends.idxmin()) & (published["date"] == quarter)]
        path = pd.concat([start.assign(**path.iloc[0][["scenario", "file", "content"]]), path])
        if ends.min() > quarter:
            stage.notes.append(
                f"{path['file'].iloc[0]} starts from house prices as a later historic file revised them. "
                f"Add the Historic Domestic file of {quarter.year + 1} to start from those it was made with."
            )
    to_last_month = pd.DateOffset(months=2)
    return path.assign(month=path["date"] + to_last_month, start_month=quarter + to_last_month)
