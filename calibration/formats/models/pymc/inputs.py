"""The data that a PyMC-Marketing model was fitted to, and the scales that it divided them by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.formats.models.hdf5 import Labelled
from calibration.formats.models.pymc.saved import SavedModel


@dataclass(frozen=True)
class Inputs:
    media: Array  # (G, T, C)
    spend: Array
    media_scale: Array  # (G, C)
    outcome: Array  # (G, T)
    outcome_scale: Array  # (G,)
    controls: Array | None  # (G, T, K)
    is_rebuilt: bool = False  # the scales were worked out again, not read


def outcome_name(saved: SavedModel) -> str:
    return saved.text("target_column") or "y"


def read_inputs(saved: SavedModel, scales_media: bool) -> Inputs:
    constants = saved.constants
    if "channel_scale" not in constants:
        return _rebuilt(saved, scales_media)

    def stored(name: str, *axes: str) -> Array:
        return saved.per_geo(saved.read(constants, name), *axes)

    media = stored("channel_data", "date", "channel")
    return Inputs(
        media=media,
        spend=stored("channel_spend", "date", "channel") if saved.setting("cost_per_unit") else media,
        media_scale=_usable(stored("channel_scale", "channel"), media),
        outcome=stored("target_data", "date"),
        outcome_scale=stored("target_scale"),
        controls=stored("control_data", "date", "control") if "control_data" in constants else None,
    )


def _usable(scale: Array, media: Array) -> Array:
    """A geo where a channel never ran has a scale of zero. It borrows the channel's largest; its media stay zero."""
    scale = np.broadcast_to(scale, (len(media), media.shape[2]))
    if (media.any(axis=1) & (scale == 0)).any():
        raise InputError("a channel has media but a scale of zero, so the fit never saw it.")
    largest = scale.max(axis=0)
    return np.where(scale == 0, np.where(largest > 0, largest, 1.0), scale)


def _rebuilt(saved: SavedModel, scales_media: bool) -> Inputs:
    """From the input table, for a file that was saved without its constant data."""
    table = saved.file.group("fit_data")
    if saved.setting("cost_per_unit") or not table.names:
        raise InputError("the file lacks the model's data. Save it whole, with mmm.save(path) and no `groups`.")

    def columns(names: list[str], dim: str) -> Labelled:
        read = [saved.read(table, name) for name in names]
        dims = tuple("date" if axis == "index" else axis for axis in read[0].dims)
        return Labelled(np.nan_to_num(np.stack([column.values for column in read], axis=-1)), (*dims, dim))

    media, outcome = columns(saved.channels, "channel"), columns([outcome_name(saved)], "outcome")
    scaling = saved.setting("scaling") or {}
    media_rows = saved.per_geo(media, "date", "channel")
    media_scale = saved.per_geo(_scale(media, scaling.get("channel")), "channel") if scales_media else np.ones(1)
    controls = columns(saved.labels("control"), "control") if saved.setting("control_columns") else None
    return Inputs(
        media=media_rows,
        spend=media_rows,
        media_scale=_usable(media_scale, media_rows),
        outcome=saved.per_geo(outcome, "date"),
        outcome_scale=saved.per_geo(_scale(outcome, scaling.get("target"))),
        controls=None if controls is None else saved.per_geo(controls, "date", "control"),
        is_rebuilt=True,
    )


def _scale(data: Labelled, rule: dict[str, Any] | None) -> Labelled:
    rule = rule or {"method": "max", "dims": []}
    if isinstance(rule.get("value"), int | float):
        return Labelled(np.array(float(rule["value"])), ())
    if rule.get("method") not in ("max", "mean"):
        raise InputError("the file lacks the model's scales. Save it whole, with mmm.save(path) and no `groups`.")
    axes = tuple(axis for axis, dim in enumerate(data.dims) if dim == "date" or dim in rule["dims"])
    reduce = np.max if rule["method"] == "max" else np.mean
    return Labelled(reduce(data.values, axis=axes, keepdims=True), data.dims)
