"""R3: which tests can inform a category of channels, and how the category moved."""

from collections.abc import Sequence

import numpy as np

from calibration.core.base import Moments
from calibration.core.engine import levels
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Mmm
from calibration.core.record import CategoryMove
from calibration.core.state import State
from calibration.core.summary import draw_weights, training_spend
from calibration.core.weighted import moments


def pooling_obstacle(model: Mmm, test: Experiment) -> str:
    """Why R3 cannot take the test; blank if it can."""
    if not levels.is_outsider(model, test):
        pooled = set(levels.pooled_categories(model, ())) & _categories(model, test)
        return "" if pooled else "The channel shares no category with another, so there is nothing to pool."
    if not levels.members(model, test.category):
        return f"The model has no paid channel in the category '{test.category}'."
    if test.quantity not in ("CONTRIBUTION", "ROAS") or len(test.arms) > 1:
        return "Without a curve for this channel, only a one-armed test of its whole effect can be read."
    if not levels.outcome_per_return(model, test) > 0:
        return "A test on a channel that the model lacks must state its spend."
    return ""


def category_moves(parent: State, child: State, tests: Sequence[Experiment]) -> tuple[CategoryMove, ...]:
    model, draws = child.curves()
    tested = sorted({category for test in tests for category in _categories(model, test)})
    return tuple(
        CategoryMove(category, levels.members(model, category), _typical(parent, category), _typical(child, category))
        for category in tested
        if levels.category_key(category) in draws.values
    )


def _categories(model: Mmm, test: Experiment) -> set[str]:
    if levels.is_outsider(model, test):
        return {test.category}
    return {model.channel(name).category for name in test.channels}


def _typical(state: State, category: str) -> Moments:
    """The category's median ROAS. Until a second member makes it a pool, that is its one member's."""
    model, draws = state.curves()
    if (log_roas := draws.values.get(levels.category_key(category))) is not None:
        return moments(np.exp(log_roas[:, 0]), draw_weights(state))
    if state.totals is None:
        raise ValueError("a model with curves needs its totals")
    inside = [i for i, channel in enumerate(model.channels) if channel.name in levels.members(model, category)]
    spend = sum(training_spend(model, model.channels[i]) for i in inside)
    return moments(state.totals[inside, 0].sum(axis=0) / spend, draw_weights(state))
