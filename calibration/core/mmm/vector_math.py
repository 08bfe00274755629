"""Arithmetic that vectorises. numba calls the C library for exp and log, one value at a time and ten times slower."""

import math

import numpy as np

from calibration.core.base import Array
from calibration.core.mmm.compiling import inline

LOG_TWO = math.log(2.0)
MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
ARTANH_SERIES = tuple(1 / power for power in range(19, 0, -2))


@inline
def exp(x: float) -> float:
    """Good to 1e-13, with the argument held within 700 of zero."""
    x = -700.0 if x < -700.0 else x
    x = 700.0 if x > 700.0 else x
    doublings = np.floor(x * (1 / LOG_TWO) + 0.5)
    rest = x - doublings * LOG_TWO
    total = 0.0
    for coefficient in EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int64(np.int32(doublings)) + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)


@inline
def log(x: float) -> float:
    """For positive x. Zero gives about -709, so that a caller may compute first and choose afterwards."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    near_one = np.int64(bits - (doublings << MANTISSA_BITS)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    total = 0.0
    for coefficient in ARTANH_SERIES:
        total = total * ratio * ratio + coefficient
    return 2.0 * ratio * total + np.int32(doublings) * LOG_TWO


@inline
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inline
def add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@inline
def multiply(target: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] *= source[i]


@inline
def copy(target: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inline
def clear(target: Array) -> None:
    for i in range(len(target)):
        target[i] = 0.0
