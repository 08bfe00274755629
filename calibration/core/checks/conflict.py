"""Check 4: is a result further from the model's prediction than chance explains, given how many were tried?"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtrc, ndtri

from calibration.core.base import Array, Mask
from calibration.core.checks.double_counting import share_geos
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.record import Conflict
from calibration.core.term import Term


def score(term: Term, mean: Array, covariance: Array) -> tuple[float, float]:
    """z and its two-sided p. Arms are scored together, and their z is the normal score of p."""
    gap = term.estimate - mean
    distance = float(gap @ np.linalg.solve(covariance + term.covariance, gap))
    p = float(chdtrc(len(gap), distance))
    if len(gap) == 1:
        return float(np.sign(gap[0]) * np.sqrt(distance)), p
    return float(-ndtri(p / 2) if p > 1e-300 else np.sqrt(distance)), p


def step_up_line(m: int, policy: Policy, procedure: str) -> Array:
    """The largest p that is flagged at each rank."""
    ranks = np.arange(1, m + 1)
    return ranks / max(m, 1) * policy.false_discovery_rate / (np.sum(1 / ranks) if procedure == "BY" and m else 1.0)


def flags(scores: Sequence[tuple[float, float]], policy: Policy, procedure: str) -> Mask:
    """Which of a cycle's (z, p) are flagged."""
    z, p = np.reshape(scores, (-1, 2)).T
    if len(z) < 2:
        return np.abs(z) > policy.z_limit
    ordered = np.sort(p)
    return p <= ordered[ordered <= step_up_line(len(p), policy, procedure)].max(initial=-1.0)


def concurrent(one: Experiment, other: Experiment) -> bool:
    return one.start <= other.window_end and other.start <= one.window_end


def describe(tests: Sequence[Experiment], policy: Policy, procedure: str) -> Conflict:
    m = len(tests)
    if m < 2:
        return Conflict("single", m)
    entangled = any(concurrent(*pair) or share_geos(*pair) for pair in combinations(tests, 2))
    return Conflict(
        "BY" if procedure == "BY" else "BH",
        m,
        suggest_by=entangled and procedure != "BY",
        bh_line=tuple(step_up_line(m, policy, "BH").tolist()),
        by_line=tuple(step_up_line(m, policy, "BY").tolist()),
    )
