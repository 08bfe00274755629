"""PyMC-Marketing's priors, as saved in JSON, as nodes of our prior graph with their posterior draws."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.formats.models import limits
from calibration.formats.models.graph import UNKNOWN, Inexpressible, Node, Operand, constant, derive, shape_of
from calibration.formats.models.hdf5 import Labelled
from calibration.formats.models.pymc.saved import GEO, SavedModel

Arguments = dict[str, Operand]
Family = tuple[str, Arguments]
TRANSFORMS = {"exp": "exp", "sigmoid": "expit", "expit": "expit", "invlogit": "expit"}


def _sd(sigma: Operand | None, precision: Operand | None) -> Operand:
    if precision is not None:
        return precision**-0.5
    return 1.0 if sigma is None else sigma


def _bounds(lower: Operand | None, upper: Operand | None) -> Arguments:
    return {
        "low": constant(-np.inf if lower is None else lower, "a bound"),
        "high": constant(np.inf if upper is None else upper, "a bound"),
    }


def _gamma(alpha: Any = None, beta: Any = None, mu: Any = None, sigma: Any = None) -> Family:
    return ("gamma", {"shape": alpha, "rate": beta}) if mu is None else ("gamma_moments", {"mean": mu, "sd": sigma})


def _inverse_gamma(alpha: Any = None, beta: Any = 1.0, mu: Any = None, sigma: Any = None) -> Family:
    if mu is not None:
        ratio = (mu / sigma) ** 2
        alpha, beta = ratio + 2, mu * (ratio + 1)
    return "inverse_gamma", {"shape": alpha, "scale": beta}


def _beta(alpha: Any = None, beta: Any = None, mu: Any = None, sigma: Any = None, nu: Any = None) -> Family:
    if mu is not None:
        rest = 1 + -1 * mu
        size = mu * rest / sigma**2 + -1 if nu is None else nu
        alpha, beta = mu * size, rest * size
    return "beta", {"a": alpha, "b": beta}


def _log_normal_moments(mean: Any = None, std: Any = None, mu: Any = None, sigma: Any = None) -> Family:
    return "log_normal_moments", {"mean": mu if mean is None else mean, "sd": sigma if std is None else std}


# Each takes PyMC's own arguments, with PyMC's defaults.
FAMILIES: dict[str, Callable[..., Family]] = {
    "Normal": lambda mu=0, sigma=None, tau=None: ("normal", {"mu": mu, "sigma": _sd(sigma, tau)}),
    "HalfNormal": lambda sigma=None, tau=None: ("half_normal", {"sigma": _sd(sigma, tau)}),
    "TruncatedNormal": lambda mu=0, sigma=None, tau=None, lower=None, upper=None: (
        "truncated_normal",
        {"mu": mu, "sigma": _sd(sigma, tau), **_bounds(lower, upper)},
    ),
    "LogNormal": lambda mu=0, sigma=None, tau=None: ("log_normal", {"mu": mu, "sigma": _sd(sigma, tau)}),
    "LogNormalPrior": _log_normal_moments,
    "Gamma": _gamma,
    "InverseGamma": _inverse_gamma,
    "Beta": _beta,
    "Exponential": lambda lam=None, scale=1: ("exponential", {"scale": scale if lam is None else 1 / lam}),
    "Laplace": lambda mu, b: ("laplace", {"mu": mu, "scale": b}),
    "LaplacePrior": lambda mu, b: ("laplace", {"mu": mu, "scale": b}),
    "StudentT": lambda nu, mu=0, sigma=None, lam=None: (
        "student_t",
        {"df": constant(nu, "nu"), "mu": mu, "sigma": _sd(sigma, lam)},
    ),
    "HalfStudentT": lambda nu, sigma=None, lam=None: (
        "half_student_t",
        {"df": constant(nu, "nu"), "sigma": _sd(sigma, lam)},
    ),
    "Cauchy": lambda alpha, beta: ("student_t", {"df": 1, "mu": alpha, "sigma": beta}),
    "HalfCauchy": lambda beta: ("half_student_t", {"df": 1, "sigma": beta}),
    "Uniform": lambda lower=0, upper=1: ("uniform", _bounds(lower, upper)),
}


def family_name(prior: dict[str, Any]) -> str:
    names = (prior.get(key) for key in ("dist", "special_prior", "class", "__type__"))
    return next((name.rpartition(".")[2] for name in names if isinstance(name, str)), "custom")


def dims_of(prior: dict[str, Any]) -> tuple[str, ...]:
    dims = prior.get("dims") or ()
    return (dims,) if isinstance(dims, str) else tuple(dims)


@dataclass(frozen=True)
class View:
    """The part of a variable that one of ours stands for: a channel's values by geo, or a term's by geo and column."""

    channel: int | None = None
    columns: str | None = None  # the dimension of a baseline term's columns; blank for a term of one column

    @property
    def axes(self) -> tuple[str, ...]:
        return (GEO,) if self.columns is None else (GEO, self.columns)


@dataclass
class Priors:
    saved: SavedModel
    obstacles: list[str] = field(default_factory=list)
    nodes: dict[str, Operand] = field(default_factory=dict)

    def parameter(self, name: str, prior: Any, view: View, dims: tuple[str, ...] = ()) -> Operand:
        """A parameter of the model. If its prior cannot be expressed, that is noted and its draws still serve."""
        try:
            operand = self._operand(name, prior, view, dims, depth=0)
        except Inexpressible as reason:
            self.obstacles.append(f"The prior on {name} cannot be refitted: {reason}.")
            draws = self._pick(self.saved.draws(name), view, "draw")
            return Node(UNKNOWN, draws.shape[1:], draws=draws)
        if isinstance(operand, Node) and operand.draws is None:
            raise InputError(f"the posterior lacks '{name}'. Save the model with all of its parameters.")
        return operand

    def _operand(self, name: str, prior: Any, view: View, dims: tuple[str, ...], depth: int) -> Operand:
        limits.at_most(depth, limits.PRIOR_DEPTH, "levels of nested priors")
        if not isinstance(prior, dict) or (prior.get("class", "DataArray") == "DataArray" and "data" in prior):
            return self._constant(prior, view, dims)
        own = self._dims(name, prior)
        if 0 < len(set(own) & set(self.saved.geo_dims)) < len(self.saved.geo_dims):
            raise Inexpressible("it varies by only some of the model's dimensions")
        if strays := set(own) - {*self.saved.geo_dims, "channel" if view.channel is not None else view.columns}:
            raise Inexpressible(f"it varies by {min(strays)}")
        is_own = view.channel is not None and "channel" in own
        key = f"{name}[{self.saved.channels[view.channel or 0]}]" if is_own else name
        if key not in self.nodes:
            self.nodes[key] = node = self._node(name, prior, view, own, depth)
            if isinstance(node, Node):
                node.name = key
                if name in self.saved.posterior:
                    node.draws = self._pick(self.saved.draws(name), view, "draw")
        return self.nodes[key]

    def _node(self, name: str, prior: dict[str, Any], view: View, dims: tuple[str, ...], depth: int) -> Operand:
        family = family_name(prior)
        if family == "Scaled":
            parts = prior.get("data", prior)
            inner = self._operand(f"{name}_unscaled", parts["dist"], view, dims, depth + 1)
            return inner * self._constant(parts["factor"], view, dims)
        if transform := prior.get("transform"):
            if transform not in TRANSFORMS:
                raise Inexpressible(f"it is transformed by {transform}")
            raw = self._operand(f"{name}_raw", prior | {"transform": None, "dims": dims}, view, dims, depth + 1)
            return derive(TRANSFORMS[transform], value=raw)
        if family not in FAMILIES:
            raise Inexpressible(f"the engine has no {family} distribution")
        given = {
            key: self._operand(f"{name}_{key}", value, view, dims_of(prior), depth + 1)
            for key, value in prior.get("kwargs", {}).items()
            if value is not None and key != "initval"
        }
        try:
            distribution, arguments = FAMILIES[family](**given)
        except TypeError:
            raise Inexpressible(f"its {family} is given by {', '.join(given)}") from None
        if family == "LaplacePrior" and not prior.get("centered", True):
            # The library draws one variance for each value of b, so that elements which share b are not independent.
            scale = 2 * given["b"] ** 2
            variance = Node("exponential", shape_of(scale, np.ones([1] * len(view.axes))), {"scale": scale})
            distribution, arguments = "normal", {"mu": given["mu"], "sigma": variance**0.5}
        sizes = [len(self.saved.labels(dim)) for dim in dims]
        shape = self._pick(Labelled(np.broadcast_to(0.0, sizes), dims), view).shape
        return Node(distribution, shape_of(np.broadcast_to(0.0, shape), *arguments.values()), arguments)

    def _dims(self, name: str, prior: dict[str, Any]) -> tuple[str, ...]:
        """The posterior knows best: the library gives default dimensions to a prior that states none."""
        if name not in self.saved.posterior:
            return dims_of(prior)
        dims, sizes = self.saved.posterior.dims(name)[2:], self.saved.posterior.shape(name)[2:]
        return tuple(dim for dim, size in zip(dims, sizes, strict=True) if size > 1 or not dim.endswith("_dim_0"))

    def _constant(self, value: Any, view: View, dims: tuple[str, ...]) -> Array:
        if isinstance(value, dict):
            return self._pick(Labelled(np.array(value["data"], dtype=float), dims_of(value)), view)
        values = np.array(value, dtype=float)
        if values.ndim > len(dims):
            raise Inexpressible("an array in it has no dimensions")
        if values.ndim == 0:
            return values
        # The library names a bare array's axes from the last dimension backwards. Before that it broadcast them.
        backwards, trailing = dims[::-1][: values.ndim], dims[-values.ndim :]
        fits = values.shape == tuple(len(self.saved.labels(dim)) for dim in backwards)
        return self._pick(Labelled(values, backwards if fits else trailing), view)

    def _pick(self, variable: Labelled, view: View, *leading: str) -> Array:
        if view.channel is None:
            return self.saved.arrange(variable, *leading, *view.axes)
        values = self.saved.arrange(variable, "channel", *leading, GEO)
        return values[view.channel if len(values) > 1 else 0]
