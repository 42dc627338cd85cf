"""Assemble a study's report and model card."""

import json
import pkgutil

from mortgage_assets.analyses.conclusions.first_screen import first_screen
from mortgage_assets.analyses.interface import ANALYSES
from mortgage_assets.analyses.study_report import card
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart
from mortgage_assets.report.page import Page, write_report
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.stage import Stage

PICTURES = ("roc", "reliability", "importance")


def _sections(results: Results) -> dict[str, list[Block]]:
    declared = [section for analysis in ANALYSES.values() for section in analysis.sections]
    written = {}
    for section in sorted(declared, key=lambda section: (section.leads != results.study.kind, section.position)):
        if blocks := list(pkgutil.resolve_name(section.write)(results)):
            written[section.title] = blocks
    return written


def _store_pictures(stage: Stage, page: Page) -> None:
    """The charts that the Dagster UI shows beside the report's link, as Vega-Lite specifications."""
    blocks = [block for section in page.sections.values() for block in section]
    for chart in [block for block in blocks if isinstance(block, Chart) and block.name in PICTURES]:
        title = chart.title + (" (SIMULATED)" if page.simulated else "")
        spec = chart.spec | {"width": 420, "config": charts.CONFIG, "title": title}
        text = json.dumps(spec, default=lambda value: value.tolist())
        stage.study_file(f"{chart.name}.vl.json").write_text(text, encoding="utf-8")


def build(stage: Stage) -> None:
    results = Results(stage)
    page = first_screen(results)
    page.sections = _sections(results)
    write_report(stage, page)
    if results.study.kind == "model":
        markdown = card.as_markdown(results, page.sections.get("Model card", []))
        stage.file(f"reports/{stage.key}.md").write_text(markdown, encoding="utf-8")
    _store_pictures(stage, page)
