"""Adstock and saturation, with their derivatives: the one implementation behind y_rep and the refit engine."""

import math

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.mmm.compiling import kernel
from calibration.core.mmm.model import ADSTOCK_PARAMETERS, SATURATION_PARAMETERS, Channel
from calibration.core.mmm.vector_math import clear, copy, exp, log, multiply

SOURCES = ("mmm/vector_math.py", "mmm/curves.py")

NO_ADSTOCK, GEOMETRIC, DELAYED, BINOMIAL, WEIBULL_PDF, WEIBULL_CDF = range(6)
ADSTOCKS = ("none", "geometric", "delayed", "binomial", "weibull_pdf", "weibull_cdf")
LINEAR, HILL, MICHAELIS_MENTEN, LOGISTIC, SIGMOID, ROOT, LOG = range(7)
SATURATIONS = ("linear", "hill", "michaelis_menten", "logistic", "sigmoid", "root", "log")
ADSTOCK_FIRST, SATURATION_FIRST, BY_FREQUENCY = range(3)

# The fields of a form, which is all that the kernels know of a channel.
ADSTOCK, LENGTH, NORMALISE, LEAD, SPAN, SATURATION, ORDER, ADSTOCK_COUNT, SATURATION_COUNT = range(9)
FORM_SIZE = 9
# A curve has four parameter slots: two for adstock, then two for saturation.
SLOTS = 4
LAGS_PER_PASS = 4


def form_of(channel: Channel, unit_slope: bool = False) -> Indices:
    """`unit_slope` promises that a Hill curve's slope is 1, which saves its logarithms and powers."""
    adstock = channel.adstock
    saturation = "michaelis_menten" if unit_slope and channel.saturation == "hill" else channel.saturation
    order = ADSTOCK_FIRST if channel.adstock_first else SATURATION_FIRST
    carries = adstock.kind != "none"
    return np.array(
        [
            ADSTOCKS.index(adstock.kind),
            adstock.length if carries else 1,
            adstock.normalise,
            adstock.lead if carries else 0,
            adstock.span,
            SATURATIONS.index(saturation),
            order if channel.frequency is None else BY_FREQUENCY,
            len(ADSTOCK_PARAMETERS[adstock.kind]),
            len(SATURATION_PARAMETERS[saturation]),
        ],
        dtype=np.int64,
    )


def slot_keys(channel: Channel) -> list[str | None]:
    """The key in `Draws.values` of each slot's parameter."""
    groups = ADSTOCK_PARAMETERS[channel.adstock.kind], SATURATION_PARAMETERS[channel.saturation]
    return [channel.key(names[i]) if i < len(names) else None for names in groups for i in range(2)]


def scratch_for(length: int, periods: int) -> tuple[Array, Array]:
    """Room for `fill_lag_weights` and for `fill_curve`."""
    return np.zeros((3, length + LAGS_PER_PASS)), np.zeros((3, periods + length + LAGS_PER_PASS))


@kernel
def fill_lag_weights(form: Indices, first: float, second: float, out: Array) -> None:
    """Row 0 of `out` gets the weights, and rows 1 and 2 their derivatives by the two parameters."""
    kind, length = form[ADSTOCK], form[LENGTH]
    weight, by_first, by_second = 1.0, 0.0, 0.0
    for lag in range(length):
        if kind == GEOMETRIC and lag > 0:
            weight, by_first = weight * first, by_first * first + weight
        elif kind == DELAYED:
            gap = lag - second
            weight = first ** (gap * gap)
            by_first, by_second = weight * gap * gap / first, -2.0 * gap * weight * math.log(first)
        elif kind == BINOMIAL and lag > 0:
            left = 1.0 - lag / form[SPAN]
            weight = left ** (1.0 / first - 1.0)
            by_first = -weight * math.log(left) / (first * first)
        elif kind == WEIBULL_PDF:
            log_ratio = math.log((lag + 1) / first)
            power = math.exp(second * log_ratio)
            # Relative to the first lag or the mode, whichever is later, so that not every weight underflows.
            weight = math.exp((second - 1.0) * log_ratio - power + max(first**-second - 1.0, 0.0))
            by_first = weight * (second * power - second + 1.0) / first
            by_second = weight * log_ratio * (1.0 - power)
        elif kind == WEIBULL_CDF and lag > 0:
            log_ratio = math.log(lag / first)
            power = math.exp(second * log_ratio)
            survival = math.exp(-power)
            by_first = survival * (by_first + weight * power * second / first)
            by_second = survival * (by_second - weight * power * log_ratio)
            weight *= survival
        vanished = weight == 0.0
        out[0, lag], out[1, lag], out[2, lag] = weight, 0.0 if vanished else by_first, 0.0 if vanished else by_second
    if kind == WEIBULL_PDF and length > 1:
        _stretch(out, length)
    if form[NORMALISE]:
        total, total_first, total_second = 0.0, 0.0, 0.0
        for lag in range(length):
            total, total_first, total_second = (
                total + out[0, lag],
                total_first + out[1, lag],
                total_second + out[2, lag],
            )
        _divide(out, length, total, total_first, total_second)
    for row in range(3):
        clear(out[row, length : length + LAGS_PER_PASS])


@kernel
def _stretch(weights: Array, length: int) -> None:
    """Make the weights run from 0 to 1."""
    low = high = 0
    for lag in range(length):
        low = lag if weights[0, lag] < weights[0, low] else low
        high = lag if weights[0, lag] > weights[0, high] else high
    for row in range(3):
        floor = weights[row, low]
        for lag in range(length):
            weights[row, lag] -= floor
    _divide(weights, length, weights[0, high], weights[1, high], weights[2, high])


@kernel
def _divide(weights: Array, length: int, divisor: float, by_first: float, by_second: float) -> None:
    for lag in range(length):
        weights[0, lag] /= divisor
        weights[1, lag] = (weights[1, lag] - weights[0, lag] * by_first) / divisor
        weights[2, lag] = (weights[2, lag] - weights[0, lag] * by_second) / divisor


@kernel
def _pad(form: Indices, series: Array, padded: Array) -> None:
    """Put zeros around a series, so that `_carry` has no edges to mind."""
    start = form[LENGTH] + LAGS_PER_PASS - 1 - form[LEAD]
    stop = start + len(series)
    clear(padded[:start])
    copy(padded[start:stop], series)
    clear(padded[stop : stop + form[LEAD]])


@kernel
def _carry(form: Indices, weights: Array, padded: Array, out: Array) -> None:
    clear(out)
    for lag in range(0, form[LENGTH], LAGS_PER_PASS):
        past = padded[form[LENGTH] - lag :]
        w0, w1, w2, w3 = weights[lag], weights[lag + 1], weights[lag + 2], weights[lag + 3]
        for t in range(len(out)):
            out[t] += w0 * past[t + 3] + w1 * past[t + 2] + w2 * past[t + 1] + w3 * past[t]


@kernel
def _saturate(
    kind: int, x: Array, first: float, second: float, value: Array, by_x: Array, by_first: Array, by_second: Array
) -> None:
    if kind == LINEAR:
        for t in range(len(x)):
            value[t], by_x[t] = x[t], 1.0
    elif kind == HILL:
        log_half = math.log(first)
        for t in range(len(x)):
            live = x[t] > 0.0
            log_ratio = log(x[t]) - log_half
            share = 1.0 / (1.0 + exp(-second * log_ratio)) if live else 0.0
            bend = share * (1.0 - share)
            value[t], by_x[t] = share, second * bend / x[t] if live else 0.0
            by_first[t], by_second[t] = -second / first * bend, bend * log_ratio
    elif kind == MICHAELIS_MENTEN:
        for t in range(len(x)):
            inverse = 1.0 / (x[t] + first)
            share = x[t] * inverse if x[t] > 0.0 else 0.0
            value[t], by_x[t], by_first[t] = share, first * inverse * inverse, -share * inverse
    elif kind == LOGISTIC:
        for t in range(len(x)):
            share = 2.0 / (1.0 + exp(-first * x[t])) - 1.0
            bend = 0.5 * (1.0 - share * share)
            value[t], by_x[t], by_first[t] = share, first * bend, x[t] * bend
    elif kind == SIGMOID:
        floor = 1.0 / (1.0 + exp(first * second))
        floor_bend = floor * (1.0 - floor)
        for t in range(len(x)):
            share = 1.0 / (1.0 + exp(first * (second - x[t])))
            bend = share * (1.0 - share)
            value[t], by_x[t] = share - floor, first * bend
            by_first[t], by_second[t] = (x[t] - second) * bend + second * floor_bend, first * (floor_bend - bend)
    elif kind == ROOT:
        for t in range(len(x)):
            live = x[t] > 0.0
            log_x = log(x[t])
            power = exp(first * log_x) if live else 0.0
            value[t], by_x[t], by_first[t] = power, first * power / x[t] if live else 0.0, power * log_x
    else:
        for t in range(len(x)):
            value[t], by_x[t] = log(1.0 + x[t]), 1.0 / (1.0 + x[t])


@kernel
def fill_curve(
    form: Indices,
    lag_weights: Array,
    first: float,
    second: float,
    media: Array,
    frequency: Array,
    value: Array,
    slopes: Array,
    with_slopes: bool,
    scratch: Array,
) -> None:
    """One geo's curve, before its amplitude. `first` and `second` are the saturation's parameters.

    `slopes` is flat, with room for one series per slot. `with_slopes` fills each with the derivative by that slot.
    """
    periods = len(media)
    padded, inner, by_inner = scratch[0], scratch[1, :periods], scratch[2, :periods]
    by_first, by_second = slopes[2 * periods : 3 * periods], slopes[3 * periods : 4 * periods]
    if form[ORDER] == ADSTOCK_FIRST:
        _pad(form, media, padded)
        _carry(form, lag_weights[0], padded, inner)
        _saturate(form[SATURATION], inner, first, second, value, by_inner, by_first, by_second)
    else:
        saturated = frequency if form[ORDER] == BY_FREQUENCY else media
        _saturate(form[SATURATION], saturated, first, second, inner, by_inner, by_first, by_second)
        for slot in range(2, 2 + form[SATURATION_COUNT] * with_slopes):
            slope = slopes[slot * periods : (slot + 1) * periods]
            if form[ORDER] == BY_FREQUENCY:
                multiply(slope, media)
            _pad(form, slope, padded)
            _carry(form, lag_weights[0], padded, slope)
        if form[ORDER] == BY_FREQUENCY:
            multiply(inner, media)
        _pad(form, inner, padded)
        _carry(form, lag_weights[0], padded, value)
    for slot in range(form[ADSTOCK_COUNT] * with_slopes):
        slope = slopes[slot * periods : (slot + 1) * periods]
        _carry(form, lag_weights[1 + slot], padded, slope)
        if form[ORDER] == ADSTOCK_FIRST:
            multiply(slope, by_inner)
