"""Channels ranked by what a test of each is expected to add to next year's budget split."""

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Frozen
from calibration.core.planning.budget import spend_bounds
from calibration.core.planning.foresight import Foresight
from calibration.core.planning.response import ResponseTable
from calibration.core.policy import Policy
from calibration.core.record import Figure
from calibration.core.summary import figure

# Every channel is offered the same test: a cut to its lower bound, read with an SE of this share of the return
# that the whole budget makes on such cuts.
TYPICAL_PRECISION = 0.25
PERFECT_PRECISION = 1e-6
RESULT_BANDS = 16
SPEND_STEPS = 24
BISECTIONS = 40


class TestValue(Frozen, frozen=True):
    __test__ = False  # not a case for pytest to collect

    channel: str
    spend: float
    cut_return: Figure  # outcome for each unit of the spend that the test would cut
    narrowing: float  # of that return's SD
    value: float  # outcome a year
    ceiling: float  # the same for a test without error


class Ranking(Frozen, frozen=True, kw_only=True):
    unit: str
    currency: str
    is_money: bool
    bound: float
    unavailable: str = ""
    return_se: float = 0.0  # of the test that every channel is offered
    channels: tuple[TestValue, ...] = ()  # the most valuable first


def rank_tests(table: ResponseTable, policy: Policy) -> Ranking:
    blank = Ranking(unit=table.unit, currency=table.currency, is_money=table.is_money, bound=policy.budget_bound)
    if table.draws < 2 or len(table.channels) < 2:
        reason = "Ranking tests needs a model with posterior draws and at least two paid channels."
        return replace(blank, unavailable=reason)

    spend = np.array([channel.spend for channel in table.channels])
    options = np.linspace(*spend_bounds(table.channels, policy.budget_bound, {}), SPEND_STEPS + 1, axis=1)
    outcomes = np.stack([c.at(levels) for c, levels in zip(table.channels, options, strict=True)], axis=1)
    gains = outcomes - outcomes[:, :, [SPEND_STEPS // 2]]  # (S, C, steps), against today's spend
    moves = options - spend[:, None]
    returns = gains[:, :, 0] / moves[:, 0]
    typical_return = float(np.average(np.abs(returns).mean(axis=0), weights=spend)) or 1.0
    weights = np.full(table.draws, 1 / table.draws)

    ranked = []
    for index, (channel, theta) in enumerate(zip(table.channels, returns.T, strict=True)):
        sd = float(theta.std())
        if sd <= PERFECT_PRECISION * typical_return:
            ranked.append(TestValue(channel.name, channel.spend, figure(theta, weights), 0.0, 0.0, 0.0))
            continue
        typical, perfect = (
            Foresight(theta, weights, precision * typical_return, policy.lift_df, RESULT_BANDS)
            for precision in (TYPICAL_PRECISION, PERFECT_PRECISION)
        )
        narrowing = 1 - typical.expected_sd(theta) / sd
        value, ceiling = (_value(gains, moves, index, test.chances) for test in (typical, perfect))
        ranked.append(
            TestValue(channel.name, channel.spend, figure(theta, weights), narrowing, value, max(value, ceiling))
        )
    ranked.sort(key=lambda entry: (-round(entry.value, 2), -entry.ceiling))
    return replace(blank, return_se=TYPICAL_PRECISION * typical_return, channels=tuple(ranked))


def _value(gains: Array, moves: Array, tested: int, chances: Array) -> float:
    """The best split's gain averaged over the results, less its gain today."""
    band_chance = chances.mean(axis=0)
    weights = (chances[:, band_chance > 0] / band_chance[band_chance > 0]).T / len(chances)
    # The other channels follow by regression: weighting them too would pass sampling noise off as knowledge.
    reading = gains[:, tested, 0] - gains[:, tested, 0].mean()
    slopes = np.tensordot(reading, gains, 1) / (reading @ reading)
    today = gains.mean(axis=0)
    informed = today + (weights @ reading)[:, None, None] * slopes
    informed[:, tested] = weights @ gains[:, tested]
    best = _best_gains(np.concatenate([today[None], informed]), moves)
    return max(float(band_chance[band_chance > 0] @ best[1:] - best[0]), 0.0)


def _best_gains(gains: Array, moves: Array) -> Array:
    """(K,) the best split's gain for each of K sets of curves, each taken at its concave envelope.

    Only the gain is needed, for hundreds of sets, so this finds the price of a unit of budget and not the split.
    """
    steepest = np.abs(np.diff(gains) / np.diff(moves)).max(axis=(1, 2))
    low, high = -steepest, steepest
    for _ in range(BISECTIONS):
        price = (low + high) / 2
        profit = gains - price[:, None, None] * moves
        overspent = moves[np.arange(len(moves)), profit.argmax(axis=2)].sum(axis=1) > 0
        low, high = np.where(overspent, price, low), np.where(overspent, high, price)
    return profit.max(axis=2).sum(axis=1)
