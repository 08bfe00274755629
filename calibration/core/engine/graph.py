"""The prior graph on a tape, in coordinates that suit the posterior.

Each random variable gets coordinates in which it is close to a standard Normal given its parents. They weigh its
prior against what the reference draws say that the data know of it. So a hierarchy is centred where the data are
strong, non-centred where they are weak, and has a funnel in neither case. Every choice here is an exact change of
variables: poor reference draws slow the sampler and leave the posterior as it is.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.engine.distributions import DISTRIBUTIONS, FUNCTIONS, bounded, support, unbounded
from calibration.core.engine.tape import Node, Tape, Value, broadcast, log, mean, shape_of, sqrt, square
from calibration.core.mmm.specification import Variable

# The parent that scales a variable, and whether that parent is on the log scale.
SCALING_PARENTS = {
    "fixed": ("value", False),
    "exp": ("value", True),
    "log_normal": ("mu", True),
    "log_normal_moments": ("mean", False),
    "gamma_moments": ("mean", False),
    "inverse_gamma": ("scale", False),
    "half_normal": ("sigma", False),
    "half_student_t": ("sigma", False),
    "exponential": ("scale", False),
}
LOCATION_PARENTS = {"fixed": ("value", True), "normal": ("mu", True), "student_t": ("mu", True)}


@dataclass(frozen=True)
class Shift:
    """What the data pin down is a variable's logarithm plus this, such as amplitude times the height of its curve."""

    node: Value  # (n,)
    reference: Array  # (S, n)

    def averaged(self) -> "Shift":
        return Shift(mean(self.node), self.reference.mean(axis=1, keepdims=True))


def is_positive(variables: Mapping[str, Variable], name: str) -> bool:
    variable = variables[name]
    if variable.distribution in DISTRIBUTIONS:
        return bool((support(variable)[0] >= 0).all())
    constants = (value for argument, value in variable.constants.items() if not argument.endswith("power"))
    return variable.distribution in ("exp", "expit") or (
        all((value >= 0).all() for value in constants)
        and all(is_positive(variables, parent) for parent in variable.parents.values())
    )


class Graph:
    def __init__(self, tape: Tape, variables: Sequence[Variable], reference: Mapping[str, Array], count: int) -> None:
        self.tape = tape
        self.variables = {variable.name: variable for variable in variables}
        self.children = Counter(parent for variable in variables for parent in variable.parents.values())
        self.nodes: dict[str, Value] = {}
        self.count = count
        self.known = {name for name in self.variables if name in reference}
        self.reference = dict(reference)
        for variable in variables:
            if variable.name not in self.known:
                self.reference[variable.name] = self._typical(variable)
        self.informed = count > 1  # until a variable turns up of which the reference draws say nothing
        self._wanted: list[tuple[Indices, Array]] = []
        self._shifts: dict[str, Shift] = {}
        self._relative: set[str] = set()
        self._rng = np.random.default_rng(0)

    def value(self, name: str) -> Value:
        if name not in self.nodes:
            variable = self.variables[name]
            if variable.distribution in FUNCTIONS:
                self.nodes[name] = broadcast(
                    FUNCTIONS[variable.distribution](**self._arguments(variable)), variable.shape
                )
            else:
                value, log_slope = bounded(self._free(variable), *support(variable))
                self.tape.add_log_density(log_slope, variable.shape)
                self.settle(name, value)
        return self.nodes[name]

    def settle(self, name: str, value: Value) -> None:
        """Give a random variable its value, and add its prior."""
        variable = self.variables[name]
        self.nodes[name] = value
        log_density = DISTRIBUTIONS[variable.distribution].log_density(value, **self._arguments(variable))
        self.tape.add_log_density(log_density, variable.shape)

    def steer(self, name: str, shift: Shift, on_log_scale: bool = False, relative: bool = False) -> None:
        """Use `shift` in the coordinates of a variable and of the parents that scale nothing else.

        `relative` says that the data see only the differences between its elements, and not their level.
        """
        variable = self.variables[name]
        if name in self.nodes or len(variable.shape) != 1:
            return
        if variable.shape == (1,) and shift.reference.shape[1] > 1:
            shift = shift.averaged()
        if variable.distribution in DISTRIBUTIONS:
            if not (support(variable)[0] == (-np.inf if on_log_scale else 0)).all():
                return
            self._shifts[name] = shift
            if relative:
                self._relative.add(name)
                return
        argument, parent_on_log_scale = (LOCATION_PARENTS if on_log_scale else SCALING_PARENTS).get(
            variable.distribution, ("", False)
        )
        if (parent := variable.parents.get(argument)) and self.children[parent] == 1:
            self.steer(parent, shift, parent_on_log_scale, relative)

    def wanted(self) -> Array:
        """(S, D): the value of each coordinate's node in each reference draw; NaN where there is none."""
        table = np.full((self.count, self.tape.dimension), np.nan)
        for places, draws in self._wanted:
            table[:, places.ravel()] = draws.reshape(self.count, -1)
        return table

    def outline(self, variable: Variable) -> tuple[Array, Array]:
        """The prior's rough mean and SD on the unbounded scale, in each reference draw."""
        parts = DISTRIBUTIONS[variable.distribution].outline(**self._reference_arguments(variable))
        centre, width = (np.broadcast_to(part, (self.count, *variable.shape)) for part in parts)
        return centre, width

    def _arguments(self, variable: Variable) -> dict[str, Value]:
        return variable.constants | {argument: self.value(parent) for argument, parent in variable.parents.items()}

    def _reference_arguments(self, variable: Variable) -> dict[str, Array]:
        def aligned(draws: Array) -> Array:
            return np.expand_dims(draws, tuple(range(1, 2 + len(variable.shape) - draws.ndim)))

        return variable.constants | {key: aligned(self.reference[parent]) for key, parent in variable.parents.items()}

    def _typical(self, variable: Variable) -> Array:
        if variable.distribution in FUNCTIONS:
            value = FUNCTIONS[variable.distribution](**self._reference_arguments(variable))
        else:
            value, _ = bounded(self.outline(variable)[0], *support(variable))
        return np.broadcast_to(value, (self.count, *variable.shape))

    def _free(self, variable: Variable) -> Node:
        """The variable on its unbounded scale."""
        centre, width = DISTRIBUTIONS[variable.distribution].outline(**self._arguments(variable))
        if variable.name not in self.known:
            self.informed = False
            return self.tape.coordinates(variable.shape, centre, width)[0]
        draws = unbounded(self.reference[variable.name], *support(variable))
        if np.isnan(draws).any() or not (variable.parents or variable.name in self._shifts):
            free, places = self.tape.coordinates(variable.shape, centre, width)
        elif variable.name in self._relative and variable.shape != (1,):
            return self._free_differences(variable, centre, width, draws)
        else:
            shift = self._shifts.get(variable.name, Shift(0.0, np.zeros(1)))
            centres, widths = self.outline(variable)
            information, pull = _evidence(draws + shift.reference, centres + shift.reference, widths)
            variance = 1 / (1 / square(width) + information)
            offset = variance * (centre / square(width) + (pull - information * shift.node))
            free, places = self.tape.coordinates(variable.shape, offset, sqrt(variance))
        self._wanted.append((places, draws))
        return free

    def _free_differences(self, variable: Variable, centre: Value, width: Value, draws: Array) -> Node:
        def differences(table: Array) -> Array:
            return table - table.mean(axis=1, keepdims=True)

        shift = self._shifts[variable.name]
        centres, widths = self.outline(variable)
        shifts = differences(shift.reference)
        information, pull = _evidence(differences(draws) + shifts, differences(centres) + shifts, widths)
        level = mean(centre)
        variance = 1 / (1 / square(width) + information)
        pulled = pull - information * (shift.node - mean(shift.node))
        if shape_of(centre) == variable.shape:
            pulled = pulled + (centre - level) / square(width)
        offset, scale = level + variance * pulled, sqrt(variance)
        free, places = self.tape.coordinates(variable.shape, offset, scale)

        # The elements' common level has only its prior to hold it, so that one direction gets the prior's width.
        extra = mean(width) - mean(scale)
        self.tape.add_log_density(log(1 + extra * mean(1 / scale)))
        scales = np.sqrt(1 / (widths**-2 + information)).mean(axis=1, keepdims=True)
        jitter = scales * self._rng.standard_normal((self.count, 1)) / np.sqrt(variable.shape[0])
        self._wanted.append((places, differences(draws) + centres.mean(axis=1, keepdims=True) + jitter))
        return free + extra * mean((free - offset) / scale)


def _evidence(draws: Array, centres: Array, widths: Array) -> tuple[Array, Array]:
    """The precision, and precision times mean, of the Normal likelihood that would turn the prior into these draws."""
    prior_variance = np.mean(widths**2, axis=0)
    information = np.maximum(1 / np.maximum(draws.var(axis=0), 1e-10 * prior_variance) - 1 / prior_variance, 0)
    variances = 1 / (widths**-2 + information)
    pull = (draws - variances * centres / widths**2).mean(axis=0) / variances.mean(axis=0)
    likely, reach = information * draws.mean(axis=0), 3 * np.sqrt(information)
    return information, np.clip(pull, likely - reach, likely + reach)
