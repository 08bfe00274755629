"""What a test could teach, worked out before it is run by weighting draws with the results that it could give."""

import numpy as np
from scipy.special import ndtri, stdtr

from calibration.core.base import Array
from calibration.core.weighted import mean_and_covariance


class Foresight:
    """A test that reads `theta` (S,) with Student-t error. Its results fall in bands that are about equally likely."""

    def __init__(self, theta: Array, weights: Array, se: float, df: float, bands: int) -> None:
        self.theta, self.weights = theta, weights
        self.error_variance = se**2 * df / (df - 2) if df > 2 else np.inf
        shares = np.arange(1, bands) / bands
        order = np.argsort(theta)
        quantiles = np.interp(shares, np.cumsum(weights[order]), theta[order])
        mean = weights @ theta
        variance = weights @ (theta - mean) ** 2
        signal = variance / (variance + se**2)
        edges = mean + np.sqrt(signal) * (quantiles - mean) + np.sqrt(1 - signal) * se * ndtri(shares)
        # (S, bands): each draw's chance of a result in each band.
        self.chances = np.diff(stdtr(df, (edges - theta[:, None]) / se), axis=1, prepend=0, append=1)

    def expected_sd(self, values: Array) -> float:
        """The root of the variance of `values` (S,) that is expected to be left once the result is in."""
        mean, covariance = mean_and_covariance(np.column_stack([values, self.theta]), self.weights)
        band_chance = np.maximum(self.weights @ self.chances, np.finfo(float).tiny)
        by_bands = np.sum(((self.weights * (values - mean[0])) @ self.chances) ** 2 / band_chance)
        # Both can only understate what is learnt: bands blur a precise result, and a straight line misses a bend.
        by_line = covariance[0, 1] ** 2 / (covariance[1, 1] + self.error_variance)
        return float(np.sqrt(max(covariance[0, 0] - max(by_bands, by_line), 0)))
