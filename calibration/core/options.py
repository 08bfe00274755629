"""The choices that people make about one cycle, and the surroundings that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from calibration.core.base import Frozen, Route
from calibration.core.policy import Policy, Portion, Registry

Overlap = Literal["excise", "joint"]
# Called with the stage in plain words and the share of it that is done. It cancels the work by raising.
Progress = Callable[[str, float], None]


class Adjustment(Frozen, frozen=True, forbid_unknown_fields=True):
    """A lead's changes to how one test enters."""

    full_weight: bool = False
    se_widening: Annotated[float, Meta(ge=1, le=100)] = 1.0
    route: Route | None = None
    overlap: Overlap | None = None
    leave_out: bool = False
    channels: tuple[str, ...] = ()  # this and the next two correct the mapping
    geo_share: Portion | None = None
    placement_share: Portion | None = None
    accept_unrepresentative: bool = False
    flagged: bool = False  # carried over from an earlier run of the cycle


class CycleOptions(Frozen, frozen=True, forbid_unknown_fields=True):
    route: Route | None = None
    procedure: Literal["BH", "BY"] = "BH"
    overlap: Overlap | None = None
    adjustments: dict[str, Adjustment] = {}  # by test id

    def adjustment(self, test_id: str) -> Adjustment:
        return self.adjustments.get(test_id, Adjustment())


def _silent(stage: str, share: float) -> None:
    """Report to nobody."""


@dataclass(frozen=True)
class Run:
    policy: Policy = Policy()  # noqa: RUF009
    registry: Registry = Registry()  # noqa: RUF009
    seed: int = 0
    progress: Progress = _silent
