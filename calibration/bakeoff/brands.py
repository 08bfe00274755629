"""Simulated brands with a known truth. This module imports nothing from the product, so it cannot share its faults."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

World = Literal["well-specified", "follows-demand", "wrong-curve"]

WEEKLY_OUTCOME = 1_000_000.0  # the unit of the amplitudes, the baseline and the noise, in each geo
WEEKLY_SPEND = 50_000.0  # the unit of the half-saturation points
LAGS = 9

# The truth is drawn from these, and the analyst's model is given them as its priors.
DECAY = {"tv": (6.0, 4.0), "search": (2.0, 6.0), "social": (4.0, 4.0)}  # Beta
AMPLITUDE = (float(np.log(0.2)), 0.4)  # this and the next three are log-normal
HALF_SATURATION = (0.0, 0.4)
SLOPE = (0.1, 0.2)
GEO_SPREAD = (float(np.log(0.15)), 0.3)
BASELINE_MEAN = np.array([1.0, 0.0, 0.0, 0.0])  # normal: level, trend, yearly sine and cosine
BASELINE_SD = np.array([0.2, 0.05, 0.05, 0.05])

DEMAND_SD = 0.04  # of the outcome that unobserved demand adds
DEMAND_PULL = 0.2  # log spend on the first channel for each SD of demand


@dataclass(frozen=True)
class Shape:
    geos: int
    weeks: int
    channels: tuple[str, ...]  # tests are run on the first
    spend_variation: float  # SD of log weekly spend
    noise: tuple[float, float]  # the log-normal that its SD is drawn from


NATIONAL = Shape(1, 104, ("tv", "search", "social"), 0.35, (float(np.log(0.04)), 0.2))
# Steady spend, so that a flight inside the rows is most of what they say about the channel.
REGIONAL = Shape(6, 52, ("tv", "search"), 0.03, (float(np.log(0.012)), 0.2))


@dataclass(frozen=True)
class TrueChannel:
    amplitude: np.ndarray  # (geos,)
    decay: float
    half_saturation: float
    slope: float
    misshapen: bool  # the effect peaks two weeks late and follows a steep S that no Hill curve matches

    def effect(self, spend: np.ndarray) -> np.ndarray:
        """The outcome added in each geo and week by spend shaped (geos, weeks)."""
        lags = np.arange(LAGS)
        weights = self.decay ** (np.abs(lags - 2) if self.misshapen else lags)
        carried = np.array([np.convolve(row, weights / weights.sum())[: len(row)] for row in spend])
        pressure = carried / (WEEKLY_SPEND * self.half_saturation)
        share = 1 - 0.5 ** (pressure**2) if self.misshapen else 1 - 1 / (1 + pressure**self.slope)
        return WEEKLY_OUTCOME * self.amplitude[:, None] * share


@dataclass(frozen=True)
class Brand:
    shape: Shape
    channels: dict[str, TrueChannel]
    spend: dict[str, np.ndarray]  # (geos, weeks), as it was really spent
    later_spend: dict[str, np.ndarray]  # the same for the year after the rows, without any test
    baseline: np.ndarray  # (geos, weeks)
    noise: np.ndarray
    noise_sd: float

    @property
    def outcome(self) -> np.ndarray:
        effects = [channel.effect(self.spend[name]) for name, channel in self.channels.items()]
        return self.baseline + np.sum(effects, axis=0) + self.noise

    def roas(self, name: str) -> float:
        spend = self.spend[name]
        return float(self.channels[name].effect(spend).sum() / spend.sum())

    def marginal_roas(self, name: str, step: float) -> float:
        spend, effect = self.spend[name], self.channels[name].effect
        return float((effect(spend * (1 + step)) - effect(spend)).sum() / (step * spend.sum()))


def baseline_columns(weeks: int) -> np.ndarray:
    angle = 2 * np.pi * np.arange(weeks) * 7 / 365.25
    return np.column_stack([np.ones(weeks), np.linspace(-1, 1, weeks), np.sin(angle), np.cos(angle)])


def simulate_brand(world: World, shape: Shape, rng: np.random.Generator) -> Brand:
    span = (shape.geos, shape.weeks + 52)
    demand = _drifting(span, 0.7, rng) if world == "follows-demand" else np.zeros(span)
    channels, spend, later_spend = {}, {}, {}
    for name in shape.channels:
        tested = name == shape.channels[0]
        geo_effects = rng.lognormal(*GEO_SPREAD) * rng.standard_normal(shape.geos) if shape.geos > 1 else np.zeros(1)
        channels[name] = TrueChannel(
            amplitude=rng.lognormal(*AMPLITUDE) * np.exp(geo_effects),
            decay=rng.beta(*DECAY[name]),
            half_saturation=rng.lognormal(*HALF_SATURATION),
            slope=rng.lognormal(*SLOPE),
            misshapen=tested and world == "wrong-curve",
        )
        planned = shape.spend_variation * _drifting(span, 0.5, rng)
        planned[:, shape.weeks :] = 0  # plans are held steady around later tests; only demand moves them
        path = WEEKLY_SPEND * np.exp(planned + tested * DEMAND_PULL * demand)
        spend[name], later_spend[name] = path[:, : shape.weeks], path[:, shape.weeks :]

    coefficients = rng.normal(BASELINE_MEAN, BASELINE_SD, (shape.geos, len(BASELINE_MEAN)))
    baseline = coefficients @ baseline_columns(shape.weeks).T + DEMAND_SD * demand[:, : shape.weeks]
    noise_sd = WEEKLY_OUTCOME * rng.lognormal(*shape.noise)
    return Brand(
        shape,
        channels,
        spend,
        later_spend,
        WEEKLY_OUTCOME * baseline,
        rng.normal(0, noise_sd, baseline.shape),
        noise_sd,
    )


def _drifting(span: tuple[int, int], persistence: float, rng: np.random.Generator) -> np.ndarray:
    """A stationary AR(1) series of unit variance in each row."""
    series = rng.standard_normal(span)
    for week in range(1, span[1]):
        series[:, week] = persistence * series[:, week - 1] + np.sqrt(1 - persistence**2) * series[:, week]
    return series
