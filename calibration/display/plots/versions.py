"""The plots of a whole version: its tests' p-values, its channels' returns and its fit."""

from typing import Literal

from calibration.core.record import CycleRecord, Figure, FitPlot, ModelFacts
from calibration.display.charts import AFTER, BEFORE, INK, TEST, Chart, Trace, axis, band, short
from calibration.display.numbers import MISSING, day, interval, money, outcome_currency, p_value, ratio
from calibration.display.story import Channels, moves, outcome_unit, return_unit

SMALLEST_P_PLOTTED = 1e-5
CHANNELS_PLOTTED = 12


def p_value_plot(record: CycleRecord) -> Chart | None:
    conflict = record.conflict
    ranked = sorted((test.p, test.test_id, test.flagged) for test in record.tests if test.p is not None)
    if conflict.m < 2 or not len(ranked) == len(conflict.bh_line) == len(conflict.by_line):
        return None
    ranks = list(range(1, len(ranked) + 1))
    traces: list[Trace] = [
        {
            "x": ranks,
            "y": line,
            "mode": "lines",
            "name": f"{name} line" + (" (used)" if conflict.procedure == name else ""),
            "line": {"color": INK if conflict.procedure == name else BEFORE, "dash": dash, "width": 1.5},
        }
        for name, line, dash in (("BH", conflict.bh_line, "solid"), ("BY", conflict.by_line, "dash"))
    ]
    for flagged, name, symbol, colour in ((True, "Flagged", "diamond", TEST), (False, "Not flagged", "circle", AFTER)):
        points = [(rank, p, test_id) for rank, (p, test_id, flag) in enumerate(ranked, 1) if flag == flagged]
        traces.append(
            {
                "x": [rank for rank, _, _ in points],
                "y": [max(p, SMALLEST_P_PLOTTED) for _, p, _ in points],
                "text": [f"{test_id}: p {p_value(p)}" for _, p, test_id in points],
                "hoverinfo": "text",
                "mode": "markers",
                "name": name,
                "marker": {"symbol": symbol, "color": colour, "size": 10},
            }
        )
    return Chart(
        title="Which conflicts are more than chance",
        caption="Among many tests, some disagree by luck. Tests are flagged up to the last one under the line in use: "
        "Benjamini-Hochberg (BH), or the stricter Benjamini-Yekutieli (BY) for tests that share geos or weeks. "
        f"A p-value under {SMALLEST_P_PLOTTED:.5f} is drawn there.",
        traces=traces,
        layout={
            "xaxis": axis("Tests, from most to least surprising (rank)", dtick=1 + len(ranks) // 12),
            "yaxis": axis("p-value (log scale)", type="log", dtick=1, exponentformat="none"),
        },
        columns=("Rank", "Test", "p", "BH line", "BY line", "Flagged"),
        rows=[
            (rank, test_id, p_value(p), f"{bh:.4f}", f"{by:.4f}", "Yes" if flagged else "No")
            for rank, (p, test_id, flagged), bh, by in zip(
                ranks, ranked, conflict.bh_line, conflict.by_line, strict=True
            )
        ],
        height=290,
    )


def _with_interval(figure: Figure | None) -> str:
    if figure is None:
        return MISSING
    return ratio(figure.mean) + (f" ({interval(figure)})" if interval(figure) else "")


def _whiskers(figures: list[Figure | None], offset: float, name: str, colour: str, symbol: str) -> Trace:
    points = [(row + offset, figure) for row, figure in enumerate(figures) if figure]
    return {
        "x": [figure.mean for _, figure in points],
        "y": [row for row, _ in points],
        "error_x": {
            "array": [0 if f.high is None else f.high - f.mean for _, f in points],
            "arrayminus": [0 if f.low is None else f.mean - f.low for _, f in points],
            "color": colour,
            "thickness": 1.5,
            "width": 0,
        },
        "text": [f"{name}: {_with_interval(figure)}" for _, figure in points],
        "hoverinfo": "text",
        "mode": "markers",
        "name": name,
        "marker": {"color": colour, "symbol": symbol, "size": 8},
    }


def return_plot(before: Channels, after: Channels, kind: Literal["roas", "mroas"], facts: ModelFacts) -> Chart | None:
    """Each channel's return in two versions, those that moved most first."""
    names = [name for name in {**moves(before, after), **after} if getattr(after[name], kind)]
    if not names:
        return None
    old = [getattr(before.get(name), kind, None) for name in names]
    new = [getattr(after[name], kind) for name in names]
    drawn = min(len(names), CHANNELS_PLOTTED)
    caption = "Return on all spend." if kind == "roas" else "Return on the next unit."
    return Chart(
        title="ROAS" if kind == "roas" else "Marginal ROAS",
        caption=caption + (f" The table has all {len(names)} channels." if drawn < len(names) else ""),
        traces=[
            _whiskers(old[:drawn], -0.17, "Before", BEFORE, "circle-open"),
            _whiskers(new[:drawn], 0.17, "After", AFTER, "diamond"),
        ],
        layout={
            "xaxis": axis(return_unit(facts), rangemode="tozero"),
            "yaxis": {
                "tickvals": list(range(drawn)),
                "ticktext": [short(name) for name in names[:drawn]],
                "range": [drawn - 0.5, -0.5],
                "showgrid": False,
                "zeroline": False,
            },
        },
        columns=("Channel", "Before", "After"),
        rows=[(name, _with_interval(a), _with_interval(b)) for name, a, b in zip(names, old, new, strict=True)],
        height=100 + 38 * drawn,
    )


def fit_plot(fit: FitPlot | None, facts: ModelFacts) -> Chart | None:
    if fit is None:
        return None
    dates, unit = [when.isoformat() for when in fit.dates], outcome_currency(facts)
    fitted = [figure.mean for figure in fit.fitted]
    return Chart(
        title=f"Actual and fitted {facts.outcome.name}",
        caption=f"The model explains {fit.r_squared:.0%} of the variation (R²). Shading is its 90% interval.",
        traces=[
            band(dates, [figure.low for figure in fit.fitted], [figure.high for figure in fit.fitted], AFTER),
            {"x": dates, "y": fitted, "mode": "lines", "name": "Fitted", "line": {"color": AFTER, "width": 1.8}},
            {"x": dates, "y": fit.actual, "mode": "markers", "name": "Actual", "marker": {"color": INK, "size": 4}},
        ],
        layout={
            "xaxis": axis("Date", type="date"),
            "yaxis": axis(f"{outcome_unit(facts)} a {'day' if facts.period_days == 1 else 'week'}"),
            "hovermode": "x unified",
        },
        columns=("Date", "Actual", "Fitted"),
        rows=[(day(d), money(y, unit), money(f, unit)) for d, y, f in zip(fit.dates, fit.actual, fitted, strict=True)],
    )
