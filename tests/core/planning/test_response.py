import numpy as np
import pytest
from msgspec.structs import replace

from calibration.core.admission import admit
from calibration.core.mmm.model import Draws
from calibration.core.options import Run
from calibration.core.planning import response
from calibration.core.planning.budget import budget_impact
from calibration.core.planning.response import response_table
from calibration.core.summary import draw_weights
from calibration.simulation import simulated_model


def yearly_outcome(state, channel, level):
    """(S,) by the bundle's formula, written out."""
    value = {name: state.draws.values[channel.key(name)][:, :, None] for name in channel.parameters}
    weights = value["decay"] ** np.arange(channel.adstock.length)
    weeks = channel.spend.shape[1]
    lagged = np.stack([np.pad(channel.spend, ((0, 0), (lag, 0)))[:, :weeks] for lag in range(weights.shape[2])], axis=1)
    carried = level * np.einsum("sgl,glt->sgt", weights / weights.sum(axis=2, keepdims=True), lagged)
    effect = value["beta"] / (1 + (value["half_saturation"] / carried) ** value["slope"])
    return effect.sum(axis=(1, 2)) * 365 / (7 * weeks)


@pytest.fixture(scope="module")
def state():
    return admit(simulated_model(geos=3, weeks=30, draws=1200), Run())[0]


@pytest.mark.parametrize("cells", [10**9, 1], ids=["every draw traced", "fewest traced"])
def test_the_table_gives_the_weighted_draws_gain_from_a_change(state, cells, monkeypatch):
    monkeypatch.setattr(response, "TRACED_CELLS", cells)
    state = replace(state, log_weights=state.totals[0, 0] / state.totals[0, 0].std() * 0.7)
    weights, channel = draw_weights(state), state.model.channels[0]

    tabulated = response_table(state).channels[0]

    for level in (0.6, 1.25):
        exact = yearly_outcome(state, channel, level) - yearly_outcome(state, channel, 1)
        gain = np.diff(tabulated.at(tabulated.spend * np.array([1, level])))[:, 0]
        assert gain.mean() == pytest.approx(weights @ exact, rel=2e-3)
        assert gain.std() == pytest.approx(np.sqrt(np.cov(exact, aweights=weights)), rel=0.02)


def test_the_table_keeps_how_channels_vary_together(state):
    exact = [yearly_outcome(state, c, 1) - yearly_outcome(state, c, 0.7) for c in state.model.channels]
    gains = [np.diff(c.at(c.spend * np.array([0.7, 1])))[:, 0] for c in response_table(state).channels]
    assert np.corrcoef(gains) == pytest.approx(np.corrcoef(exact), abs=0.005)


def test_thinning_does_not_make_the_same_draws_disagree(state):
    order = np.random.default_rng(0).permutation(state.draws.count)
    draws = Draws({key: values[order] for key, values in state.draws.values.items()})
    shuffled = replace(state, draws=draws, totals=state.totals[:, :, order])

    impact = budget_impact(response_table(state), response_table(shuffled), 0.6)

    assert impact.moved < 1e-3 * impact.budget


def test_a_point_estimate_gives_one_curve():
    state = admit(simulated_model(draws=1), Run())[0]
    tabulated = response_table(state).channels[1]
    assert tabulated.at([2 * tabulated.spend])[:, 0] == pytest.approx(
        yearly_outcome(state, state.model.channels[1], 2), rel=1e-3
    )
