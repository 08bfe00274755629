"""All of a PyMC-Marketing model but its media: intercept, controls, seasons, added effects and noise."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from calibration.core.errors import InputError
from calibration.core.mmm.default import DAYS_PER_YEAR, days_of_year, fourier_term
from calibration.core.mmm.model import NOISE_DF, NOISE_SD, BaselineTerm, Observations
from calibration.formats.models import limits
from calibration.formats.models.graph import UNKNOWN, Inexpressible, Node, Operand, shape_of
from calibration.formats.models.hdf5 import Labelled
from calibration.formats.models.pymc.curves import library_class
from calibration.formats.models.pymc.inputs import Inputs
from calibration.formats.models.pymc.priors import Priors, View, dims_of, family_name
from calibration.formats.models.pymc.saved import GEO, SavedModel

Part = tuple[BaselineTerm, Operand]  # a term and its coefficients
NOISES: dict[str, Any] = {"Normal": "normal", "StudentT": "student_t", "TruncatedNormal": "truncated_normal"}
# The effects that leave the channels alone, and the ending of the variable that holds what each adds to the outcome.
EFFECT_VARIABLES = {
    "FourierEffect": "contribution",
    "LinearTrendEffect": "effect_contribution",
    "ControlMuEffect": "effect_contribution",
    "MediaMuEffect": "effect_contribution",
    "EventAdditiveEffect": "total_effect",
}
PATH_NUMBERS = limits.NUMBERS // 4


def added_effects(saved: SavedModel) -> list[dict[str, Any]]:
    effects = saved.setting("mu_effects") or []
    for effect in effects:
        if library_class(effect) not in EFFECT_VARIABLES:
            raise InputError(
                f"the model has a custom effect, {library_class(effect)}, through which the channels may also act, "
                "so what it predicts for a test cannot be worked out. Upload its channel totals instead."
            )
    return effects


def read_observations(priors: Priors, inputs: Inputs) -> tuple[Observations, dict[str, Operand]]:
    """The rows with their terms, and the parameters behind them. Raises Inexpressible if any part is unknown."""
    saved = priors.saved
    likelihood = saved.setting("model_config")["likelihood"]
    family, arguments = family_name(likelihood), likelihood.get("kwargs", {})
    bounds = [arguments.get("lower"), arguments.get("upper")]
    if family not in NOISES or not all(isinstance(bound, int | float | None) for bound in bounds):
        raise Inexpressible(f"The engine has no {family} likelihood of this form.")
    outputs = {NOISE_SD: _noise(priors, likelihood, "sigma")}
    if family == "StudentT":
        outputs[NOISE_DF] = _noise(priors, likelihood, "nu")
    parts = list(_parts(priors, inputs))
    for term, coefficients in parts:
        outputs[term.name] = _per_column(coefficients, len(term.labels))
    lower, upper = (None if bound is None or math.isinf(bound) else float(bound) for bound in bounds)
    observations = Observations(
        scaled=inputs.outcome / inputs.outcome_scale[:, None],
        offset=np.zeros(saved.geo_count),
        baseline=tuple(term for term, _ in parts),
        noise=NOISES[family],
        lower=lower,
        upper=upper,
    )
    return observations, outputs


def _noise(priors: Priors, likelihood: dict[str, Any], argument: str) -> Operand:
    prior = likelihood.get("kwargs", {}).get(argument)
    if prior is None or (isinstance(prior, dict) and "date" in dims_of(prior)):
        raise Inexpressible(f"The likelihood's {argument} is not one value for each geo.")
    return priors.parameter(f"y_{argument}", prior, View(), dims_of(likelihood))


def _per_column(coefficients: Operand, columns: int) -> Operand:
    """Columns that share one coefficient each get a copy of it."""
    shape = shape_of(coefficients)
    return coefficients if shape[1:] == (columns,) else coefficients * np.ones((1, columns))


def _parts(priors: Priors, inputs: Inputs) -> Iterator[Part]:
    saved = priors.saved
    config = saved.setting("model_config")
    intercept = "intercept" if saved.is_classic else "intercept_contribution"
    if saved.setting("time_varying_intercept"):
        priors.obstacles.append("The intercept varies over time as a Gaussian process, which the engine cannot refit.")
        yield _path("intercept", saved, _varying_intercept(saved, intercept))
    else:
        yield _level("intercept", saved), _coefficients(priors, intercept, config["intercept"], "")
    if inputs.controls is not None:
        term = BaselineTerm("controls", inputs.controls, tuple(saved.labels("control")))
        yield term, _coefficients(priors, "gamma_control", config["gamma_control"], "control")
    if order := saved.setting("yearly_seasonality"):
        limits.at_most(order, saved.calendar.periods, "Fourier orders")
        term = fourier_term("seasonality", days_of_year(saved.calendar), order)
        yield term, _coefficients(priors, "gamma_fourier", config["gamma_fourier"], "fourier_mode")
    for effect in added_effects(saved):
        yield from _effect_parts(priors, effect)


def _coefficients(priors: Priors, name: str, prior: Any, columns: str) -> Operand:
    _require(priors.saved, name, is_needed=isinstance(prior, dict))
    return priors.parameter(name, prior, View(columns=columns))


def _effect_parts(priors: Priors, effect: dict[str, Any]) -> Iterator[Part]:
    saved, kind = priors.saved, library_class(effect)
    prefix = effect.get("prefix") or effect["fourier"].get("data", effect["fourier"])["prefix"]
    if kind == "FourierEffect" and f"{prefix}_day" in saved.constants:
        fourier = effect["fourier"].get("data", effect["fourier"])
        limits.at_most(fourier["n_order"], saved.calendar.periods, "Fourier orders")
        days = saved.constants.read(f"{prefix}_day").values * DAYS_PER_YEAR / fourier["days_in_period"]
        term = fourier_term(f"{prefix}_seasons", days, fourier["n_order"])
        yield term, _coefficients(priors, fourier["variable_name"], fourier["prior"], prefix)
    elif kind == "LinearTrendEffect":
        yield from _trend_parts(priors, prefix, effect["trend"])
    else:
        priors.obstacles.append(f"The engine cannot refit the added effect '{prefix}' ({kind}).")
        name = f"{prefix}_{EFFECT_VARIABLES[kind]}"
        yield _path(f"{prefix}_effect", saved, _path_draws(saved, name))


def _trend_parts(priors: Priors, prefix: str, trend: dict[str, Any]) -> Iterator[Part]:
    saved = priors.saved
    stem = f"{trend['prefix']}_" if trend.get("prefix") else ""
    limits.at_most(trend["n_changepoints"], limits.PERIODS, "changepoints")
    changepoints = np.linspace(0, 1, trend["n_changepoints"])
    design = np.maximum(np.linspace(0, 1, saved.calendar.periods)[:, None] - changepoints, 0)
    term = BaselineTerm(f"{prefix}_slopes", design[None], tuple(f"change_{n}" for n in range(len(changepoints))))
    yield term, _coefficients(priors, f"{stem}delta", trend["priors"]["delta"], f"{stem}changepoint")
    if trend.get("include_intercept"):
        yield _level(f"{prefix}_level", saved), _coefficients(priors, f"{stem}k", trend["priors"]["k"], "")


def _level(name: str, saved: SavedModel) -> BaselineTerm:
    return BaselineTerm(name, np.ones((1, saved.calendar.periods, 1)), (name,))


def _varying_intercept(saved: SavedModel, name: str) -> Labelled:
    if name in saved.posterior:
        return _path_draws(saved, name)
    process = "intercept_temporal_latent_multiplier" if saved.is_classic else "intercept_latent_process"
    factors = [saved.arrange(_path_draws(saved, each), "draw", GEO, "date") for each in ("intercept_baseline", process)]
    return Labelled(factors[0] * factors[1], ("draw", GEO, "date"))


def _path_draws(saved: SavedModel, name: str) -> Labelled:
    _require(saved, name)
    if saved.draw_count * saved.geo_count * saved.calendar.periods > PATH_NUMBERS:
        raise Inexpressible(f"The draws of {name} are too many to keep, so the rows cannot be scored.")
    return saved.draws(name)


def _path(name: str, saved: SavedModel, draws: Labelled) -> Part:
    """A term known only by its value in each period."""
    values = draws.values if GEO in draws.dims else saved.arrange(draws, "draw", GEO, "date")
    labels = tuple(str(saved.calendar.first_day(row)) for row in range(saved.calendar.periods))
    return BaselineTerm(name, np.eye(len(labels))[None], labels), Node(UNKNOWN, values.shape[1:], draws=values)


def _require(saved: SavedModel, name: str, is_needed: bool = True) -> None:
    if is_needed and name not in saved.posterior:
        raise Inexpressible(f"The file does not hold the draws of {name}.")
