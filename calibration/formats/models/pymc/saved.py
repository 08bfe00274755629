"""A saved PyMC-Marketing model: its settings, and its variables on our axes whatever their order in the file."""

import itertools
import json
import math
from typing import Any

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.formats.models import limits
from calibration.formats.models.hdf5 import Group, Labelled, Netcdf, attribute
from calibration.formats.models.periods import calendar_of

GEO = "<geo>"  # stands for all of the model's own dimensions, as one axis
DRAW_DIMS = ("chain", "draw")
CHECKED_DRAWS = (slice(0, 1), slice(0, 4))  # enough to compare our figures with the file's own


class SavedModel:
    def __init__(self, file: Netcdf) -> None:
        self.file = file
        self.posterior = file.group("posterior")
        self.constants = file.group("constant_data")
        if "draw" not in self.posterior:
            raise InputError("the file holds no posterior draws. Fit the model, then save it with mmm.save(path).")
        self.chains = self.posterior.shape("chain")[0]
        self.draw_count = self.chains * self.posterior.shape("draw")[0]
        self.is_classic = attribute(file.file, "model_type") == "MMM"
        self.geo_dims: tuple[str, ...] = tuple(self.setting("dims") or ())
        sizes = [self._holder(dim).shape(dim)[0] for dim in self.geo_dims]
        self.geo_count = math.prod(sizes)
        periods = self._holder("date").shape("date")[0]
        channels = self._holder("channel").shape("channel")[0]
        limits.check_size(geos=self.geo_count, periods=periods, channels=channels, draws=self.draw_count)
        self.calendar = calendar_of(self._holder("date").dates("date"))
        self._labels: dict[str, list[str]] = {}
        self._draws: dict[str, Labelled] = {}
        self.channels = self.labels("channel")

    @property
    def geos(self) -> tuple[str, ...]:
        return tuple(map(geo_name, itertools.product(*map(self.labels, self.geo_dims)))) if self.geo_dims else ()

    def text(self, name: str) -> str:
        return attribute(self.file.file, name) or ""

    def setting(self, name: str) -> Any:
        return json.loads(self.text(name) or "null")

    def labels(self, dim: str) -> list[str]:
        """A dimension's labels in the order of the fit, which is also the order of a prior's arrays."""
        if dim not in self._labels:
            self._labels[dim] = self._holder(dim).labels(dim)
        return self._labels[dim]

    def read(self, group: Group, name: str, leading: tuple[slice, ...] = ()) -> Labelled:
        """A variable with its labels in the order of the fit."""
        values, dims = group.read(name, leading)
        for axis, dim in enumerate(dims):
            if dim in ("channel", "control", *self.geo_dims) and (own := group.labels(dim)) != self.labels(dim):
                position = {label: index for index, label in enumerate(own)}
                values = values.take([position[label] for label in self.labels(dim)], axis=axis)
        return Labelled(values, dims)

    def draws(self, name: str, leading: tuple[slice, ...] = ()) -> Labelled:
        """A posterior variable with chain after chain on one axis, `draw`."""
        if name in self._draws and not leading:
            return self._draws[name]
        values, dims = self.read(self.posterior, name, leading)
        if dims[:2] != DRAW_DIMS:
            raise InputError(f"posterior/{name} does not start with the axes chain and draw.")
        if not np.isfinite(values).all():
            chain, draw = np.argwhere(~np.isfinite(values))[0][:2]
            raise InputError(f"posterior/{name} is not a number in chain {chain}, draw {draw}.")
        pooled = Labelled(values.reshape(-1, *values.shape[2:]), dims[1:])
        if not leading:
            self._draws[name] = pooled
        return pooled

    def arrange(self, variable: Labelled, *axes: str) -> Array:
        """The values on `axes`. An axis that the variable lacks has length 1."""
        values, dims = variable
        wanted = [dim for axis in axes for dim in (self.geo_dims if axis == GEO else (axis,))]
        if strays := [dim for dim, size in zip(dims, values.shape, strict=True) if dim not in wanted and size > 1]:
            raise InputError(f"a variable of the model varies by '{strays[0]}', which cannot be read.")
        kept = [dim for dim in dims if dim in wanted]
        values = values.reshape([size for dim, size in zip(dims, values.shape, strict=True) if dim in wanted])
        values = values.transpose([kept.index(dim) for dim in wanted if dim in kept])
        values = np.expand_dims(values, [axis for axis, dim in enumerate(wanted) if dim not in kept])
        if GEO not in axes:
            return values
        first = axes.index(GEO)
        before, after = values.shape[:first], values.shape[first + len(self.geo_dims) :]
        if not set(self.geo_dims) & set(kept):
            return values.reshape(*before, 1, *after)
        sizes = [len(self.labels(dim)) for dim in self.geo_dims]
        return np.broadcast_to(values, (*before, *sizes, *after)).reshape(*before, self.geo_count, *after)

    def per_geo(self, variable: Labelled, *axes: str) -> Array:
        """The values on the geo axis, at its full length, and then on `axes`."""
        values = self.arrange(variable, GEO, *axes)
        return np.broadcast_to(values, (self.geo_count, *values.shape[1:])).copy()

    def _holder(self, dim: str) -> Group:
        """The group that has a dimension's labels: the posterior drops them with the last variable that uses them."""
        groups = (self.posterior, self.constants, self.file.group("observed_data"), self.file.group("fit_data"))
        return next((group for group in groups if dim in group), self.posterior)


def geo_name(labels: tuple[object, ...]) -> str:
    return " / ".join(map(str, labels))
