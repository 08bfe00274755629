"""What the model predicts for a test (y_rep). Checks, routes, plots and the planner all come through here."""

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Indices
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import Flight, FlightError, lay_flight
from calibration.core.mmm.model import MEDIA_MULTIPLIER, Contrast, Mmm
from calibration.core.mmm.response import evaluate
from calibration.core.policy import Policy
from calibration.core.weighted import representatives

Values = dict[str, Array]


def tested_total(test: Experiment, flight: Flight) -> float:
    """The flight's total under the test's treatment: a holdout removes the tested spend."""
    if test.quantity in ("CONTRIBUTION", "ROAS"):
        return flight.usual * (1 - flight.placement_share)
    if flight.change:
        return flight.usual + flight.change
    if test.quantity == "INTERVAL_LIFT":
        raise FlightError("an interval lift needs its change in spend")
    return flight.usual * (1 + Policy.marginal_step * flight.placement_share)


def contrasts_between(model: Mmm, flight: Flight, high: float, low: float, scale: float = 1.0) -> tuple[Contrast, ...]:
    """The effect over the window of one flight total against another, in the tested geos' own outcome."""
    geos = np.array(flight.geos)
    value = np.outer(model.outcome_scale[geos], np.full(len(flight.rows), scale * flight.market_share))
    if model.value_per_outcome is not None:
        value = value * model.value_per_outcome[np.ix_(geos, np.clip(flight.rows, 0, model.calendar.periods - 1))]

    # A part row counts by days, but only once: the flight's spend in it is already a part, and all of that
    # spend's effect in the same row falls inside the window. Only carryover into a part row is cut to its days.
    touched = flight.in_window > 0
    last = np.flatnonzero(touched)[-1]
    by_days = np.where(np.arange(len(touched)) == last, flight.in_window, touched)
    splits_last_row = flight.in_flight[last] > 0 and flight.in_window[last] < 1

    contrasts = []
    for path in flight.paths:
        media_scale = path.channel.media_scale[geos, None]
        upper, lower = ((path.around + total * path.shape) / media_scale for total in (high, low))
        whole = Contrast(
            path.channel.name, flight.geos, int(flight.rows[0]), upper, lower, value * by_days, path.frequency
        )
        if splits_last_row:
            earlier = np.where(np.arange(len(touched)) < last, upper, lower)
            contrasts += [replace(whole, high=earlier), replace(whole, low=earlier, weights=value * touched)]
        else:
            contrasts.append(whole)
    return tuple(contrasts)


def arm_contrasts(model: Mmm, test: Experiment, flight: Flight) -> tuple[Contrast, ...]:
    tested = tested_total(test, flight)
    high, low = (flight.usual, tested) if test.quantity in ("CONTRIBUTION", "ROAS") else (tested, flight.usual)
    if test.quantity in ("CONTRIBUTION", "INTERVAL_LIFT"):
        return contrasts_between(model, flight, high, low)
    if not flight.paid:
        raise FlightError("a channel without spend has no return on spend")
    return contrasts_between(model, flight, high, low, 1 / ((high - low) * flight.market_share))


def contrasts_of(model: Mmm, test: Experiment) -> tuple[tuple[Contrast, ...], ...]:
    """For each arm of an aligned test, the contrasts whose sum is its prediction."""
    return tuple(arm_contrasts(model, test, lay_flight(model, test, arm)) for arm in test.arms)


def by_geo(model: Mmm, values: Values, contrasts: tuple[Contrast, ...]) -> Array:
    """(S, tested geos)."""
    return np.sum([evaluate(model, values, contrast) for contrast in contrasts], axis=0)


def predict(model: Mmm, values: Values, test: Experiment) -> Array:
    """(S, arms), in the quantity that the test states."""
    return np.column_stack([by_geo(model, values, arm).sum(axis=1) for arm in contrasts_of(model, test)])


def response_at(model: Mmm, values: Values, flight: Flight, totals: Array) -> Array:
    """(S, totals): the effect over the window of each flight total against none."""
    effects = (by_geo(model, values, contrasts_between(model, flight, total, 0.0)) for total in totals)
    return np.column_stack([effect.sum(axis=1) for effect in effects])


def select_draws(model: Mmm, values: Values, channels: tuple[str, ...], draws: Indices) -> Values:
    """Some draws of what these channels' curves need."""
    keys = [model.channel(name).key(parameter) for name in channels for parameter in model.channel(name).parameters]
    return {key: values[key][draws] for key in (*keys, MEDIA_MULTIPLIER) if key in values}


def carryover_share(model: Mmm, values: Values, weights: Array, test: Experiment) -> float | None:
    """The share of the flight's whole effect that falls inside the test's window."""
    tail = max(model.channel(name).adstock.length for name in test.channels) * model.calendar.period_days
    sample = select_draws(model, values, test.channels, representatives(weights, 100))
    inside, whole = (
        float(np.abs(predict(model, sample, each).mean(axis=0)).sum())
        for each in (test, replace(test, cooldown_days=test.cooldown_days + tail))
    )
    return min(inside / whole, 1.0) if whole else None
