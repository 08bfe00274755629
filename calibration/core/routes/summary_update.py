"""R4's fallback: move the channel's draws by their regression on the prediction."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from calibration.core.base import Array
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.prediction import Values, predict
from calibration.core.policy import Policy
from calibration.core.routes.base import Verdict
from calibration.core.routes.moving import close_with_amplitude, move
from calibration.core.routes.target import has_one_sign
from calibration.core.state import Absorbed, State
from calibration.core.weighted import mean_and_covariance, slopes

Transform = Callable[[Array], Array]
CORRECTIONS = 4


def summary_update(state: State, entry: Absorbed, policy: Policy) -> tuple[State, Verdict]:
    moved, verdict = move(state, entry, "R4", _regress, policy)
    return (replace(moved, refit_pending=True) if verdict.absorbed else moved), verdict


def follow(draws: Array, theta: Array, wanted: Array, weights: Array, is_share: bool = False) -> Array:
    """Draws (S, K) moved by their regression on the prediction, as it goes from `theta` to `wanted`."""
    if has_one_sign(theta):
        theta, wanted = np.log(np.abs(theta)), np.log(np.abs(wanted))
    free, back = _free_scale(draws, is_share)
    shift = (_within_reach(theta, wanted, weights) - theta) @ slopes(free, theta, weights)
    return np.where(np.ptp(draws, axis=0) > 0, back(free + shift), draws)


def _within_reach(theta: Array, wanted: Array, weights: Array) -> Array:
    """Arms move almost as one, so the slopes on their differences are steep: use those only as far as draws go."""
    differences = np.linalg.eigh(mean_and_covariance(theta, weights)[1])[1][:, :-1]
    seen, asked = theta @ differences, wanted @ differences
    return wanted + (np.clip(asked, seen.min(axis=0), seen.max(axis=0)) - asked) @ differences.T


def _regress(model: Mmm, values: Values, weights: Array, test: Experiment, theta: Array, wanted: Array) -> Values:
    def aimed_at(aim: Array) -> Values:
        return values | {
            channel.key(name): follow(values[channel.key(name)], theta, aim, weights, is_share=name == "decay")
            for channel in map(model.channel, test.channels)
            for name in channel.parameters
        }

    aim, moved = wanted, aimed_at(wanted)
    # Where arms share an amplitude it cannot close each one's gap, so the regression aims again at what is left.
    for _ in range(CORRECTIONS if len(test.arms) > 1 and has_one_sign(theta) else 0):
        reached = predict(model, close_with_amplitude(model, moved, test, wanted), test)
        aim = aim * np.divide(wanted, reached, out=np.ones_like(aim), where=wanted * reached > 0)
        moved = aimed_at(aim)
    return moved


def _free_scale(draws: Array, is_share: bool) -> tuple[Array, Transform]:
    """The draws on a scale where any value is valid, and the way back."""
    if is_share and draws.min() >= 0 and draws.max() <= 1:
        return logit(np.clip(draws, 1e-9, 1 - 1e-9)), expit
    if draws.min() >= 0:
        return np.log(np.maximum(draws, 1e-9 * draws.max() or 1.0)), np.exp
    return draws, np.asarray
