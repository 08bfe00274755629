"""Each channel's ROAS across a model's versions: one channel as a plot, and all of them as sparklines."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from calibration.core.base import Frozen
from calibration.core.record import Figure, ModelFacts
from calibration.display.charts import AFTER, BEFORE, MUTED, TEST, Chart, Trace, axis, band
from calibration.display.cursor import slice_before
from calibration.display.numbers import interval, ratio
from calibration.display.story import return_unit
from calibration.models import MarketingModel, Standing, Version
from reviews.audit.timeline import LOOK_NAMES, TRUNK_LOOKS, look_of, versions_of

WINDOW = 200  # versions in one plot
SPARK_WIDTH, SPARK_HEIGHT = 64, 20
# A sparkline spans at least this share of its level, so that a wobble of 1% does not look like a collapse.
SPARK_LEAST_RANGE = 0.3
UNPUBLISHED_MARKS = {
    Standing.Status.PROVISIONAL: ("diamond", TEST),
    Standing.Status.REVISED: ("circle-open", BEFORE),
    Standing.Status.REVERTED: ("x", BEFORE),
}


class _Channel(Frozen, frozen=True, gc=False):
    roas: Figure | None


class _Summary(Frozen, frozen=True):
    """The little of a stored summary that is needed here; the decoder skips the rest."""

    channels: dict[str, _Channel]


_decoder = msgspec.json.Decoder(_Summary)


@dataclass(frozen=True)
class Point:
    number: int
    look: str
    kind: str
    channels: dict[str, _Channel]

    def roas(self, channel: str) -> Figure | None:
        return self.channels[channel].roas if channel in self.channels else None


@dataclass(frozen=True)
class Trend:
    channel: str
    latest: float
    change: float | None
    line: str  # the points of an SVG polyline


def load_points(model: MarketingModel, before: int | None) -> list[Point]:
    """Oldest first."""
    columns = ("number", "standing__status", "was_published", "kind")
    found = slice_before(versions_of(model).values_list(*columns, named=True), "number", before, WINDOW).rows
    figures = _figures(model.pk, model.created_at, found[-1].number, found[0].number) if found else {}
    return [
        Point(number, look_of(status, was_published), kind, figures[number])
        for number, status, was_published, kind in reversed(found)
    ]


@lru_cache(maxsize=8)
def _figures(model: int, created_at: datetime, first: int, last: int) -> dict[int, dict[str, _Channel]]:
    """Kept, as a version never changes and each choice of channel reads the same ones again."""
    versions = Version.objects.filter(model=model, model__created_at=created_at, number__range=(first, last))
    return {number: _decoder.decode(text).channels for number, text in versions.values_list("number", "summary_json")}


def trends(points: Sequence[Point]) -> list[Trend]:
    """Over the published versions, the channels that moved most first."""
    means: dict[str, list[float]] = {}
    for point in [point for point in points if point.look in TRUNK_LOOKS] or points:
        for name, channel in point.channels.items():
            if channel.roas:
                means.setdefault(name, []).append(channel.roas.mean)
    found = [
        Trend(name, values[-1], (values[-1] - values[0]) / abs(values[0]) if values[0] else None, _sparkline(values))
        for name, values in means.items()
    ]
    return sorted(found, key=lambda trend: -abs(trend.change or 0))


def _sparkline(values: list[float]) -> str:
    middle = (max(values) + min(values)) / 2
    span = max(max(values) - min(values), SPARK_LEAST_RANGE * abs(middle)) or 1.0
    last, columns = len(values) - 1, SPARK_WIDTH // 2
    heights = (SPARK_HEIGHT * (0.5 - (values[round(last * i / columns)] - middle) / span) for i in range(columns + 1))
    return " ".join(f"{2 * i},{height:.1f}" for i, height in enumerate(heights))


def roas_plot(points: Sequence[Point], channel: str, facts: ModelFacts) -> Chart:
    known = [(point, figure) for point in points if (figure := point.roas(channel))]
    rows = [(p.number, LOOK_NAMES[p.look], ratio(f.mean), interval(f)) for p, f in known]
    published = [(point, figure) for point, figure in known if point.look in TRUNK_LOOKS]
    size = 7 if len(points) <= 50 else 5
    traces = [
        _interval(published),
        _marks(published, "Published", {"color": AFTER, "size": size})
        | {"mode": "lines+markers", "line": {"color": AFTER, "width": 2}},
    ]
    for look, (symbol, colour) in UNPUBLISHED_MARKS.items():
        if chosen := [(point, figure) for point, figure in known if point.look == look]:
            traces.append(_marks(chosen, LOOK_NAMES[look], {"symbol": symbol, "color": colour, "size": size + 2}))
    refreshes = [point.number for point in points if point.kind == Version.Kind.REFRESH]
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": MUTED, "dash": "dot", "width": 1}}
    return Chart(
        title=f"ROAS of {channel}",
        caption="The line joins the published versions, with their 90% interval."
        + (" A dotted line marks a refresh, which brings new data." if refreshes else ""),
        traces=traces,
        layout={
            "xaxis": axis("Version", tickformat="d", zeroline=False, **({"dtick": 1} if len(points) <= 12 else {})),
            "yaxis": axis(return_unit(facts), rangemode="tozero"),
            "shapes": [line | {"x0": number, "x1": number} for number in refreshes],
            "showlegend": True,
        },
        columns=("Version", "Status", "ROAS", "90% interval"),
        rows=rows[::-1],
        height=310,
    )


def _interval(known: list[tuple[Point, Figure]]) -> Trace:
    lows = [figure.mean if figure.low is None else figure.low for _, figure in known]
    highs = [figure.mean if figure.high is None else figure.high for _, figure in known]
    numbers = [point.number for point, _ in known]
    ribbon = band(numbers, lows, highs, AFTER)
    # The ribbon of a single version has no width of its own.
    return ribbon | {"line": {"color": AFTER, "width": 14}} if len(known) == 1 else ribbon


def _marks(known: list[tuple[Point, Figure]], name: str, marker: dict[str, Any]) -> Trace:
    return {
        "x": [point.number for point, _ in known],
        "y": [figure.mean for _, figure in known],
        "hovertemplate": "Version %{x}: %{y:.3r}",
        "mode": "markers",
        "name": name,
        "marker": marker,
    }
