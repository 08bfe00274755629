"""Different ways of stating one test must give one calibration."""

import numpy as np
import pytest

from calibration.core.admission import admit
from calibration.core.options import CycleOptions, Run
from calibration.core.pipeline import run_cycle
from calibration.core.policy import Registry
from calibration.core.summary import facts_of
from calibration.simulation import simulated_model
from tests.formats.tests.reading import FLIGHT, read, sound, table
from tests.formats.tests.test_foreign import GEOLIFT, GEOX, GO_DARK

SIX_WEEKS = {"spend": 1_080_000, "estimate": 1_500_000, "se": 420_000}


@pytest.fixture(scope="module")
def state():
    return admit(simulated_model(), Run())[0]


def cycle(state, source, registry=None, **settings):
    run = Run(registry=registry or Registry())
    return run_cycle(state, sound(source, facts_of(state), run.registry, **settings), CycleOptions(), run)[1]


def result(record):
    (test,) = record.tests
    assert test.disposition == "applied"
    return pytest.approx([test.z, test.after.mean, test.after.sd, record.channels_after["tv"].roas.mean])


@pytest.mark.parametrize(("basis", "periods"), [("per_period", 6), ("per_week", 6), ("per_day", 42)])
def test_totals_and_averages_give_one_result(state, basis, periods):
    averages = SIX_WEEKS | {"basis": basis, "estimate": 1_500_000 / periods, "se": 420_000 / periods}
    record = cycle(state, table(averages))
    assert record.tests[0].arms[0].se == pytest.approx(420_000)  # the SE divides by 6, not by its root
    assert result(record) == result(cycle(state, table(SIX_WEEKS))).expected


def test_a_percent_lift_a_return_and_a_total_give_one_result(state):
    total = cycle(state, table(SIX_WEEKS))
    percent = SIX_WEEKS | {"estimate": "5%", "se": "1.4%", "baseline": 30e6}
    assert result(cycle(state, table(percent))) == result(total).expected
    ratio = SIX_WEEKS | {"quantity": "ROAS", "estimate": 1.5 / 1.08, "se": 0.42 / 1.08}
    assert cycle(state, table(ratio)).tests[0].z == pytest.approx(total.tests[0].z)


def test_pymc_marketings_row_and_our_totals_give_one_result(state):
    row = "channel,x,delta_x,delta_y,sigma\ntv,180000,-60000,-50000,20000"
    totals = SIX_WEEKS | {"quantity": "INTERVAL_LIFT", "spend_change": -360_000, "estimate": -300_000, "se": 120_000}
    assert result(cycle(state, row, design="geo_randomized", **FLIGHT)) == result(cycle(state, table(totals))).expected


def test_geolifts_and_geoxs_go_dark_give_one_result(state):
    assert result(cycle(state, GEOLIFT, **GO_DARK)) == result(cycle(state, GEOX, **GO_DARK)).expected


def test_the_offered_alias_turns_an_attached_test_into_an_applied_one(state):
    source = table(SIX_WEEKS | {"outcome": "sales_amount"})
    assert cycle(state, source).tests[0].disposition == "attached"
    registry = Registry(aliases=read(source, facts_of(state)).aliases)
    assert result(cycle(state, source, registry)) == result(cycle(state, table(SIX_WEEKS))).expected
    assert read(source, facts_of(state), registry).aliases == ()


def test_a_one_day_test_on_a_weekly_model(state):
    """A day's spend is a small step on the week's curve, so its effect is near the step times the slope."""
    day = {"start": "2026-01-07", "end": "2026-01-07", "cooldown_days": 81, "spend": 180_000 / 7, "estimate": 25_000}
    week = day | {"start": "2026-01-05", "end": "2026-01-11", "cooldown_days": 77, "spend": 180_000}
    week |= {"quantity": "INTERVAL_LIFT", "spend_change": -180_000 / 7, "estimate": -25_000}
    one_day, same_cut = (cycle(state, table(row)).tests[0] for row in (day, week))
    assert one_day.disposition == "applied"
    assert one_day.before.mean == pytest.approx(-same_cut.before.mean)


def test_one_test_over_two_channels_predicts_their_sum_and_moves_both(state):
    inside = {"start": "2025-03-03", "end": "2025-04-13", "spend": None, "estimate": 4e6, "se": 4e5}
    both, *alone = (cycle(state, table(inside | {"channel": name})) for name in ("tv+search", "tv", "search"))
    assert both.tests[0].before.mean == pytest.approx(sum(each.tests[0].before.mean for each in alone))
    for name in ("tv", "search"):
        assert both.channels_after[name].roas.sd < both.channels_before[name].roas.sd


def test_a_regional_test_on_a_national_model(state):
    region = {name: value / 5 for name, value in SIX_WEEKS.items()} | {"geos": "north"}
    assert cycle(state, table(region)).tests[0].disposition == "attached"
    nation = cycle(state, table(SIX_WEEKS))
    for record in (
        cycle(state, table(region | {"geo_share": "20%"})),
        cycle(state, table(region), Registry(geo_shares={"north": 0.2})),
    ):
        assert "G-CAL-03" in record.tests[0].notes
        np.testing.assert_allclose(record.channels_after["tv"].roas.mean, nation.channels_after["tv"].roas.mean)
