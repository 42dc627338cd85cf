"""One version's monitoring, as the checks, the terminal and the report all read it."""

import re
from dataclasses import asdict, dataclass, fields

import pandas as pd

from mortgage_assets.analyses.monitoring.measures import Measure, measure_period
from mortgage_assets.analyses.monitoring.plan import Plan
from mortgage_assets.analyses.monitoring.tables import STATUSES
from mortgage_assets.report.elements import counted
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.studies.features import MIN_PEOPLE

NAMED_MEASURES = 4
_NOT_MEASURED = {
    "fairness": "No period has two groups of a protected attribute with ten people each.",
    "performance": "No period has ten mature loans with outcomes yet.",
}


@dataclass
class Reading:
    """A topic in the latest period that has any of its measures."""

    status: str | None
    sentence: str
    is_settled: bool = False


@dataclass
class Monitored:
    version: str
    is_approved: bool
    is_simulated: bool
    plan: Plan
    periods: pd.DataFrame
    """period, rows, mature and trained_on, in order."""
    measures: pd.DataFrame

    def reading(self, topic: str) -> Reading:
        rows = self.measures[self.measures["topic"] == topic]
        if rows.empty:
            return Reading(None, _NOT_MEASURED.get(topic, "No period has ten applications."))
        period = rows["period"].iloc[-1]
        rows = rows[rows["period"] == period]
        status = max(rows["status"], key=STATUSES.index)
        if status == "green":
            sentence = f"In {period} nothing is shown to be beyond its threshold."
            if unsettled := int((~rows["is_settled"]).sum()):
                sentence += f" There is too little evidence to rule that out for {counted(unsettled, 'measure')}."
            return Reading(status, sentence, not unsettled)
        worst = rows[rows["status"] == status]
        named = "; ".join(f"{row.label}, {row.value:.3f}" for row in worst.head(NAMED_MEASURES).itertuples())
        more = f"; and {len(worst) - NAMED_MEASURES} more" if len(worst) > NAMED_MEASURES else ""
        return Reading(status, f"{status.capitalize()} in {period}: {named}{more}.", True)


def _in_order(periods: list[str]) -> list[str]:
    """Numbered and dated periods in their own order, and named ones as they arrived."""
    if not all(re.search(r"^\d|\d{4}[-_]?(Q\d|\d\d)", period) for period in periods):
        return periods
    return sorted(periods, key=lambda period: [int(number) for number in re.findall(r"\d+", period)])


def monitor(loans: pd.DataFrame, scorer: Scorer, plan: Plan) -> Monitored:
    """Measure each period of a version's loans."""
    by_period = dict(list(loans.groupby("period", sort=False)))
    sizes, measures = [], []
    for period in _in_order(list(map(str, by_period))):
        rows = by_period[period]
        mature = int((rows["is_bad"].notna() & ~rows["was_trained_on"]).sum())
        counts = {"rows": len(rows), "mature": mature, "trained_on": int(rows["was_trained_on"].sum())}
        sizes.append({"period": period} | {name: None if 0 < n < MIN_PEOPLE else n for name, n in counts.items()})
        measures += [{"period": period} | asdict(measure) for measure in measure_period(rows, scorer, plan)]
    frame = pd.DataFrame(measures, columns=["period", *(field.name for field in fields(Measure))])
    frame = frame.replace(float("inf"), float("nan")).assign(version=scorer.version)
    return Monitored(scorer.version, scorer.is_approved, scorer.record.is_simulated, plan, pd.DataFrame(sizes), frame)
