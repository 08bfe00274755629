"""The instructions that a log density is written in, and the kernels that run them forwards and backwards.

Any model is a list of these, so the kernels are compiled once and no refit compiles anything.
"""

import math

import numpy as np
import numpy.typing as npt

from calibration.core.base import Array
from calibration.core.mmm import vector_math
from calibration.core.mmm.compiling import inline, kernel
from calibration.core.mmm.curves import ADSTOCK_COUNT, FORM_SIZE, SATURATION_COUNT, SLOTS, fill_curve, fill_lag_weights
from calibration.core.mmm.vector_math import add_scaled, clear, copy, dot

Table = npt.NDArray[np.int32]

# An instruction is (operation, out, a, b, c, n). `out`, `a` and `b` are addresses in the values, `c` is one in the
# constant data, and `n` is the length of a row. A name followed by [:] below stands for a row that starts there.
(
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    ACCUMULATE,  # out += a * b
    EXP,
    LOG,
    SQRT,
    ABS,
    SOFTPLUS,
    LOG_GAMMA,
    LOG_NORMAL_CDF,
    COORDINATE,  # out = a + b * position[c]
    CLEAR,  # out[:] = 0
    LOAD,  # out[:] = c[:]
    ADD_DATA,  # out[:] += b * c[:]
    ADD_ROW,  # out[:] += b * a[:]
    ADD_WEIGHTED,  # out[:] += a[:] * c[:]
    DOT,  # out += a[:] . c[:]
    SPREAD,  # out = the sum of squares of a[:] around most of its mean
    CURVE,  # out[:] = a channel's curve; `a` is the address of its record, and `c` of its media
    SQUARES,  # out = sum of c[:] * a[:]^2
    LOG_SQUARES,  # out = sum of c[:] * log(1 + b * a[:]^2)
    LOG_MASS,  # out = sum of c[:] * log P(a Normal row with SD b lies within its bounds)
) = range(24)

# A curve's record is its form, then these.
PARAMETERS = FORM_SIZE
FREQUENCY, SLOPES, NEW_LAGS = range(PARAMETERS + SLOTS, PARAMETERS + SLOTS + 3)
RECORD_SIZE = NEW_LAGS + 1

# A little of the mean stays in a curve's spread, which would otherwise vanish for a channel with steady spend.
MEAN_REMOVED = 0.99
# A bound this many SDs away takes less than 1e-15 of a Normal's mass.
FAR = 8.0
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@kernel
def _digamma(x: float) -> float:
    if not x > 0.0:
        return math.nan
    total = 0.0
    while x < 10.0:
        total -= 1.0 / x
        x += 1.0
    r = 1.0 / (x * x)
    return total + math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))


@kernel
def _log_normal_cdf(x: float) -> float:
    if x > -35.0:
        return math.log(0.5 * math.erfc(-x / math.sqrt(2.0)))
    r = 1.0 / (x * x)
    return -0.5 * x * x - LOG_ROOT_TWO_PI - math.log(-x) + math.log1p(r * (3.0 * r - 1.0))


@inline
def _function(operation: int, x: float) -> tuple[float, float]:
    """The value and the derivative."""
    if operation == EXP:
        value = math.exp(x)
        return value, value
    if operation == LOG:
        return math.log(x), 1.0 / x
    if operation == SQRT:
        value = math.sqrt(x)
        return value, 0.5 / value
    if operation == ABS:
        return abs(x), math.copysign(1.0, x)
    if operation == SOFTPLUS:
        small = math.exp(-abs(x))
        return max(x, 0.0) + math.log1p(small), (1.0 if x > 0.0 else small) / (1.0 + small)
    if operation == LOG_GAMMA:
        return math.lgamma(x), _digamma(x)
    value = _log_normal_cdf(x)
    return value, math.exp(-0.5 * x * x - LOG_ROOT_TWO_PI - value)


@kernel
def _noise(operation: int, residuals: Array, b: float, rows: Array, slopes: Array) -> tuple[float, float]:
    """A sum over one geo's rows and its derivative by `b`. `slopes` gets those by the residuals.

    `rows` holds the row weights, and for LOG_MASS then the outcome's distances to its lower and its upper bound.
    """
    n = len(residuals)
    total = by_b = 0.0
    if operation == SQUARES:
        for t in range(n):
            slopes[t] = 2.0 * rows[t] * residuals[t]
            total += rows[t] * residuals[t] * residuals[t]
    elif operation == LOG_SQUARES:
        for t in range(n):
            inner = 1.0 + b * residuals[t] * residuals[t]
            ratio = rows[t] * residuals[t] / inner
            slopes[t] = 2.0 * b * ratio
            total += rows[t] * vector_math.log(inner)
            by_b += ratio * residuals[t]
    else:
        for t in range(n):
            above, below = (rows[n + t] - residuals[t]) / b, (rows[2 * n + t] + residuals[t]) / b
            slopes[t] = 0.0
            if rows[t] > 0.0 and min(above, below) < FAR:
                near, far = _log_normal_cdf(min(above, below)), _log_normal_cdf(-max(above, below))
                log_mass = near + math.log1p(-math.exp(far - near))
                by_above = rows[t] * math.exp(-0.5 * above * above - LOG_ROOT_TWO_PI - log_mass) / b
                by_below = rows[t] * math.exp(-0.5 * below * below - LOG_ROOT_TWO_PI - log_mass) / b
                total += rows[t] * log_mass
                slopes[t] = by_below - by_above
                by_b -= by_above * above + by_below * below
    return total, by_b


@kernel
def forward(
    program: Table,
    records: Table,
    data: Array,
    values: Array,
    partials: Array,
    slopes: Array,
    lags: Array,
    scratch: Array,
    position: Array,
    wanted: Array,
) -> None:
    """Fill `values` from `position`. Where `wanted` is not NaN, the position is first moved to give that value."""
    for i in range(len(program)):
        operation, out = program[i, 0], np.uint32(program[i, 1])
        a, b = np.uint32(program[i, 2]), np.uint32(program[i, 3])
        if operation == ADD:
            values[out], partials[i, 0], partials[i, 1] = values[a] + values[b], 1.0, 1.0
        elif operation == SUBTRACT:
            values[out], partials[i, 0], partials[i, 1] = values[a] - values[b], 1.0, -1.0
        elif operation == MULTIPLY:
            values[out], partials[i, 0], partials[i, 1] = values[a] * values[b], values[b], values[a]
        elif operation == DIVIDE:
            inverse = 1.0 / values[b]
            ratio = values[a] * inverse
            values[out], partials[i, 0], partials[i, 1] = ratio, inverse, -ratio * inverse
        elif operation == ACCUMULATE:
            values[out], partials[i, 0], partials[i, 1] = values[out] + values[a] * values[b], values[b], values[a]
        elif operation < COORDINATE:
            values[out], partials[i, 0] = _function(operation, values[a])
        elif operation == COORDINATE:
            c = program[i, 4]
            if not math.isnan(wanted[c]):
                position[c] = (wanted[c] - values[a]) / values[b]
            values[out], partials[i, 0], partials[i, 1] = values[a] + values[b] * position[c], 1.0, position[c]
        else:
            c, n = program[i, 4], program[i, 5]
            if operation == CLEAR:
                clear(values[out : out + n])
            elif operation == LOAD:
                copy(values[out : out + n], data[c:])
            elif operation == ADD_DATA:
                add_scaled(values[out : out + n], values[b], data[c:])
            elif operation == ADD_ROW:
                add_scaled(values[out : out + n], values[b], values[a:])
            elif operation == ADD_WEIGHTED:
                _add_products(values[out : out + n], values[a:], data[c:])
            elif operation == DOT:
                values[out] += dot(values[a : a + n], data[c:])
            elif operation == SPREAD:
                values[out], partials[i, 0] = _spread(values[a : a + n])
            elif operation == CURVE:
                record = records[a]
                if record[NEW_LAGS]:
                    fill_lag_weights(record, values[record[PARAMETERS]], values[record[PARAMETERS + 1]], lags)
                first, second = values[record[PARAMETERS + 2]], values[record[PARAMETERS + 3]]
                media, frequency = data[c : c + n], data[record[FREQUENCY] : record[FREQUENCY] + n]
                curve, room = values[out : out + n], slopes[record[SLOPES] :]
                fill_curve(record, lags, first, second, media, frequency, curve, room, True, scratch)
            else:
                # The row's slopes are kept right after the sum.
                values[out], partials[i, 1] = _noise(
                    operation, values[a : a + n], values[b], data[c:], values[out + 1 :]
                )


@kernel
def backward(
    program: Table,
    records: Table,
    data: Array,
    values: Array,
    partials: Array,
    slopes: Array,
    adjoints: Array,
    gradient: Array,
) -> None:
    """Carry derivatives from the last instruction to the first. `adjoints` starts as 1 at the result, else 0."""
    for i in range(len(program) - 1, -1, -1):
        operation, out = program[i, 0], np.uint32(program[i, 1])
        a, b = np.uint32(program[i, 2]), np.uint32(program[i, 3])
        adjoint = adjoints[out]
        if operation <= COORDINATE:
            adjoints[a] += adjoint * partials[i, 0]
            adjoints[b] += adjoint * partials[i, 1]
            if operation == COORDINATE:
                gradient[program[i, 4]] = adjoint * values[b]
        elif operation > LOAD:
            c, n = program[i, 4], program[i, 5]
            if operation == ADD_DATA:
                adjoints[b] += dot(adjoints[out : out + n], data[c:])
            elif operation == ADD_ROW:
                adjoints[b] += dot(adjoints[out : out + n], values[a:])
                add_scaled(adjoints[a : a + n], values[b], adjoints[out:])
            elif operation == ADD_WEIGHTED:
                _add_products(adjoints[a : a + n], adjoints[out:], data[c:])
            elif operation == DOT:
                add_scaled(adjoints[a : a + n], adjoint, data[c:])
            elif operation == SPREAD:
                row, target, centre = values[a:], adjoints[a:], partials[i, 0]
                for t in range(n):
                    target[t] += 2.0 * adjoint * (row[t] - centre)
            elif operation == CURVE:
                record = records[a]
                for slot in range(SLOTS):
                    if slot % 2 < record[ADSTOCK_COUNT if slot < 2 else SATURATION_COUNT]:
                        slope = slopes[record[SLOPES] + slot * n :]
                        adjoints[record[PARAMETERS + slot]] += dot(adjoints[out : out + n], slope)
            else:
                add_scaled(adjoints[a : a + n], adjoint, values[out + 1 :])
                adjoints[b] += adjoint * partials[i, 1]


@inline
def _add_products(target: Array, left: Array, right: Array) -> None:
    for t in range(len(target)):
        target[t] += left[t] * right[t]


@inline
def _spread(row: Array) -> tuple[float, float]:
    total = squares = 0.0
    for t in range(len(row)):
        total += row[t]
        squares += row[t] * row[t]
    centre = MEAN_REMOVED * total / len(row)
    return squares - centre * total, centre
