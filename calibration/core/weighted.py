"""Statistics of weighted draws. Weights are (S,) and sum to one."""

import numpy as np

from calibration.core.base import Array, Indices, Moments


def moments(values: Array, weights: Array) -> Moments:
    mean = float(weights @ values)
    return Moments(mean, float(np.sqrt(weights @ np.square(values - mean))))


def mean_and_covariance(values: Array, weights: Array) -> tuple[Array, Array]:
    """Of values shaped (S, A)."""
    mean = weights @ values
    centred = values - mean
    return mean, centred.T @ (weights[:, None] * centred)


def quantile(values: Array, weights: Array, level: float | list[float]) -> Array:
    return np.asarray(np.quantile(values, level, axis=0, weights=weights, method="inverted_cdf"))


def slopes(response: Array, predictors: Array, weights: Array) -> Array:
    """(A, K) coefficients of the regression of `response` (S, K) on `predictors` (S, A)."""
    mean, covariance = mean_and_covariance(predictors, weights)
    cross = (weights[:, None] * (predictors - mean)).T @ response
    return np.linalg.pinv(covariance, rcond=1e-10, hermitian=True) @ cross


def effective_size(weights: Array) -> float:
    return 1 / float(weights @ weights)


def representatives(weights: Array, count: int) -> Indices:
    """At most `count` draws that stand for them all with equal weight (systematic resampling)."""
    count = min(count, len(weights))
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count).astype(np.int64)


def covariance_map(covariance: Array, wanted: Array) -> Array:
    """The linear map that takes draws from one covariance to another without turning them."""
    root, inverse_root = _power(covariance, 0.5), _power(covariance, -0.5)
    return root @ _power(inverse_root @ wanted @ inverse_root, 0.5) @ inverse_root


def _power(matrix: Array, exponent: float) -> Array:
    """Of a covariance, which values that move together make singular."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    kept = values > 1e-10 * values.max()
    return (vectors[:, kept] * values[kept] ** exponent) @ vectors[:, kept].T
