"""Assemble a study's report and model card."""

import pkgutil

import vl_convert

from mortgage_assets.analyses.conclusions.first_screen import first_screen
from mortgage_assets.analyses.interface import ANALYSES
from mortgage_assets.analyses.study_report import card
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart
from mortgage_assets.report.page import write_report
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.stage import Stage

PICTURES = ("roc", "reliability", "importance")


def _sections(results: Results) -> dict[str, list[Block]]:
    declared = [section for analysis in ANALYSES.values() for section in analysis.sections]
    written = {}
    for section in sorted(declared, key=lambda section: section.position):
        if blocks := list(pkgutil.resolve_name(section.write)(results)):
            written[section.title] = blocks
    return written


def build(stage: Stage) -> None:
    results = Results(stage)
    page = first_screen(results)
    page.sections = _sections(results)
    write_report(stage, page)
    markdown = card.as_markdown(results, page.sections.get("Model card", []))
    stage.file(f"reports/{stage.key}.md").write_text(markdown, encoding="utf-8")
    for chart in [block for blocks in page.sections.values() for block in blocks if isinstance(block, Chart)]:
        if chart.name in PICTURES:
            title = chart.title + (" (SIMULATED)" if results.study.is_simulated else "")
            spec = chart.spec | {"width": 420, "config": charts.CONFIG, "title": title}
            stage.study_file(f"{chart.name}.png").write_bytes(vl_convert.vegalite_to_png(spec, allowed_base_urls=[]))
    stage.summary = [f"Audit: {page.answers[-1].answer.lower()}. Recommendation: {page.verdict}. {page.why}"]
    stage.summary += [f"  high: {remark.message}" for remark in page.findings if remark.severity == "high"]
