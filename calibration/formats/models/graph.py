"""Priors written as arithmetic, which turns another tool's parameters into ours.

One expression, such as `2 / (b * c)`, gives both the variables of the specification and their draws.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from calibration.core.base import Array
from calibration.core.mmm.specification import Variable

UNKNOWN = "unknown"  # the distribution of a node whose draws we have, and whose prior we cannot express

OPERATIONS: dict[str, Callable[..., Array]] = {
    "fixed": lambda value: value,
    "product": lambda a, a_power, b, b_power: a**a_power * b**b_power,
    "sum": lambda a, b: a + b,
    "exp": lambda value: np.exp(value),
    "expit": lambda value: 0.5 + 0.5 * np.tanh(value / 2),
    "artanh": lambda value: np.arctanh(value),
}


class Inexpressible(Exception):
    """The engine cannot refit this part of the model. The message says which."""


@dataclass(eq=False)
class Node:
    distribution: str
    shape: tuple[int, ...]
    arguments: dict[str, "Operand"] = field(default_factory=dict)
    name: str = ""
    draws: Array | None = None  # (S, *shape)

    __array_ufunc__ = None  # so that `array * node` comes to the methods below

    def __mul__(self, other: "Operand") -> "Operand":
        return derive("product", a=self, a_power=1, b=other, b_power=1)

    def __truediv__(self, other: "Operand") -> "Operand":
        return derive("product", a=self, a_power=1, b=other, b_power=-1)

    def __rtruediv__(self, other: "Operand") -> "Operand":
        return derive("product", a=other, a_power=1, b=self, b_power=-1)

    def __pow__(self, power: float) -> "Operand":
        return derive("product", a=self, a_power=power, b=1, b_power=1)

    def __add__(self, other: "Operand") -> "Operand":
        return derive("sum", a=self, b=other)

    __rmul__ = __mul__
    __radd__ = __add__


Operand = Node | Array | float


def shape_of(*operands: Operand) -> tuple[int, ...]:
    return np.broadcast_shapes(*(each.shape if isinstance(each, Node) else np.shape(each) for each in operands))


def derive(operation: str, **arguments: Operand) -> Operand:
    """Apply one of OPERATIONS. Constants give a constant; nodes give a node, with draws if they all have them."""
    nodes = [argument for argument in arguments.values() if isinstance(argument, Node)]
    node = Node(operation, shape_of(*arguments.values()), arguments)
    if any(parent.draws is None for parent in nodes):
        return node
    inputs = {key: each.draws if isinstance(each, Node) else np.asarray(each, float) for key, each in arguments.items()}
    with np.errstate(all="ignore"):  # a value that is not finite is refused later, by name
        node.draws = OPERATIONS[operation](**inputs)
    return node if nodes else node.draws


def constant(operand: Operand, what: str) -> Array:
    if isinstance(operand, Node):
        raise Inexpressible(f"{what} has a prior of its own")
    return np.asarray(operand, dtype=float)


def assemble(outputs: Mapping[str, Operand], count: int) -> tuple[tuple[Variable, ...], dict[str, Array]]:
    """The variables behind the named outputs, parents first, and the `count` draws of those that have any."""
    uses = Counter(output for output in outputs.values() if isinstance(output, Node))
    roots = {
        name: output if isinstance(output, Node) and uses[output] == 1 else _copy(output, count)
        for name, output in outputs.items()
    }
    names = {node: name for name, node in roots.items()}
    variables: dict[Node, Variable] = {}
    values: dict[str, Array] = {}

    def visit(node: Node, fallback: str) -> str:
        name = names.setdefault(node, node.name or fallback)
        if node in variables:
            return name
        arguments = node.arguments.items()
        parents = {key: visit(each, f"{name}.{key}") for key, each in arguments if isinstance(each, Node)}
        constants = {key: np.asarray(each, dtype=float) for key, each in arguments if key not in parents}
        variables[node] = Variable(name, node.shape, node.distribution, constants, parents)
        is_step = node.distribution in OPERATIONS and name not in roots
        if node.draws is not None and not is_step:
            values[name] = np.ascontiguousarray(node.draws)
        return name

    for name, root in roots.items():
        visit(root, name)
    return tuple(variables.values()), values


def _copy(output: Operand, count: int) -> Node:
    shape = shape_of(output) or (1,)
    draws = output.draws if isinstance(output, Node) else np.broadcast_to(np.asarray(output, float), (count, *shape))
    return Node("fixed", shape, {"value": output}, draws=draws)
