"""What was examined before any model was fitted."""

from collections.abc import Iterator
from typing import Any

from mortgage_assets.analyses.disparities.section import (
    GROUP,
)
from mortgage_assets.analyses.proxies import tables
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, interval, p_value
from mortgage_assets.report.results import Results


def proxies(results: Results) -> Iterator[Block]:
    if not results.study.attributes:
        return
    yield Grid(
        "The trail, in order",
        results.table(tables.AUDIT_TRAIL),
        {"question": ("Examined", "{}"), "answer": ("Found", "{}")},
    )
    if len(proxies := results.table(tables.PROXY_AUDIT).assign(label=lambda f: f["feature"].map(results.labels))):
        x = charts.label("attribute") | {"axis": {"orient": "top", "labelAngle": 0}}
        spec = charts.heat_map(
            proxies, x, charts.label("label"), "effect", ".2f", 2 * results.settings.fairness.strong_proxy
        )
        caption = (
            f"Rank correlation or Cramér's V. From {results.settings.fairness.strong_proxy}, if significant, a "
            "proxy is strong."
        )
        yield Chart("How closely each feature follows each attribute", spec, caption, is_wide=True)
    columns: dict[str, Any] = {
        "feature": ("Feature", "{}"),
        "attribute": ("Attribute", "{}"),
        "test": ("Test", "{}"),
        "effect": ("Effect", "{:.3f}"),
    }
    yield Grid(
        "Proxy tests",
        proxies,
        columns | {"p_value": ("p", p_value("p_value")), "p_holm": ("Adjusted p", p_value("p_holm"))},
        is_folded=True,
    )
    yield Grid(
        "How well all features together predict a group",
        results.table(tables.GROUP_PREDICTABILITY),
        GROUP | {"auc": ("AUC", interval(".3f", "auc"))},
        is_folded=True,
    )
    columns = {
        "feature": ("Feature", "{}"),
        "n": ("Unknown", "{:,}"),
        "bad_rate_missing": ("Rate if unknown", "{:.1%}"),
        "bad_rate_known": ("Rate if known", "{:.1%}"),
    }
    yield Grid(
        "Missingness",
        results.table(tables.MISSINGNESS),
        columns | {"p_holm": ("Adjusted p", p_value("p_holm")), "treatment": ("Treatment", "{}")},
        is_folded=True,
    )
