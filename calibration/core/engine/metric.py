"""A linear change of coordinates that makes a posterior round, so that the sampler has little left to learn."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array

# Directions whose width is within this factor of the rest are not worth their cost at every step.
NEGLIGIBLE_STRETCH = 1.25
RIDGE = 0.1


@dataclass(frozen=True)
class Metric:
    """A position is `scale` times the sampler's own, stretched along some orthonormal directions."""

    scale: Array  # (D,)
    directions: Array  # (rank, D)
    stretches: Array  # (rank,)

    @staticmethod
    def identity(dimension: int) -> "Metric":
        return Metric(np.ones(dimension), np.zeros((0, dimension)), np.zeros(0))

    def to_model(self, positions: Array) -> Array:
        return self._stretched(positions, self.stretches) * self.scale

    def to_sampler(self, positions: Array) -> Array:
        return self._stretched(positions / self.scale, 1 / self.stretches)

    def misfit(self, positions: Array, gradients: Array) -> float:
        """Zero if it makes the posterior a standard Normal, whose gradient is minus its position."""
        gaps = self.to_sampler(positions) + self._stretched(gradients * self.scale, self.stretches)
        return float(gaps.var(axis=0).mean())

    def _stretched(self, positions: Array, factors: Array) -> Array:
        return positions + (positions @ self.directions.T * (factors - 1)) @ self.directions


def estimate_metric(positions: Array, gradients: Array) -> Metric:
    """From points (S, D) and the log density's gradients there.

    The covariance is the geometric mean of the points' own and the inverse of the gradients'. For a Normal posterior
    that is exact wherever the points come from, so a parent's draws reveal the shape of its child's posterior.
    """
    count, dimension = positions.shape
    points, slopes = positions - positions.mean(axis=0), gradients - gradients.mean(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.sqrt(points.std(axis=0) / slopes.std(axis=0))
    scale = np.where(np.isfinite(scale) & (scale > 0), scale, 1.0)
    points, slopes = points / scale, slopes * scale
    basis = np.linalg.qr(np.vstack([points, slopes]).T)[0] if dimension > 2 * count else np.eye(dimension)
    # With few points for the dimension, most of what looks like structure is noise, which a ridge suppresses.
    ridge = np.eye(basis.shape[1]) * min(RIDGE * (dimension / count) ** 2, RIDGE)
    spread, curvature = ((part @ basis).T @ (part @ basis) / count + ridge for part in (points, slopes))
    inverse_root, root = _powers(curvature, -0.5, 0.5)
    (middle,) = _powers(root @ spread @ root, 0.5)
    variances, directions = np.linalg.eigh(inverse_root @ middle @ inverse_root)
    stretches = np.sqrt(np.maximum(variances, 1e-12))
    kept = np.abs(np.log(stretches)) > np.log(NEGLIGIBLE_STRETCH)
    return Metric(scale, (basis @ directions[:, kept]).T, stretches[kept])


def _powers(matrix: Array, *exponents: float) -> list[Array]:
    values, vectors = np.linalg.eigh(matrix)
    return [(vectors * np.maximum(values, 1e-12) ** exponent) @ vectors.T for exponent in exponents]
