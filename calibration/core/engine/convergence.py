"""Check 5 for a refit: have the chains converged?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array, Mask
from calibration.core.diagnostics import bulk_ess, rhat, tail_ess
from calibration.core.policy import Policy


@dataclass(frozen=True)
class Convergence:
    """The worst of each figure. Headline quantities are each channel's ROAS and each test's prediction."""

    rhat: float
    bulk_ess: float
    tail_ess: float
    parameter_rhat: float
    divergences: float  # as a share of the draws

    def worst_with(self, other: "Convergence") -> "Convergence":
        return Convergence(
            max(self.rhat, other.rhat),
            min(self.bulk_ess, other.bulk_ess),
            min(self.tail_ess, other.tail_ess),
            max(self.parameter_rhat, other.parameter_rhat),
            max(self.divergences, other.divergences),
        )

    def faults(self, policy: Policy) -> list[str]:
        least, limit = policy.min_ess, policy.parameter_rhat_limit
        found = {
            f"r-hat reached {self.rhat:.3f} (limit {policy.rhat_limit:g})": self.rhat > policy.rhat_limit,
            f"bulk ESS was {self.bulk_ess:,.0f} (least {least:,.0f})": self.bulk_ess < least,
            f"tail ESS was {self.tail_ess:,.0f} (least {least:,.0f})": self.tail_ess < least,
            f"a parameter's r-hat reached {self.parameter_rhat:.3f} (limit {limit:g})": self.parameter_rhat > limit,
            f"{self.divergences:.1%} of the draws diverged (limit {policy.divergence_limit:.1%})": (
                self.divergences > policy.divergence_limit
            ),
        }
        return [text for text, failed in found.items() if failed]


def assess(headlines: Array, parameters: Mapping[str, Array], diverged: Mask) -> Convergence:
    """`headlines` is (S, n). All draws come chain after chain, in the layout of `diverged`."""
    everything = np.hstack([draws.reshape(len(draws), -1) for draws in parameters.values()])
    headlines, everything = (_varying(table).reshape(*diverged.shape, -1) for table in (headlines, everything))
    if not (np.isfinite(headlines).all() and np.isfinite(everything).all() and headlines.size):
        return Convergence(np.inf, 0.0, 0.0, np.inf, float(diverged.mean()))
    with np.errstate(all="ignore"):
        return Convergence(
            float(np.nan_to_num(rhat(headlines), nan=np.inf).max()),
            float(np.nan_to_num(bulk_ess(headlines)).min()),
            float(np.nan_to_num(tail_ess(headlines)).min()),
            float(np.nan_to_num(rhat(everything), nan=np.inf).max()),
            float(diverged.mean()),
        )


def _varying(table: Array) -> Array:
    """Without the columns that the model holds fixed, up to rounding."""
    return table[:, ~(np.ptp(table, axis=0) <= 1e-10 * np.abs(table[0]))]
