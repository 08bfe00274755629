"""MCMC and importance-sampling diagnostics. The only module that imports ArviZ, which takes a second to load."""

from typing import Any

import numpy as np

from calibration.core.base import Array, Frozen

# Weights this close to equal cannot degenerate, whatever shape their tail has.
CONSTANT_LOG_RANGE = 0.01


class Smoothed(Frozen, frozen=True):
    """Pareto-smoothed weights that sum to one. An unfittable tail leaves them raw, with an infinite k."""

    weights: Array
    pareto_k: float
    ess: float
    constant: bool = False


def _arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def rhat(draws: Array) -> Array:
    """Rank-normalised split R-hat of (chains, draws, ...)."""
    return np.asarray(_arviz().rhat(draws, chain_axis=0, draw_axis=1))


def bulk_ess(draws: Array) -> Array:
    return np.asarray(_arviz().ess(draws, chain_axis=0, draw_axis=1, method="bulk"))


def tail_ess(draws: Array) -> Array:
    return np.asarray(_arviz().ess(draws, chain_axis=0, draw_axis=1, method="tail", prob=0.05))


def mean_ess(draws: Array) -> Array:
    return np.asarray(_arviz().ess(draws, chain_axis=0, draw_axis=1, method="mean"))


def normalise(log_weights: Array) -> Array:
    """Weights that sum to one along the first axis."""
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return weights / weights.sum(axis=0)


def is_constant(log_weights: Array) -> bool:
    return bool(np.ptp(log_weights) < CONSTANT_LOG_RANGE)


def pareto_smooth(log_weights: Array, r_eff: float = 1.0) -> tuple[Array, float]:
    """Smoothed weights and k, from (S,) log weights."""
    with np.errstate(all="ignore"):
        try:
            smoothed, k = _arviz().psislw(-log_weights, r_eff=r_eff)  # it expects a log likelihood, and negates it
        except (ValueError, IndexError):
            return normalise(log_weights), np.inf
        if np.isfinite(k) and not np.isnan(smoothed).any():
            return normalise(smoothed), float(k)
        return normalise(log_weights), np.inf


def smooth(log_weights: Array, chains: int) -> Smoothed:
    """PSIS, with the effective sample size scaled by the weights' own MCMC efficiency."""
    count = len(log_weights)
    if not np.isfinite(log_weights.max()):
        return Smoothed(np.full(count, np.nan), np.inf, 0.0)
    raw = normalise(log_weights)
    if is_constant(log_weights):
        return Smoothed(raw, 0.0, float(count), constant=True)
    r_eff = float(mean_ess((raw / raw.max()).reshape(chains, -1))) / count
    if not r_eff > 0:
        return Smoothed(raw, np.inf, 0.0)
    weights, k = pareto_smooth(log_weights, r_eff)
    return Smoothed(weights, k, r_eff / float(weights @ weights))
