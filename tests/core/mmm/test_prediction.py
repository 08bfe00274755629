from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibration.core.mmm.flight import FlightError
from calibration.core.mmm.model import Adstock
from calibration.core.mmm.prediction import carryover_share, predict
from tests.core.worlds import WEEKS, lift_test, one_channel, week

LAGS = 6
CARRYOVER = Adstock("geometric", LAGS)
CURVE = {"beta[tv]": 500.0, "decay[tv]": 0.6, "half_saturation[tv]": 90.0, "slope[tv]": 1.4}
SPEND = np.random.default_rng(1).uniform(50, 150, WEEKS)


def theta(model, test, values=CURVE):
    return float(predict(model, {key: np.atleast_2d(value) for key, value in values.items()}, test)[0, 0])


def hill(spend=SPEND, **fields):
    return one_channel(spend, CARRYOVER, "hill", **fields)


def effect(path, window):
    """The curve above, written out."""
    weights = 0.6 ** np.arange(LAGS)
    stock = np.convolve(path, weights / weights.sum())[: len(path)]
    return (500 * stock**1.4 / (stock**1.4 + 90**1.4))[window].sum()


def scaled(path, rows, factor):
    path = np.array(path, dtype=float)
    path[rows] *= factor
    return path


def test_a_holdout_is_the_flights_spend_against_none_with_its_cooldown():
    expected = effect(SPEND, slice(10, 16)) - effect(scaled(SPEND, slice(10, 14), 0), slice(10, 16))
    assert theta(hill(), lift_test(start=10, cooldown_days=14)) == pytest.approx(expected)
    roas = theta(hill(), lift_test(start=10, cooldown_days=14, quantity="ROAS"))
    assert roas == pytest.approx(expected / SPEND[10:14].sum())


def test_a_stated_spend_rescales_the_recorded_shape():
    usual = scaled(SPEND, slice(10, 14), 2)
    test = lift_test(start=10, quantity="INTERVAL_LIFT", spend=usual[10:14].sum(), spend_change_share=-0.3)
    expected = effect(scaled(usual, slice(10, 14), 0.7), slice(10, 14)) - effect(usual, slice(10, 14))
    assert expected < 0
    assert theta(hill(), test) == pytest.approx(expected)


@pytest.mark.parametrize("as_share", [True, False])
def test_without_a_stated_spend_the_change_is_taken_back_out_of_the_rows(as_share):
    really_spent = scaled(SPEND, slice(10, 14), 1.5)
    change = {"spend_change_share": 0.5} if as_share else {"spend_change": SPEND[10:14].sum() / 2}
    expected = effect(really_spent, slice(10, 14)) - effect(SPEND, slice(10, 14))
    test = lift_test(start=10, quantity="INTERVAL_LIFT", **change)
    assert theta(hill(really_spent), test) == pytest.approx(expected)


@pytest.mark.parametrize("stated", [None, SPEND[10:14].sum()])
def test_a_deep_cut_keeps_the_recorded_shape(stated):
    really_spent = scaled(SPEND, slice(10, 14), 0.05)
    test = lift_test(start=10, quantity="INTERVAL_LIFT", spend=stated, spend_change_share=-0.95)
    expected = effect(really_spent, slice(10, 14)) - effect(SPEND, slice(10, 14))
    assert theta(hill(really_spent), test) == pytest.approx(expected)


def test_a_marginal_roas_without_a_change_is_for_one_percent_more():
    gain = effect(scaled(SPEND, slice(10, 14), 1.01), slice(10, 14)) - effect(SPEND, slice(10, 14))
    assert theta(hill(), lift_test(start=10, quantity="MROAS")) == pytest.approx(gain / (0.01 * SPEND[10:14].sum()))


@pytest.mark.parametrize(("last_rows", "around"), [(1, 120.0), (0, 0.0)])
def test_beyond_the_rows_spend_runs_at_the_flights_level_unless_they_end_dark(last_rows, around):
    recorded = scaled(SPEND, slice(-4, None), last_rows)
    path = np.concatenate([recorded, [around] * 2, [120] * 4, [around] * 3])
    window = slice(WEEKS + 2, WEEKS + 9)
    expected = effect(path, window) - effect(scaled(path, slice(WEEKS + 2, WEEKS + 6), 0), window)
    assert theta(hill(recorded), lift_test(start=WEEKS + 2, cooldown_days=21, spend=480)) == pytest.approx(expected)


def test_a_dark_holdout_that_starts_midweek_is_spread_evenly_and_not_onto_its_edge_weeks():
    recorded = np.full(WEEKS, 70.0)
    recorded[10:14] = [30, 0, 0, 40]
    test = lift_test(start=week(10) + timedelta(days=3), weeks=3, cooldown_days=4, spend=210)
    expected = effect(np.full(WEEKS, 70.0), slice(10, 14)) - effect(recorded, slice(10, 14))
    assert theta(hill(recorded), test) == pytest.approx(expected)


@pytest.mark.parametrize("test", [lift_test(start=WEEKS), lift_test(start=WEEKS - 2), lift_test(start=20)])
def test_a_flight_that_the_rows_cannot_show_must_state_its_spend(test):
    with pytest.raises(FlightError, match="must state"):
        theta(hill(scaled(SPEND, slice(20, 24), 0)), test)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(offset=st.integers(0, 300), days=st.integers(1, 40), cooldown=st.integers(0, 20))
def test_part_weeks_count_by_days_and_only_once(offset, days, cooldown):
    start = week(0) + timedelta(days=offset)
    test = lift_test(start=start, end=start + timedelta(days=days - 1), cooldown_days=cooldown)
    assert theta(one_channel(70.0), test, {"beta[tv]": 3.0}) == pytest.approx(3.0 * 10 * days)


def test_carryover_into_a_part_week_counts_by_its_days():
    at = {days: theta(hill(), lift_test(start=10, cooldown_days=days)) for days in (0, 3, 7)}
    assert at[3] == pytest.approx(at[0] + 3 / 7 * (at[7] - at[0]))


def test_a_geo_set_uses_its_own_coefficients_and_shares_of_spend():
    model = one_channel(np.array([[100.0], [300.0], [50.0]]), geos=("north", "south", "east"))
    test = lift_test(geos=("north", "south"), spend=1000)
    assert theta(model, test, {"beta[tv]": [1.0, 2.0, 9.0]}) == pytest.approx(250 * 1 + 750 * 2)


def test_a_region_on_a_national_model_is_a_small_copy_of_the_nation():
    national = theta(hill(), lift_test(spend=400))
    assert theta(hill(), lift_test(geos=("north",), geo_share=0.2, spend=80)) == pytest.approx(0.2 * national)
    regional_roas = theta(hill(), lift_test(geos=("north",), geo_share=0.2, spend=80, quantity="ROAS"))
    assert regional_roas == pytest.approx(national / 400)


def test_holding_out_a_placement_cuts_its_channel_by_its_share():
    cut = theta(hill(), lift_test(quantity="INTERVAL_LIFT", spend=400, spend_change=-100))
    assert theta(hill(), lift_test(placement="reels", placement_share=0.25, spend=100)) == pytest.approx(-cut)


def test_impressions_follow_spend_at_the_recorded_price():
    model = one_channel(100.0, media=np.full((1, WEEKS), 5000.0), media_unit="impressions")
    assert theta(model, lift_test(spend=800), {"beta[tv]": 0.01}) == pytest.approx(800 * 50 * 0.01)


def test_two_channels_predict_their_sum():
    tv = one_channel(100.0)
    both = replace(tv, channels=(*tv.channels, replace(one_channel(300.0).channels[0], name="radio")))
    test = lift_test(channels=("tv", "radio"), spend=1600)
    assert theta(both, test, {"beta[tv]": 2.0, "beta[radio]": 1.0}) == pytest.approx(400 * 2 + 1200 * 1)


def test_the_carryover_share_of_a_linear_channel_is_its_lag_weight_inside_the_window():
    weights = 0.6 ** np.arange(LAGS)
    values = {"beta[tv]": np.ones((1, 1)), "decay[tv]": np.full((1, 1), 0.6)}
    test = lift_test(start=10, weeks=1, cooldown_days=7)
    share = carryover_share(one_channel(adstock=CARRYOVER), values, np.ones(1), test)
    assert share == pytest.approx(weights[:2].sum() / weights.sum())


@pytest.mark.parametrize(("rows", "offset"), [([30, 0, 0, 40], 3), ([1, 2, 1, 70], 0)])
def test_a_dark_holdout_is_not_read_off_its_edge_weeks_or_its_leakage(rows, offset):
    recorded = np.full(WEEKS, 70.0)
    recorded[10:14] = rows
    with pytest.raises(FlightError, match="must state"):
        theta(hill(recorded), lift_test(start=week(10) + timedelta(days=offset), weeks=3))


def test_a_launch_may_state_a_rounded_spend():
    recorded = np.zeros(WEEKS)
    recorded[10:14] = 99.9
    test = lift_test(start=10, quantity="INTERVAL_LIFT", spend_change=400)
    assert theta(one_channel(recorded), test, {"beta[tv]": 2.0}) == pytest.approx(800)


def test_spend_recorded_outside_the_training_dates_is_used_and_lead_in_media_alone_is_not():
    model = hill()
    windowed = replace(model, calendar=replace(model.calendar, training_start=8, training_stop=40))
    for start in (2, 44):
        assert theta(windowed, lift_test(start=start)) == pytest.approx(theta(model, lift_test(start=start)))
    lead_in = replace(windowed, channels=(replace(model.channels[0], spend=scaled(SPEND, slice(8), 0)[None]),))
    with pytest.raises(FlightError, match="must state"):
        theta(lead_in, lift_test(start=2))


def test_an_organic_channel_is_never_dropped_from_a_sum_that_the_rows_cannot_show():
    tv = one_channel(100.0)
    email = replace(one_channel(0.0, media=np.full((1, WEEKS), 10.0)).channels[0], name="email")
    both, values = replace(tv, channels=(*tv.channels, email)), {"beta[tv]": 2.0, "beta[email]": 1.0}
    assert theta(both, lift_test(start=10, channels=("tv", "email")), values) == pytest.approx(840)
    with pytest.raises(FlightError, match="without spend"):
        theta(both, lift_test(channels=("tv", "email"), spend=400), values)


def test_a_channel_that_never_ran_is_not_predicted_to_do_nothing():
    with pytest.raises(FlightError, match="no media"):
        theta(one_channel(0.0), lift_test(start=10, spend=400), {"beta[tv]": 2.0})
