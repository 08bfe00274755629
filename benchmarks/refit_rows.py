"""Simulated rows for the refit benchmarks, in the one layout that both sides read."""

import csv
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from calibration.core.base import Array

FIRST_WEEK = date(2023, 1, 2)


@dataclass(frozen=True)
class Rows:
    first: date
    outcome: Array  # (G, T)
    spend: Array  # (C, G, T)
    controls: Array  # (K, G, T)

    def write(self, path: Path) -> None:
        geos, weeks = self.outcome.shape
        names = [f"spend_{c}" for c in range(len(self.spend))] + [f"control_{k}" for k in range(len(self.controls))]
        columns = np.concatenate([self.outcome[None], self.spend, self.controls])
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["date", "geo", "y", *names])
            for geo, week in np.ndindex(geos, weeks):
                writer.writerow([self.first + timedelta(weeks=week), f"geo_{geo:03}", *columns[:, geo, week]])


def simulate(geos: int, weeks: int, channels: int, seed: int = 0) -> Rows:
    """A brand whose media, in flights that differ a little by geo, bring about a third of its revenue."""
    rng = np.random.default_rng(seed)
    size = 1e6 * rng.lognormal(0, 0.5, (geos, 1)) / geos
    flights = rng.gamma(3, 1 / 3, (channels, 1, weeks)) * (rng.random((channels, 1, weeks)) > 0.2)
    pressure = flights * rng.lognormal(0, 0.35, (channels, geos, weeks))
    controls = rng.standard_normal((2, geos, weeks))
    season = np.sin(2 * np.pi * np.arange(weeks) / 52.18)
    outcome = 0.65 + 0.06 * season + 0.03 * controls[0] - 0.02 * controls[1] + rng.normal(0, 0.03, (geos, weeks))
    for media in pressure:
        lags = rng.uniform(0.1, 0.7) ** np.arange(8)
        carried = np.array([np.convolve(row, lags / lags.sum())[:weeks] for row in media])
        amplitude = rng.uniform(0.4, 0.9) / channels * rng.lognormal(0, 0.2, (geos, 1))
        outcome += amplitude * np.tanh(rng.uniform(0.4, 1.0) * carried)
    return Rows(FIRST_WEEK, outcome * size, pressure * size * 0.2 / channels, controls)
