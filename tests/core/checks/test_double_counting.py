from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.core.errors import InputError
from calibration.core.mmm.model import Adstock, EmbeddedTest
from calibration.core.options import CycleOptions, Run
from calibration.core.pipeline import dry_run
from calibration.core.policy import Alias, Registry
from calibration.core.state import Absorbed, Excision
from tests.core.worlds import (
    WEEKS,
    cycle,
    gaussian,
    lift_test,
    one_channel,
    reasons,
    regression,
    regression_posterior,
    state_of,
    week,
)

FIRST_TEST = lift_test(750, 150, spend=400)


@pytest.fixture(scope="module")
def calibrated():
    return cycle(gaussian(), FIRST_TEST)[0]


@pytest.mark.parametrize("test_id", ["t1", "renamed"])
def test_an_absorbed_test_is_refused_under_any_id(calibrated, test_id):
    with pytest.raises(InputError, match="t1"):
        cycle(calibrated, replace(FIRST_TEST, test_id=test_id))


def test_a_copy_does_not_hold_up_the_rest_of_its_cycle(calibrated):
    state, record = cycle(
        calibrated, replace(FIRST_TEST, test_id="copy"), lift_test(800, 200, 70, test_id="t2", spend=400)
    )
    assert [test.disposition for test in record.tests] == ["set_aside", "applied"]
    assert state.absorbed_ids == ("t1", "t2")


def test_a_better_reading_of_an_absorbed_flight_is_attached_for_review(calibrated):
    state, record = cycle(
        calibrated, lift_test(2.1, 0.1, test_id="t2", quantity="ROAS", design="user_randomized", spend=400)
    )
    assert state.absorbed_ids == ("t1",)
    assert reasons(record) == {"SAME_FLIGHT"}


def test_of_two_readings_in_one_class_the_more_precise_counts_whatever_its_quantity():
    vague_roas = lift_test(2.0, 0.9, test_id="roas", quantity="ROAS", spend=400)
    assert cycle(gaussian(), vague_roas, FIRST_TEST)[0].absorbed_ids == ("t1",)


@pytest.mark.parametrize("declared", [FIRST_TEST, "t1"])
def test_a_test_that_the_upload_declared_is_not_counted_again(declared):
    state = state_of(one_channel(), gaussian().draws.values, contains=[declared])
    with pytest.raises(InputError, match="already"):
        cycle(state, FIRST_TEST)


def test_a_declared_test_is_known_by_its_figures_once_they_arrive():
    state = state_of(one_channel(), gaussian().draws.values, contains=["t1"])
    state, record = cycle(state, FIRST_TEST, lift_test(800, 200, 70, test_id="t2", spend=400))
    assert ([test.disposition for test in record.tests], state.absorbed_ids) == (["set_aside", "applied"], ("t1", "t2"))
    with pytest.raises(InputError, match="as t1"):
        cycle(state, replace(FIRST_TEST, test_id="copy"))


def test_a_lift_table_row_in_the_models_file_is_recognised_as_a_total():
    weekly = EmbeddedTest("lift", "tv", "", 100.0, -100.0, -187.5, 37.5, "normal")
    state = state_of(replace(one_channel(), embedded_tests=(weekly,)), gaussian().draws.values)
    with pytest.raises(InputError, match="model's file"):
        cycle(state, FIRST_TEST)
    assert cycle(state, lift_test(900, 150, spend=400))[0].absorbed_ids == ("t1",)


def test_the_excised_tail_is_the_95th_percentile_of_the_lag_that_holds_95_percent():
    decay = np.linspace(0.3, 0.7, 400)[:, None]
    state = state_of(one_channel(adstock=Adstock("geometric", 60)), {"beta[tv]": 1 + decay, "decay[tv]": decay})
    window = cycle(state, lift_test(600, 300, start=10))[1].tests[0].excision
    lag = int(np.ceil(np.log(0.05) / np.log(0.68))) - 1
    assert (window.lag, window.start, window.end) == (lag, week(10), week(14 + lag) - timedelta(days=1))
    assert window.mode == "unavailable"


def test_excising_through_the_weights_gives_the_posterior_without_those_rows():
    state, spend, outcome = regression(shifted=slice(10, 14), shift=120)
    total = spend[10:14].sum()
    child, record = cycle(state, lift_test(2.2 * total, 0.4 * total, start=10))
    others = np.delete(np.arange(WEEKS), slice(10, 14))
    mean, sd = regression_posterior(spend[others], outcome[others], 150)
    precision = sd**-2 + 0.4**-2
    roas = record.channels_after["tv"].roas
    assert roas.mean == pytest.approx((mean / sd**2 + 2.2 / 0.4**2) / precision, abs=0.01)
    assert roas.sd == pytest.approx(precision**-0.5, rel=0.04)
    assert record.tests[0].z_after_excision == pytest.approx((2.2 - mean) / np.hypot(sd, 0.4), abs=0.03)
    assert (child.absorbed[0].excision.mode, record.post_check.rows) == ("excise", WEEKS - 4)
    assert not record.reasons


def test_a_row_is_excised_once():
    state, _, _ = regression(shifted=slice(10, 14), shift=120)
    useless = lift_test(800, 1e6, start=10)
    same_rows = replace(useless, test_id="t2", placement="prime", placement_share=0.5)
    record = cycle(cycle(state, useless)[0], same_rows)[1]
    assert record.tests[0].excision.mode == "excise"
    assert record.channels_after["tv"].roas.mean == pytest.approx(record.channels_before["tv"].roas.mean, abs=1e-3)


def test_a_conflict_that_only_the_flights_rows_hide_goes_to_review():
    state, spend, _ = regression(shifted=slice(10, 14), shift=300)
    total, roas = spend[10:14].sum(), state.draws.values["beta[tv]"]
    record = cycle(state, lift_test((roas.mean() + 1.7 * np.hypot(roas.std(), 0.3)) * total, 0.3 * total, start=10))[1]
    assert not record.tests[0].flagged
    assert record.tests[0].z_after_excision > 2
    assert "MUTED_CONFLICT" in reasons(record)


def test_joint_modelling_without_a_refit_becomes_an_excision_and_says_so():
    test = cycle(regression()[0], lift_test(800, 200, start=10), overlap="joint")[1].tests[0]
    assert test.excision.mode == "excise"
    assert "JOINT_UNAVAILABLE" in test.notes


def test_a_tail_quantile_between_two_lags_is_rounded_up():
    decay = np.repeat([0.01, 0.2], [3800, 200])[:, None]
    state = state_of(one_channel(adstock=Adstock("geometric", 9)), {"beta[tv]": 1 + decay, "decay[tv]": decay})
    assert cycle(state, lift_test(400, 300, start=10))[1].tests[0].excision.lag == 1


def test_a_midweek_holdout_agrees_with_rows_that_are_dark_on_its_days():
    recorded = np.full(WEEKS, 70.0)
    recorded[10:14] = [30, 0, 0, 40]
    state = state_of(one_channel(recorded), gaussian().draws.values)
    record = cycle(state, lift_test(420, 90, start=week(10) + timedelta(days=3), weeks=3, spend=210))[1]
    assert reasons(record) == {"EXCISION_UNAVAILABLE"}


def test_two_spellings_of_a_region_are_one_flight_on_a_national_model():
    run = Run(registry=Registry(aliases=(Alias("geo", "CA", "California"),)))
    tests = [lift_test(160, 40, test_id=geo, geos=(geo,), geo_share=0.2, spend=80) for geo in ("CA", "California")]
    assert cycle(gaussian(), *tests, run=run)[0].absorbed_ids == ("CA",)


@pytest.fixture(scope="module")
def regional():
    """Labelled Tier A so that a dry run plans a refit."""
    return replace(state_of(one_channel(geos=("a", "b", "c")), gaussian(draws=400).draws.values), tier="A")


JOINT = lift_test(800, 200, start=10, geos=("a",), control_geos=("b",))
IN_ITS_CONTROL = lift_test(800, 200, start=12, test_id="t2", geos=("b",))


def test_a_flight_is_not_modelled_through_rows_that_another_test_excises(regional):
    def modes(*tests):
        record = dry_run(regional, tests, CycleOptions(overlap="joint"), Run())
        return [test.excision.mode for test in record.tests]

    assert modes(JOINT, lift_test(800, 200, start=12, test_id="t2", geos=("c",))) == ["joint", "excise"]
    assert modes(JOINT, IN_ITS_CONTROL) == ["excise", "excise"]


def test_excising_the_rows_of_an_absorbed_joint_test_goes_to_review(regional):
    window = Excision("joint", JOINT.start, JOINT.end, 0, ("a",), ("b",))
    state = replace(regional, absorbed=(Absorbed(JOINT, "R2", excision=window),))
    assert reasons(dry_run(state, [IN_ITS_CONTROL], CycleOptions(), Run())) == {"JOINT_ROWS_EXCISED"}
