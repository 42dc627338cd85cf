"""Vega-Lite specifications in Okabe and Ito's color-blind-safe colors. Users' text goes in only as data."""

import json
from itertools import cycle
from typing import Any

import pandas as pd

from mortgage_assets.models.interface import CREDIT_MODELS

Spec = dict[str, Any]
BLUE, ORANGE, GREEN, PINK, RED, SKY, GREY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8a94a0"
KNOWN_COLORS = {
    "concern": RED,
    "undetermined": GREY,
    "clear": BLUE,
    "green": GREEN,
    "amber": ORANGE,
    "red": RED,
    "observed": "#333c47",
    "disparity": RED,
    "inconclusive": GREY,
    "no large disparity": SKY,
    "no material disparity": BLUE,
    "raises risk": RED,
    "lowers risk": BLUE,
    "stable": BLUE,
    "watch": ORANGE,
    "act": RED,
}
CONFIG = {
    "font": "system-ui, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#edf0f3",
        "labelLimit": 400,
        "labelSeparation": 4,
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {
        "orient": "top",
        "title": None,
        "labelFontSize": 11,
        "labelLimit": 260,
        "symbolLimit": 40,
        "layout": {"top": {"direction": "vertical", "offset": 8}},
    },
    "range": {"category": [BLUE, ORANGE, GREEN, PINK, SKY, RED, "#333c47", GREY]},
    "mark": {"color": BLUE, "tooltip": True},
    "rule": {"color": BLUE},
}


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(frame.to_json(orient="records", date_format="iso", double_precision=6)))


def number(field: str, title: str, form: str = "", **scale: Any) -> Spec:
    axis = {"format": form.replace("~g", ",~f")} if form else {}  # An axis writes 30 as 3e+1 under `g`.
    if form == "~s":
        axis["labelExpr"] = "replace(datum.label, 'G', 'bn')"
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def label(field: str, title: str | None = None) -> Spec:
    return {"field": field, "type": "nominal", "title": title, "sort": None}


def time(field: str, title: str) -> Spec:
    return {"field": field, "type": "temporal", "title": title, "scale": {"type": "utc"}}


def _model_colors() -> dict[str, str]:
    """Each model keeps its color in every chart, by name or by title."""
    models = sorted(CREDIT_MODELS.values(), key=lambda model: not model.is_baseline)
    pairs = zip(models, cycle([BLUE, ORANGE, GREEN, PINK, SKY]))
    return {name.lower(): color for model, color in pairs for name in (model.name, model.title)}


def _color(frame: pd.DataFrame, field: str | None) -> Spec:
    if field is None:
        return {}
    values = list(frame[field].unique())
    scale: Spec = {"domain": values}
    known = KNOWN_COLORS | _model_colors()
    if all(str(value).lower() in known for value in values):
        scale["range"] = [known[str(value).lower()] for value in values]
    elif len(values) > 7:
        scale["scheme"] = {"name": "viridis", "extent": [0, 0.92]}
    return {
        "color": {
            "field": field,
            "type": "ordinal" if "scheme" in scale else "nominal",
            "scale": scale,
        }
    }


def layer(mark: str | Spec, **encoding: Spec) -> Spec:
    return {"mark": mark, "encoding": encoding}


def rule(axis: str, value: float, dash: int = 4) -> Spec:
    mark = {"type": "rule", "color": "#55606c", "strokeDash": [dash, dash], "tooltip": False}
    return {"data": {"values": [{}]}} | layer(mark, **{axis: {"datum": value, "type": "quantitative"}})


def diagonal(top: float, bottom: float = 0) -> Spec:
    ends = {axis: {"field": "at", "type": "quantitative"} for axis in "xy"}
    mark = {"type": "line", "color": GREY, "strokeDash": [4, 4], "strokeWidth": 1, "tooltip": False}
    return {"data": {"values": [{"at": bottom}, {"at": top}]}} | layer(mark, **ends)


def draw(frame: pd.DataFrame, *layers: Spec, height: int = 230) -> Spec:
    """Only the columns that are drawn go into the page."""
    used = {e.get("field") for part in layers for e in part["encoding"].values()}
    data = {"name": "rows", "values": records(frame[[column for column in frame if column in used]])}
    return {"data": data, "layer": list(layers), "width": "container", "height": height}


def _height(frame: pd.DataFrame, field: str, step: int, beside: str | None = None) -> int:
    """Room for each label. The frame of a chart that the page's script fills has only those labels."""
    return int(frame[field].nunique()) * (max(step, 11 * frame[beside].nunique()) if beside else step)


def lines(frame: pd.DataFrame, x: Spec, y: Spec, by: str | None = None, *more: Spec, points: bool = False) -> Spec:
    return draw(frame, layer({"type": "line", "point": points, "clip": True}, x=x, y=y, **_color(frame, by)), *more)


def bars(frame: pd.DataFrame, x: Spec, y: str, by: str | None = None, *more: Spec, side_by_side: bool = False) -> Spec:
    offset = {"yOffset": label(str(by))} if side_by_side else {}
    return draw(
        frame,
        layer("bar", x=x | {"stack": None}, y=label(y), **_color(frame, by), **offset),
        *more,
        height=_height(frame, y, 21, by if side_by_side else None),
    )


def intervals(
    frame: pd.DataFrame,
    x: Spec,
    y: str,
    by: str | None = None,
    *more: Spec,
    low: str = "low",
    high: str = "high",
    side_by_side: bool = False,
) -> Spec:
    """A dot for each estimate on a line for its interval."""
    x = x if "type" in x["scale"] else x | {"scale": {"zero": False} | x["scale"]}
    shared = {"y": label(y), **_color(frame, by)} | ({"yOffset": label(str(by))} if side_by_side else {})
    span = layer({"type": "rule", "strokeWidth": 2, "clip": True}, x=x | {"field": low}, x2={"field": high}, **shared)
    dot = layer({"type": "point", "filled": True, "size": 55, "opacity": 1, "clip": True}, x=x, **shared)
    spans = [span] if frame[low].notna().any() else []
    return draw(frame, *spans, dot, *more, height=_height(frame, y, 21, by if side_by_side else None))


def heat_map(frame: pd.DataFrame, x: Spec, y: Spec, value: str, form: str, top: float = 1) -> Spec:
    color = {
        "field": value,
        "type": "quantitative",
        "scale": {"scheme": "blues", "domain": [0, top], "clamp": True},
        "legend": None,
    }
    ink = {"condition": {"test": f"datum.{value} > {0.55 * top}", "value": "white"}, "value": "#1d2733"}
    text = layer({"type": "text", "fontSize": 11}, x=x, y=y, text={"field": value, "format": form}, color=ink)
    return draw(frame, layer("rect", x=x, y=y, color=color), text, height=_height(frame, y["field"], 24))
