"""What a test could teach, worked out before it is run by weighting draws with the results that it could give."""

import numpy as np
from scipy.special import ndtri, stdtr

from calibration.core.base import Array


def result_chances(theta: Array, weights: Array, se: float, df: float, bands: int) -> Array:
    """(S, bands): each draw's chance of a result in each band. The bands are about equally likely overall."""
    shares = np.arange(1, bands) / bands
    order = np.argsort(theta)
    quantiles = np.interp(shares, np.cumsum(weights[order]), theta[order])
    mean = weights @ theta
    variance = weights @ (theta - mean) ** 2
    signal = variance / (variance + se**2)
    edges = mean + np.sqrt(signal) * (quantiles - mean) + np.sqrt(1 - signal) * se * ndtri(shares)
    return np.diff(stdtr(df, (edges - theta[:, None]) / se), axis=1, prepend=0, append=1)


def expected_sd(values: Array, weights: Array, chances: Array) -> float:
    """The root of the variance of `values` (S,) that is expected to be left once the result is in."""
    centred = values - weights @ values
    band_chance = np.maximum(weights @ chances, np.finfo(float).tiny)
    explained = ((weights * centred) @ chances) ** 2 / band_chance
    return float(np.sqrt(max(weights @ centred**2 - explained.sum(), 0)))
