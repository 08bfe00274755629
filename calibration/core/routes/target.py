"""Where the summary update and R5 take a prediction: the normal update, mixed with no update if flagged."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array
from calibration.core.belief import Belief
from calibration.core.state import Vague
from calibration.core.term import Term, experiment_share
from calibration.core.weighted import covariance_map, mean_and_covariance, moments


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
    if not has_one_sign(theta):
        return target.mean + (theta - belief.mean) @ covariance_map(belief.covariance, target.covariance).T
    sizes = np.abs(theta) if theta.shape[1] == 1 else _correlated_sizes(theta, weights, target)
    sds = np.sqrt(np.diag(target.covariance))
    return np.column_stack([_power_match(sizes[:, arm], weights, target.mean[arm], sd) for arm, sd in enumerate(sds)])


def _correlated_sizes(theta: Array, weights: Array, target: Target) -> Array:
    """|theta| with the spread of the target's lognormal. A straight line would take one arm's draws through zero."""
    logs = np.log(np.abs(theta))
    centre, covariance = mean_and_covariance(logs, weights)
    relative = target.covariance / np.outer(target.mean, target.mean)
    wanted = np.sign(relative) * np.log1p(np.abs(relative))
    return np.exp((logs - centre) @ covariance_map(covariance, wanted).T)


def _power_match(sizes: Array, weights: Array, mean: float, sd: float) -> Array:
    """a · size^b, which unlike a straight line cannot take a draw through zero."""
    from scipy.optimize import brentq

    logs = np.log(sizes)
    logs -= logs.max()

    def excess_spread(power: float) -> float:
        powered = moments(np.exp(power * logs), weights)
        return powered.sd / powered.mean - sd / abs(mean)

    most = 20.0
    powered = np.exp((brentq(excess_spread, 0, most) if excess_spread(0) < 0 < excess_spread(most) else 1) * logs)
    return powered * mean / (weights @ powered)
