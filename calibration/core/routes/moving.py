"""What the summary update and R5 share: both move a channel's parameters until a prediction meets its target."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Note, Route
from calibration.core.belief import Belief, belief_of
from calibration.core.checks.base import amount
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import geo_indices
from calibration.core.mmm.model import AMPLITUDE, Mmm
from calibration.core.mmm.prediction import Values, predict
from calibration.core.mmm.response import channel_totals
from calibration.core.policy import Policy
from calibration.core.record import Attempt
from calibration.core.routes.base import Verdict
from calibration.core.routes.target import Target, matched_draws, target_of, turns_around
from calibration.core.state import Absorbed, State
from calibration.core.summary import draw_weights
from calibration.core.term import term_of

# From the model, its draws, their weights, the test, and its predictions now and as wanted: the moved draws.
Mover = Callable[[Mmm, Values, Array, Experiment, Array, Array], Values]


def move(state: State, entry: Absorbed, route: Route, mover: Mover, policy: Policy) -> tuple[State, Verdict]:
    model, draws = state.curves()
    test, weights = entry.test, draw_weights(state)
    belief = belief_of(model, test, predict(model, draws.values, test), weights, policy)
    target = target_of(belief, term_of(test, policy), entry.vague)
    if refusal := _refusal(belief, target):
        return state, Verdict((Attempt(route, False, refusal.text),), findings=(refusal,))

    wanted = matched_draws(belief, target, weights)
    values = close_with_amplitude(model, mover(model, draws.values, weights, test, belief.theta, wanted), test, wanted)
    absorbed = replace(entry, route=route, moved=True)
    moved = replace(
        state,
        model=model if draws.count > 1 else _with_spread(model, test, target),
        draws=replace(draws, values=values),
        totals=_totals(state, values, test.channels, policy),
        fitted=state.fit if draws.count > 1 else None,
        absorbed=(*state.absorbed, absorbed),
        per_channel=tuple(dict.fromkeys((*state.per_channel, *test.channels))),
    )
    mean, sd = float(target.mean[0]), float(np.sqrt(target.covariance[0, 0]))
    text = f"The prediction was moved from {amount(belief.mean[0])} to {amount(mean)} ± {amount(sd)}."
    attempt = Attempt(route, True, text, {"target_mean": mean, "target_sd": sd})
    return moved, Verdict((attempt,), absorbed, target.experiment_weight)


def scale_in_geos(model: Mmm, draws: Array, geos: tuple[str, ...], factor: Array | float) -> Array:
    """Draws shaped (S, g) times a factor in these geos, or everywhere if the geos share the parameter."""
    scaled = draws.copy()
    scaled[:, list(geo_indices(model, geos)) if draws.shape[1] > 1 else [0]] *= np.reshape(factor, (-1, 1))
    return scaled


def close_with_amplitude(model: Mmm, values: Values, test: Experiment, wanted: Array) -> Values:
    """Scale the tested geos' amplitude, draw by draw. Arms that share an amplitude share the best factor."""
    keys = [model.channel(name).key(AMPLITUDE) for name in test.channels]
    arm_geos = [set(geo_indices(model, arm.geos)) for arm in test.arms]
    apart = all(values[key].shape[1] > 1 for key in keys) and sum(map(len, arm_geos)) == len(set().union(*arm_geos))
    groups = [([index], arm.geos) for index, arm in enumerate(test.arms)]
    theta, values = predict(model, values, test), dict(values)
    # Amplitudes of either sign can cancel in a draw, and one factor would then have to be huge. So each moves in
    # proportion to its size, which for positive ones is the same thing.
    sizes = {key: np.where(values[key] == 0, np.abs(values[key]).mean(axis=0), np.abs(values[key])) for key in keys}
    reach = theta if all((values[key] > 0).all() for key in keys) else predict(model, values | sizes, test)
    for arms, geos in groups if apart else [(list(range(len(test.arms))), test.geos)]:
        norm = np.square(reach[:, arms]).sum(axis=1)
        step = np.divide((reach * (wanted - theta))[:, arms].sum(axis=1), norm, out=np.zeros_like(norm), where=norm > 0)
        for key in keys:
            values[key] = values[key] - sizes[key] + scale_in_geos(model, sizes[key], geos, 1 + step)
    return values


def _refusal(belief: Belief, target: Target) -> Note | None:
    if not belief.theta.any():
        return Note("ZERO_COEFFICIENT", "The model gives this channel no effect at all, which cannot be rescaled.")
    if turns_around(belief, target):
        return Note(
            "WRONG_SIGN_TARGET",
            f"The update would take the prediction from {amount(belief.mean[0])} to {amount(target.mean[0])}. "
            "A curve cannot be scaled through zero.",
        )
    return None


def _totals(state: State, values: Values, channels: tuple[str, ...], policy: Policy) -> Array:
    model, _ = state.curves()
    if state.totals is None:
        return channel_totals(model, values, policy.marginal_step)
    totals = state.totals.copy()
    for index, channel in enumerate(model.channels):
        if channel.name in channels:
            totals[index] = channel_totals(model, values, policy.marginal_step, (channel.name,))[0]
    return totals


def _with_spread(model: Mmm, test: Experiment, target: Target) -> Mmm:
    """A model without draws must remember how sure the test made it, or the next test would overrule this one."""
    spread = float(np.sqrt(target.covariance[0, 0]) / abs(target.mean[0]))
    channels = tuple(replace(c, tested_spread=spread) if c.name in test.channels else c for c in model.channels)
    return replace(model, channels=channels)
