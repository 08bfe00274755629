"""What choosing between two versions does to a year's budget."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from calibration.core.base import Array, Frozen
from calibration.core.errors import InputError, unknown
from calibration.core.planning.response import LEVELS, ChannelResponse, ResponseTable
from calibration.core.planning.split import Curve, best_split
from calibration.core.record import Figure
from calibration.core.summary import figure

MOST_CHANGE = float(LEVELS[-1]) - 1
NEGLIGIBLE_MOVE = 1e-4  # of the budget
Change = Annotated[float, Meta(ge=-1, le=MOST_CHANGE)]


class Limit(Frozen, frozen=True, forbid_unknown_fields=True):
    """How far one channel's spend may move, as shares of today's: -0.3 is a 30% cut."""

    low: Change
    high: Change


class ChannelPlan(Frozen, frozen=True):
    """Spend a year: today's, its bounds, and the best under each version."""

    name: str
    current: float
    low: float
    high: float
    before: float
    after: float

    @property
    def move(self) -> float:
        return self.after - self.before

    @property
    def change_before(self) -> float:
        return self.before / self.current - 1

    @property
    def change_after(self) -> float:
        return self.after / self.current - 1


class BudgetImpact(Frozen, frozen=True, kw_only=True):
    """All amounts are for one year. Spend is in `currency`; costs are in `unit`."""

    outcome: str
    unit: str
    currency: str
    is_money: bool
    unavailable: str = ""  # why there are no figures
    budget: float = 0.0
    moved: float = 0.0
    cost: Figure | None = None  # outcome lost by planning on the first version if the second is right
    reverse_cost: Figure | None = None  # and the other way round
    channels: tuple[ChannelPlan, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def at_stake(self) -> float | None:
        return self.cost.mean if self.cost else None

    @property
    def same_split(self) -> bool:
        return not (self.moved or self.unavailable)


def budget_impact(
    before: ResponseTable, after: ResponseTable, bound: float, limits: Mapping[str, Limit] | None = None
) -> BudgetImpact:
    """Split the second version's spend under each version. `limits` replaces ±`bound` for the channels it names."""
    blank = BudgetImpact(outcome=after.outcome, unit=after.unit, currency=after.currency, is_money=after.is_money)
    earlier = {channel.name: channel for channel in before.channels}
    new = [c for c in after.channels if _covers(c, c.spend) and _covers(earlier.get(c.name), c.spend)]
    old = [earlier[channel.name] for channel in new]
    if reason := _obstacle(before, after, len(new)):
        return replace(blank, unavailable=reason)

    current = np.array([channel.spend for channel in new])
    asked_low, asked_high = spend_bounds(new, bound, limits or {})
    ends = np.array([[channel.knots[[0, -1]] for channel in version] for version in (old, new)])
    low, high = np.maximum(asked_low, ends[..., 0].max(axis=0)), np.minimum(asked_high, ends[..., 1].min(axis=0))
    _require_room(new, current, low, high)
    plan_before = best_split([_mean_curve(channel) for channel in old], current, low, high)
    plan_after = best_split([_mean_curve(channel) for channel in new], current, low, high)
    if np.abs(plan_after - plan_before).sum() / 2 <= NEGLIGIBLE_MOVE * current.sum():
        plan_before = plan_after

    names = [channel.name for channel in new]
    left_out = [name for name in dict.fromkeys([*earlier, *(c.name for c in after.channels)]) if name not in names]
    narrowed = [names[c] for c in np.flatnonzero(~(np.isclose(low, asked_low) & np.isclose(high, asked_high)))]
    remarks = []
    if left_out:
        remarks.append(f"Left out, as one version has no curve at today's spend: {', '.join(left_out)}.")
    if narrowed:
        remarks.append(f"Bounds narrowed to the spend that both versions' curves cover: {', '.join(narrowed)}.")
    rows = np.column_stack([current, low, high, plan_before, plan_after]).tolist()
    return replace(
        blank,
        budget=float(current.sum()),
        moved=float(np.abs(plan_after - plan_before).sum() / 2),
        cost=_regret(new, plan_after, plan_before),
        reverse_cost=_regret(old, plan_before, plan_after),
        channels=tuple(ChannelPlan(name, *row) for name, row in zip(names, rows, strict=True)),
        remarks=tuple(remarks),
    )


def spend_bounds(channels: Sequence[ChannelResponse], bound: float, limits: Mapping[str, Limit]) -> tuple[Array, Array]:
    if not 0 <= bound <= 1:
        raise InputError("the bound must lie between 0% and 100%.")
    names = [channel.name for channel in channels]
    for name, limit in limits.items():
        if name not in names:
            raise InputError(unknown("channel", name, names))
        if not -1 <= limit.low <= limit.high <= MOST_CHANGE:
            raise InputError(
                f"the bounds for '{name}' must lie between -100% and +{MOST_CHANGE:.0%}, with the lower one first."
            )
    chosen = [limits.get(name, Limit(-bound, bound)) for name in names]
    current = np.array([channel.spend for channel in channels])
    return current * [1 + limit.low for limit in chosen], current * [1 + limit.high for limit in chosen]


def _covers(channel: ChannelResponse | None, spend: float) -> bool:
    return channel is not None and channel.knots[0] <= spend <= channel.knots[-1]


def _obstacle(before: ResponseTable, after: ResponseTable, shared_channels: int) -> str:
    if not (before.channels and after.channels):
        return "A budget split needs response curves and today's spend, and one of these versions has none."
    if (before.unit, before.currency) != (after.unit, after.currency):
        return "These versions count their outcome or their spend in different units."
    if shared_channels < 2:
        return "A budget split needs at least two paid channels with curves in both versions."
    return ""


def _require_room(channels: Sequence[ChannelResponse], current: Array, low: Array, high: Array) -> None:
    for channel, least, most in zip(channels, low, high, strict=True):
        if least > most:
            raise InputError(f"the bounds for '{channel.name}' lie outside the spend that its curves cover.")
    budget, slack = current.sum(), 1e-9 * current.sum()
    if low.sum() > budget + slack:
        raise InputError(f"the lower bounds add up to {low.sum():,.0f}, more than the budget of {budget:,.0f}.")
    if high.sum() < budget - slack:
        raise InputError(f"the upper bounds add up to {high.sum():,.0f}, less than the budget of {budget:,.0f}.")


def _mean_curve(channel: ChannelResponse) -> Curve:
    mean = channel.response.mean(axis=0)
    return lambda spend: channel.basis(spend) @ mean


def _regret(channels: Sequence[ChannelResponse], best: Array, chosen: Array) -> Figure:
    """What `chosen` loses against `best`. In some draws it wins, so the interval can reach below zero."""
    outcomes = np.sum([c.at(spend) for c, spend in zip(channels, np.column_stack([best, chosen]), strict=True)], axis=0)
    loss = outcomes[:, 0] - outcomes[:, 1]
    spread = figure(loss, np.full(len(loss), 1 / len(loss)))
    return replace(spread, mean=max(spread.mean, 0.0))
