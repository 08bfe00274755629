"""Where the summary update and R5 take a prediction: the normal update, mixed with no update if flagged."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array
from calibration.core.belief import Belief
from calibration.core.state import Vague
from calibration.core.term import Term, experiment_share
from calibration.core.weighted import moments


@dataclass(frozen=True)
class Target:
    mean: Array
    covariance: Array
    experiment_weight: float


def target_of(belief: Belief, term: Term, vague: Vague | None) -> Target:
    total = belief.covariance + term.covariance
    gain = np.linalg.solve(total, belief.covariance).T
    mean = belief.mean + gain @ (term.estimate - belief.mean)
    covariance = gain @ term.covariance
    evidence = Term(term.estimate, total).log_likelihood(belief.mean[None])
    weight = float(experiment_share(evidence, vague)[0])
    gap = mean - belief.mean
    return Target(
        mean=belief.mean + weight * gap,
        covariance=weight * covariance + (1 - weight) * belief.covariance + weight * (1 - weight) * np.outer(gap, gap),
        experiment_weight=weight,
    )


def has_one_sign(theta: Array) -> bool:
    """Whether each arm's draws all lie on one side of zero."""
    return bool(np.all((theta > 0).all(axis=0) | (theta < 0).all(axis=0)))


def turns_around(belief: Belief, target: Target) -> bool:
    return bool(np.any(belief.mean * target.mean <= 0))


def matched_draws(belief: Belief, target: Target, weights: Array) -> Array:
    """(S, A): the draws, in the same order, with the target's mean and covariance."""
    theta = belief.theta
    if len(theta) == 1:
        return target.mean[None]
    if theta.shape[1] == 1 and has_one_sign(theta):
        return _power_match(theta[:, 0], weights, float(target.mean[0]), float(np.sqrt(target.covariance[0, 0])))
    root, inverse_root = _power(belief.covariance, 0.5), _power(belief.covariance, -0.5)
    stretch = root @ _power(inverse_root @ target.covariance @ inverse_root, 0.5) @ inverse_root
    moved = target.mean + (theta - belief.mean) @ stretch.T
    # A draw that the straight line would take through zero stops just short of it.
    return np.where(moved * theta > 0, moved, 0.01 * theta) if has_one_sign(theta) else moved


def _power_match(theta: Array, weights: Array, mean: float, sd: float) -> Array:
    """a · |theta|^b, which unlike a straight line cannot take a draw through zero."""
    from scipy.optimize import brentq

    logs = np.log(np.abs(theta))
    logs -= logs.max()

    def excess_spread(power: float) -> float:
        powered = moments(np.exp(power * logs), weights)
        return powered.sd / powered.mean - sd / abs(mean)

    most = 20.0
    powered = np.exp((brentq(excess_spread, 0, most) if excess_spread(0) < 0 < excess_spread(most) else 1) * logs)
    return (powered * mean / (weights @ powered))[:, None]


def _power(matrix: Array, exponent: float) -> Array:
    """Of a covariance, which arms that move together make singular."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    kept = values > 1e-10 * values.max()
    return (vectors[:, kept] * values[kept] ** exponent) @ vectors[:, kept].T
