"""Response tables from formulas, so that budgets can be checked without the kernels."""

import numpy as np

from calibration.core.planning.response import LEVELS, ChannelResponse, ResponseTable


def channel(name, spend, curve, amplitudes=(1.0,)):
    knots = LEVELS * spend
    return ChannelResponse(name, spend, knots, np.outer(amplitudes, curve(knots)))


def table(*channels):
    return ResponseTable("revenue", "USD", "USD", True, channels)


def hill(top, half, slope):
    return lambda spend: top * spend**slope / (spend**slope + half**slope)
