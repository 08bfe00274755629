"""The plots of one test against the model."""

from datetime import date, timedelta
from statistics import NormalDist

from calibration.core.base import Moments
from calibration.core.record import ArmResult, Figure, ModelFacts, Series, TestResult
from calibration.display.charts import AFTER, BEFORE, INK, TEST, Chart, Trace, axis, band, short
from calibration.display.numbers import day, money, outcome_currency, percent, significant
from calibration.display.story import Scale, outcome_unit

RIDGE_HEIGHT = 0.62
GEOS_PLOTTED = 15


def _bell(moments: Moments) -> Series:
    steps = [step / 10 for step in range(-35, 36)]
    return Series(tuple(moments.mean + moments.sd * z for z in steps), tuple(map(NormalDist().pdf, steps)))


def _ridge(level: int, density: Series, mean: float, label: str, colour: str) -> list[Trace]:
    peak = max(density.y) or 1.0
    outline = {
        "x": [density.x[0], *density.x, density.x[-1]],
        "y": [level, *(level + RIDGE_HEIGHT * y / peak for y in density.y), level],
        "mode": "lines",
        "hoverinfo": "skip",
    }
    return [
        {**outline, "fill": "toself", "fillcolor": colour, "opacity": 0.2, "line": {"width": 0}},
        {**outline, "line": {"color": colour, "width": 2}},
        {
            "x": [mean],
            "y": [level],
            "mode": "markers+text",
            "text": [label],
            "textposition": "bottom center",
            "textfont": {"color": INK},
            "marker": {"color": colour, "size": 8},
            "cliponaxis": False,
            "hoverinfo": "skip",
        },
    ]


def conflict_plot(test: TestResult, arm: ArmResult, facts: ModelFacts) -> Chart | None:
    if arm.before is None:
        return None
    scale = Scale(test, facts)
    ridges = [
        ("Model expected", arm.before, arm.before_density, BEFORE),
        ("Test found", Moments(arm.estimate, arm.se), None, TEST),
    ]
    if arm.after and test.disposition == "applied":
        ridges.append(("After calibration", arm.after, arm.after_density, AFTER))
    levels = list(range(len(ridges)))[::-1]
    traces = []
    for level, (_, moments, density, colour) in zip(levels, ridges, strict=True):
        traces += _ridge(level, density or _bell(moments), moments.mean, scale.moments(moments), colour)
    reach = [x for trace in traces for x in trace["x"]]
    margin = 0.08 * (max(reach) - min(reach))  # room for a label under a narrow curve at either end
    names = [name.replace(" ", "\n") for name, *_ in ridges]
    return Chart(
        title="The model, the test and the result" + (f": arm {arm.name}" if len(test.arms) > 1 else ""),
        caption="Each curve shows which values are likely. The less the first two overlap, the stronger the conflict.",
        traces=traces,
        layout={
            "showlegend": False,
            "xaxis": axis(scale.axis_title, zeroline=False, range=[min(reach) - margin, max(reach) + margin]),
            "yaxis": {
                "tickvals": [level + 0.25 for level in levels],
                "ticktext": names,
                "range": [-0.35, len(ridges) - 0.3],
                "showgrid": False,
                "zeroline": False,
            },
        },
        columns=("Source", scale.axis_title),
        rows=[(name, scale.moments(moments)) for name, moments, *_ in ridges],
        height=60 + 74 * len(ridges),
    )


def _curve(spend: tuple[float, ...], figures: tuple[Figure, ...], name: str, colour: str, dash: str) -> list[Trace]:
    line = {"x": spend, "y": [f.mean for f in figures], "name": name, "mode": "lines"}
    traces = [{**line, "line": {"color": colour, "dash": dash, "width": 2}}]
    if all(figure.low is not None for figure in figures):
        traces.insert(0, band(spend, [f.low for f in figures], [f.high for f in figures], colour))
    return traces


def response_plot(test: TestResult, facts: ModelFacts) -> Chart | None:
    curve = test.curve
    if curve is None:
        return None
    traces = _curve(curve.spend, curve.before, "Before", BEFORE, "dash")
    if curve.after:
        traces += _curve(curve.spend, curve.after, "After", AFTER, "solid")
    levels = sorted({significant(spend, 4) for spend in curve.tested_spend})
    marks = [("Usual", curve.usual_spend, BEFORE), *(("Tested", spend, TEST) for spend in levels)]
    tested = " and ".join(money(spend, facts.currency) for spend in levels)
    unit = outcome_currency(facts)
    return Chart(
        title=f"Response curve of {' and '.join(test.channels)}",
        caption=f"Usual spend over the flight is {money(significant(curve.usual_spend, 4), facts.currency)}; "
        f"the test spent {tested}. Shading is the 90% interval.",
        traces=traces,
        layout={
            "xaxis": axis(f"Spend over the flight ({facts.currency or 'units of spend'})"),
            "yaxis": axis(f"Effect ({outcome_unit(facts)})"),
            "shapes": [
                {
                    "type": "line",
                    **{"x0": spend, "x1": spend, "y0": 0, "y1": 1, "yref": "paper"},
                    "line": {"color": colour, "dash": "dot", "width": 2},
                    "label": {"text": name, "textposition": "end", "xanchor": "right", "yanchor": "top"},
                }
                for name, spend, colour in marks
            ],
        },
        columns=("Spend", "Effect before", "Effect after"),
        rows=[
            (money(spend, facts.currency), money(before.mean, unit), money(after.mean, unit))
            for spend, before, after in zip(curve.spend, curve.before, curve.after or curve.before, strict=True)
        ],
        height=280,
    )


def _spans(test: TestResult, facts: ModelFacts) -> list[tuple[str, date, date, str]]:
    spans = [("Training dates", *facts.training_dates, BEFORE)] if facts.training_dates else []
    spans.append(("Flight", test.start, test.end, TEST))
    if test.cooldown_days:
        spans.append(("Cool-down", test.end + timedelta(1), test.end + timedelta(test.cooldown_days), TEST))
    if test.excision:
        name = {"excise": "Excised", "joint": "Modelled jointly", "unavailable": "Not excised"}[test.excision.mode]
        spans.append((name, test.excision.start, test.excision.end, AFTER))
    return spans


def timeline_plot(test: TestResult, facts: ModelFacts) -> Chart:
    spans = _spans(test, facts)
    caption = "Nothing was taken out of the training data for this test."
    if test.excision:
        caption = {
            "excise": "The excised dates no longer count as training data, so the flight is counted once.",
            "joint": "The flight stays in the training data and is modelled there, so it is counted once.",
            "unavailable": "These dates could not be taken out of the training data, so the flight may count twice.",
        }[test.excision.mode]
    return Chart(
        title="Timeline",
        caption=caption,
        traces=[
            {
                "x": [start.isoformat(), (end + timedelta(1)).isoformat()],
                "y": [name, name],
                "mode": "lines",
                "line": {"color": colour, "width": 16},
                "text": f"{day(start)} to {day(end)}",
                "hoverinfo": "text",
            }
            for name, start, end, colour in spans
        ],
        layout={
            "showlegend": False,
            "xaxis": axis("Date", type="date", nticks=3, tickangle=0, tickformat="%-d %b %Y"),
            "yaxis": {"type": "category", "range": [len(spans) - 0.5, -0.5], "showgrid": False},
        },
        columns=("Period", "From", "To"),
        rows=[(name, day(start), day(end)) for name, start, end, _ in spans],
        height=70 + 36 * len(spans),
    )


def geo_plot(test: TestResult) -> Chart | None:
    weights = sorted(test.geo_weights.items(), key=lambda item: -item[1])
    if not weights:
        return None
    shown = weights[:GEOS_PLOTTED]
    places = list(range(len(shown)))
    rest = f" The largest {len(shown)} of {len(weights)} are drawn." if len(weights) > len(shown) else ""
    return Chart(
        title="Geo weights",
        caption=f"The weight of each tested geo in the mapping onto the model.{rest}",
        traces=[
            {
                "type": "bar",
                "orientation": "h",
                "x": [weight for _, weight in shown],
                "y": places,
                "marker": {"color": AFTER},
                "width": 0.55,
                "hoverinfo": "x",
            }
        ],
        layout={
            "xaxis": axis("Weight (%)", tickformat=".0%"),
            "yaxis": {"tickvals": places, "ticktext": [short(geo) for geo, _ in shown], "autorange": "reversed"},
        },
        columns=("Geo", "Weight"),
        rows=[(geo, percent(weight)) for geo, weight in weights],
        height=70 + 32 * len(shown),
    )
