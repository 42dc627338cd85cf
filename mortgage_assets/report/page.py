"""Assemble a study's report: one HTML file that needs no network."""

from datetime import date
from importlib.metadata import version

import jinja2
import vl_convert

from mortgage_assets.analyses.alternatives import section as alternatives
from mortgage_assets.analyses.card import section as card
from mortgage_assets.analyses.conclusions import first_screen as overview
from mortgage_assets.analyses.data import section as data
from mortgage_assets.analyses.disparities import section as audit
from mortgage_assets.analyses.experiments import section as comparisons
from mortgage_assets.analyses.performance import section as modelling
from mortgage_assets.analyses.points import section as points
from mortgage_assets.analyses.policy import section as decisions
from mortgage_assets.analyses.portfolio import section as portfolio
from mortgage_assets.analyses.proxies import section as proxies
from mortgage_assets.analyses.reasons import section as reasons
from mortgage_assets.analyses.robustness import section as robustness
from mortgage_assets.analyses.treatment import section as treatment
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Chart
from mortgage_assets.report.results import Results
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import write_atomically
from mortgage_assets.warehouse.stage import Stage

SECTIONS = {
    "Data": data.data,
    "Portfolio history": portfolio.portfolio,
    "Scorecard": points.scorecard,
    "Performance": modelling.performance,
    "Stability": modelling.stability,
    "Robustness": robustness.robustness,
    "Cut-off": decisions.cutoff,
    "Reasons": reasons.reasons,
    "Fair lending": audit.audit,
    "Proxies": proxies.proxies,
    "Treatment": treatment.screens,
    "Alternatives": alternatives.alternatives,
    "Experiments": comparisons.experiments,
    "Model card": card.model_card,
}
PICTURES = ("roc", "reliability", "importance")
SHOWN_ROWS = 300


def _vega(home: Home) -> str:
    """Vega, Vega-Lite and Vega-Embed in one script. Bundling takes a second, so the home keeps it."""
    path = home.root / "cache" / f"vega-{version('vl-convert-python')}.js"
    if not path.exists():
        write_atomically(path, vl_convert.javascript_bundle())  # type: ignore[call-arg]
    return path.read_text(encoding="utf-8").replace("</script", r"<\/script")


def build(stage: Stage) -> None:
    home, r = stage.home, Results(stage.home, stage.key)
    sections = {title: blocks for title, write in SECTIONS.items() if (blocks := list(write(r)))}
    answers, (verdict, why) = overview.answers(r), overview.recommendation(r)
    is_simulated = r.study.is_simulated or bool(r.facts("companion_audit").get("is_simulated"))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": lambda value: value.tolist()}
    environment.filters["kind"] = lambda block: type(block).__name__
    page = environment.get_template("report.html").render(
        name=stage.key,
        question=overview.question(r),
        today=date.today().isoformat(),
        simulated="SIMULATED DATA"
        if r.study.is_simulated
        else ("SIMULATED HMDA DATA IN THE PARTIAL AUDIT" if is_simulated else ""),
        answers=answers,
        verdict=verdict,
        why=why,
        findings=overview.findings(r),
        sections=sections,
        shown_rows=SHOWN_ROWS,
        config=charts.CONFIG,
        vega=_vega(home),
    )
    stage.file(home.reports / f"{stage.key}.html").write_text(page, encoding="utf-8")
    stage.file(home.reports / f"{stage.key}.md").write_text(
        card.as_markdown(r, sections.get("Model card", [])), encoding="utf-8"
    )
    for chart in [b for blocks in sections.values() for b in blocks if isinstance(b, Chart) and b.name in PICTURES]:
        spec = chart.spec | {
            "width": 420,
            "config": charts.CONFIG,
            "title": chart.title + (" (SIMULATED)" if r.study.is_simulated else ""),
        }
        stage.study_file(f"{chart.name}.png").write_bytes(vl_convert.vegalite_to_png(spec, allowed_base_urls=[]))
    grave = [
        f"  {row['severity']}: {row['message']}"
        for row in overview.findings(r)
        if row["severity"] == "high" or row["code"] == "suspected_leak"
    ]
    stage.facts |= {
        "is_simulated": is_simulated,
        "abstract": [
            overview.question(r),
            " · ".join([*(answer["answer"] for answer in answers), verdict.capitalize()]),
        ],
        "summary_lines": [f"Audit: {answers[-1]['answer'].lower()}. Recommendation: {verdict}. {why}", *grave],
    }
