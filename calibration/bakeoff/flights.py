"""Lift tests run on a simulated brand. Like the brands, they use none of the product's code."""

from dataclasses import dataclass, replace

import numpy as np

from calibration.bakeoff.brands import Brand

CHANGES = {"holdout": (-1.0,), "partial cut": (-0.3,), "heavy-up": (0.5,), "two arms": (-0.3, 0.3)}
FLIGHT_WEEKS = 4
COOLDOWN_WEEKS = 4
WEEKS_AFTER_ROWS = 12
# SE for each unit of spend changed: about an eighth of the typical return that the design reads.
HOLDOUT_SE = 0.2
CHANGE_SE = 0.14
ARM_SHARE = 0.3  # of the market, for each arm of a two-arm test on a national brand
FIRST_WEEK_INSIDE = 28
TREATED_GEOS = 2


@dataclass(frozen=True)
class Design:
    kind: str
    cooldown: bool

    @property
    def changes(self) -> tuple[float, ...]:
        return CHANGES[self.kind]

    @property
    def cooldown_weeks(self) -> int:
        return COOLDOWN_WEEKS * self.cooldown

    @property
    def label(self) -> str:
        return f"{self.kind}, {'cool-down' if self.cooldown else 'no cool-down'}"


DESIGNS = tuple(Design(kind, cooldown) for kind in CHANGES for cooldown in (True, False))


@dataclass(frozen=True)
class Reading:
    """One arm. Lifts are signed totals over the flight and its cool-down."""

    change: float
    spend: float  # business as usual
    true_lift: float
    lift: float
    se: float
    geos: tuple[int, ...] = ()
    market_share: float = 1.0


@dataclass(frozen=True)
class Flight:
    design: Design
    channel: str
    first_week: int  # counted from the first row
    arms: tuple[Reading, ...]
    control_se: float
    control_geos: tuple[int, ...] = ()

    def corrupted(self, factor: float) -> "Flight":
        """The result as a slip in the analysis would report it: too large, and as sure of itself as before."""
        return replace(self, arms=tuple(replace(arm, lift=arm.lift * factor) for arm in self.arms))


def fly_after(brand: Brand, design: Design, channel: str, rng: np.random.Generator, delay: int = 0) -> Flight:
    """A test on a national brand after its rows end. Its error is independent of them, and half is the control's."""
    usual = brand.later_spend[channel]
    first = WEEKS_AFTER_ROWS + delay
    share = ARM_SHARE if len(design.changes) > 1 else 1.0
    spend = share * float(usual[:, first : first + FLIGHT_WEEKS].sum())
    se = (HOLDOUT_SE if design.kind == "holdout" else CHANGE_SE) * abs(design.changes[0]) * spend
    half_se = se / np.sqrt(2)
    control_error = rng.normal(0, half_se)
    arms = []
    for change in design.changes:
        lift = share * float(_lift(brand, design, channel, usual, _changed(usual, first, change, (0,)), first).sum())
        arms.append(Reading(change, spend, lift, lift + rng.normal(0, half_se) - control_error, se, (), share))
    return Flight(design, channel, brand.baseline.shape[1] + first, tuple(arms), half_se)


def fly_inside(brand: Brand, design: Design, channel: str) -> tuple[Brand, Flight]:
    """A geo test inside the rows, which it changes. Its error is those rows' own noise, treated less control."""
    usual, first = brand.spend[channel], FIRST_WEEK_INSIDE
    groups = np.array_split(np.arange(TREATED_GEOS), len(design.changes))
    controls = np.arange(TREATED_GEOS, len(usual))
    weeks = FLIGHT_WEEKS + design.cooldown_weeks
    noise = brand.noise[:, first : first + weeks].sum(axis=1)
    geo_se = brand.noise_sd * np.sqrt(weeks)
    control_se = len(groups[0]) * geo_se / np.sqrt(len(controls))

    spent, arms = usual, []
    for change, group in zip(design.changes, groups, strict=True):
        geos = tuple(group.tolist())
        spent = _changed(spent, first, change, geos)
        lift = float(_lift(brand, design, channel, usual, spent, first)[group].sum())
        error = noise[group].sum() - len(group) * noise[controls].mean()
        se = float(np.sqrt(len(group) * geo_se**2 + control_se**2))
        arms.append(
            Reading(change, float(usual[group, first : first + FLIGHT_WEEKS].sum()), lift, lift + error, se, geos)
        )
    flight = Flight(design, channel, first, tuple(arms), float(control_se), tuple(controls.tolist()))
    return replace(brand, spend={**brand.spend, channel: spent}), flight


def _changed(spend: np.ndarray, first: int, change: float, geos: tuple[int, ...]) -> np.ndarray:
    changed = spend.copy()
    changed[list(geos), first : first + FLIGHT_WEEKS] *= 1 + change
    return changed


def _lift(brand: Brand, design: Design, channel: str, usual: np.ndarray, spent: np.ndarray, first: int) -> np.ndarray:
    effect = brand.channels[channel].effect
    return (effect(spent) - effect(usual))[:, first : first + FLIGHT_WEEKS + design.cooldown_weeks].sum(axis=1)
