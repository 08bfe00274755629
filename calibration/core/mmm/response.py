"""What the curves give for each draw. `values` is always `Draws.values`."""

from collections.abc import Mapping, Sequence

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.mmm import curves
from calibration.core.mmm.compiling import entry
from calibration.core.mmm.curves import LENGTH, SLOTS, fill_curve, fill_lag_weights
from calibration.core.mmm.model import AMPLITUDE, MEDIA_MULTIPLIER, Channel, Contrast, Mmm
from calibration.core.mmm.vector_math import copy, dot
from calibration.core.threads import in_parts

Values = Mapping[str, Array]


def evaluate(model: Mmm, values: Values, contrast: Contrast) -> Array:
    """The contrast's value in each of its geos, (S, geos)."""
    channel = model.channel(contrast.channel)
    geos = np.array(contrast.geos, dtype=np.int64)
    total = _path_value(channel, values, contrast, contrast.high)
    if contrast.low is not None:
        total -= _path_value(channel, values, contrast, contrast.low)
    return total * in_geos(values[channel.key(AMPLITUDE)], geos)


def effect_rows(model: Mmm, values: Values, channel_name: str, geo: int) -> Array:
    """The channel's part of one geo's scaled outcome at the recorded media, (S, T)."""
    channel = model.channel(channel_name)
    geos = np.array([geo])
    frequency = None if channel.frequency is None else channel.frequency[geos]
    rows = _run(channel, values, geos, channel.media[geos] / channel.media_scale[geo], frequency, None)[:, 0]
    rows *= in_geos(values[channel.key(AMPLITUDE)], geos)
    if MEDIA_MULTIPLIER in values:
        rows *= in_geos(values[MEDIA_MULTIPLIER], geos)[:, 0]
    return rows


def lag_weights(channel: Channel, values: Values) -> Array:
    """The adstock's weights, normalised if the model's are, (S, g, length)."""
    form = curves.form_of(channel)
    draws = len(values[channel.key(AMPLITUDE)])
    pair = [np.ones((draws, 1)) if key is None else values[key] for key in curves.slot_keys(channel)[:2]]
    parameters = np.stack(np.broadcast_arrays(*pair), axis=-1)
    out = np.empty((*parameters.shape[:2], form[LENGTH]))
    _lag_weights(form, _plain(parameters), out, curves.scratch_for(form[LENGTH], 0)[0])
    return out


def total_contrast(model: Mmm, channel_name: str, high: float = 1.0, low: float = 0.0) -> Contrast:
    """The outcome's value over the training dates, with all recorded media times `high` against times `low`."""
    channel = model.channel(channel_name)
    media = channel.media / channel.media_scale[:, None]
    weights = np.zeros(media.shape)
    weights[:, model.calendar.training] = model.outcome_scale[:, None]
    if model.value_per_outcome is not None:
        weights[:, model.calendar.training] *= model.value_per_outcome[:, model.calendar.training]
    geos = tuple(range(model.geo_count))
    return Contrast(channel_name, geos, 0, media * high, media * low if low else None, weights, channel.frequency)


def channel_totals(model: Mmm, values: Values, step: float, channels: Sequence[str] | None = None) -> Array:
    """Each channel's contribution, and its gain from `step` more media, (C, 2, S)."""
    names = [channel.name for channel in model.channels] if channels is None else channels
    draws = len(values[model.channels[0].key(AMPLITUDE)])

    def totals(name: str) -> Array:
        usual, more = (evaluate(model, values, total_contrast(model, name, high)).sum(axis=1) for high in (1, 1 + step))
        return np.stack([usual, more - usual])

    return np.array([totals(name) for name in names]).reshape(len(names), 2, draws)


def in_geos(parameter: Array, geos: Indices) -> Array:
    """A parameter shaped (S, g, ...) in some geos. A shared one keeps its single column."""
    return parameter if parameter.shape[1] == 1 else parameter[:, geos]


def _path_value(channel: Channel, values: Values, contrast: Contrast, path: Array) -> Array:
    geos = np.array(contrast.geos, dtype=np.int64)
    if MEDIA_MULTIPLIER not in values:
        return _run(channel, values, geos, path, contrast.frequency, contrast.weights)[:, :, 0]
    # Outside the data the multiplier stays at its nearest value.
    rows = np.clip(contrast.first_row + np.arange(path.shape[1]), 0, values[MEDIA_MULTIPLIER].shape[2] - 1)
    columns = []
    for i in range(len(geos)):
        one = slice(i, i + 1)
        frequency = None if contrast.frequency is None else contrast.frequency[one]
        curve = _run(channel, values, geos[one], path[one], frequency, None)[:, 0]
        columns.append((curve * in_geos(values[MEDIA_MULTIPLIER], geos[one])[:, 0, rows]) @ contrast.weights[i])
    return np.stack(columns, axis=1)


def _run(
    channel: Channel, values: Values, geos: Indices, media: Array, frequency: Array | None, weights: Array | None
) -> Array:
    """The curves (S, geos, P), or their weighted sums (S, geos, 1)."""
    draws, periods = len(values[channel.key(AMPLITUDE)]), media.shape[1]
    slots = tuple(
        _plain(np.ones((draws, 1)) if key is None else in_geos(values[key], geos)) for key in curves.slot_keys(channel)
    )
    form = curves.form_of(channel, unit_slope=bool((slots[3] == 1).all()))
    out = np.empty((draws, len(geos), periods if weights is None else 1))
    series = [_plain(media if given is None else given) for given in (media, frequency, weights)]

    def fill(part: slice) -> None:
        room = (np.empty(periods), np.empty(SLOTS * periods), *curves.scratch_for(form[LENGTH], periods))
        _curves(form, tuple(slot[part] for slot in slots), *series, weights is not None, out[part], *room)

    in_parts(fill, draws, media.size)
    return out


def _plain(array: Array) -> Array:
    """numba compiles again for each type, layout and write flag, so the kernels get only one."""
    return np.require(array, np.float64, ["C", "W", "A"])


@entry(*curves.SOURCES)
def _curves(
    form: Indices,
    slots: tuple[Array, Array, Array, Array],
    media: Array,
    frequency: Array,
    weights: Array,
    summed: bool,
    out: Array,
    curve: Array,
    slopes: Array,
    lags: Array,
    scratch: Array,
) -> None:
    lags_differ = slots[0].shape[1] > 1 or slots[1].shape[1] > 1
    for draw in range(out.shape[0]):
        for geo in range(out.shape[1]):
            if geo == 0 or lags_differ:
                first, second = slots[0][draw, geo % slots[0].shape[1]], slots[1][draw, geo % slots[1].shape[1]]
                fill_lag_weights(form, first, second, lags)
            first, second = slots[2][draw, geo % slots[2].shape[1]], slots[3][draw, geo % slots[3].shape[1]]
            fill_curve(form, lags, first, second, media[geo], frequency[geo], curve, slopes, False, scratch)
            if summed:
                out[draw, geo, 0] = dot(curve, weights[geo])
            else:
                copy(out[draw, geo], curve)


@entry(*curves.SOURCES)
def _lag_weights(form: Indices, parameters: Array, out: Array, lags: Array) -> None:
    for draw in range(out.shape[0]):
        for geo in range(out.shape[1]):
            fill_lag_weights(form, parameters[draw, geo, 0], parameters[draw, geo, 1], lags)
            copy(out[draw, geo], lags[0])
