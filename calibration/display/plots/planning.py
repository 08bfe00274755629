"""The best budget split under two versions."""

from calibration.core.planning.budget import BudgetImpact
from calibration.display.charts import AFTER, BEFORE, Chart, axis, short
from calibration.display.numbers import change

ROW_HEIGHT = 38


def split_chart(impact: BudgetImpact, before: int, after: int) -> Chart | None:
    if not impact.channels:
        return None
    names = [plan.name for plan in impact.channels]
    positions = list(range(len(names)))
    sides = {f"Version {before}": ([plan.change_before for plan in impact.channels], BEFORE, "/")}
    sides[f"Version {after}"] = ([plan.change_after for plan in impact.channels], AFTER, "")
    return Chart(
        title="Change from today's spend",
        caption="What each version would do with every channel, within its bounds.",
        traces=[
            {
                "type": "bar",
                "orientation": "h",
                "name": label,
                "x": changes,
                "y": positions,
                "marker": {"color": colour, "pattern": {"shape": hatching}},
            }
            for label, (changes, colour, hatching) in sides.items()
        ],
        layout={
            "xaxis": axis("Change in spend", tickformat="+.0%"),
            "yaxis": {"tickvals": positions, "ticktext": [short(name) for name in names], "autorange": "reversed"},
        },
        columns=("Channel", *sides),
        rows=[(name, *(change(changes[row]) for changes, _, _ in sides.values())) for row, name in enumerate(names)],
        height=140 + ROW_HEIGHT * len(names),
    )
