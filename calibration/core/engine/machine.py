"""A finished tape, and the C functions through which the sampler runs it without Python."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import carray, types

from calibration.core.base import Array, Indices
from calibration.core.engine.metric import Metric
from calibration.core.engine.operations import CURVE, RECORD_SIZE, Table, backward, forward
from calibration.core.engine.tape import Tape, join, total
from calibration.core.mmm import curves
from calibration.core.mmm.compiling import entry, kernel
from calibration.core.mmm.vector_math import add_scaled, clear, copy, dot

SOURCES = (*curves.SOURCES, "engine/operations.py")

# The C functions get a list of pointers, of which the first is to these integers.
STEPS, RECORDS, DATA, VALUES, SLOPES, LAGS, SCRATCH, RANK, RESULT, WITH_GRADIENT, DRAWS_DONE = range(11)
HEADER_SIZE = 11
NOT_FINITE = 4  # any positive code tells the sampler that the step diverged


@dataclass(frozen=True)
class Program:
    instructions: Table
    records: Table
    data: Array
    initial_values: Array
    slope_count: int
    result: int
    dimension: int


def finish(tape: Tape) -> Program:
    result = tape.node(total(join(tape, [0.0, *tape.log_terms])))
    values = np.zeros(tape.value_count)
    for at, constant in tape.constants:
        values[at] = constant
    instructions = np.concatenate(tape.instructions)
    records = np.concatenate([np.zeros((0, RECORD_SIZE), dtype=np.int32), *tape.records])
    data = np.concatenate(tape.data, dtype=np.float64)
    return Program(instructions, records, data, values, tape.slope_count, int(result.at), tape.dimension)


class Machine:
    """One chain's working memory for a program. With a metric, its positions are in the metric's coordinates."""

    def __init__(self, program: Program, metric: Metric | None = None) -> None:
        size, steps = program.dimension, program.instructions
        metric = metric or Metric.identity(size)
        longest = int(program.records[:, curves.LENGTH].max(initial=1))
        lags, scratch = curves.scratch_for(longest, int(steps[steps[:, 0] == CURVE, 5].max(initial=0)))
        self.values = program.initial_values.copy()
        # The rows are the sampler's position, its gradient, the tape's position, its gradient, and the wanted values.
        self._vectors = np.full((5, size), np.nan)
        self._log_density = np.zeros(1)
        lengths = [len(steps), len(program.records), len(program.data), len(self.values), program.slope_count]
        self._header = np.array(
            [*lengths, lags.shape[1], scratch.shape[1], len(metric.stretches), program.result, 1, 0], dtype=np.int64
        )
        self._arrays = (
            *(self._header, steps, program.records, program.data, self.values, np.zeros(len(self.values))),
            *(np.zeros((len(steps), 2)), np.zeros(program.slope_count), lags, scratch, self._vectors),
            *(np.ascontiguousarray(np.vstack([metric.scale, metric.directions])), metric.stretches.copy()),
        )
        self._pointers = np.array([array.ctypes.data for array in self._arrays], dtype=np.uintp)
        self.address: int = self._pointers.ctypes.data
        self._call = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)(log_density.address)
        buffers = self._vectors[0], self._vectors[1], self._log_density
        self._arguments = (size, *(buffer.ctypes.data for buffer in buffers), self.address)

    @property
    def draws_done(self) -> int:
        return int(self._header[DRAWS_DONE])

    def __call__(self, position: Array) -> tuple[float, Array]:
        """The log density, up to a constant, and its gradient."""
        self._run(position, with_gradient=True)
        return float(self._log_density[0]), self._vectors[1].copy()

    def read(self, position: Array, addresses: Indices) -> Array:
        self._run(position, with_gradient=False)
        return self.values[addresses]

    def locate(self, wanted: Array, otherwise: Array) -> Array:
        """The position at which each coordinate's node has its wanted value. NaN leaves a coordinate as it is."""
        self._vectors[4] = wanted
        self._run(otherwise, with_gradient=False)
        self._vectors[4] = np.nan
        return self._vectors[2].copy()

    def _run(self, position: Array, with_gradient: bool) -> None:
        self._vectors[0] = position
        self._header[WITH_GRADIENT] = with_gradient
        self._call(*self._arguments)
        self._header[WITH_GRADIENT] = True


@kernel
def _stretch(directions: Array, stretches: Array, source: Array, out: Array) -> None:
    copy(out, source)
    for k in range(len(stretches)):
        add_scaled(out, (stretches[k] - 1.0) * dot(directions[k], source), directions[k])


DOUBLES, POINTERS = types.CPointer(types.float64), types.CPointer(types.voidptr)


@entry(*SOURCES, signature=types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, POINTERS))
def log_density(dimension: int, position_at: Any, gradient_at: Any, result_at: Any, pointers: Any) -> int:
    size: Any = np.int64(dimension)
    header: Any = carray(pointers[0], HEADER_SIZE, np.int64)
    program = carray(pointers[1], (header[STEPS], 6), np.int32)
    records = carray(pointers[2], (header[RECORDS], RECORD_SIZE), np.int32)
    data = carray(pointers[3], header[DATA], np.float64)
    values = carray(pointers[4], header[VALUES], np.float64)
    adjoints = carray(pointers[5], header[VALUES], np.float64)
    partials = carray(pointers[6], (header[STEPS], 2), np.float64)
    slopes = carray(pointers[7], header[SLOPES], np.float64)
    lags = carray(pointers[8], (3, header[LAGS]), np.float64)
    scratch = carray(pointers[9], (3, header[SCRATCH]), np.float64)
    vectors = carray(pointers[10], (5, size), np.float64)
    metric = carray(pointers[11], (1 + header[RANK], size), np.float64)
    stretches = carray(pointers[12], header[RANK], np.float64)
    position, inner_gradient, gradient = vectors[2], vectors[3], carray(gradient_at, size)

    _stretch(metric[1:], stretches, carray(position_at, size), position)
    for i in range(size):
        position[i] *= metric[0, i]
    forward(program, records, data, values, partials, slopes, lags, scratch, position, vectors[4])
    result_at[0] = values[header[RESULT]]
    if not header[WITH_GRADIENT]:
        return 0
    clear(adjoints)
    adjoints[header[RESULT]] = 1.0
    backward(program, records, data, values, partials, slopes, adjoints, inner_gradient)
    for i in range(size):
        inner_gradient[i] *= metric[0, i]
    _stretch(metric[1:], stretches, inner_gradient, gradient)
    return 0 if np.isfinite(result_at[0] + dot(gradient, gradient)) else NOT_FINITE


@entry(*SOURCES, signature=types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, POINTERS))
def record_draw(dimension: int, recorded: int, position_at: Any, out_at: Any, pointers: Any) -> int:
    copy(carray(out_at, recorded), carray(position_at, dimension))
    carray(pointers[0], HEADER_SIZE, np.int64)[DRAWS_DONE] += 1
    return 0
