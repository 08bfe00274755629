"""A test against the model as intervals on one axis, placed in percent for a plot that needs no script."""

from dataclasses import dataclass

from calibration.core.base import Moments
from calibration.core.record import ModelFacts, TestResult
from calibration.display.story import Scale

HALF_WIDTH = 1.645  # SDs, for 90%
MARGIN = 3.0  # percent


@dataclass(frozen=True)
class Interval:
    kind: str
    label: str
    figure: str
    low: str
    middle: str
    high: str


def evidence_intervals(test: TestResult, facts: ModelFacts) -> list[Interval]:
    found: list[tuple[str, str, Moments]] = []
    for arm in test.arms:
        of_arm = f" ({arm.name})" if len(test.arms) > 1 else ""
        rows = (
            ("before", "The model expected", arm.before),
            ("test", "The test found", Moments(arm.estimate, arm.se)),
            ("after", "This version says", arm.after),
        )
        found += [(kind, label + of_arm, moments) for kind, label, moments in rows if moments]
    ends = [moments.mean + side * HALF_WIDTH * moments.sd for _, _, moments in found for side in (-1, 1)]
    start, span = min(ends, default=0.0), (max(ends, default=0.0) - min(ends, default=0.0)) or 1.0

    def place(moments: Moments, side: int) -> str:
        share = (moments.mean + side * HALF_WIDTH * moments.sd - start) / span
        return f"{MARGIN + (100 - 2 * MARGIN) * share:.1f}%"

    scale = Scale(test, facts)
    return [Interval(kind, label, scale.moments(m), place(m, -1), place(m, 0), place(m, 1)) for kind, label, m in found]
