"""One run of the sampler on a density, started and shaped by points from near its posterior."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array
from calibration.core.engine.density import Density
from calibration.core.engine.machine import Machine, Program
from calibration.core.engine.metric import Metric, estimate_metric
from calibration.core.engine.sampler import Chains, Effort, SamplingError, sample
from calibration.core.options import Progress

CHAINS = 4
# Enough draws to choose coordinates and a metric by.
REFERENCE_DRAWS = 400
LEAST_FOR_METRIC = 50
COLD_STARTS = 100
COLD_SPREAD = 0.5  # in prior SDs


@dataclass(frozen=True)
class Runner:
    density: Density
    effort: Effort
    rng: np.random.Generator
    progress: Progress
    stage: str

    def reference_points(self) -> Array:
        """(S, D): the density's reference draws as positions. What they leave open is drawn from around the prior."""
        wanted, machine = self.density.wanted, Machine(self.density.program)
        wanted = np.resize(wanted, (max(len(wanted), COLD_STARTS), wanted.shape[1]))
        guesses = self.rng.standard_normal(wanted.shape) * (1 if self.density.informed else COLD_SPREAD)
        return np.array([machine.locate(*pair) for pair in zip(wanted, guesses, strict=True)])

    def run(self, program: Program, points: Array) -> Chains:
        machine = Machine(program)
        points = thinned(points)
        heights, gradients = (np.array(part) for part in zip(*map(machine, points), strict=True))
        finite = np.isfinite(heights) & np.isfinite(gradients).all(axis=1)
        if not finite.any():
            raise SamplingError("the log density is not finite at any starting point")
        points, gradients = points[finite], gradients[finite]
        knows_shape = self.density.informed and len(points) >= LEAST_FOR_METRIC
        metric = estimate_metric(points, gradients) if knows_shape else Metric.identity(program.dimension)
        # Draws come chain after chain, so each new chain starts from a different old one.
        starts = points[((np.arange(CHAINS) + 0.5) * len(points) / CHAINS).astype(int)]
        return sample(program, metric, starts, self.effort, self.rng, lambda share: self.progress(self.stage, share))


def thinned(draws: Array) -> Array:
    count = min(len(draws), REFERENCE_DRAWS)
    return draws[np.arange(count) * len(draws) // count]
