"""The outcome against the model's account of it, summed over geos."""

import numpy as np

from calibration.core.mmm.model import Mmm
from calibration.core.mmm.rows import can_predict_rows, row_means
from calibration.core.record import FitPlot
from calibration.core.state import State
from calibration.core.summary import draw_weights, figures
from calibration.core.weighted import representatives

PLOTTED_DRAWS = 200


def fit_plot(state: State) -> FitPlot | None:
    model, fit = state.model, state.fit
    if not isinstance(model, Mmm) or fit is None or model.observations is None:
        return None
    if not can_predict_rows(model, fit.values):
        return None
    rows, calendar = model.observations, model.calendar
    draws = representatives(draw_weights(state), PLOTTED_DRAWS)
    values = {key: value[draws] for key, value in fit.values.items()}
    known = np.ones(rows.scaled.shape, dtype=bool) if rows.row_weights is None else rows.row_weights > 0
    actual, fitted = np.zeros(known.shape[1]), np.zeros((len(draws), known.shape[1]))
    for geo in range(model.geo_count):
        value = 1.0 if model.value_per_outcome is None else model.value_per_outcome[geo, calendar.training]
        scale, offset = model.outcome_scale[geo] * value, rows.offset[geo] * value
        actual += np.where(known[geo], rows.scaled[geo] * scale + offset, 0.0)
        fitted += np.where(known[geo], row_means(model, values, geo) * scale + offset, 0.0)

    shown = np.flatnonzero(known.any(axis=0))
    actual, fitted = actual[shown], fitted[:, shown]
    unexplained = np.mean(np.square(actual - fitted.mean(axis=0))) / (actual.var() or 1.0)
    return FitPlot(
        dates=tuple(calendar.first_day(calendar.training_start + int(row)) for row in shown),
        actual=tuple(actual.tolist()),
        fitted=figures(fitted),
        r_squared=float(1 - unexplained),
    )
