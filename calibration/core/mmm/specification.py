"""Priors as data: all that a refit needs beyond the rows and the curves."""

from typing import Literal

from calibration.core.base import Array, Frozen, Mask

# Each distribution's arguments. A variable gives every one, as a constant or as another variable.
ARGUMENTS: dict[str, tuple[str, ...]] = {
    "normal": ("mu", "sigma"),
    "half_normal": ("sigma",),
    "truncated_normal": ("mu", "sigma", "low", "high"),  # bounds are constants, infinite where open
    "log_normal": ("mu", "sigma"),
    "log_normal_moments": ("mean", "sd"),
    "gamma": ("shape", "rate"),
    "gamma_moments": ("mean", "sd"),
    "inverse_gamma": ("shape", "scale"),
    "beta": ("a", "b"),
    "exponential": ("scale",),
    "laplace": ("mu", "scale"),
    "student_t": ("df", "mu", "sigma"),  # df is a constant; 1 gives the Cauchy
    "half_student_t": ("df", "sigma"),
    "uniform": ("low", "high"),  # constants
    # Not random: these turn a tool's own parameters into those of our curves.
    "fixed": ("value",),  # a constant, or a copy of another variable
    "product": ("a", "a_power", "b", "b_power"),  # a^a_power * b^b_power, with constant powers
    "sum": ("a", "b"),
    "exp": ("value",),
    "expit": ("value",),
    "artanh": ("value",),
}


class Variable(Frozen, frozen=True):
    """A node of the prior graph. Its draws are `Draws.values[name]`, shaped (S, *shape).

    Constants and parents broadcast to `shape`. Whether to sample it centred is the engine's choice.
    """

    name: str
    shape: tuple[int, ...]
    distribution: str
    constants: dict[str, Array] = {}
    parents: dict[str, str] = {}


class RoiLevel(Frozen, frozen=True):
    """A channel whose prior is on its return, as in Meridian, so that `beta[channel]` has no variable of its own.

    Over geos beta is exp(level + spread * d), or level + spread * d, with d standard normal. The level is
    whatever makes the channel's return equal to the variable `roi`.
    """

    channel: str
    roi: str  # a variable of shape (1,)
    quantity: Literal["roi", "mroi"] = "roi"
    spread: str | None = None  # a variable of shape (1,); None on a national model
    log_scale: bool = True
    periods: Mask | None = None  # (T,) only these periods' media and spend count; None is all
    divisor: float | None = None  # replaces spend, for a prior on the share of the outcome


class Specification(Frozen, frozen=True):
    """Parents come first. There is a variable for each curve parameter, baseline term and noise parameter."""

    variables: tuple[Variable, ...]
    roi_levels: tuple[RoiLevel, ...] = ()
