"""How a test enters: its likelihood in theta, the model's prediction for it, and the robust mixture."""

import numpy as np
from scipy.special import gammaln, logsumexp

from calibration.core.base import Array, Frozen
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.state import Vague

LOG_TWO_PI = float(np.log(2 * np.pi))


class Term(Frozen, frozen=True):
    """A Normal, or with `df` a Student-t, over the test's A arms."""

    estimate: Array  # (A,)
    covariance: Array  # (A, A); the scale matrix of a Student-t
    df: float | None = None

    def log_likelihood(self, theta: Array) -> Array:
        """(S,) from theta shaped (S, A)."""
        arms = len(self.estimate)
        root = np.linalg.cholesky(self.covariance)
        distance = np.square((theta - self.estimate) @ np.linalg.inv(root).T).sum(axis=1)
        log_scale = np.log(np.diag(root)).sum()
        if self.df is None:
            return -0.5 * (distance + arms * LOG_TWO_PI) - log_scale
        constant = gammaln((self.df + arms) / 2) - gammaln(self.df / 2) - arms / 2 * np.log(self.df * np.pi)
        return constant - log_scale - (self.df + arms) / 2 * np.log1p(distance / self.df)


def term_of(test: Experiment, policy: Policy) -> Term:
    """The likelihood of an aligned test."""
    se = np.array([arm.se for arm in test.arms])
    shared = policy.arm_correlation * np.outer(se, se) if test.control_se is None else test.control_se**2
    # Dividing a cut's lift by its negative change turns its share of the control's error around.
    signs = [-1 if test.quantity == "MROAS" and arm.is_cut else 1 for arm in test.arms]
    covariance = np.where(np.eye(len(se), dtype=bool), se**2, shared * np.outer(signs, signs))
    heavy_tailed = test.quantity == "INTERVAL_LIFT" or len(se) > 1
    df = (test.df or policy.lift_df) if heavy_tailed else None
    return Term(np.array([arm.estimate for arm in test.arms]), covariance, df)


def vague_part(theta: Array, weights: Array, policy: Policy) -> Vague:
    """The constant that a flagged test is mixed with, from the parent's predictions (S, A)."""
    log_size = np.log(np.maximum(np.abs(theta), np.finfo(float).tiny))
    log_centre = weights @ log_size
    scores = (log_size - log_centre) / policy.vague_sd
    log_density = (-0.5 * (scores**2 + LOG_TWO_PI) - np.log(policy.vague_sd) - log_centre).sum(axis=1)
    return Vague(policy.robust_weight, float(logsumexp(log_density, b=weights)), tuple(np.exp(log_centre).tolist()))


def mix(log_likelihood: Array, vague: Vague | None) -> Array:
    """The log of what the test contributes: its likelihood, or the robust mixture if it is flagged."""
    if vague is None:
        return log_likelihood
    return np.logaddexp(np.log(vague.test_weight) + log_likelihood, np.log1p(-vague.test_weight) + vague.log_density)


def experiment_share(log_likelihood: Array, vague: Vague | None) -> Array:
    """The share of the mixture that comes from the test. Its posterior mean is the experiment weight."""
    if vague is None:
        return np.ones_like(log_likelihood)
    return np.exp(np.log(vague.test_weight) + log_likelihood - mix(log_likelihood, vague))
