"""A proposed test, and how a result is held against it."""

from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

from calibration.core.base import Frozen
from calibration.core.experiment import Arm, Experiment
from calibration.core.policy import Policy, Portion, Registry
from calibration.core.record import Figure

MOST_WEEKS = 52
MOST_COOLDOWN_DAYS = 365
MOST_CHANGE = 10
SMALLEST_AMOUNT, LARGEST_AMOUNT = 1e-6, 1e15

Amount = Annotated[float, Meta(ge=SMALLEST_AMOUNT, le=LARGEST_AMOUNT)]


class Design(Frozen, frozen=True, kw_only=True, forbid_unknown_fields=True):
    channel: str
    change: Annotated[float, Meta(ge=-1, le=MOST_CHANGE, description="In spend: -0.3 is a 30% cut, -1 a holdout.")]
    start: date
    weeks: Annotated[int, Meta(ge=1, le=MOST_WEEKS)]
    se: Annotated[Amount, Meta(description="The expected standard error of the total lift.")]
    cooldown_days: Annotated[int, Meta(ge=0, le=MOST_COOLDOWN_DAYS)] = 0
    geos: tuple[str, ...] = ()  # empty is all
    spend: Annotated[Amount | None, Meta(description="Usual spend over the flight; by default the last year's.")] = None
    geo_share: Annotated[Portion | None, Meta(description="The geos' share of a national model's market.")] = None

    @property
    def end(self) -> date:
        return self.start + timedelta(weeks=self.weeks, days=-1)

    def as_test(self) -> Experiment:
        arm = Arm(0.0, self.se, "", self.geos, self.spend, spend_change_share=self.change, geo_share=self.geo_share)
        return Experiment(
            "planned",
            (self.channel,),
            "geo_randomized",
            "INTERVAL_LIFT",
            self.start,
            self.end,
            (arm,),
            self.cooldown_days,
        )


class Narrowing(Frozen, frozen=True):
    """A posterior SD today, and as it is expected to be after the test."""

    before: float
    after: float

    @property
    def share(self) -> float:
        return 1 - self.after / self.before if self.before else 0.0


class Forecast(Frozen, frozen=True, kw_only=True):
    design: Design  # with the spend and share that were assumed
    lift: Figure  # signed, over the flight and its cool-down
    power: float  # the chance that the result's 90% interval excludes zero on the side of the change
    detectable_lift: float  # the smallest with a power of 80%
    carryover_share: float | None
    narrowing: dict[str, Narrowing]  # of the "lift", the channel's "roas" and its "mroas"; empty without draws
    remarks: tuple[str, ...] = ()


def could_be_result_of(design: Design, test: Experiment, registry: Registry) -> bool:
    """The same channel, on shared days, in shared geos."""
    planned, tested = _names("geo", design.geos, registry), _names("geo", test.geos, registry)
    return (
        design.channel.casefold() in _names("channel", test.channels, registry)
        and test.start <= design.end
        and design.start <= test.end
        and (not planned or not tested or bool(planned & tested))
    )


def departures(design: Design, test: Experiment, policy: Policy, registry: Registry) -> list[str]:
    """How a result differs from the design that was locked for it, each with both figures."""
    found = []
    if _names("channel", test.channels, registry) != {design.channel.casefold()}:
        found.append(f"it tests {' + '.join(test.channels)}, not {design.channel}")
    if test.placement:
        found.append(f"it tests the placement {test.placement}, not the whole channel")
    if _names("geo", test.geos, registry) != _names("geo", design.geos, registry):
        found.append(f"it ran in {', '.join(test.geos) or 'all geos'}, not {', '.join(design.geos) or 'all geos'}")
    if (test.start, test.end) != (design.start, design.end):
        found.append(f"it ran from {test.start} to {test.end}, not from {design.start} to {design.end}")
    if test.cooldown_days != design.cooldown_days:
        found.append(f"its cool-down is {test.cooldown_days} days, not {design.cooldown_days}")
    if len(test.arms) > 1:
        return [*found, f"it has {len(test.arms)} arms, not one"]

    arm = test.arms[0]
    rates = (
        c.factor for c in registry.conversions if c.kind == "currency" and c.name.casefold() == test.currency.casefold()
    )
    rate = next(rates, 1.0)
    spend = design.spend if arm.spend is None else arm.spend * rate
    if design.spend and spend is not None and abs(spend / design.spend - 1) > policy.spend_tolerance:
        found.append(f"its usual spend is {spend:,.0f}, not {design.spend:,.0f}")
    if test.quantity in ("CONTRIBUTION", "ROAS"):
        change: float | None = -1.0
    elif arm.spend_change is not None and spend:
        change = arm.spend_change * rate / spend
    else:
        change = arm.spend_change_share
    if change is None:
        found.append(f"it does not state its change in spend, planned as {design.change:+.0%}")
    elif abs(change / design.change - 1) > policy.spend_tolerance:
        found.append(f"it changed spend by {change:+.0%}, not {design.change:+.0%}")
    return found


def _names(kind: str, names: tuple[str, ...], registry: Registry) -> set[str]:
    return {registry.resolve(kind, name).casefold() for name in names}
