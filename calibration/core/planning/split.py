"""The best split of a fixed budget. Curves may be S-shaped, so the search is over a grid, never downhill."""

from collections.abc import Callable, Sequence

import numpy as np

from calibration.core.base import Array, Indices

Curve = Callable[[Array], Array]

FIRST_GRID = 600  # steps across all channels' ranges together
ZOOMS = 3
ZOOM_FACTOR = 8
ZOOM_REACH = 24  # steps each way around the last answer
# Moving money must earn this share of the average return, so that a tie leaves the budget alone.
FRICTION = 1e-7


def best_split(curves: Sequence[Curve], current: Array, low: Array, high: Array) -> Array:
    """Spend per channel that maximises the curves' sum and adds up to `current`'s. The bounds must allow that."""
    plan = _nearest_allowed(current, low, high)
    step = (high - low).sum() / FIRST_GRID
    if step <= 0:
        return plan
    friction = FRICTION * sum(abs(curve(high[[c]])[0]) for c, curve in enumerate(curves)) / high.sum()
    reach = FIRST_GRID
    for _ in range(ZOOMS + 1):
        down = np.minimum((plan - low) / step + 1e-9, reach).astype(np.int64)
        up = np.minimum((high - plan) / step + 1e-9, reach).astype(np.int64)
        options = [plan[c] + step * np.arange(-down[c], up[c] + 1) for c in range(len(curves))]
        gains = [
            curve(spend) - friction * np.abs(spend - now)
            for curve, spend, now in zip(curves, options, current, strict=True)
        ]
        plan = np.clip(plan + step * (_best_choices(gains, int(down.sum())) - down), low, high)
        step, reach = step / ZOOM_FACTOR, ZOOM_REACH
    return plan


def _nearest_allowed(current: Array, low: Array, high: Array) -> Array:
    plan = np.clip(current, low, high)
    gap = current.sum() - plan.sum()
    room = high - plan if gap > 0 else plan - low
    return plan + gap * room / room.sum() if room.sum() > 0 else plan


def _best_choices(gains: Sequence[Array], total: int) -> Indices:
    """One index into each array, adding up to `total`, with the largest sum of gains: dynamic programming."""
    best = np.zeros(1)
    picks = []
    for gain in gains:
        padding = np.full(len(gain) - 1, -np.inf)
        earlier = np.lib.stride_tricks.sliding_window_view(np.concatenate([padding, best, padding]), len(gain))
        sums = earlier[: total + 1, ::-1] + gain
        picks.append(sums.argmax(axis=1))
        best = sums[np.arange(len(sums)), picks[-1]]
    choices = np.zeros(len(gains), dtype=np.int64)
    for channel in reversed(range(len(gains))):
        choices[channel] = picks[channel][total]
        total -= choices[channel]
    return choices
