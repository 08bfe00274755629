"""What every model must satisfy, whichever file it came from, before any kernel sees it."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from calibration.core.base import Array, Mask
from calibration.core.errors import InputError
from calibration.core.mmm.model import (
    MEDIA_MULTIPLIER,
    NOISE_DF,
    NOISE_SD,
    ROW_LOG_LIKELIHOOD,
    Channel,
    Draws,
    Mmm,
    Model,
    Observations,
    ReportedModel,
)
from calibration.core.mmm.specification import ARGUMENTS, Specification
from calibration.formats.models import limits

TOLERANCE = 1e-3  # files may hold single precision; a wrong formula misses by far more

Range = tuple[str, Callable[[Array], Mask]]
POSITIVE: Range = ("above zero", lambda values: values > 0)
RANGES: dict[str, Range] = {
    "decay": ("from 0 to 1", lambda values: (values >= 0) & (values <= 1)),
    **dict.fromkeys(("half_saturation", "slope", "lag_scale", "lag_shape", "exponent", NOISE_SD, NOISE_DF), POSITIVE),
}


def agrees(ours: Array, theirs: Array) -> bool:
    """Whether our figures equal those that a tool saved in its file."""
    return bool(np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE * np.abs(theirs).mean()))


def validate(model: Model, draws: Draws | None) -> None:
    limits.check_size(channels=len(model.channels))
    _check_names("channel", (channel.name for channel in model.channels))
    _check_names("outcome", [model.outcome.name])
    if isinstance(model, ReportedModel):
        _check_reported(model)
        return
    if not model.channels:
        raise InputError("the model has no channels.")
    _check_rows(model)
    if model.specification is not None:
        _check_specification(model, model.specification)
    if draws is not None:
        _check_draws(model, draws)


def _check_names(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if not name.strip() or "\0" in name:
            raise InputError(f"a {kind} has no readable name.")
        limits.at_most(len(name), limits.NAME_LENGTH, f"characters in a {kind}'s name")
        if count > 1:
            raise InputError(f"the {kind} '{name}' appears twice.")


def _check_array(what: str, values: Array | None, *sizes: int | tuple[int, ...]) -> None:
    """Each of `sizes` is an axis's length, or the lengths that it may have."""
    if values is None:
        return
    allowed = [size if isinstance(size, tuple) else (size,) for size in sizes]
    fits = values.ndim == len(sizes) and all(n in sizes for n, sizes in zip(values.shape, allowed, strict=True))
    if not fits or values.dtype.kind not in "bf":
        raise InputError(f"{what}: the shape {values.shape} does not fit the model.")
    if not np.isfinite(values).all():
        raise InputError(f"{what}: a value is missing or is not a finite number.")


def _check_reported(model: ReportedModel) -> None:
    for channel in model.channels:
        points = 0 if channel.curve_spend is None else channel.curve_spend.size
        _check_array(f"the curve of {channel.name}", channel.curve_spend, points)
        _check_array(f"the curve of {channel.name}", channel.curve_response, points)


def _check_rows(model: Mmm) -> None:
    calendar, geos = model.calendar, model.geo_count
    limits.check_size(geos=geos, periods=calendar.periods, channels=len(model.channels))
    _check_names("geo", model.geos)
    if not 0 <= calendar.training_start < calendar.training_stop <= calendar.periods or calendar.period_days < 1:
        raise InputError("the training dates do not lie within the rows.")
    _check_array("the outcome's scale", model.outcome_scale, geos)
    if (model.outcome_scale <= 0).any():
        raise InputError(f"the outcome is never above zero{_in_geo(model, int(model.outcome_scale.argmin()))}.")
    _check_array("the revenue per unit of outcome", model.value_per_outcome, geos, calendar.periods)
    for channel in model.channels:
        _check_channel(model, channel)
    if model.observations is not None:
        _check_observations(model.observations, geos, calendar.training_stop - calendar.training_start)


def _in_geo(model: Mmm, geo: int) -> str:
    return f" in {model.geos[geo]}" if model.geos else ""


def _check_channel(model: Mmm, channel: Channel) -> None:
    for what, values in (("spend", channel.spend), ("media", channel.media), ("frequency", channel.frequency)):
        _check_array(f"the {what} of {channel.name}", values, model.geo_count, model.calendar.periods)
        if values is not None and (values < 0).any():
            geo, row = map(int, np.argwhere(values < 0)[0])
            place = f"on {model.calendar.first_day(row)}{_in_geo(model, geo)}"
            raise InputError(f"the {what} of {channel.name} is negative {place}.")
    _check_array(f"the scale of {channel.name}", channel.media_scale, model.geo_count)
    adstock = channel.adstock
    limits.at_most(adstock.length, limits.PERIODS + 1, "adstock lags")
    spans = adstock.kind != "binomial" or adstock.span >= adstock.length
    if (channel.media_scale <= 0).any() or not 0 <= adstock.lead < adstock.length or not spans:
        raise InputError(f"the scale or the adstock of {channel.name} is not valid.")


def _check_observations(rows: Observations, geos: int, periods: int) -> None:
    _check_array("the outcome", rows.scaled, geos, periods)
    _check_array("the outcome's offset", rows.offset, geos)
    _check_array("the row weights", rows.row_weights, geos, periods)
    _check_array("the holdout", None if rows.holdout is None else rows.holdout.astype(float), geos, periods)
    for term in rows.baseline:
        _check_array(f"the {term.name}", term.design, (1, geos), periods, len(term.labels))


def _expected_sizes(model: Mmm) -> dict[str, tuple[int | tuple[int, ...], ...]]:
    """The shape of one draw of each parameter that the model may have."""
    shared_or_own, calendar = (1, model.geo_count), model.calendar
    keys = [NOISE_SD, NOISE_DF, *(channel.key(name) for channel in model.channels for name in channel.parameters)]
    sizes: dict[str, tuple[int | tuple[int, ...], ...]] = dict.fromkeys(keys, (shared_or_own,))
    sizes[MEDIA_MULTIPLIER] = (shared_or_own, calendar.periods)
    sizes[ROW_LOG_LIKELIHOOD] = (model.geo_count, calendar.training_stop - calendar.training_start)
    terms = model.observations.baseline if model.observations else ()
    return sizes | {term.name: (shared_or_own, len(term.labels)) for term in terms}


def _check_specification(model: Mmm, specification: Specification) -> None:
    shapes: dict[str, tuple[int, ...]] = {}
    expected = _expected_sizes(model)
    limits.at_most(sum(int(np.prod(each.shape)) for each in specification.variables), limits.ROWS, "parameters")
    for variable in specification.variables:
        given = {*variable.constants, *variable.parents}
        if given != set(ARGUMENTS.get(variable.distribution, ("",))) or {*variable.parents.values()} - shapes.keys():
            raise InputError(f"the prior on {variable.name} is incomplete.")
        inputs = [each.shape for each in variable.constants.values()] + [*map(shapes.get, variable.parents.values())]
        if np.broadcast_shapes(variable.shape, *filter(None, inputs)) != variable.shape or variable.name in shapes:
            raise InputError(f"the prior on {variable.name} does not fit the model.")
        if variable.name in expected:
            _check_array(f"the prior on {variable.name}", np.zeros(variable.shape), *expected[variable.name])
        shapes[variable.name] = variable.shape


def _check_draws(model: Mmm, draws: Draws) -> None:
    if missing := [key for c in model.channels for key in map(c.key, c.parameters) if key not in draws.values]:
        raise InputError(f"there are no draws of {missing[0]}.")
    limits.check_size(draws=draws.count)
    if not draws.count or draws.chains < 1 or draws.count % draws.chains:
        raise InputError("the model has no draws, or its chains differ in length.")
    expected = _expected_sizes(model)
    for key, values in draws.values.items():
        _check_array(f"the draws of {key}", values, draws.count, *expected.get(key, values.shape[1:]))
        if key in expected and (allowed := RANGES.get(key.partition("[")[0])) and not allowed[1](values).all():
            raise InputError(f"the draws of {key} must be {allowed[0]}, but one is {values[~allowed[1](values)][0]:g}.")
