"""Check 6: does the new version predict rows that it has not seen as well as its parent?"""

import hashlib

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Mask
from calibration.core.checks.excision import row_weights, rows_in_mode
from calibration.core.diagnostics import normalise, pareto_smooth
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.rows import can_predict_rows, can_score_rows, row_log_likelihood, row_means
from calibration.core.policy import Policy
from calibration.core.record import PostCheck
from calibration.core.state import State
from calibration.core.summary import draw_weights

CACHE_PREFIX = "row_scores:"
SCORED_DRAWS = 1000
# Leaving out a row whose ratios stay within this factor of the typical one needs no smoothing.
MILD_LOG_RATIO = np.log(20)


def compare(parent: State, child: State, policy: Policy) -> tuple[PostCheck, State]:
    """The post-check, and the child with its scores kept for the next cycle."""
    if obstacle := _obstacle(parent, child):
        return PostCheck("not_run", obstacle), child
    model, _ = child.curves()
    absorbed = parent.absorbed + child.absorbed
    rows = _scored_rows(model) & ~rows_in_mode(model, absorbed, "excise") & ~rows_in_mode(model, absorbed, "joint")
    if rows.sum() < 2:
        return PostCheck("not_run", "No rows are left that both versions can be scored on."), child

    child = with_scores(child)
    (elpd_before, error_before), (elpd_after, error_after) = (
        state.cache[_cache_key(state)][:, rows] for state in (with_scores(parent), child)
    )
    change = float(np.sum(elpd_after - elpd_before))
    se = float(np.sqrt(rows.sum() * np.var(elpd_after - elpd_before, ddof=1)))
    if not np.isfinite(change + se):
        return PostCheck("not_run", "Some rows have no finite likelihood."), child
    degraded = change < -policy.elpd_drop and change < -policy.elpd_drop_ses * se
    held_out = _holdout(model) is not None
    verdict = "fell" if degraded else "held"
    where = f"{rows.sum():,} held-out rows" if held_out else f"{rows.sum():,} rows, each left out in turn"
    check = PostCheck(
        status="failed" if degraded else "passed",
        text=f"Accuracy {verdict} on {where}: elpd changed by {change:+.1f} ± {se:.1f}.",
        method="holdout" if held_out else "psis_loo",
        rows=int(rows.sum()),
        elpd_change=change,
        elpd_change_se=se,
        rmse_before=_rmse(error_before),
        rmse_after=_rmse(error_after),
    )
    return check, child


def can_score(state: State) -> bool:
    fit = state.fit
    return (
        isinstance(state.model, Mmm) and fit is not None and fit.count > 1 and can_score_rows(state.model, fit.values)
    )


def with_scores(state: State) -> State:
    """The state with each row's held-out log density and error in its cache."""
    key = _cache_key(state)
    if key in state.cache:
        return state
    others = {name: value for name, value in state.cache.items() if not name.startswith(CACHE_PREFIX)}
    return replace(state, cache={**others, key: _row_scores(state)})


def _obstacle(parent: State, child: State) -> str:
    if not isinstance(child.model, Mmm):
        return "The model has no outcome rows."
    if child.per_channel:
        return "The draws were moved without a refit, so they no longer fit the baseline."
    if not (can_score(parent) and can_score(child)):
        return "The model's file does not let us compute the likelihood of its rows."
    return ""


def _cache_key(state: State) -> str:
    """Names the fit and its weights, so that scores never outlive them."""
    digest = hashlib.blake2b(digest_size=12)
    for _, values in sorted(state.fit.values.items() if state.fit else ()):
        digest.update(values[:2].tobytes())
    if state.log_weights is not None:
        digest.update(state.log_weights.tobytes())
    return CACHE_PREFIX + digest.hexdigest()


def _holdout(model: Mmm) -> Mask | None:
    rows = model.observations
    return rows.holdout if rows is not None and rows.holdout is not None and rows.holdout.any() else None


def _scored_rows(model: Mmm) -> Mask:
    holdout, rows = _holdout(model), model.observations
    if holdout is None or rows is None:
        return row_weights(model, ()) > 0
    return holdout if rows.row_weights is None else holdout & (rows.row_weights > 0)


def _row_scores(state: State) -> Array:
    """(2, G, training periods): the log density and the error of each row when it is not in the fit."""
    model, draws = state.curves()
    step = max(1, draws.count // SCORED_DRAWS)
    values = {key: np.ascontiguousarray(value[::step]) for key, value in (state.fit or draws).values.items()}
    log_weights = np.log(np.maximum(draw_weights(state)[::step], np.finfo(float).tiny))
    fitted_weight, scored = row_weights(model, state.absorbed), _scored_rows(model)
    observations = model.observations if can_predict_rows(model, values) else None

    scores = np.full((2, *scored.shape), np.nan)
    for geo in map(int, np.flatnonzero(scored.any(axis=1))):
        periods = scored[geo]
        means = row_means(model, values, geo) if observations else None
        log_likelihood = row_log_likelihood(model, values, geo, means)[:, periods]
        weights = _leave_one_out_weights(log_weights, log_likelihood * fitted_weight[geo, periods])
        peak = log_likelihood.max(axis=0)
        with np.errstate(divide="ignore"):
            scores[0, geo, periods] = peak + np.log((weights * np.exp(log_likelihood - peak)).sum(axis=0))
        if observations and means is not None:
            error = observations.scaled[geo, periods] - (weights * means[:, periods]).sum(axis=0)
            scores[1, geo, periods] = error * model.outcome_scale[geo]
    return scores


def _leave_one_out_weights(log_weights: Array, log_likelihood: Array) -> Array:
    ratios = log_weights[:, None] - log_likelihood
    weights = normalise(ratios)
    for row in np.flatnonzero(log_likelihood.mean(axis=0) - log_likelihood.min(axis=0) > MILD_LOG_RATIO):
        weights[:, row], _ = pareto_smooth(ratios[:, row])
    return weights


def _rmse(errors: Array) -> float | None:
    return float(np.sqrt(np.mean(np.square(errors)))) if np.isfinite(errors).all() else None
