"""R4's fallback: move the channel's draws by their regression on the prediction."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit

from calibration.core.base import Array
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.prediction import Values
from calibration.core.policy import Policy
from calibration.core.routes.base import Verdict
from calibration.core.routes.moving import move
from calibration.core.routes.target import has_one_sign
from calibration.core.state import Absorbed, State
from calibration.core.weighted import slopes

Transform = Callable[[Array], Array]


def summary_update(state: State, entry: Absorbed, policy: Policy) -> tuple[State, Verdict]:
    moved, verdict = move(state, entry, "R4", _regress, policy)
    return (replace(moved, refit_pending=True) if verdict.absorbed else moved), verdict


def _regress(model: Mmm, values: Values, weights: Array, test: Experiment, theta: Array, wanted: Array) -> Values:
    if has_one_sign(theta):
        theta, wanted = np.log(np.abs(theta)), np.log(np.abs(wanted))
    moved = dict(values)
    for channel in map(model.channel, test.channels):
        for parameter in channel.parameters:
            draws = values[channel.key(parameter)]
            free, back = _free_scale(parameter, draws)
            shifted = back(free + (wanted - theta) @ slopes(free, theta, weights))
            moved[channel.key(parameter)] = np.where(np.ptp(draws, axis=0) > 0, shifted, draws)
    return moved


def _free_scale(parameter: str, draws: Array) -> tuple[Array, Transform]:
    """The draws on a scale where any value is valid, and the way back."""
    if parameter == "decay" and draws.min() >= 0 and draws.max() <= 1:
        return logit(np.clip(draws, 1e-9, 1 - 1e-9)), expit
    if draws.min() >= 0:
        return np.log(np.maximum(draws, 1e-9 * draws.max() or 1.0)), np.exp
    return draws, np.asarray
