"""What was examined before any model was fitted."""

from collections.abc import Iterator
from typing import Any

from mortgage_assets.analyses.disparities.section import GROUP
from mortgage_assets.analyses.disparities.wording import say_attribute, showable
from mortgage_assets.analyses.proxies import tables
from mortgage_assets.report import charts
from mortgage_assets.report.elements import Block, Chart, Grid, interval, p_value
from mortgage_assets.report.results import Results


def proxies(results: Results) -> Iterator[Block]:
    if results.skipped("proxy_audit"):
        return
    yield Grid(
        "The trail, in order",
        results.table(tables.AUDIT_TRAIL),
        {"question": ("Examined", "{}"), "answer": ("Found", "{}")},
    )
    proxies = results.table(tables.PROXY_AUDIT)
    proxies = proxies.assign(
        label=proxies["feature"].map(results.labels), attribute=proxies["attribute"].map(say_attribute)
    )
    if len(proxies):
        x = charts.label("attribute") | {"axis": {"orient": "top", "labelAngle": 0}}
        spec = charts.heat_map(
            proxies, x, charts.label("label"), "effect", ".2f", 2 * results.settings.fairness.strong_proxy
        )
        caption = (
            f"Rank correlation or Cramér's V. From {results.settings.fairness.strong_proxy}, if significant, an "
            "association is strong. A standard underwriting factor is not called a proxy, and needs no justification."
        )
        yield Chart("How closely each feature follows each attribute", spec, caption, is_wide=True)
    columns: dict[str, Any] = {
        "label": ("Feature", "{}"),
        "is_standard_factor": ("Standard factor", lambda row: "yes" if row["is_standard_factor"] else "no"),
        "attribute": ("Attribute", "{}"),
        "n": ("Rows", "{:,}"),
        "test": ("Test", "{}"),
        "effect": ("Effect", "{:.3f}"),
    }
    yield Grid(
        "Each feature against each attribute",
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
        "feature": ("Feature", lambda row: results.labels[row["feature"]]),
        "n": ("Unknown", "{:,}"),
        "bad_rate_missing": ("Rate if unknown", "{:.1%}"),
        "bad_rate_known": ("Rate if known", "{:.1%}"),
    }
    yield Grid(
        "Missing values in the training rows",
        showable(results.table(tables.MISSINGNESS)),
        columns | {"p_holm": ("Adjusted p", p_value("p_holm")), "treatment": ("Treatment", "{}")},
        is_folded=True,
    )
