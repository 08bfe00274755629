"""Curve parameters in the units of the data, whatever scales the model was fitted on."""

import numpy as np

from calibration.core.base import Array
from calibration.core.mmm.default import MEDIA_POWERS
from calibration.core.mmm.model import AMPLITUDE, Channel, Draws, Mmm


def _scaled(values: Array, scale: Array) -> Array:
    """A parameter that the geos share stays shared if they also share its scale."""
    return values * (scale[..., :1] if np.all(scale == scale[..., :1]) else scale)


def natural_parameters(model: Mmm, draws: Draws, channel: Channel) -> dict[str, Array]:
    """Each (S, g). On unscaled media they give the channel's effect in the outcome's own unit."""
    found = {parameter: draws.values[channel.key(parameter)] for parameter in channel.parameters}
    scale = channel.media_scale
    if channel.frequency is not None:  # the curve reads frequency, which is never scaled
        return found | {AMPLITUDE: _scaled(found[AMPLITUDE], model.outcome_scale / scale)}
    power = {"linear": 1.0, "root": found.get("exponent", 1.0)}.get(channel.saturation, 0.0)
    found[AMPLITUDE] = _scaled(found[AMPLITUDE], model.outcome_scale / scale**power)
    return found | {name: _scaled(found[name], scale**power) for name, power in MEDIA_POWERS.items() if name in found}


def has_natural_units(channel: Channel) -> bool:
    """A logarithm has no parameter that could take up the media's scale."""
    return channel.saturation != "log" or bool(np.all(channel.media_scale == 1))
