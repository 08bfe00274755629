"""Averages over replications, each with its Monte Carlo error. Trials of one replication share a brand."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.special import chdtrc

from calibration.bakeoff.results import Estimate, Trial
from calibration.core.base import Frozen

RANK_BINS = 10

Groups = Sequence[Sequence[Trial]]  # one group for each replication


class Measure(Frozen, frozen=True):
    value: float
    mc_error: float | None  # None for a single replication
    replications: int


class Accuracy(Frozen, frozen=True):
    bias: Measure
    rmse: Measure
    coverage: Measure  # of the 90% interval


class Ranks(Frozen, frozen=True):
    counts: tuple[int, ...]
    p: float  # of a chi-square test that they are uniform


def average(groups: Iterable[Sequence[float]]) -> Measure | None:
    means = np.array([np.mean(group) for group in groups if len(group)])
    if not len(means):
        return None
    error = float(means.std(ddof=1) / np.sqrt(len(means))) if len(means) > 1 else None
    return Measure(float(means.mean()), error, len(means))


def average_of(groups: Groups, measure: Callable[[Trial], float]) -> Measure | None:
    return average([measure(trial) for trial in group] for group in groups)


def root(square: Measure) -> Measure:
    value = float(np.sqrt(square.value))
    return Measure(value, square.mc_error and square.mc_error / (2 * value), square.replications)


def accuracy(groups: Groups, quantity: str) -> Accuracy | None:
    """`quantity` names one of a trial's estimates."""
    estimates: list[list[Estimate]] = [[e for t in group if (e := getattr(t, quantity))] for group in groups]
    bias = average([e.error for e in group] for group in estimates)
    square = average([e.error**2 for e in group] for group in estimates)
    coverage = average([e.covers for e in group] for group in estimates)
    return Accuracy(bias, root(square), coverage) if bias and square and coverage else None


def uniformity(ranks: Sequence[float]) -> Ranks:
    counts = np.histogram(np.clip(ranks, 0, 1), RANK_BINS, (0, 1))[0]
    expected = len(ranks) / RANK_BINS
    return Ranks(tuple(counts.tolist()), float(chdtrc(RANK_BINS - 1, ((counts - expected) ** 2 / expected).sum())))
