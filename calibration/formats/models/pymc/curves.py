"""PyMC-Marketing's adstocks and saturations in terms of our own curves. Classes are matched by name, never imported."""

import math
from collections.abc import Callable
from typing import Any

from calibration.core.errors import InputError
from calibration.core.mmm.model import Adstock, AdstockKind, SaturationKind
from calibration.formats.models import limits
from calibration.formats.models.graph import Operand, derive

Translate = Callable[..., dict[str, Operand]]


def _decay(alpha: Operand | None, halflife: Any, power: int) -> Operand:
    return derive("exp", value=-math.log(2) * halflife**-power) if alpha is None else alpha


def _weibull(lam: Operand, k: Operand) -> dict[str, Operand]:
    return {"lag_scale": lam, "lag_shape": k}


# By the name that 0.19 saves, each with a function from the library's parameters to ours.
ADSTOCKS: dict[str, tuple[AdstockKind, Translate]] = {
    "geometric": ("geometric", lambda alpha=None, halflife=None: {"decay": _decay(alpha, halflife, 1)}),
    "delayed": (
        "delayed",
        lambda theta, alpha=None, halflife=None: {"decay": _decay(alpha, halflife, 2), "peak": theta},
    ),
    "binomial": ("binomial", lambda alpha: {"decay": alpha}),
    "weibull_pdf": ("weibull_pdf", _weibull),
    "weibull_cdf": ("weibull_cdf", _weibull),
    "no_adstock": ("none", dict),
}
SATURATIONS: dict[str, tuple[SaturationKind, Translate]] = {
    "logistic": ("logistic", lambda lam, beta: {"beta": beta, "rate": lam}),
    "inverse_scaled_logistic": ("logistic", lambda lam, beta: {"beta": beta, "rate": math.log(3) / lam}),
    "tanh": ("logistic", lambda b, c: {"beta": b, "rate": 2 / (b * c)}),
    "tanh_baselined": (
        "logistic",
        lambda x0, gain, r, beta: {"beta": beta * (gain * x0 / r), "rate": 2 * derive("artanh", value=r) / x0},
    ),
    "michaelis_menten": ("michaelis_menten", lambda alpha, lam: {"beta": alpha, "half_saturation": lam}),
    "hill": ("hill", lambda slope, kappa, beta: {"beta": beta, "half_saturation": kappa, "slope": slope}),
    "hill_sigmoid": ("sigmoid", lambda sigma, beta, lam: {"beta": sigma, "rate": beta, "midpoint": lam}),
    "root": ("root", lambda alpha, beta: {"beta": beta, "exponent": alpha}),
    "log": ("log", lambda beta: {"beta": beta}),
    "no_saturation": ("linear", lambda beta: {"beta": beta}),
}
CLASS_NAMES = {
    "GeometricAdstock": "geometric",
    "DelayedAdstock": "delayed",
    "BinomialAdstock": "binomial",
    "WeibullPDFAdstock": "weibull_pdf",
    "WeibullCDFAdstock": "weibull_cdf",
    "NoAdstock": "no_adstock",
    "LogisticSaturation": "logistic",
    "InverseScaledLogisticSaturation": "inverse_scaled_logistic",
    "TanhSaturation": "tanh",
    "TanhSaturationBaselined": "tanh_baselined",
    "MichaelisMentenSaturation": "michaelis_menten",
    "HillSaturation": "hill",
    "HillSaturationSigmoid": "hill_sigmoid",
    "RootSaturation": "root",
    "LogSaturation": "log",
    "NoSaturation": "no_saturation",
}


def library_class(setting: dict[str, Any]) -> str:
    """The name of one of the library's own classes, or the whole path of anyone else's."""
    path = setting.get("__type__") or setting.get("class", "")
    return path.rpartition(".")[2] if path.startswith("pymc_marketing.") else path


def _look_up(setting: dict[str, Any], table: dict[str, Any], what: str) -> Any:
    name = setting.get("lookup_name") or library_class(setting)
    if (entry := table.get(CLASS_NAMES.get(name, name))) is None:
        raise InputError(
            f"the {what} '{name}' is not one of PyMC-Marketing's own, so its curve is unknown. "
            "Upload the model's response curves as a table instead."
        )
    return entry


def saturation_of(setting: dict[str, Any]) -> tuple[SaturationKind, Translate]:
    return _look_up(setting, SATURATIONS, "saturation")


def adstock_of(setting: dict[str, Any], is_before_1: bool) -> tuple[Adstock, Translate]:
    kind, translate = _look_up(setting, ADSTOCKS, "adstock")
    if kind == "none":
        return Adstock("none"), translate
    lags = int(setting["l_max"])
    limits.at_most(lags, limits.PERIODS, "adstock lags")
    length = lags + 1 if kind == "weibull_cdf" and is_before_1 else lags
    lead = {"After": 0, "Before": length - 1, "Overlap": (length - 1) // 2}[setting.get("mode", "After")]
    span = lags + 1 if kind == "binomial" else 0
    return Adstock(kind, length, bool(setting.get("normalize", True)), lead, span), translate
