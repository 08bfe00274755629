"""The few points that a review page draws, so that it never needs the draws."""

from collections.abc import Sequence

import numpy as np

from calibration.core.base import Array
from calibration.core.belief import Belief
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import Flight
from calibration.core.mmm.prediction import response_at, select_draws, tested_total
from calibration.core.record import Figure, ResponseCurve, Series
from calibration.core.state import State
from calibration.core.summary import figures
from calibration.core.weighted import quantile, representatives

DENSITY_POINTS = 60
CURVE_POINTS = 13
# A curve's band comes from this many draws of one geo's curve, spread over the tested geos.
CURVE_EVALUATIONS = 4000
CURVE_DRAWS = (40, 200)


def density(belief: Belief, arm: int, weights: Array) -> Series | None:
    """A smoothed histogram of one arm's prediction."""
    theta = belief.theta[:, arm]
    low, high = quantile(theta, weights, [0.002, 0.998])
    if not high > low:
        return None
    margin = 0.1 * (high - low)
    heights, edges = np.histogram(theta, DENSITY_POINTS, (low - margin, high + margin), weights=weights, density=True)
    kernel = np.exp(-0.5 * np.square(np.arange(-5, 6) / 1.8))
    return Series(_short((edges[1:] + edges[:-1]) / 2), _short(np.convolve(heights, kernel / kernel.sum(), "same")))


def response_curve(
    test: Experiment, flights: Sequence[Flight], versions: Sequence[tuple[State, Array]]
) -> ResponseCurve | None:
    """Over the first arm's geos, in the test's own money. `versions` is the parent, then the child if there is one."""
    flight = flights[0]
    if not flight.paid:
        return None
    tested = [tested_total(test, each) for each in flights if each.geos == flight.geos]
    totals = np.linspace(0, 1.5 * max(flight.usual, *tested), CURVE_POINTS)
    count = int(np.clip(CURVE_EVALUATIONS // len(flight.geos), *CURVE_DRAWS))

    def curve(state: State, weights: Array) -> tuple[Figure, ...]:
        model, draws = state.curves()
        sample = select_draws(model, draws.values, test.channels, representatives(weights, count))
        return figures(response_at(model, sample, flight, totals))

    before, after = (*(curve(*version) for version in versions), ())[:2]
    return ResponseCurve(
        spend=tuple((totals * flight.market_share).tolist()),
        before=before,
        after=after,
        usual_spend=flight.usual * flight.market_share,
        tested_spend=tuple(total * flight.market_share for total in tested),
    )


def _short(values: Array) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in values)
