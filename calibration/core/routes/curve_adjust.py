"""R5: meet the test by amplitude and half-saturation, changing the curve least away from the tested spend."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.evidence import WHOLE_SPEND
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import lay_flight
from calibration.core.mmm.model import Mmm, SaturationKind
from calibration.core.mmm.prediction import Values, response_at, select_draws, tested_total
from calibration.core.mmm.response import evaluate, total_contrast
from calibration.core.options import Run
from calibration.core.routes.base import Routed
from calibration.core.routes.moving import close_with_amplitude, move, scale_in_geos
from calibration.core.state import Absorbed, State
from calibration.core.weighted import representatives

# The power of the stretch that each parameter takes when a curve is stretched along its spend axis.
SPEND_SCALES: dict[SaturationKind, dict[str, int]] = {
    "hill": {"half_saturation": 1},
    "michaelis_menten": {"half_saturation": 1},
    "logistic": {"rate": -1},
    "sigmoid": {"rate": -1, "midpoint": 1},
}
# One test says little about shape: in simulation, allowing more than this made the channel's ROAS worse.
MOST_STRETCH = 1.25
COMPARED_SPEND = np.linspace(0.25, 2.5, 10)  # as multiples of the tested spend
NEARNESS = 0.35  # on the log scale: spend this near the tested level is free to change
SEARCH_DRAWS = 40


def adjust_curves(state: State, entries: Sequence[Absorbed], run: Run) -> Routed:
    verdicts = {}
    for entry in entries:
        window = entry.excision and replace(entry.excision, mode="unavailable")
        state, verdicts[entry.test.test_id] = move(state, replace(entry, excision=window), "R5", _stretch, run.policy)
    return Routed(state, verdicts)


def _stretch(model: Mmm, values: Values, weights: Array, test: Experiment, theta: Array, wanted: Array) -> Values:
    from scipy.optimize import minimize_scalar

    draws = representatives(weights, SEARCH_DRAWS)
    sample = select_draws(model, values, test.channels, draws)
    flight = lay_flight(model, test, test.arms[0])
    totals = COMPARED_SPEND * max(flight.usual, tested_total(test, flight))
    away = 1 - np.exp(-0.5 * np.square(np.log(COMPARED_SPEND) / NEARNESS))
    before = response_at(model, sample, flight, totals).mean(axis=0)

    def moved(log_stretch: float) -> Values:
        return close_with_amplitude(model, _stretched(model, sample, test, log_stretch), test, wanted[draws])

    def change_elsewhere(log_stretch: float) -> float:
        return float(away @ np.square(response_at(model, moved(log_stretch), flight, totals).mean(axis=0) - before))

    limit = np.log(MOST_STRETCH)
    best = minimize_scalar(change_elsewhere, bounds=(-limit, limit), method="bounded", options={"xatol": 1e-3})
    # At the foot of an S-curve, a stretch that lowers a holdout's weeks can raise the heavier ones by more.
    was, scaled, bent = (_contribution(model, each, test) for each in (sample, moved(0.0), moved(best.x)))
    is_contrary = test.quantity in WHOLE_SPEND and (bent - was) * (scaled - was) < 0
    return _stretched(model, values, test, best.x if best.fun < change_elsewhere(0.0) and not is_contrary else 0.0)


def _contribution(model: Mmm, values: Values, test: Experiment) -> float:
    return float(sum(evaluate(model, values, total_contrast(model, name, 1)).sum() for name in test.channels))


def _stretched(model: Mmm, values: Values, test: Experiment, log_stretch: float) -> Values:
    stretched = dict(values)
    for channel in map(model.channel, test.channels):
        # A reach and frequency channel saturates in frequency, which spend does not change.
        for parameter, power in SPEND_SCALES.get(channel.saturation, {}).items() if channel.frequency is None else ():
            key = channel.key(parameter)
            stretched[key] = scale_in_geos(model, values[key], test.geos, np.exp(power * log_stretch))
    return stretched
