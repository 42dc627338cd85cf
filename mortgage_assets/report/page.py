"""One HTML file that needs no network."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from importlib.metadata import version

import jinja2
import platformdirs

from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.storage import write_atomically

SHOWN_ROWS = 1000
"""A longer table says so, and its download has every row."""


@dataclass(frozen=True)
class Answer:
    """A card on the first screen."""

    question: str
    answer: str
    """A few words."""
    detail: str
    """A sentence or two."""
    tone: str = ""
    """`concern`, `undetermined` or `clear` gives it a color."""


@dataclass(frozen=True)
class Remark:
    """A finding as the first screen lists it."""

    severity: str
    message: str
    remedy: str = ""


@dataclass
class Page:
    name: str
    """The file's stem, and the page's heading."""
    kind: str
    """Such as "Model risk and fair-lending report"."""
    subject: str
    """What it is about, in a sentence."""
    answers: list[Answer]
    sections: dict[str, list[Block]]
    verdict: str = ""
    """The recommendation, where there is one."""
    why: str = ""
    lead: list[Block] = field(default_factory=list)
    """The first screen's picture and small table."""
    findings: list[Remark] = field(default_factory=list)
    simulated: str = ""
    """The banner, where any of the data is simulated."""
    legend: str = ""
    """A confidentiality legend, shown on every printed page."""


def _vega() -> str:
    """Vega, Vega-Lite and Vega-Embed in one script. Bundling takes over a second, so the user's cache keeps it."""
    path = platformdirs.user_cache_path("mortgage-assets") / f"vega-{version('vl-convert-python')}.js"
    if path.exists():
        return path.read_text(encoding="utf-8")
    import vl_convert

    script: str = vl_convert.javascript_bundle().replace("</script", r"<\/script")  # type: ignore[call-arg]
    with suppress(OSError):
        write_atomically(path, script)
    return script


def write_report(stage: Stage, page: Page) -> None:
    """Stage `reports/NAME.html`. The step provides `report`, so that the index lists it and marks it when stale."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": lambda value: value.tolist()}
    environment.filters["kind"] = lambda block: type(block).__name__
    text = environment.get_template("report.html").render(
        **vars(page),
        today=date.today().isoformat(),
        shown_rows=SHOWN_ROWS,
        config=charts.CONFIG,
        vega=_vega(),
    )
    stage.file(f"reports/{page.name}.html").write_text(text, encoding="utf-8")
    headlines = [answer.answer for answer in page.answers] + ([page.verdict.capitalize()] if page.verdict else [])
    stage.facts |= {"is_simulated": bool(page.simulated), "abstract": [page.subject, " · ".join(headlines)]}
