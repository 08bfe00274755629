from datetime import date, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.core.admission import admit
from calibration.core.errors import InputError
from calibration.core.experiment import Arm
from calibration.core.mmm.model import Draws
from calibration.core.mmm.prediction import predict
from calibration.core.options import Run
from calibration.core.planning.design import Design, could_be_result_of, departures
from calibration.core.planning.forecast import forecast
from calibration.core.policy import Alias, Conversion, Policy, Registry
from calibration.core.routes.reweight import reweight
from calibration.core.state import Absorbed
from calibration.core.summary import channel_figures
from calibration.simulation import simulated_model

DESIGN = Design(channel="tv", change=-0.3, start=date(2026, 6, 1), weeks=4, se=40_000, cooldown_days=14, spend=720_000)


@pytest.fixture(scope="module")
def state():
    return admit(simulated_model(draws=4000), Run())[0]


def foresee(state, registry=None, **changes):
    return forecast(state, replace(DESIGN, **changes), Policy(), registry or Registry())


def test_narrowing_and_power_are_what_simulated_results_give(state):
    expected, test, rng = foresee(state), DESIGN.as_test(), np.random.default_rng(0)
    lifts = np.sort(predict(state.model, state.draws.values, test)[:, 0])

    variances = []
    for estimate in lifts[25::50] + DESIGN.se * rng.standard_t(Policy().lift_df, 80):
        result = replace(test, arms=(replace(test.arms[0], estimate=estimate),))
        child = reweight(state, [Absorbed(result, "R4")], Run(Policy(min_ess=50)), {}).state
        tv = channel_figures(child, Policy())["tv"]
        variances.append((tv.roas.sd**2, tv.mroas.sd**2))

    after = (expected.narrowing["roas"].after, expected.narrowing["mroas"].after)
    assert after == pytest.approx(np.sqrt(np.mean(variances, axis=0)), rel=0.04)
    assert expected.narrowing["mroas"].share > 0.25


def test_power_is_the_share_of_simulated_results_that_exclude_zero(state):
    se, rng = 100_000, np.random.default_rng(0)
    lifts = predict(state.model, state.draws.values, DESIGN.as_test())
    results = rng.normal(lifts, se, (len(lifts), 20))
    assert foresee(state, se=se).power == pytest.approx(np.mean(results + 1.645 * se < 0), abs=0.01)


def test_a_linear_channel_loses_its_geometric_share_of_the_cut():
    imported = simulated_model(channels=1, draws=1)
    model = replace(imported.model, channels=(replace(imported.model.channels[0], saturation="linear"),))
    draws = Draws({"beta[tv]": np.array([[2.0]]), "decay[tv]": np.array([[0.8]])})

    expected = foresee(admit(replace(imported, model=model, draws=draws), Run())[0], weeks=1)

    share = (1 - 0.8**3) / (1 - 0.8**9)
    assert expected.carryover_share == pytest.approx(share)
    assert expected.lift.mean == pytest.approx(-0.3 * 720_000 * 2 * share)
    assert not expected.narrowing
    assert any("cool-down" in remark for remark in expected.remarks)


def test_a_region_takes_its_share_of_last_years_spend_and_of_the_lift(state):
    whole = foresee(state, spend=None, channel="TV")
    region = foresee(state, Registry(geo_shares={"North": 0.2}), spend=None, geos=("north",))
    assert whole.design.spend == pytest.approx(4 * state.model.channels[0].spend[0, -52:].mean())
    assert (region.design.spend, region.lift.mean) == pytest.approx((0.2 * whole.design.spend, 0.2 * whole.lift.mean))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"channel": "serch"}, "Did you mean 'search'"),
        ({"change": 0}, "must change spend"),
        ({"geos": ("north",)}, "share of the market"),
        ({"geo_share": 0.5}, "name the geos"),
        ({"start": date.max}, "years from the model's dates"),
    ],
)
def test_a_design_that_cannot_be_predicted_is_refused(state, changes, message):
    with pytest.raises(InputError, match=message):
        foresee(state, **changes)


@pytest.mark.parametrize(
    ("changes", "departure"),
    [
        ({}, None),
        ({"channels": ("Television",)}, None),
        ({"arms": (Arm(1, 1, spend_change=-220_000),)}, None),
        ({"currency": "EUR", "arms": (Arm(1, 1, spend=360_000, spend_change=-108_000),)}, None),
        ({"channels": ("tv", "search")}, "tv + search, not tv"),
        ({"end": DESIGN.end - timedelta(days=7)}, "to 2026-06-21, not"),
        ({"cooldown_days": 0}, "0 days, not 14"),
        ({"quantity": "ROAS"}, "-100%, not -30%"),
        ({"arms": (Arm(1, 1, spend=500_000, spend_change_share=-0.3),)}, "500,000, not 720,000"),
        ({"arms": (Arm(1, 1, geos=("north",), spend_change_share=-0.3),)}, "north, not all geos"),
    ],
)
def test_departures(changes, departure):
    registry = Registry((Alias("channel", "television", "tv"),), (Conversion("currency", "EUR", 2),))
    result = replace(DESIGN.as_test(), **changes)
    found = departures(DESIGN, result, Policy(), registry)
    assert len(found) == bool(departure)
    assert all(departure in text for text in found)
    assert could_be_result_of(DESIGN, result, registry)
