"""A test result as the analyst stated it."""

from datetime import date, timedelta
from typing import Literal

from calibration.core.base import Frozen, Note

EvidenceClass = Literal["A", "B", "C", "D", "E"]
Quantity = Literal["CONTRIBUTION", "ROAS", "INTERVAL_LIFT", "MROAS"]
# What `estimate` and `se` are: the window's total, an average over it, or a fraction of `Arm.baseline`.
Basis = Literal["total", "per_period", "per_day", "per_week", "relative"]

EVIDENCE_CLASSES: dict[str, EvidenceClass] = {
    "user_randomized": "A",
    "geo_randomized": "B",
    "quasi_experiment": "C",
    "attribution": "D",
    "pre_post": "D",
    "observational": "D",
    "model_output": "D",
    "brand_lift": "E",
}


class Arm(Frozen, frozen=True):
    estimate: float
    se: float
    name: str = ""
    geos: tuple[str, ...] = ()  # empty is all
    spend: float | None = None  # business as usual, the total in these geos over the flight
    spend_change: float | None = None  # a signed total; at most one of this and the next is given
    spend_change_share: float | None = None  # -0.3 is a 30% cut
    baseline: float | None = None  # the outcome in these geos over the window, without the change
    geo_share: float | None = None  # these geos' share of the market

    @property
    def is_cut(self) -> bool:
        return (self.spend_change or self.spend_change_share or 0.0) < 0


class Experiment(Frozen, frozen=True):
    test_id: str
    channels: tuple[str, ...]
    design: str
    quantity: Quantity
    start: date
    end: date
    arms: tuple[Arm, ...]
    cooldown_days: int = 0
    basis: Basis = "total"
    control_geos: tuple[str, ...] = ()
    control_se: float | None = None  # on the same basis as the arms
    outcome: str = ""
    unit: str = ""
    currency: str = ""  # of the spend; blank is the model's
    placement: str = ""
    placement_share: float | None = None  # the placement's share of the channel's spend
    category: str = ""  # lets R3 use a test on a channel that the model lacks
    se_widening: float = 1.0
    df: float | None = None
    notes: tuple[Note, ...] = ()  # what the reader derived or assumed

    @property
    def evidence_class(self) -> EvidenceClass:
        return EVIDENCE_CLASSES[self.design]

    @property
    def window_end(self) -> date:
        return self.end + timedelta(days=self.cooldown_days)

    @property
    def flight_days(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def window_days(self) -> int:
        return self.flight_days + self.cooldown_days

    @property
    def geos(self) -> tuple[str, ...]:
        """The geos of all arms; empty if any arm covers the whole market."""
        if not all(arm.geos for arm in self.arms):
            return ()
        return tuple(dict.fromkeys(geo for arm in self.arms for geo in arm.geos))
