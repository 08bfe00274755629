"""How well each draw accounts for the outcome rows, one geo at a time so that memory stays small."""

import numpy as np
from scipy.special import gammaln, log_ndtr

from calibration.core.base import Array
from calibration.core.mmm.model import NOISE_DF, NOISE_SD, ROW_LOG_LIKELIHOOD, Mmm, Observations
from calibration.core.mmm.response import effect_rows

Values = dict[str, Array]


def can_predict_rows(model: Mmm, values: Values) -> bool:
    rows = model.observations
    if rows is None:
        return False
    noise = (NOISE_SD, NOISE_DF) if rows.noise == "student_t" else (NOISE_SD,)
    return all(key in values for key in (*noise, *(term.name for term in rows.baseline)))


def can_score_rows(model: Mmm, values: Values) -> bool:
    return ROW_LOG_LIKELIHOOD in values or can_predict_rows(model, values)


def _of_geo(cells: Array, geo: int) -> Array:
    """From draws shaped (S, g, ...)."""
    return cells[:, geo if cells.shape[1] > 1 else 0]


def _observations(model: Mmm) -> Observations:
    if model.observations is None:
        raise ValueError("the model has no outcome rows")
    return model.observations


def row_means(model: Mmm, values: Values, geo: int) -> Array:
    """(S, training periods), in scaled outcome."""
    means = sum(effect_rows(model, values, channel.name, geo) for channel in model.channels)
    means = np.asarray(means)[:, model.calendar.training]
    for term in _observations(model).baseline:
        means = means + _of_geo(values[term.name], geo) @ term.design[geo if len(term.design) > 1 else 0].T
    return means


def row_log_likelihood(model: Mmm, values: Values, geo: int, means: Array | None = None) -> Array:
    """(S, training periods), before row weights."""
    if not can_predict_rows(model, values):
        return np.asarray(values[ROW_LOG_LIKELIHOOD][:, geo], dtype=float)
    rows = _observations(model)
    means = row_means(model, values, geo) if means is None else means
    sd = _of_geo(values[NOISE_SD], geo)[:, None]
    squared = np.square((rows.scaled[geo] - means) / sd)
    if rows.noise == "student_t":
        df = _of_geo(values[NOISE_DF], geo)[:, None]
        constant = gammaln((df + 1) / 2) - gammaln(df / 2) - 0.5 * np.log(df * np.pi)
        return constant - np.log(sd) - (df + 1) / 2 * np.log1p(squared / df)
    normal = -0.5 * squared - np.log(sd * np.sqrt(2 * np.pi))
    if rows.noise == "normal":
        return normal
    above_lower = 0.0 if rows.lower is None else log_ndtr((means - rows.lower) / sd)
    above_upper = -np.inf if rows.upper is None else log_ndtr((means - rows.upper) / sd)
    return normal - above_lower - np.log1p(-np.exp(above_upper - above_lower))
