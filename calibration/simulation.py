"""A made-up brand and tests on it, for the demo, the test suite and the benchmarks. No Django.

The draws are invented, not fitted: this exercises the product and proves nothing about the method.
"""

from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import Adstock, Calendar, Channel, Draws, Mmm, Outcome
from calibration.core.state import Imported, State

FIRST_DAY = date(2024, 1, 1)
CHAINS = 4


class Profile(NamedTuple):
    name: str
    weekly_spend: float
    roas: float
    decay: float


PROFILES = (
    Profile("tv", 180_000, 1.9, 0.6),
    Profile("search", 120_000, 3.4, 0.2),
    Profile("social", 85_000, 2.6, 0.35),
    Profile("video", 60_000, 2.1, 0.45),
    Profile("display", 35_000, 1.3, 0.3),
    Profile("audio", 25_000, 1.6, 0.5),
)


def simulated_model(
    geos: int = 0, weeks: int = 104, channels: int = 3, draws: int = 2000, seed: int = 0, first: date = FIRST_DAY
) -> Imported:
    """A weekly Tier B model. With geos, every curve parameter is per geo, which makes the most draws to hold."""
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(0, 0.5, max(geos, 1))
    shares /= shares.sum()
    built: list[Channel] = []
    values: dict[str, Array] = {}
    for index in range(channels):
        profile = PROFILES[index % len(PROFILES)]
        if index >= len(PROFILES):
            profile = profile._replace(name=f"{profile.name}_{index // len(PROFILES) + 1}")
        channel = _channel(profile, shares, weeks, rng)
        built.append(channel)
        values |= _curve_draws(channel, profile, draws, rng)
    model = Mmm(
        outcome=Outcome("revenue", "USD"),
        currency="USD",
        calendar=Calendar(first, 7, weeks, 0, weeks),
        geos=tuple(f"region_{number:03}" for number in range(1, geos + 1)),
        channels=tuple(built),
        outcome_scale=np.ones(len(shares)),
    )
    return Imported(model, Draws(values, CHAINS), source="a simulation")


def _channel(profile: Profile, shares: Array, weeks: int, rng: np.random.Generator) -> Channel:
    season = 1 + 0.2 * np.cos(2 * np.pi * (np.arange(weeks) - rng.uniform(44, 52)) / 52)
    bursts = rng.lognormal(0, 0.2, weeks) * rng.lognormal(0, 0.08, (len(shares), weeks))
    spend = np.round(profile.weekly_spend * shares[:, None] * season * bursts, 2)
    return Channel(profile.name, Adstock("geometric", 9), "hill", spend, spend, np.ones(len(shares)))


def _curve_draws(channel: Channel, profile: Profile, draws: int, rng: np.random.Generator) -> dict[str, Array]:
    level = channel.spend.mean(axis=1)

    def around_one(spread: float) -> Array:
        """Mostly shared between geos, as under a hierarchy."""
        return rng.lognormal(0, spread, (draws, 1)) * rng.lognormal(0, spread / 3, (draws, len(level)))

    half_saturation, slope = level * around_one(0.25), 1.1 * around_one(0.08)
    saturated = 1 / (1 + (half_saturation / level) ** slope)
    odds = profile.decay / (1 - profile.decay) * around_one(0.25)
    return {
        channel.key("beta"): profile.roas * around_one(0.2) * level / saturated,
        channel.key("decay"): odds / (1 + odds),
        channel.key("half_saturation"): half_saturation,
        channel.key("slope"): slope,
    }


def simulated_rows(weeks: int = 104, channels: int = 3, seed: int = 0, first: date = FIRST_DAY) -> Imported:
    """A national brand's weekly spend and revenue, with no draws: it is fitted on import, and is Tier A."""
    from calibration.core.mmm.default import default_channel, default_model
    from calibration.core.mmm.response import effect_rows

    truth = simulated_model(0, weeks, channels, CHAINS, seed, first)
    assert isinstance(truth.model, Mmm) and truth.draws is not None
    model, values = truth.model, truth.draws.values
    from_media = np.sum([effect_rows(model, values, channel.name, 0)[0] for channel in model.channels], axis=0)
    week = np.arange(weeks)
    organic = 2 * from_media.mean() * (1 + 0.0008 * week + 0.06 * np.cos(2 * np.pi * (week - 49) / 52))
    revenue = (organic + from_media) * np.random.default_rng(seed).normal(1, 0.012, weeks)
    unfitted = default_model(
        outcome=model.outcome,
        currency=model.currency,
        calendar=model.calendar,
        geos=(),
        observed=revenue[None],
        channels=[default_channel(channel.name, channel.spend) for channel in model.channels],
    )
    return Imported(unfitted, None, truth.source)


def simulated_test(
    state: State | Imported,
    test_id: str,
    channel: str = "tv",
    *,
    z: float = 0.3,
    precision: float = 0.8,
    week: int = 0,
    geos: tuple[str, ...] = (),
    **fields: Any,
) -> Experiment:
    """A four-week holdout, `week` weeks after the training dates, that lands `z` from the model's prediction.

    Its SE is the prediction's SD over `precision`. `fields` replace those of the Experiment.
    """
    from calibration.core.mmm.prediction import predict

    model = state.model
    assert isinstance(model, Mmm) and state.draws is not None
    start = model.calendar.training_dates[1] + timedelta(weeks=week, days=1)
    rows = [model.geos.index(geo) for geo in geos] or slice(None)
    spend = round(4 * float(model.channel(channel).spend[rows].sum(axis=0).mean()), -2)
    arm = Arm(0, 1, geos=geos, spend=spend)
    test = Experiment(test_id, (channel,), "geo_randomized", "CONTRIBUTION", start, start + timedelta(days=27), (arm,))
    test = replace(test, **{"cooldown_days": 21, **fields})
    predicted = predict(model, state.draws.values, test)[:, 0]
    weights = None if state.log_weights is None else np.exp(state.log_weights - state.log_weights.max())
    mean = np.average(predicted, weights=weights)
    sd = np.sqrt(np.average((predicted - mean) ** 2, weights=weights))
    se = sd / precision
    return replace(test, arms=(replace(arm, estimate=_rounded(mean + z * np.hypot(sd, se)), se=_rounded(se)),))


def _rounded(value: float) -> float:
    """To four figures, as a result is reported."""
    return float(f"{value:.4g}")
