"""The monitoring report: where each topic stands, and its trend."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.monitoring.results import Monitored
from mortgage_assets.analyses.monitoring.tables import STATUSES
from mortgage_assets.analyses.monitoring.wording import HOW_STATUS_IS_SET, thresholds_in_words
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Fold, Grid, counted, facts, interval
from mortgage_assets.report.page import Answer, Page

_QUESTIONS = {
    "stability": "Are the applicants still like the training rows?",
    "decisions": "Are the decisions and reasons as before?",
    "fairness": "Are the groups approved alike?",
    "performance": "Does it still rank and predict?",
}
_TRENDS = {
    "stability": [("Stability of the score", "score_psi"), ("Stability of the features", "feature_psi:")],
    "decisions": [("Approval and referral rates", "(?:approval|referral)_rate"), ("Principal reasons", "reason_")],
    "fairness": [("Adverse impact ratio (AIR)", "air:")],
    "performance": [("AUC and KS", "auc|ks"), ("Actual-to-expected ratio", "actual_to"), ("Grades", "grade:")],
}
"""By topic, each chart's title and the pattern of its measures' names."""
MOST_LINES = 5


def page(study: str, current: Monitored, others: list[Monitored]) -> Page:
    """The page on one version, with the history of the others."""
    standing = "the approved version" if current.is_approved else "which is not the approved version"
    sections = {topic.capitalize(): list(_topic(current, topic)) for topic in _QUESTIONS}
    sections["Thresholds"] = [_thresholds(current), HOW_STATUS_IS_SET]
    if others:
        sections["Other versions"] = [
            Fold(
                f"Version {other.version}",
                [_overview(other), _grid("Its measures", other.measures), _thresholds(other)],
            )
            for other in reversed(others)
        ]
    is_simulated = any(monitored.is_simulated for monitored in [current, *others])
    return Page(
        name=f"{study}.monitoring",
        kind="Monitoring report",
        subject=f"{counted(len(current.periods), 'period')} of {study}, scored by {current.version}, {standing}.",
        answers=[_answer(current, topic) for topic in _QUESTIONS],
        sections=sections,
        lead=[_overview(current)],
        simulated="The model was fitted on SIMULATED data. It proves nothing about real loans." if is_simulated else "",
    )


def _thresholds(monitored: Monitored) -> Grid:
    return facts(f"The thresholds of {monitored.version}, as in its model card", thresholds_in_words(monitored.plan))


def _answer(monitored: Monitored, topic: str) -> Answer:
    reading = monitored.reading(topic)
    tone = "undetermined"
    if reading.status == "red":
        tone = "concern"
    elif reading.status == "green" and reading.is_settled:
        tone = "clear"
    return Answer(_QUESTIONS[topic], (reading.status or "not measured").capitalize(), reading.sentence, tone)


def _overview(monitored: Monitored) -> Grid:
    frame = monitored.periods.copy()
    for topic in _QUESTIONS:
        rows = monitored.measures[monitored.measures["topic"] == topic]
        worst = {period: max(own, key=STATUSES.index) for period, own in rows.groupby("period")["status"]}
        frame[topic] = frame["period"].map(worst)
    columns = {"period": ("Period", "{}"), "rows": ("Applications", "{:,.0f}"), "mature": ("Mature loans", "{:,.0f}")}
    if frame["trained_on"].any():
        columns["trained_on"] = ("Training rows, not back-tested", "{:,.0f}")
    columns |= {topic: (topic.capitalize(), "{}") for topic in _QUESTIONS}
    tones = {topic: lambda row, topic=topic: row[topic] if row[topic] in STATUSES else "" for topic in _QUESTIONS}
    return Grid("The worst status in each period", frame, columns, tones=tones)


def _grid(title: str, measures: pd.DataFrame, is_folded: bool = False) -> Grid:
    columns = {
        "period": ("Period", "{}"),
        "label": ("Measure", "{}"),
        "rows": ("Rows", "{:,}"),
        "value": ("Value (95% interval)", interval(".3f")),
        "expected": ("Baseline", "{:.3f}"),
        "limit_low": ("Lower threshold", "{:.3f}"),
        "limit_high": ("Upper threshold", "{:.3f}"),
        "status": ("Status", lambda row: row["status"] + ("" if row["is_settled"] else ", not settled")),
    }
    return Grid(title, measures, columns, is_folded, tones={"status": lambda row: row["status"]})


def _trend(title: str, rows: pd.DataFrame) -> Chart:
    """The measures with the worst statuses come first, where there are too many to draw."""
    severity = rows["status"].map(STATUSES.index).groupby(rows["label"], sort=False).max()
    shown = severity.sort_values(ascending=False, kind="stable").index[:MOST_LINES]
    drawn = rows[rows["label"].isin(shown)]
    limits = [drawn[name].dropna().unique() for name in ("limit_low", "limit_high")]
    rules = [charts.rule("y", float(own[0])) for own in limits if len(own) == 1]
    caption = "A dashed line is a threshold." if rules else ""
    if len(shown) < len(severity):
        caption += f" It shows {len(shown)} of {len(severity)} measures, those with the worst status first."
    x, y = charts.label("period", "Period"), charts.number("value", title)
    return Chart(title, charts.lines(drawn, x, y, "label", *rules, points=True), caption.strip())


def _topic(monitored: Monitored, topic: str) -> Iterator[Block]:
    yield monitored.reading(topic).sentence
    rows = monitored.measures[monitored.measures["topic"] == topic]
    if rows.empty:
        return
    for title, pattern in _TRENDS[topic]:
        own = rows[rows["measure"].str.match(pattern)]
        if not own.empty:
            yield _trend(title, own)
    is_latest = rows["period"] == rows["period"].iloc[-1]
    yield _grid("The latest period", rows[is_latest])
    if not is_latest.all():
        yield _grid("Earlier periods", rows[~is_latest], is_folded=True)
