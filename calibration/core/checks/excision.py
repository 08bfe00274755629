"""Check 0, second half: a flight inside the training dates must not count both as rows and as a test."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from calibration.core.base import Array, Mask
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import geo_indices, row_shares
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.response import lag_weights
from calibration.core.mmm.rows import can_score_rows, row_log_likelihood
from calibration.core.policy import Policy
from calibration.core.state import Absorbed, Excision, State
from calibration.core.weighted import quantile


def tail_lag(model: Mmm, values: dict[str, Array], weights: Array, test: Experiment, policy: Policy) -> int:
    """L: the periods after a flight that its carryover needs, in nearly all draws."""
    geos = list(geo_indices(model, test.geos))
    lags = [0]
    for channel in map(model.channel, test.channels):
        by_lag = lag_weights(channel, values)
        reached = np.cumsum(by_lag[:, geos] if by_lag.shape[1] > 1 else by_lag, axis=2)
        first = np.argmax(reached >= policy.tail_mass * reached[:, :, -1:], axis=2).astype(float)
        if len(first) == len(weights):
            # A quantile that falls exactly between two lags is rounded up.
            first = quantile(first, weights, min(policy.tail_quantile + 1e-9, 1.0))
        lags.append(int(first.max()) - channel.adstock.lead)
    return max(lags)


def excision_window(state: State, weights: Array, test: Experiment, policy: Policy) -> Excision | None:
    """None if neither the flight nor its tail touches the training dates."""
    model, draws = state.curves()
    first, last = model.calendar.training_dates
    if test.start > last:
        return None
    lag = tail_lag(model, draws.values, weights, test, policy)
    end = test.end + timedelta(days=lag * model.calendar.period_days)
    return Excision("excise", test.start, end, lag, test.geos if model.geos else ()) if end >= first else None


def joint_obstacle(model: Mmm, test: Experiment, refits: bool) -> str:
    """Why the flight cannot be modelled jointly; blank if it can."""
    first, last = model.calendar.training_dates
    if not refits:
        return "it needs a refit"
    if not (model.geos and test.geos and test.control_geos):
        return "it needs a geo model, with the tested and the control geos named"
    if test.start < first or test.window_end > last:
        return "it needs the whole window inside the training dates"
    return ""


def window_rows(model: Mmm, window: Excision) -> Mask:
    """(G, training periods): the rows that the window touches, in the tested and any control geos."""
    calendar = model.calendar
    periods = row_shares(calendar, np.arange(calendar.training_start, calendar.training_stop), window.start, window.end)
    rows = np.zeros((model.geo_count, len(periods)), dtype=bool)
    rows[list(geo_indices(model, window.geos + window.control_geos))] = periods > 0
    return rows


def rows_in_mode(model: Mmm, absorbed: Iterable[Absorbed], mode: str) -> Mask:
    rows = np.zeros((model.geo_count, model.calendar.training_stop - model.calendar.training_start), dtype=bool)
    for entry in absorbed:
        if entry.excision is not None and entry.excision.mode == mode:
            rows |= window_rows(model, entry.excision)
    return rows


def row_weights(model: Mmm, absorbed: Iterable[Absorbed]) -> Array:
    """(G, training periods): each row's weight in the likelihood. Held-out and excised rows have none."""
    weights = (~rows_in_mode(model, absorbed, "excise")).astype(float)
    rows = model.observations
    if rows is not None and rows.row_weights is not None:
        weights *= rows.row_weights
    if rows is not None and rows.holdout is not None:
        weights *= ~rows.holdout
    return weights


def removal_log_weights(state: State, removed: Array) -> Array | None:
    """(S,) log weights that take these row weights out of the fit; None if rows cannot be scored."""
    model, draws = state.curves()
    log_weights = np.zeros(draws.count)
    if not removed.any():
        return log_weights
    fit = state.fit
    if fit is None or fit.count == 1 or not can_score_rows(model, fit.values):
        return None
    for geo in np.flatnonzero(removed.any(axis=1)):
        periods = removed[geo] > 0
        log_weights -= row_log_likelihood(model, fit.values, int(geo))[:, periods] @ removed[geo, periods]
    return log_weights
