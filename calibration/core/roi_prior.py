"""A lognormal prior on a channel's ROI or marginal ROI, pooled from test results by their spend."""

import math
from collections.abc import Sequence
from typing import Literal, cast, get_args

from calibration.core.base import Frozen
from calibration.core.errors import InputError, unknown

Parameter = Literal["roi_m", "mroi_m"]
Values = float | Sequence[float]  # one value stands for every test

# For these, a row's `n` is the count of treated observations that its effect is averaged over.
COUNTING_ESTIMATORS = ("ImputationDiD", "TwoStageDiD")
LEVELS = ("simple", "group", "total")


class PooledTest(Frozen, frozen=True):
    roi: float
    roi_sd: float  # widened
    spend: float
    weight: float


class RoiPrior(Frozen, frozen=True):
    parameter: Parameter
    roi_mean: float
    roi_sd: float
    mu: float
    sigma: float
    per_experiment: tuple[PooledTest, ...]


class Aggregation(Frozen, frozen=True):
    """Rows of a difference-in-differences result: average effects at level simple or group, or the one total."""

    level: str
    att: tuple[float, ...]
    se: tuple[float, ...]
    n: tuple[float, ...] = ()
    estimator: str = ""


def lognormal(mean: float, sd: float) -> tuple[float, float]:
    """The (mu, sigma) of the lognormal with this mean and SD."""
    variance = math.log1p((sd / mean) * (sd / mean))
    return math.log(mean) - variance / 2, math.sqrt(variance)


def roi_prior(
    incremental_outcome: Values,
    incremental_outcome_se: Values,
    spend: Values,
    parameter: str = "roi_m",
    se_widening: float = 1.0,
) -> RoiPrior:
    """Pool independent tests. `spend` is the whole spend for roi_m, and the size of the change for mroi_m."""
    if parameter not in get_args(Parameter):
        raise InputError(unknown("parameter", parameter, get_args(Parameter)))
    outcomes, errors, spends = _broadcast(
        incremental_outcome=incremental_outcome, incremental_outcome_se=incremental_outcome_se, spend=spend
    )
    if not all(map(math.isfinite, outcomes)):
        raise InputError("incremental_outcome must be a finite number.")
    _require_positive("incremental_outcome_se", errors)
    _require_positive("spend", spends, " Enter a cut with the signs of both spend and outcome turned.")
    _require_positive("se_widening", [se_widening])

    total = sum(spends)
    tests = tuple(
        PooledTest(outcome / cost, error / cost * se_widening, cost, cost / total)
        for outcome, error, cost in zip(outcomes, errors, spends, strict=True)
    )
    mean = sum(test.weight * test.roi for test in tests)
    sd = math.hypot(*(test.weight * test.roi_sd for test in tests))
    if math.isfinite(total) and mean <= 0:
        raise InputError(f"The pooled return is {mean:.3g}, and a lognormal prior needs one above zero.")
    mu, sigma = lognormal(mean, sd) if math.isfinite(total) else (math.nan, math.nan)
    if not (math.isfinite(mu) and 0 < sigma < math.inf):
        raise InputError("These figures are too large or too small to give a finite prior. Check their units.")
    return RoiPrior(cast(Parameter, parameter), mean, sd, mu, sigma, tests)


def scales_of(aggregation: Aggregation, scale: Values | str | None) -> list[float]:
    """For each row, the factor from its effect to its total."""
    rows = len(aggregation.att)
    if aggregation.level not in LEVELS:
        raise InputError(f"Level '{aggregation.level}' has no total. Aggregate by simple, group or total instead.")
    if aggregation.level != "group" and rows != 1:
        raise InputError(f"An aggregation at level {aggregation.level} has one row, and this has {rows}.")
    if aggregation.level == "total":
        if scale is not None:
            raise InputError("A total takes no scale: it is scaled already, and would be multiplied twice.")
        return [1.0]
    if scale is None:
        raise InputError("An average effect needs a scale, such as treated units times treated periods.")
    if isinstance(scale, str):
        if scale != "auto":
            raise InputError("scale is a number, one number for each row, or auto.")
        if aggregation.estimator not in COUNTING_ESTIMATORS:
            raise InputError(
                f"scale=auto needs the estimator to be {' or '.join(COUNTING_ESTIMATORS)}. "
                "For any other, n does not count treated observations: give scale as a number."
            )
        scale = aggregation.n
    scales = for_each_row("scale", scale, rows)
    _require_positive("scale", scales)
    return scales


def totals_of(aggregation: Aggregation, scale: Values | str | None) -> tuple[list[float], list[float]]:
    """Each row's total incremental outcome, and its standard error."""
    scales = scales_of(aggregation, scale)
    errors = for_each_row("se", aggregation.se, len(scales))
    return (
        [effect * factor for effect, factor in zip(aggregation.att, scales, strict=True)],
        [error * factor for error, factor in zip(errors, scales, strict=True)],
    )


def for_each_row(name: str, values: Values, rows: int) -> list[float]:
    listed = _listed(values)
    if len(listed) not in (1, rows):
        raise InputError(f"{name} has {len(listed)} values for {rows} results. Give one value, or one for each.")
    return listed * rows if len(listed) == 1 else listed


def _listed(values: Values) -> list[float]:
    return [float(values)] if isinstance(values, int | float) else [float(value) for value in values]


def _broadcast(**named: Values) -> list[list[float]]:
    for name, values in named.items():
        if not _listed(values):
            raise InputError(f"{name} is empty.")
    rows = max(len(_listed(values)) for values in named.values())
    return [for_each_row(name, values, rows) for name, values in named.items()]


def _require_positive(name: str, values: Sequence[float], advice: str = "") -> None:
    if not all(0 < value < math.inf for value in values):
        raise InputError(f"{name} must be a finite number above zero.{advice}")
