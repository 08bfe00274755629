"""The distributions and functions of a prior graph. Each takes nodes or plain arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array
from calibration.core.engine.tape import (
    Node,
    Value,
    absolute,
    exp,
    log,
    log_gamma,
    log_normal_cdf,
    softplus,
    sqrt,
    square,
)
from calibration.core.mmm.specification import Variable

# Stands for an open bound, where infinity would turn a zero derivative into NaN.
VERY_FAR = 1e30


@dataclass(frozen=True)
class Distribution:
    log_density: Callable[..., Value]  # up to a constant
    # A rough mean and SD on the unbounded scale. They choose the sampler's coordinates and never change a result.
    outline: Callable[..., tuple[Value, Value]]
    low: float = -np.inf
    high: float = np.inf


def normal(x: Value, mu: Value, sigma: Value) -> Value:
    return -0.5 * square((x - mu) / sigma) - log(sigma)


def log_normal(x: Value, mu: Value, sigma: Value) -> Value:
    return normal(log(x), mu, sigma) - log(x)


def gamma(x: Value, shape: Value, rate: Value) -> Value:
    return (shape - 1) * log(x) - rate * x + (shape * log(rate) - log_gamma(shape))


def gamma_by_moments(x: Value, mean: Value, sd: Value) -> Value:
    return gamma(x, square(mean / sd), mean / square(sd))


def _student_t(x: Value, df: Array, mu: Value, sigma: Value) -> Value:
    return -(df + 1) / 2 * log(1 + square((x - mu) / sigma) / df) - log(sigma)


def _truncated_normal(x: Value, mu: Value, sigma: Value, low: Array, high: Array) -> Value:
    if not (isinstance(mu, Node) or isinstance(sigma, Node)):
        return normal(x, mu, sigma)
    # The mass is taken from the side of the bound that exists, where it does not cancel.
    side = np.where(np.isfinite(high), 1.0, -1.0)
    edges = np.clip(
        np.where(side > 0, np.broadcast_arrays(high, low), np.broadcast_arrays(low, high)), -VERY_FAR, VERY_FAR
    )
    inside = log_normal_cdf(side * (edges[0] - mu) / sigma)
    if not (np.isfinite(low) & np.isfinite(high)).any():
        return normal(x, mu, sigma) - inside
    outside = exp(log_normal_cdf(side * (mu - edges[1]) / sigma))
    return normal(x, mu, sigma) - log(exp(inside) + outside - 1)


def _truncated_outline(mu: Value, sigma: Value, low: Array, high: Array) -> tuple[Value, Value]:
    if isinstance(mu, Node) or isinstance(sigma, Node):
        return 0.0, 1.0
    margin = np.minimum(sigma, (high - low) / 2) / 2
    centre = np.clip(mu, low + margin, high - margin)
    return unbounded(centre, low, high), np.minimum(sigma / np.minimum(centre - low, high - centre).clip(max=sigma), 1)


def _log_moments(mean: Value, sd: Value) -> tuple[Value, Value]:
    variance = log(1 + square(sd / mean))
    return log(mean) - variance / 2, sqrt(variance)


def _beta(x: Value, a: Value, b: Value) -> Value:
    return (a - 1) * log(x) + (b - 1) * log(1 - x) + (log_gamma(a + b) - log_gamma(a) - log_gamma(b))


DISTRIBUTIONS = {
    "normal": Distribution(normal, lambda mu, sigma: (mu, sigma)),
    "half_normal": Distribution(lambda x, sigma: normal(x, 0, sigma), lambda sigma: (log(sigma) - 0.6, 1.1), 0),
    "truncated_normal": Distribution(_truncated_normal, _truncated_outline),
    "log_normal": Distribution(log_normal, lambda mu, sigma: (mu, sigma), 0),
    "log_normal_moments": Distribution(lambda x, mean, sd: log_normal(x, *_log_moments(mean, sd)), _log_moments, 0),
    "gamma": Distribution(gamma, lambda shape, rate: _log_moments(shape / rate, sqrt(shape) / rate), 0),
    "gamma_moments": Distribution(gamma_by_moments, _log_moments, 0),
    "inverse_gamma": Distribution(
        lambda x, shape, scale: gamma(1 / x, shape, scale) - 2 * log(x),
        lambda shape, scale: (log(scale / shape), sqrt(log(1 + 1 / shape))),
        0,
    ),
    "beta": Distribution(_beta, lambda a, b: (log(a / b), sqrt(log(1 + 1 / a) + log(1 + 1 / b))), 0, 1),
    "exponential": Distribution(lambda x, scale: -x / scale - log(scale), lambda scale: (log(scale) - 0.6, 1.3), 0),
    "laplace": Distribution(
        lambda x, mu, scale: -absolute(x - mu) / scale - log(scale), lambda mu, scale: (mu, 1.4 * scale)
    ),
    "student_t": Distribution(_student_t, lambda df, mu, sigma: (mu, sigma)),
    "half_student_t": Distribution(
        lambda x, df, sigma: _student_t(x, df, 0, sigma), lambda df, sigma: (log(sigma) - 0.3, 1.3), 0
    ),
    "uniform": Distribution(lambda x, low, high: 0.0, lambda low, high: (0.0, 1.8)),
}


def _power(x: Value, exponent: Array) -> Value:
    if not isinstance(x, Node):
        return np.power(x, exponent)
    if np.ptp(exponent) or np.any(exponent % 1) or np.any(np.abs(exponent) > 8):
        return exp(exponent * log(x))
    # Whole powers are multiplied out, since the base may be negative.
    times = int(np.ravel(exponent)[0])
    product = math.prod([x] * abs(times))
    return product if times >= 0 else 1 / product


def expit(value: Value) -> Value:
    return exp(-softplus(-value))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "fixed": lambda value: value,
    "product": lambda a, a_power, b, b_power: _power(a, a_power) * _power(b, b_power),
    "sum": lambda a, b: a + b,
    "exp": lambda value: exp(value),
    "expit": expit,
    "artanh": lambda value: 0.5 * log((1 + value) / (1 - value)),
}


def support(variable: Variable) -> tuple[Array, Array]:
    """The bounds of a random variable's elements."""
    distribution = DISTRIBUTIONS[variable.distribution]
    low, high = variable.constants.get("low", distribution.low), variable.constants.get("high", distribution.high)
    return np.full(variable.shape, low, dtype=float), np.full(variable.shape, high, dtype=float)


def unbounded(x: Array, low: Array, high: Array) -> Array:
    """The inverse of `bounded`. A value on or past a bound gives NaN."""
    with np.errstate(all="ignore"):
        free = np.where(np.isfinite(low), np.log(x - low), 0) - np.where(np.isfinite(high), np.log(high - x), 0)
    free = np.where(np.isfinite(low) | np.isfinite(high), free, x)
    return np.where(np.isfinite(free), free, np.nan)


def bounded(free: Value, low: Array, high: Array) -> tuple[Value, Value]:
    """A value within the bounds, and the log of its derivative up to a constant."""
    kinds = np.isfinite(low) + 2 * np.isfinite(high)
    if np.ptp(kinds):
        return _mixed(free, low, high, kinds)
    if kinds.flat[0] == 0:
        return free, 0.0
    if kinds.flat[0] == 1:
        return (exp(free) + low if low.any() else exp(free)), free
    if kinds.flat[0] == 2:
        return high - exp(-free), -free
    share = expit(free)
    return (share if not low.any() and (high == 1).all() else low + (high - low) * share), 2 * log(share) - free


def _mixed(free: Value, low: Array, high: Array, kinds: Array) -> tuple[Value, Value]:
    """Elements differ in which bounds they have: bound them kind by kind."""
    is_node = isinstance(free, Node)
    results = np.zeros((2, *(free.shape if is_node else np.shape(free))), dtype=np.int64 if is_node else float)
    for kind in np.unique(kinds):
        where = kinds == kind
        for result, part in zip(results, bounded(free[..., where], low[where], high[where]), strict=True):
            result[..., where] = free.tape.node(part).at if is_node else part
    return (Node(free.tape, results[0]), Node(free.tape, results[1])) if is_node else (results[0], results[1])
