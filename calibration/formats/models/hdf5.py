"""Variables of an untrusted NetCDF-4 file, read one at a time and within the limits."""

import math
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import h5py
import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.formats.models import limits

SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
SECONDS_PER_UNIT = SECONDS | {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
LABEL_BYTES = 10 * limits.MEGABYTE


class Labelled(NamedTuple):
    values: Array
    dims: tuple[str, ...]


def attribute(owner: h5py.HLObject, name: str) -> str | None:
    value = owner.attrs.get(name)
    if isinstance(value, np.ndarray):
        value = value.item()
    return value.decode() if isinstance(value, bytes) else value


def _member(parent: h5py.Group, name: str) -> Any:
    """A group or variable, provided that it and its data lie in this very file."""
    link = None if "/" in name else parent.get(name, getlink=True)
    if link is None:
        return None
    member = parent[name] if isinstance(link, h5py.HardLink) else None
    if member is None or (isinstance(member, h5py.Dataset) and (member.is_virtual or member.external)):
        raise InputError(f"'{name}' refers to data kept elsewhere. Save the model again as one self-contained file.")
    return member


class Netcdf:
    def __init__(self, file: h5py.File) -> None:
        self.file = file
        self.numbers_read = 0

    def group(self, name: str) -> "Group":
        member = _member(self.file, name)
        return Group(self, name, member if isinstance(member, h5py.Group) else None)

    def charge(self, dataset: h5py.Dataset, count: int) -> None:
        """Count numbers before they are read: a compressed variable can be far larger than its file."""
        self.numbers_read += count
        limits.at_most(max(self.numbers_read, math.prod(dataset.chunks or ())), limits.NUMBERS, "numbers to read")


class Group:
    """A group of variables; an absent group is an empty one."""

    def __init__(self, owner: Netcdf, name: str, group: h5py.Group | None) -> None:
        self.owner, self.name, self.group = owner, name, group

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.group or ())

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def attribute(self, name: str) -> str | None:
        return None if self.group is None else attribute(self.group, name)

    def shape(self, name: str) -> tuple[int, ...]:
        return self._dataset(name).shape

    def is_axis(self, name: str) -> bool:
        return self._dataset(name).is_scale

    def dims(self, name: str) -> tuple[str, ...]:
        return tuple(axis[0].name.rpartition("/")[2] if len(axis) else name for axis in self._dataset(name).dims)

    def read(self, name: str, leading: tuple[slice, ...] = ()) -> Labelled:
        """A numeric variable, or the part that `leading` picks on its first axes."""
        dataset = self._dataset(name)
        if dataset.dtype.kind not in "biuf":
            raise InputError(f"{self.name}/{name} does not hold numbers.")
        picked = [len(range(size)[part]) for size, part in zip(dataset.shape, leading, strict=False)]
        self.owner.charge(dataset, math.prod([*picked, *dataset.shape[len(picked) :]]))
        return Labelled(np.asarray(dataset[leading], dtype=float), self.dims(name))

    def labels(self, name: str) -> list[str]:
        dataset = self._axis(name)
        return [label.decode() if isinstance(label, bytes) else str(label) for label in dataset[()].tolist()]

    def dates(self, name: str) -> list[date]:
        dataset = self._axis(name)
        unit, _, origin = (attribute(dataset, "units") or "").partition(" since ")
        if not origin:
            return [datetime.fromisoformat(label).date() for label in self.labels(name)]
        start = datetime.fromisoformat(origin.split(".")[0])
        return [(start + timedelta(seconds=step * SECONDS_PER_UNIT[unit])).date() for step in dataset[()].tolist()]

    def _axis(self, name: str) -> h5py.Dataset:
        dataset = self._dataset(name)
        limits.check_bytes(dataset.nbytes, LABEL_BYTES, f"the list of labels '{name}'")
        self.owner.charge(dataset, dataset.size)
        return dataset

    def _dataset(self, name: str) -> h5py.Dataset:
        member = None if self.group is None else _member(self.group, name)
        if not isinstance(member, h5py.Dataset):
            raise InputError(f"the file lacks {self.name}/{name}. Save the whole fitted model, with mmm.save(path).")
        return member
