"""Writing a log density as ordinary arithmetic, which records the instructions that will compute it.

Every function here takes plain numbers as well as nodes. So a formula is written once, and its constant parts cost
nothing when it runs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from calibration.core.base import Array, Indices
from calibration.core.engine import operations as op

# A node, an array or a number.
Value = Any


class Tape:
    def __init__(self) -> None:
        self.instructions: list[op.Table] = []
        self.records: list[op.Table] = []
        self.data: list[Array] = [np.zeros(1)]
        self.constants: list[tuple[Indices, Array]] = []
        self.log_terms: list[Node] = []
        self.value_count = 1  # address 0 is the operand of instructions that lack one
        self.data_count = 1
        self.record_count = 0
        self.slope_count = 0
        self.dimension = 0
        self._numbers: dict[float, Node] = {}

    def reserve(self, *shape: int) -> Indices:
        start = self.value_count
        self.value_count += int(np.prod(shape, dtype=np.int64))
        return np.arange(start, self.value_count).reshape(shape)

    def store(self, rows: Array) -> Indices:
        """Keep constant rows, along the last axis, and return where each starts."""
        starts = self.data_count + np.arange(0, rows.size, rows.shape[-1]).reshape(rows.shape[:-1])
        self.data.append(np.ravel(rows))
        self.data_count += rows.size
        return starts

    def emit(self, operation: int, out: Any, a: Any = 0, b: Any = 0, c: Any = 0, n: Any = 0) -> None:
        """One instruction for each element of the broadcast operands."""
        block = np.empty((*np.broadcast(out, a, b, c, n).shape, 6), dtype=np.int32)
        for column, operand in enumerate((operation, out, a, b, c, n)):
            block[..., column] = operand
        self.instructions.append(block.reshape(-1, 6))

    def input(self, initial: Array) -> "Node":
        """Values that stay as they are unless someone sets them between runs."""
        at = self.reserve(*np.shape(initial))
        self.constants.append((at.ravel(), np.ravel(initial)))
        return Node(self, at)

    def node(self, value: Value) -> "Node":
        if isinstance(value, Node):
            return value
        if np.ndim(value):
            return self.input(np.asarray(value, dtype=float))
        if float(value) not in self._numbers:
            self._numbers[float(value)] = self.input(np.asarray(value, dtype=float))
        return self._numbers[float(value)]

    def zeros(self, *shape: int) -> "Node":
        """Room to add into."""
        at = self.reserve(*shape)
        self.emit(op.CLEAR, at.flat[0], n=at.size)
        return Node(self, at)

    def apply(self, operation: int, left: Value, right: Value) -> "Node":
        a, b = self.node(left).at, self.node(right).at
        out = self.reserve(*np.broadcast(a, b).shape)
        self.emit(operation, out, a, b)
        return Node(self, out)

    def coordinates(self, shape: tuple[int, ...], offset: Value = 0.0, scale: Value = 1.0) -> tuple["Node", Indices]:
        """offset + scale * u for new coordinates u of the sampler, and their places in its position."""
        a, b, out = self.node(offset).at, self.node(scale).at, self.reserve(*shape)
        places = self.dimension + np.arange(out.size).reshape(shape)
        self.dimension += out.size
        self.emit(op.COORDINATE, out, a, b, places)
        self.add_log_density(log(scale), shape)
        return Node(self, out), places

    def add_log_density(self, term: Value, shape: tuple[int, ...] | None = None) -> None:
        """Add every element of `term`, broadcast to `shape`. A constant changes no posterior and is dropped."""
        if isinstance(term, Node):
            self.log_terms.append(term if shape is None else term.broadcast(shape))


@dataclass(frozen=True, slots=True)
class Node:
    """An array of values that are known only when the tape runs."""

    tape: Tape
    at: Indices
    logarithm: "Node | None" = None  # if it is at hand already

    __array_ufunc__ = None  # makes NumPy leave arithmetic with a node to the node

    @property
    def shape(self) -> tuple[int, ...]:
        return self.at.shape

    def _arranged(self, arrange: Callable[[Indices], Indices]) -> "Node":
        return Node(self.tape, arrange(self.at), self.logarithm and self.logarithm._arranged(arrange))

    def __getitem__(self, index: Any) -> "Node":
        return self._arranged(lambda at: at[index])

    def broadcast(self, shape: tuple[int, ...]) -> "Node":
        return self if shape == self.shape else self._arranged(lambda at: np.broadcast_to(at, shape))

    def __add__(self, other: Value) -> "Node":
        return self if _is_number(other, 0) else self.tape.apply(op.ADD, self, other)

    def __sub__(self, other: Value) -> "Node":
        return self if _is_number(other, 0) else self.tape.apply(op.SUBTRACT, self, other)

    def __mul__(self, other: Value) -> Value:
        if _is_number(other, 0):
            return 0.0
        return self if _is_number(other, 1) else self.tape.apply(op.MULTIPLY, self, other)

    def __truediv__(self, other: Value) -> "Node":
        return self.tape.apply(op.DIVIDE, self, other) if isinstance(other, Node) else self * (1 / other)

    def __rsub__(self, other: Value) -> "Node":
        return self.tape.apply(op.SUBTRACT, other, self)

    def __rtruediv__(self, other: Value) -> "Node":
        return self.tape.apply(op.DIVIDE, other, self)

    def __neg__(self) -> "Node":
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


def _is_number(value: Value, number: float) -> bool:
    return not isinstance(value, Node) and np.size(value) == 1 and np.ndim(value) <= 1 and bool(value == number)


def _elementwise(operation: int, plain: Callable[[Array], Array]) -> Callable[[Value], Value]:
    def function(x: Value) -> Value:
        if not isinstance(x, Node):
            return plain(x)
        if operation == op.LOG and x.logarithm is not None:
            return x.logarithm
        out = x.tape.reserve(*x.shape)
        x.tape.emit(operation, out, x.at)
        return Node(x.tape, out, x if operation == op.EXP else None)

    return function


exp = _elementwise(op.EXP, np.exp)
log = _elementwise(op.LOG, np.log)
sqrt = _elementwise(op.SQRT, np.sqrt)
absolute = _elementwise(op.ABS, np.abs)
softplus = _elementwise(op.SOFTPLUS, lambda x: np.logaddexp(0, x))
log_gamma = _elementwise(op.LOG_GAMMA, special.gammaln)
log_normal_cdf = _elementwise(op.LOG_NORMAL_CDF, special.log_ndtr)


def square(x: Value) -> Value:
    return x * x


def total(x: Value, weights: Value = 1.0) -> Value:
    """The sum of all elements of x * weights."""
    nodes = [each for each in (x, weights) if isinstance(each, Node)]
    if not nodes:
        return np.sum(x * weights)
    tape = nodes[0].tape
    if all(np.prod(shape_of(each)) == 1 for each in (x, weights)):
        product = tape.node(x * weights)
        return product[(0,) * len(product.shape)]
    a, b, out = tape.node(x).at, tape.node(weights).at, tape.zeros()
    tape.emit(op.ACCUMULATE, out.at, a, b)
    return out


def mean(x: Value) -> Value:
    return total(x, 1 / np.prod(shape_of(x)))


def shape_of(x: Value) -> tuple[int, ...]:
    return x.shape if isinstance(x, Node) else np.shape(x)


def broadcast(x: Value, shape: tuple[int, ...]) -> Value:
    return x.broadcast(shape) if isinstance(x, Node) else np.broadcast_to(x, shape)


def join(tape: Tape, parts: list[Value]) -> Node:
    """All elements of the parts, in one row."""
    return Node(tape, np.concatenate([np.ravel(tape.node(part).at) for part in parts]))
