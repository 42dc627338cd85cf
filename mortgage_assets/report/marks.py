"""What is written about reports without rebuilding them: the stale warning and the index. Nothing heavy is imported."""

import html
import re
from typing import Any

from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.storage import write_atomically

_STALE = re.compile(r"<!--stale-->.*?<!--/stale-->", re.DOTALL)
_INDEX = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Studies</title><link rel="icon" href="data:,">
<style>body{{font:16px/1.5 system-ui,sans-serif;max-width:52rem;margin:3rem auto;padding:0 1rem;color:#1d2733}}
li{{list-style:none;border-top:1px solid #d9dee5;padding:1rem 0}}ul{{padding:0}}a{{color:#0a5a96}}h2{{margin:0}}
b{{background:#fdeccb;padding:.1rem .4rem;font-size:.8rem}}p{{margin:.3rem 0}}</style>
<h1>Studies</h1><ul>{}</ul></html>"""


def markdown_text(value: Any) -> str:
    """Text that stays text in Markdown."""
    return re.sub(r"([\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)|(?<=:)/|^#)", r"\\\1", " ".join(str(value).split()))


def markdown_table(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return "No rows."
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(["" if v is None else v for v in row.values()] for row in rows)]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)


def mark_reports(home: Home, reports: list[tuple[Manifest, list[str]]]) -> None:
    """Put the failed refreshes behind each report at its top, or take them off, and list the reports."""
    with home.lock("reports"):
        entries = []
        for manifest, reasons in reports:
            path = home.root / next(name for name in manifest.files if name.endswith(".html"))
            name = path.stem
            if not path.exists():
                continue
            warning = f'<p class="stale">The data behind this report is stale. {html.escape(" ".join(reasons))}</p>'
            mark, text = f"<!--stale-->{warning * bool(reasons)}<!--/stale-->", path.read_text(encoding="utf-8")
            if mark not in text:
                write_atomically(path, _STALE.sub(lambda _, mark=mark: mark, text, count=1))  # type: ignore[misc]
            tags = (" <b>SIMULATED DATA</b>" if manifest.facts["is_simulated"] else "") + (
                " <b>STALE</b>" if reasons else ""
            )
            lines = "".join(f"<p>{html.escape(line)}</p>" for line in manifest.facts["abstract"])
            link = f' · <a href="{name}.md">Model card</a>' if f"reports/{name}.md" in manifest.files else ""
            card = f"<p>Built {manifest.built_at[:10]}{link}</p>"
            entries.append(f'<li><h2><a href="{name}.html">{name}</a>{tags}</h2>{lines}{card}</li>')
        index, text = home.reports / "index.html", _INDEX.format("".join(entries))
        old = index.read_text(encoding="utf-8", errors="replace") if index.exists() else ""
        is_users_own = bool(old) and "<title>Studies</title><link rel=" not in old
        if (entries or old) and old != text and not is_users_own:
            write_atomically(index, text)
