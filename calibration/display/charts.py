"""A Plotly figure as plain data, with the table that says the same. static/js/charts.js draws and themes it."""

import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

Trace = dict[str, Any]

BEFORE = "var(--chart-before)"
AFTER = "var(--series-1)"
TEST = "var(--series-2)"
MUTED = "var(--line-strong)"
INK = "var(--ink)"

COLOURS = 8
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "triangle-down", "star")


@dataclass(frozen=True)
class Chart:
    title: str
    traces: Sequence[Trace]
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    layout: dict[str, Any] = field(default_factory=dict)
    caption: str = ""
    height: int = 320

    @property
    def figure(self) -> dict[str, Any]:
        return _inert({"data": self.traces, "layout": {"height": self.height, **self.layout}})

    @property
    def json(self) -> str:
        return msgspec.json.encode(self.figure).decode()


def _inert(value: Any) -> Any:
    """Plotly reads tags in every label, so text is escaped; only hover templates, which we write, keep theirs."""
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    if isinstance(value, dict):
        return {key: item if key == "hovertemplate" else _inert(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_inert(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}


def series(index: int) -> Trace:
    """The look of one line among several: dash and symbol differ too, so that colour is never the only sign."""
    colour = f"var(--series-{index % COLOURS + 1})"
    return {
        "line": {"color": colour, "dash": DASHES[index % len(DASHES)], "width": 2},
        "marker": {"color": colour, "symbol": SYMBOLS[index % len(SYMBOLS)], "size": 8},
    }


def band(x: Sequence[Any], low: Sequence[Any], high: Sequence[Any], colour: str, name: str = "") -> Trace:
    """An interval as a pale ribbon."""
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "showlegend": bool(name),
        "x": [*x, *reversed(x)],
        "y": [*high, *reversed(low)],
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.16,
        "line": {"width": 0},
        "hoverinfo": "skip",
    }


def short(label: str, limit: int = 20) -> str:
    """An axis label of two lines at most. The middle goes if need be, as long names often differ only at the end."""
    first, *rest = textwrap.wrap(label, limit) or [""]
    if len(rest) > 1:
        rest = [f"…{label[1 - limit :]}"]
    return "\n".join([first, *rest])
