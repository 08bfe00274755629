"""Meridian's draws, which are a NetCDF-3 file inside the model."""

import io

import numpy as np
from scipy.io import netcdf_file

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.formats.models import limits


class Posterior:
    def __init__(self, content: bytes) -> None:
        if not content:
            raise InputError("the model has no posterior draws. Run sample_posterior, then save it again.")
        with netcdf_file(io.BytesIO(content), mmap=False) as file:
            self._variables = {name: (variable.data, variable.dimensions) for name, variable in file.variables.items()}
        self.chains, draws = self._variables["sigma"][0].shape[:2]
        self.count = self.chains * draws
        limits.check_size(draws=self.count)

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    def labels(self, name: str) -> list[str]:
        return [row.tobytes().rstrip(b"\0").decode() for row in self._variables[name][0]]

    def draws(self, name: str, label: str | None = None) -> Array:
        """Shaped (S, K): the whole variable, or its part for one label of its last axis."""
        if name not in self:
            raise InputError(f"the posterior lacks '{name}'. Save the fitted model whole.")
        values, dims = self._variables[name]
        if label is not None:
            values = values[..., self.labels(dims[-1]).index(label)]
        if not np.isfinite(values).all():
            chain, draw = np.argwhere(~np.isfinite(values))[0][:2]
            raise InputError(f"{name} is not a number in chain {chain}, draw {draw}.")
        return values.astype(float).reshape(self.count, -1)
