"""What a version believes about a test before the test enters."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array, Moments
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Mmm
from calibration.core.policy import Policy
from calibration.core.summary import reported_spread
from calibration.core.weighted import mean_and_covariance


@dataclass(frozen=True)
class Belief:
    """The prediction's draws (S, A), with their mean and covariance."""

    theta: Array
    mean: Array
    covariance: Array

    def moments(self, arm: int = 0) -> Moments:
        return Moments(float(self.mean[arm]), float(np.sqrt(self.covariance[arm, arm])))


def assumed_spread(model: Mmm, test: Experiment, policy: Policy) -> tuple[float, str]:
    """For a model without draws: the prediction's SD as a share of its size, and where that comes from."""
    channels = [model.channel(name) for name in test.channels]
    spreads = [channel.tested_spread or reported_spread(channel) for channel in channels]
    if None in spreads:
        return policy.point_estimate_sd, "the policy"
    tested = any(channel.tested_spread for channel in channels)
    return max(filter(None, spreads)), "the channel's last test" if tested else "the model's own interval"


def belief_of(model: Mmm, test: Experiment, theta: Array, weights: Array, policy: Policy) -> Belief:
    if len(theta) > 1:
        return Belief(theta, *mean_and_covariance(theta, weights))
    sd = theta[0] * assumed_spread(model, test, policy)[0]
    return Belief(theta, theta[0], np.outer(sd, sd))
