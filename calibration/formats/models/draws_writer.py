"""A version's draws as NetCDF, in the layout that ArviZ opens."""

import re
from collections.abc import Mapping, Sequence
from typing import IO

import h5netcdf
import h5py
import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.mmm.model import NOISE_DF, NOISE_SD, Draws, Mmm
from calibration.core.policy import Policy
from calibration.core.state import State
from calibration.core.summary import draw_weights, training_spend
from calibration.core.weighted import effective_size, representatives
from calibration.formats.models.natural_units import natural_parameters

RESAMPLED = (
    "The version weights its draws, so these are resampled by weight and can be summarised as they are. Some repeat: "
    "take the effective sample size from the attribute weights_ess, not from the chains."
)


class _Posterior:
    def __init__(self, group: h5netcdf.Group, chains: int, picked: Indices) -> None:
        self.group, self.picked = group, picked.reshape(chains, -1)
        for name, size in zip(("chain", "draw"), self.picked.shape, strict=True):
            group.dimensions[name] = size
            group.create_variable(name, (name,), data=np.arange(size))

    def axis(self, name: str, labels: Sequence[str]) -> str:
        self.group.dimensions[name] = len(labels)
        self.group.create_variable(name, (name,), h5py.string_dtype(), data=np.array(labels, dtype=object))
        return name

    def add(self, name: str, dims: Sequence[str], values: Array, unit: str) -> None:
        variable = self.group.create_variable(name, ("chain", "draw", *dims), data=values[self.picked])
        variable.attrs["description"] = unit

    def add_by_geo(self, name: str, dims: Sequence[str], values: Array, unit: str) -> None:
        """From (S, g, ...). A shared parameter has no geo axis."""
        is_shared = values.shape[1] == 1
        self.add(name, dims if is_shared else ("geo", *dims), values[:, 0] if is_shared else values, unit)


def write_draws(state: State, attributes: Mapping[str, str], stream: IO[bytes]) -> None:
    model, draws = state.curves()
    with h5netcdf.File(stream, "w") as file:
        group = file.create_group("posterior")
        group.attrs.update(attributes)
        picked = np.arange(draws.count)
        if state.log_weights is not None:
            weights = draw_weights(state)
            picked = np.minimum(representatives(weights, draws.count), draws.count - 1)
            group.attrs.update(resampled=RESAMPLED, weights_ess=effective_size(weights))
        if state.per_channel:
            group.attrs["approximate"] = f"Not drawn jointly with the rest: {', '.join(state.per_channel)}."
        posterior = _Posterior(group, draws.chains, picked)
        posterior.axis("channel", [channel.name for channel in model.channels])
        if model.geos:
            posterior.axis("geo", model.geos)
        _add_returns(posterior, model, state)
        _add_curves(posterior, model, draws)
        _add_baseline(posterior, model, draws)


def _add_returns(posterior: _Posterior, model: Mmm, state: State) -> None:
    assert state.totals is not None
    spend = np.array([training_spend(model, channel) or np.nan for channel in model.channels])
    contribution, gain = state.totals.transpose(1, 2, 0)
    posterior.add("contribution", ["channel"], contribution, "total over the training dates")
    posterior.add("roas", ["channel"], contribution / spend, "contribution over spend")
    posterior.add("mroas", ["channel"], gain / (spend * Policy.marginal_step), "return on a little more spend")


def _add_curves(posterior: _Posterior, model: Mmm, draws: Draws) -> None:
    channels = [natural_parameters(model, draws, channel) for channel in model.channels]
    absent = np.full((draws.count, 1), np.nan)
    for name in dict.fromkeys(name for parameters in channels for name in parameters):
        values = np.stack(np.broadcast_arrays(*(parameters.get(name, absent) for parameters in channels)), axis=-1)
        posterior.add_by_geo(name, ["channel"], values, "in the data's units; NaN where a channel's curve lacks it")


def _add_baseline(posterior: _Posterior, model: Mmm, draws: Draws) -> None:
    for name in (NOISE_SD, NOISE_DF):
        if name in draws.values:
            posterior.add_by_geo(name, [], draws.values[name], "of the scaled outcome")
    for term in model.observations.baseline if model.observations else ():
        name = "baseline_" + re.sub(r"\W+", "_", term.name).strip("_")
        while name in posterior.group.variables:
            name += "_"
        if term.name in draws.values:
            columns = posterior.axis(f"{name}_column", term.labels)
            posterior.add_by_geo(name, [columns], draws.values[term.name], "coefficients on the scaled outcome")
