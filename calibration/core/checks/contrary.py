"""Part of check 6: a curve can meet a disappointing marginal test by saturating harder, and so raise its ROAS."""

from collections.abc import Mapping, Sequence

import numpy as np

from calibration.core.base import Array, Note
from calibration.core.checks.plausibility import helpful_sign
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.record import ChannelFigures


def direction(test: Experiment, predicted: Array) -> int:
    """1 if the test found its channel stronger than the model's mean prediction for each arm, -1 if weaker."""
    pull = sum(
        helpful_sign(test, arm) * (arm.estimate - mean) * abs(mean) / arm.se**2
        for arm, mean in zip(test.arms, predicted, strict=True)
    )
    return int(np.sign(pull))


def contrary_move(
    channel: str,
    directions: Sequence[int],
    before: Mapping[str, ChannelFigures],
    after: Mapping[str, ChannelFigures],
    policy: Policy,
) -> Note | None:
    """A move is contrary when none of the channel's tests points its way."""
    old, new = before[channel].roas, after[channel].roas
    if old is None or new is None or not old.sd:
        return None
    move = (new.mean - old.mean) / old.sd
    if abs(move) <= policy.contrary_move or np.sign(move) in directions:
        return None
    found, went = ("weaker", "rose") if move > 0 else ("stronger", "fell")
    return Note(
        "CONTRARY_MOVE",
        f"The test found {channel} {found} than the model expected, yet its ROAS {went} "
        f"from {old.mean:.2f} to {new.mean:.2f}.",
    )
