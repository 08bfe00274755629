"""One run of the sampler on a density, started and shaped by points from near its posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.core.base import Array
from calibration.core.engine.density import Density
from calibration.core.engine.machine import Machine, Program
from calibration.core.engine.metric import Metric, estimate_metric
from calibration.core.engine.sampler import Chains, Effort, SamplingError, sample
from calibration.core.options import Progress

CHAINS = 4
# Enough draws to choose coordinates and a metric by, and too few.
REFERENCE_DRAWS, LEAST_DRAWS = 400, 50
COLD_STARTS = 100
COLD_SPREAD = 0.5  # in prior SDs
# Points are no guide to a posterior that lies this many of their SDs away, or has a variance this many times smaller.
FAR = 8.0
ROUND_MISFIT, ROUND_DIMENSIONS = 0.1, 500


@dataclass(frozen=True)
class Points:
    """Positions (S, D) at which a log density is finite, with its gradients."""

    positions: Array
    gradients: Array

    @staticmethod
    def on(program: Program, positions: Array) -> "Points":
        positions = thinned(positions)
        heights, gradients = (np.array(part) for part in zip(*map(Machine(program), positions), strict=True))
        finite = np.isfinite(heights) & np.isfinite(gradients).all(axis=1)
        if not finite.any():
            raise SamplingError("the log density is not finite at any starting point")
        return Points(positions[finite], gradients[finite])

    @cached_property
    def metric(self) -> Metric:
        return estimate_metric(self.positions, self.gradients)

    @property
    def are_round(self) -> bool:
        """Whether the posterior is so nearly Normal, and so small, that seven steps cross it."""
        count, dimension = self.positions.shape
        enough = count == REFERENCE_DRAWS and dimension <= ROUND_DIMENSIONS
        return enough and self.metric.misfit(self.positions, self.gradients) < ROUND_MISFIT

    @property
    def are_far(self) -> bool:
        """Over a posterior's own draws, each gradient has mean zero and a covariance of -1 with its coordinate."""
        centred = self.positions - self.positions.mean(axis=0)
        pull, narrowing = self.gradients.mean(axis=0) * centred.std(axis=0), -(centred * self.gradients).mean(axis=0)
        return bool(max(np.abs(pull).max(), np.abs(narrowing).max()) > FAR)


def reference_points(density: Density, rng: np.random.Generator) -> Points:
    """The density's reference draws as positions. What they leave open is drawn from around the prior."""
    if not density.program.dimension:
        raise SamplingError("the model has no parameter to sample")
    wanted, machine = density.wanted, Machine(density.program)
    wanted = np.resize(wanted, (max(len(wanted), COLD_STARTS), wanted.shape[1]))
    guesses = rng.standard_normal(wanted.shape) * (1 if density.informed else COLD_SPREAD)
    return Points.on(density.program, np.array([machine.locate(*pair) for pair in zip(wanted, guesses, strict=True)]))


@dataclass(frozen=True)
class Runner:
    density: Density
    effort: Effort
    rng: np.random.Generator
    progress: Progress
    stage: str

    def run(self, program: Program, points: Points) -> Chains:
        count = len(points.positions)
        knows_shape = self.density.informed and count >= LEAST_DRAWS
        metric = points.metric if knows_shape else Metric.identity(program.dimension)
        # Draws come chain after chain, so each new chain starts from a different old one.
        starts = points.positions[((np.arange(CHAINS) + 0.5) * count / CHAINS).astype(int)]
        return sample(program, metric, starts, self.effort, self.rng, lambda share: self.progress(self.stage, share))


def thinned(draws: Array) -> Array:
    count = min(len(draws), REFERENCE_DRAWS)
    return draws[np.arange(count) * len(draws) // count]
