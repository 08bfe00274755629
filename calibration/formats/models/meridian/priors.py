"""Meridian's priors, saved as TensorFlow Probability classes with their arguments, as nodes of our prior graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibration.core.base import Array
from calibration.formats.models import limits
from calibration.formats.models.graph import UNKNOWN, Inexpressible, Node, Operand, derive
from calibration.formats.models.meridian.posterior import Posterior
from calibration.formats.models.meridian.schema import Message, array_of

# Our distribution for each class, and our name for each of its arguments.
FAMILIES: dict[str, tuple[str, dict[str, str]]] = {
    "Normal": ("normal", {"loc": "mu", "scale": "sigma"}),
    "HalfNormal": ("half_normal", {"scale": "sigma"}),
    "LogNormal": ("log_normal", {"loc": "mu", "scale": "sigma"}),
    "TruncatedNormal": ("truncated_normal", {"loc": "mu", "scale": "sigma", "low": "low", "high": "high"}),
    "Uniform": ("uniform", {"low": "low", "high": "high"}),
    "Beta": ("beta", {"concentration1": "a", "concentration0": "b"}),
    "Gamma": ("gamma", {"concentration": "shape", "rate": "rate"}),
    "InverseGamma": ("inverse_gamma", {"concentration": "shape", "scale": "scale"}),
    "Laplace": ("laplace", {"loc": "mu", "scale": "scale"}),
    "StudentT": ("student_t", {"df": "df", "loc": "mu", "scale": "sigma"}),
}
Pick = Callable[[Array], Array]


@dataclass(frozen=True)
class Distribution:
    kind: str
    arguments: dict[str, Any]  # arrays, distributions and lists of distributions

    @property
    def size(self) -> int:
        """How many channels or geos it covers, if it gives each its own arguments."""
        if self.kind == "BatchBroadcast":
            return int(np.prod(self.arguments.get("with_shape", self.arguments.get("to_shape", 1))))
        parts = [part for part in self.arguments.values() if isinstance(part, np.ndarray | Distribution)]
        return max((part.size for part in parts), default=1)

    def is_log_normal(self, loc: float, scale: float) -> bool:
        given = [self.arguments.get(key, np.nan) for key in ("loc", "scale")]
        return self.kind == "LogNormal" and self.size == 1 and bool(np.allclose(np.hstack(given), [loc, scale]))


def distribution_of(message: Message, depth: int = 0) -> Distribution:
    limits.at_most(depth, limits.PRIOR_DEPTH, "levels of nested priors")
    arguments = {parameter.key: _value(parameter.value, depth) for parameter in message.parameters}
    return Distribution(message.kind, {key: value for key, value in arguments.items() if value is not None})


def _value(value: Message, depth: int) -> Any:
    for descriptor, content in value.ListFields():
        kind = descriptor.name
        if kind in ("distribution", "bijector"):
            return distribution_of(content, depth + 1)
        if kind == "list":
            items = [_value(item, depth) for item in content.values]
            return items if any(isinstance(item, Distribution) for item in items) else np.array(items, dtype=float)
        return array_of(content) if kind == "tensor" else np.array(content, dtype=float)
    return None


@dataclass
class Priors:
    saved: Message
    posterior: Posterior
    replaced: dict[str, Distribution] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)

    def distribution(self, name: str) -> Distribution:
        return self.replaced.get(name) or distribution_of(getattr(self.saved, name))

    def element(self, name: str, label: str, index: int, shape: tuple[int, ...] = (1,)) -> Operand:
        """One channel's or one control's part of a variable."""
        distribution = self.distribution(name)
        if distribution.kind == "IndependentMultivariateDistribution":
            for distribution in distribution.arguments["distributions"]:  # noqa: B020
                if index < distribution.size:
                    break
                index -= distribution.size
        draws = self.posterior.draws(name, label).reshape(-1, *shape)
        node = self.build(name, distribution, draws, lambda values: values.ravel()[index if values.size > 1 else 0])
        if isinstance(node, Node):
            node.name = f"{name}[{label}]"
        return node

    def whole(self, name: str, draws: Array) -> Operand:
        shape = draws.shape[1:]
        return self.build(
            name, self.distribution(name), draws, lambda v: v.reshape(shape) if v.size > 1 else v.ravel()[0]
        )

    def build(self, name: str, distribution: Distribution, draws: Array, pick: Pick) -> Operand:
        """If the prior cannot be expressed, that is noted and the draws still serve."""
        try:
            operand = _operand(distribution, draws.shape[1:], draws, pick)
        except Inexpressible as reason:
            self.obstacles.append(f"The prior on {name} cannot be refitted: {reason}.")
            operand = Node(UNKNOWN, draws.shape[1:])
        if isinstance(operand, Node):
            operand.draws = draws
        return operand


def _operand(distribution: Distribution, shape: tuple[int, ...], draws: Array | None, pick: Pick) -> Operand:
    kind, arguments = distribution.kind, distribution.arguments
    if kind == "BatchBroadcast":
        return _operand(arguments["distribution"], shape, draws, pick)
    if kind == "TransformedDistribution":
        return _transformed(arguments["distribution"], arguments["bijector"], shape, draws, pick)
    if kind == "Deterministic":
        return np.full(shape, pick(arguments["loc"]))
    if kind == "Exponential":
        return Node("exponential", shape, {"scale": 1 / pick(arguments["rate"])}, draws=draws)
    if kind == "HalfCauchy" and not arguments["loc"].any():
        return Node("half_student_t", shape, {"df": 1.0, "sigma": pick(arguments["scale"])}, draws=draws)
    if kind not in FAMILIES or FAMILIES[kind][1].keys() - arguments.keys():
        raise Inexpressible(f"the engine has no {kind} distribution of this form" if kind else "the file omits it")
    ours, names = FAMILIES[kind]
    return Node(ours, shape, {name: pick(arguments[theirs]) for theirs, name in names.items()}, draws=draws)


def _transformed(
    base: Distribution, bijector: Distribution, shape: tuple[int, ...], draws: Array | None, pick: Pick
) -> Operand:
    arguments = bijector.arguments
    if bijector.kind == "Shift":
        shift = pick(arguments["shift"])
        return _operand(base, shape, None if draws is None else draws - shift, pick) + shift
    if bijector.kind == "Scale" and "scale" in arguments:
        scale = pick(arguments["scale"])
        return _operand(base, shape, None if draws is None else draws / scale, pick) * scale
    if bijector.kind == "Reciprocal":
        return 1 / _operand(base, shape, None if draws is None else 1 / draws, pick)
    if bijector.kind == "Exp" or (bijector.kind == "Sigmoid" and "low" not in arguments):
        return derive("exp" if bijector.kind == "Exp" else "expit", value=_operand(base, shape, None, pick))
    raise Inexpressible(f"it is transformed by {bijector.kind}")
