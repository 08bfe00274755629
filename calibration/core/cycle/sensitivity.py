"""What one test would do to the parent by itself: ignored, through the mixture, and at full weight."""

from typing import Literal

import numpy as np

from calibration.core.base import Array, Moments
from calibration.core.belief import Belief
from calibration.core.diagnostics import normalise
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.record import Sensitivity
from calibration.core.routes.summary_update import follow
from calibration.core.routes.target import Target, matched_draws, target_of, turns_around
from calibration.core.state import State
from calibration.core.summary import training_spend
from calibration.core.term import experiment_share, mix, term_of, vague_part
from calibration.core.weighted import effective_size, moments

Weighting = Literal["ignored", "robust", "full"]
# With fewer effective draws than this, the normal update is the better guide.
ENOUGH_DRAWS = 100


def sensitivity(
    state: State, weights: Array, test: Experiment, belief: Belief, policy: Policy
) -> dict[Weighting, Sensitivity]:
    term, vague = term_of(test, policy), vague_part(belief.theta, weights, policy)
    roas = _roas_draws(state, test)
    ignored = Sensitivity(belief.moments(), None if roas is None else moments(roas, weights))
    log_likelihood = term.log_likelihood(belief.theta)
    log_weights = np.log(np.maximum(weights, np.finfo(float).tiny))
    full_weights = normalise(log_weights + log_likelihood)

    if effective_size(full_weights) >= ENOUGH_DRAWS:
        full = Sensitivity(
            moments(belief.theta[:, 0], full_weights), None if roas is None else moments(roas, full_weights)
        )
        share = float(normalise(log_weights + mix(log_likelihood, vague)) @ experiment_share(log_likelihood, vague))
    else:
        target = target_of(belief, term, None)
        prediction = Moments(float(target.mean[0]), float(np.sqrt(target.covariance[0, 0])))
        full = Sensitivity(prediction, _regressed(roas, weights, belief, target))
        share = target_of(belief, term, vague).experiment_weight

    robust = Sensitivity(
        _mixed(ignored.prediction, full.prediction, share),
        _mixed(ignored.roas, full.roas, share) if ignored.roas and full.roas else None,
    )
    return {"ignored": ignored, "robust": robust, "full": full}


def _roas_draws(state: State, test: Experiment) -> Array | None:
    model, _ = state.curves()
    tested = [index for index, channel in enumerate(model.channels) if channel.name in test.channels]
    spend = sum(training_spend(model, model.channels[index]) for index in tested)
    return state.totals[tested, 0].sum(axis=0) / spend if spend and state.totals is not None else None


def _regressed(roas: Array | None, weights: Array, belief: Belief, target: Target) -> Moments | None:
    """The ROAS once the prediction meets its target. Without draws, the two move in proportion."""
    if roas is None or turns_around(belief, target):
        return None
    if len(roas) == 1:
        ratio = roas[0] / belief.mean[0]
        return Moments(float(ratio * target.mean[0]), float(abs(ratio) * np.sqrt(target.covariance[0, 0])))
    wanted = matched_draws(belief, target, weights)
    return moments(follow(roas[:, None], belief.theta, wanted, weights)[:, 0], weights)


def _mixed(ignored: Moments, full: Moments, share: float) -> Moments:
    gap = full.mean - ignored.mean
    variance = share * full.sd**2 + (1 - share) * ignored.sd**2 + share * (1 - share) * gap**2
    return Moments(ignored.mean + share * gap, float(np.sqrt(variance)))
