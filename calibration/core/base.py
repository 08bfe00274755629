"""What every core type is built from."""

from typing import Literal

import msgspec
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
Indices = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]

Tier = Literal["A", "B", "C", "D", "X"]
Route = Literal["R1", "R2", "R3", "R4", "R5", "R6"]


class Frozen(msgspec.Struct, frozen=True):
    """An immutable value. Field names are the stored format: add fields with defaults, never rename them."""


class Moments(Frozen, frozen=True):
    mean: float
    sd: float


class Note(Frozen, frozen=True):
    """Something the reader should know; `core.codes` explains the code."""

    code: str
    text: str
