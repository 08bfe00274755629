"""Our own specification, for rows that arrive without a fitted model.

The outcome is scaled by each geo's mean and media by a channel's usual level, so one set of priors suits any brand.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Frozen
from calibration.core.errors import InputError, unknown
from calibration.core.mmm.model import (
    AMPLITUDE,
    NOISE_SD,
    Adstock,
    BaselineTerm,
    Calendar,
    Channel,
    Mmm,
    Observations,
    Outcome,
)
from calibration.core.mmm.specification import RoiLevel, Specification, Variable
from calibration.core.money import is_money

DAYS_PER_YEAR = 365.25
TYPICAL_ROAS = 1.5
TYPICAL_MEDIA_SHARE = 0.3  # of the outcome, for all paid channels together
TYPICAL_ORGANIC_SHARE = 0.02
SHOCKS, SHOCK_SD = "common_shocks", "shock_sd"
LEVEL_SPREAD = 0.9  # on the log scale: 90% of the prior lies within a factor of 4.4 of its centre


class Prior(Frozen, frozen=True):
    distribution: str
    arguments: dict[str, float]


def _prior(distribution: str, **arguments: float) -> Prior:
    return Prior(distribution, arguments)


CURVE_PRIORS = {
    "decay": _prior("beta", a=2, b=3),
    "peak": _prior("half_normal", sigma=1.5),
    "lag_scale": _prior("gamma_moments", mean=3, sd=1.5),
    "lag_shape": _prior("gamma_moments", mean=2, sd=0.8),
    "half_saturation": _prior("log_normal", mu=0.2, sigma=0.6),
    "slope": _prior("log_normal", mu=0, sigma=0.2),
    "rate": _prior("log_normal", mu=0, sigma=0.6),
    "midpoint": _prior("log_normal", mu=-0.5, sigma=0.6),
    "exponent": _prior("beta", a=3, b=2),
}
DAILY_DECAY = _prior("beta", a=4, b=2)
GEO_SPREAD = _prior("half_normal", sigma=0.4)
BASELINE_PRIORS = {
    "intercept": _prior("normal", mu=1 - TYPICAL_MEDIA_SHARE, sigma=0.5),
    "controls": _prior("normal", mu=0, sigma=0.25),
    "seasonality": _prior("normal", mu=0, sigma=0.15),
    "trend": _prior("normal", mu=0, sigma=0.3),
    SHOCK_SD: _prior("log_normal", mu=np.log(0.04), sigma=0.8),
    NOISE_SD: _prior("half_normal", sigma=0.3),
}
# A stated prior on these is in units of media; the power says how the media's scale enters.
MEDIA_POWERS = {"half_saturation": 1.0, "midpoint": 1.0, "rate": -1.0}


def default_channel(name: str, spend: Array, period_days: int = 7, category: str = "") -> Channel:
    """Geometric carryover, then a Hill curve, on spend shaped (G, T)."""
    adstock = Adstock("geometric", length=29 if period_days == 1 else 9)
    return Channel(name, adstock, "hill", spend, spend, np.ones(len(spend)), category=category)


def fourier_term(name: str, day_of_year: Array, order: int) -> BaselineTerm:
    orders = np.arange(1, order + 1)
    angles = 2 * np.pi * np.outer(day_of_year / DAYS_PER_YEAR, orders)
    labels = tuple(f"{wave}_{n}" for wave in ("sin", "cos") for n in orders)
    return BaselineTerm(name, np.hstack([np.sin(angles), np.cos(angles)])[None], labels)


def days_of_year(calendar: Calendar) -> Array:
    rows = range(calendar.training_start, calendar.training_stop)
    return np.array([calendar.first_day(row).timetuple().tm_yday for row in rows], dtype=float)


def default_model(
    *,
    outcome: Outcome,
    currency: str,
    calendar: Calendar,
    geos: tuple[str, ...],
    observed: Array,
    channels: Sequence[Channel],
    controls: Mapping[str, Array] | None = None,
    seasonality: int = 2,
    trend: int = 1,
    priors: Mapping[str, Prior] | None = None,
    value_per_outcome: Array | None = None,
    common_shocks: bool = False,
) -> Mmm:
    """A model that is ready to fit. `observed` and the controls are (G, T); a missing outcome is NaN.

    `trend` counts the trend's straight pieces. `priors` is keyed by a parameter, as `decay`, or by a parameter and a
    channel, as `roas[tv]`. With `common_shocks` the geos share an effect in each period: otherwise a week that is
    unusual everywhere counts as independent evidence from each geo.
    """
    observed = observed[:, calendar.training]
    present = ~np.isnan(observed)
    outcome_scale = np.nanmean(np.abs(observed), axis=1)
    channels = [_scaled(channel, outcome_scale) for channel in channels]
    baseline = _baseline(calendar, controls or {}, seasonality, trend)
    if common_shocks and len(observed) > 1:
        days = map(calendar.first_day, range(calendar.training_start, calendar.training_stop))
        baseline += (BaselineTerm(SHOCKS, np.eye(observed.shape[1])[None], tuple(map(str, days))),)
    model = Mmm(
        outcome=outcome,
        currency=currency,
        calendar=calendar,
        geos=geos,
        channels=tuple(channels),
        outcome_scale=outcome_scale,
        value_per_outcome=value_per_outcome,
        observations=Observations(
            scaled=np.nan_to_num(observed) / outcome_scale[:, None],
            offset=np.zeros(len(observed)),
            baseline=baseline,
            row_weights=None if present.all() else present.astype(float),
        ),
    )
    value = observed if value_per_outcome is None else observed * value_per_outcome[:, calendar.training]
    return replace(model, specification=_specification(model, baseline, float(np.nansum(np.abs(value))), priors or {}))


def _scaled(channel: Channel, size: Array) -> Channel:
    """Each geo's scale is the channel's mean active level for a geo of that size, so geos can share a curve."""
    relative = channel.media / size[:, None]
    return replace(channel, media_scale=relative[relative > 0].mean() * size)


def _baseline(calendar: Calendar, controls: Mapping[str, Array], order: int, pieces: int) -> tuple[BaselineTerm, ...]:
    periods = calendar.training_stop - calendar.training_start
    terms = [BaselineTerm("intercept", np.ones((1, periods, 1)), ("intercept",))]
    if controls:
        columns = np.stack([values[:, calendar.training] for values in controls.values()], axis=-1)
        spread = np.where(np.ptp(columns, axis=1, keepdims=True) > 0, columns.std(axis=1, keepdims=True), np.inf)
        terms.append(BaselineTerm("controls", (columns - columns.mean(axis=1, keepdims=True)) / spread, (*controls,)))
    if order:
        terms.append(fourier_term("seasonality", days_of_year(calendar), order))
    if pieces:
        # Ramps with independent heights make a random walk, whose spread grows with the root of the years.
        ramps = np.clip(np.linspace(0, pieces, periods)[:, None] - np.arange(pieces), 0, 1)
        years_per_piece = periods * calendar.period_days / DAYS_PER_YEAR / pieces
        design = (ramps - ramps.mean(axis=0)) * np.sqrt(years_per_piece)
        terms.append(BaselineTerm("trend", design[None], tuple(f"piece_{n + 1}" for n in range(pieces))))
    return tuple(terms)


def _specification(
    model: Mmm, baseline: Sequence[BaselineTerm], total_value: float, priors: Mapping[str, Prior]
) -> Specification:
    _refuse_unused_priors(model, priors)
    variables, levels = [], []
    for channel in model.channels:
        variables += _curve_variables(model, channel, priors)
        is_paid = channel.spend[:, model.calendar.training].any()
        centre = _typical_roas(model, total_value) if is_paid else TYPICAL_ORGANIC_SHARE
        level = _prior("log_normal", mu=np.log(centre), sigma=LEVEL_SPREAD)
        stated = _stated(priors, channel, "roas") if is_paid else None
        variables.append(_variable(channel.key("roas"), (1,), stated or level))
        spread = channel.key("geo_spread") if model.geo_count > 1 else None
        if spread:
            variables.append(_variable(spread, (1,), _stated(priors, channel, "geo_spread") or GEO_SPREAD))
        divisor = None if is_paid else total_value
        levels.append(RoiLevel(channel.name, channel.key("roas"), spread=spread, divisor=divisor))
    shapes: dict[str, tuple[int, ...]] = {term.name: (1, len(term.labels)) for term in baseline}
    shapes |= {"intercept": (model.geo_count, 1), NOISE_SD: (model.geo_count,)}
    shocks = shapes.pop(SHOCKS, None)
    shapes |= {SHOCK_SD: (1, 1)} if shocks else {}
    variables += [_variable(name, shape, priors.get(name, BASELINE_PRIORS[name])) for name, shape in shapes.items()]
    if shocks:
        variables.append(Variable(SHOCKS, shocks, "normal", {"mu": np.array(0.0)}, {"sigma": SHOCK_SD}))
    return Specification(tuple(variables), tuple(levels))


def _typical_roas(model: Mmm, total_value: float) -> float:
    """The return at which media would bring its typical share, or less where we know the outcome to be money."""
    spend = sum(channel.spend[:, model.calendar.training].sum() for channel in model.channels)
    at_typical_share = TYPICAL_MEDIA_SHARE * total_value / spend
    in_money = model.value_per_outcome is not None or is_money(model.outcome, model.currency)
    return min(at_typical_share, TYPICAL_ROAS) if in_money else at_typical_share


def _curve_variables(model: Mmm, channel: Channel, priors: Mapping[str, Prior]) -> list[Variable]:
    defaults = CURVE_PRIORS | ({"decay": DAILY_DECAY} if model.calendar.period_days == 1 else {})
    variables = []
    for parameter in channel.parameters[1:]:
        name, stated = channel.key(parameter), _stated(priors, channel, parameter)
        if stated is None or parameter not in MEDIA_POWERS:
            variables.append(_variable(name, (1,), stated or defaults[parameter]))
            continue
        scale = {"a_power": 1.0, "b": channel.media_scale.sum(), "b_power": -MEDIA_POWERS[parameter]}
        variables.append(_variable(f"stated_{name}", (1,), stated))
        variables.append(replace(_variable(name, (1,), Prior("product", scale)), parents={"a": f"stated_{name}"}))
    return variables


def _stated(priors: Mapping[str, Prior], channel: Channel, parameter: str) -> Prior | None:
    return priors.get(channel.key(parameter), priors.get(parameter))


def _variable(name: str, shape: tuple[int, ...], prior: Prior) -> Variable:
    constants = {argument: np.array(value, dtype=float) for argument, value in prior.arguments.items()}
    return Variable(name, shape, prior.distribution, constants)


def _refuse_unused_priors(model: Mmm, priors: Mapping[str, Prior]) -> None:
    known = list(BASELINE_PRIORS)
    for channel in model.channels:
        for parameter in ("roas", "geo_spread", *channel.parameters):
            known += [parameter, channel.key(parameter)] if parameter != AMPLITUDE else []
    if strangers := [name for name in priors if name not in known]:
        raise InputError(*(unknown("prior", name, known) for name in strangers))
    categories = Counter(channel.category for channel in model.channels if channel.category)
    for channel in model.channels:
        if categories[channel.category] > 1 and channel.key("roas") in priors:
            raise InputError(
                f"{channel.name} takes the prior on its ROAS from its category, {channel.category}. "
                f"Remove either the category or the prior {channel.key('roas')}."
            )
