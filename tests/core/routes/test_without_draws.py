import numpy as np
import pytest
from scipy import stats

from calibration.core.admission import admit
from calibration.core.base import Moments
from calibration.core.mmm.model import Outcome, ReportedChannel, ReportedModel
from calibration.core.options import Run
from calibration.core.policy import Policy
from calibration.core.state import Imported
from calibration.core.summary import channel_figures
from tests.core.worlds import cycle, lift_test, one_channel, reasons, state_of


def point_estimates(beta=400.0, **fields):
    """At 100 a week the curve gives 200, so a four-week holdout is 800."""
    values = {"beta[tv]": beta, "half_saturation[tv]": 100.0, "slope[tv]": 1.0}
    model = one_channel(saturation="hill", **fields)
    return state_of(model, {key: np.full((1, 1), value) for key, value in values.items()}, chains=1)


def curve(state, spend):
    beta, half_saturation = (state.draws.values[key].item() for key in ("beta[tv]", "half_saturation[tv]"))
    return beta * spend / (spend + half_saturation)


@pytest.mark.parametrize(("reported", "sd"), [(None, 400), (Moments(2.0, 0.25), 100)])
def test_r5_meets_the_normal_update_from_the_files_spread_or_half_the_prediction(reported, sd):
    record = cycle(point_estimates(reported_roas=reported), lift_test(700, 100, spend=400))[1]
    test, precision = record.tests[0], sd**-2 + 100**-2
    assert (test.route, test.z) == ("R5", pytest.approx(-100 / np.hypot(sd, 100)))
    assert test.after.mean == pytest.approx((800 / sd**2 + 700 / 100**2) / precision)
    assert test.after.sd == pytest.approx(precision**-0.5)
    assert "SD_ASSUMED" in test.notes
    assert record.post_check.status == "not_run"


def test_r5_changes_the_curve_less_away_from_the_test_than_rescaling_would():
    parent = point_estimates()
    child, record = cycle(parent, lift_test(1000, 50, spend=400))
    elsewhere = np.array([25, 50, 175, 200, 250])
    rescaled = curve(parent, elsewhere) * record.tests[0].after.mean / 800
    changes = [np.square(each - curve(parent, elsewhere)).sum() for each in (curve(child, elsewhere), rescaled)]
    assert changes[0] < 0.8 * changes[1]


def test_r5_does_not_raise_the_roas_on_a_weak_holdout_at_the_foot_of_an_s_curve():
    values = {"beta[tv]": 4000.0, "half_saturation[tv]": 300.0, "slope[tv]": 3.0}
    bursts = one_channel(np.tile([900.0, 0, 0, 0], 13), saturation="hill")
    parent = state_of(bursts, {key: np.full((1, 1), value) for key, value in values.items()}, chains=1)
    record = cycle(parent, lift_test(500, 50, spend=400))[1]
    share = record.tests[0].after.mean / (4 * 4000 / (1 + 3**3))
    assert share < 0.9
    assert record.channels_after["tv"].roas.mean == pytest.approx(share * 4000 / (1 + 3**-3) / 900)


def test_a_second_r5_test_is_weighed_against_the_first():
    first = cycle(point_estimates(), lift_test(700, 50, spend=400))[0]
    after = cycle(first, lift_test(780, 50, 70, test_id="t2", spend=400))[1].tests[0].after
    assert after.mean == pytest.approx(np.average([800, 700, 780], weights=[400**-2, 50**-2, 50**-2]))


def test_a_zero_coefficient_cannot_be_rescaled():
    child, record = cycle(point_estimates(beta=0.0), lift_test(700, 100, spend=400))
    assert (record.tests[0].disposition, child.absorbed) == ("attached", ())
    assert "ZERO_COEFFICIENT" in record.tests[0].notes


def test_a_route_that_the_tier_lacks_falls_to_the_next_and_every_attempt_is_kept():
    run = Run(Policy(pilot_methods=("R5",)))
    record = cycle(point_estimates(), lift_test(700, 100, spend=400), route="R1", run=run)[1]
    assert [(each.route, each.passed) for each in record.tests[0].attempts] == [
        ("R1", False),
        ("R4", False),
        ("R5", True),
    ]
    assert "G-CAL-05" in record.tests[0].notes
    assert reasons(record) == {"PILOT_METHOD"}


def reported(**fields):
    model = ReportedModel(Outcome("revenue", "USD"), "USD", (ReportedChannel("tv", **fields),), curve_days=7)
    return admit(Imported(model, None, "a vendor"), Run())[0]


@pytest.mark.parametrize(("estimate", "trusted"), [(900, True), (1100, False)])
def test_a_vendors_table_is_never_moved_but_can_lose_trust(estimate, trusted):
    table = reported(
        spend=100.0, contribution=200.0, curve_spend=np.array([100.0, 200]), curve_response=np.array([200.0, 260])
    )
    child, record = cycle(table, lift_test(estimate, 100, spend=400), route="R2")
    assert (table.tier, record.tests[0].route, record.conflict.m, child.absorbed) == ("C", "R6", 0, ())
    assert record.tests[0].before.mean == pytest.approx(800)
    assert record.channels_after["tv"].trusted == trusted
    assert (record.channels_after["tv"].roas.mean, record.channels_after["tv"].mroas.mean) == pytest.approx((2, 0.6))


@pytest.mark.parametrize(("fields", "tier"), [({"spend": 10.0, "contribution": 30.0}, "D"), ({}, "X")])
def test_totals_and_opaque_models_only_attach(fields, tier):
    state = reported(**fields)
    test = cycle(state, lift_test(700, 100, spend=400))[1].tests[0]
    assert (state.tier, test.disposition, test.route) == (tier, "attached", "R6")
    assert "G-CAL-04" in test.notes


def test_the_interval_of_a_wide_point_estimate_stays_above_zero():
    roas = channel_figures(point_estimates(reported_roas=Moments(2.0, 1.6)), Policy())["tv"].roas
    lognormal = stats.lognorm(np.sqrt(np.log(1.64)), scale=2 / np.sqrt(1.64))
    assert (roas.mean, roas.sd) == pytest.approx((lognormal.mean(), lognormal.std()))
    assert (roas.low, roas.high) == pytest.approx(lognormal.interval(0.9))


def test_the_interval_of_a_wide_reported_total_stays_above_zero():
    figures = channel_figures(reported(spend=10.0, contribution=20.0, contribution_sd=16.0), Policy())["tv"]
    lognormal = stats.lognorm(np.sqrt(np.log(1.64)), scale=2 / np.sqrt(1.64))
    assert (figures.roas.mean, figures.roas.sd) == pytest.approx((2, 1.6))
    assert (figures.roas.low, figures.roas.high) == pytest.approx(lognormal.interval(0.9))
    assert figures.contribution.low == pytest.approx(10 * figures.roas.low)
