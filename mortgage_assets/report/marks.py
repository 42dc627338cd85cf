"""What is written about reports without rebuilding them: the stale warning and the index. Nothing heavy is imported."""

import html
import re
from pathlib import Path
from typing import Any

from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.storage import write_atomically

_STALE = re.compile(r"<!--stale-->.*?<!--/stale-->", re.DOTALL)
_INDEX_HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Studies</title><link rel="icon"'
_INDEX_STYLE = """href="data:,"><meta name="viewport" content="width=device-width, initial-scale=1">
<style>body{font:16px/1.5 system-ui,sans-serif;max-width:52rem;margin:3rem auto;padding:0 1rem;color:#1d2733}
li{list-style:none;border-top:1px solid #d9dee5;padding:1rem 0}ul{padding:0}a{color:#0a5a96}h2{margin:0}
b{background:#fdeccb;padding:.1rem .4rem;font-size:.8rem}p{margin:.3rem 0}</style>"""
_NO_REPORTS = (
    "<li>There is no report yet. Put agency loan files or HMDA files in the home's <code>raw</code> folder, or run "
    "<code>mortgage study</code> on a table of your own. <code>mortgage demo</code> tries it on simulated files.</li>"
)


def markdown_text(value: Any) -> str:
    """Text that stays text in Markdown."""
    return re.sub(r"([\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)|(?<=:)/|^#)", r"\\\1", " ".join(str(value).split()))


def markdown_table(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return "No rows."
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [["" if value is None else value for value in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)


def index_page(entries: list[str]) -> str:
    return f"{_INDEX_HEAD}\n{_INDEX_STYLE}\n<h1>Reports</h1><ul>{''.join(entries) or _NO_REPORTS}</ul></html>"


def _mark(path: Path, reasons: list[str]) -> None:
    warning = f'<p class="stale">The data behind this report is stale. {html.escape(" ".join(reasons))}</p>'
    mark = f"<!--stale-->{warning if reasons else ''}<!--/stale-->"
    text = path.read_text(encoding="utf-8")
    if mark not in text:
        write_atomically(path, _STALE.sub(lambda _: mark, text, count=1))


def _entry(path: Path, manifest: Manifest, is_stale: bool) -> str:
    tags = (" <b>SIMULATED DATA</b>" if manifest.is_simulated else "") + (" <b>STALE</b>" if is_stale else "")
    abstract = "".join(f"<p>{html.escape(line)}</p>" for line in manifest.facts["abstract"])
    link = html.escape(path.name)
    card = f' · <a href="{link}#model-card">Model card</a>' if f"reports/{path.stem}.md" in manifest.files else ""
    heading = f'<h2><a href="{link}">{html.escape(path.stem)}</a>{tags}</h2>'
    return f"<li>{heading}{abstract}<p>Built {manifest.built_at[:10]}{card}</p></li>"


def mark_reports(home: Home, reports: list[tuple[Manifest, list[str]]]) -> None:
    """Put the failed refreshes behind each report at its top, or take them off, and list the reports."""
    with home.lock("reports"):
        entries = []
        for manifest, reasons in reports:
            for path in [home.root / name for name in manifest.files if name.endswith(".html")]:
                if path.exists():
                    _mark(path, reasons)
                    entries.append(_entry(path, manifest, bool(reasons)))
        index, text = home.reports / "index.html", index_page(entries)
        old = index.read_text(encoding="utf-8", errors="replace") if index.exists() else ""
        is_users_own = bool(old) and not old.startswith(_INDEX_HEAD)
        if (entries or old) and old != text and not is_users_own:
            write_atomically(index, text)
