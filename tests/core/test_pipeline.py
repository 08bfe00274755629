import msgspec
import pytest

from calibration.core.codes import CODES
from calibration.core.options import CycleOptions, Run
from calibration.core.pipeline import dry_run, run_cycle
from calibration.core.record import CHECK_NAMES, CycleRecord
from calibration.core.rerun import carry_over, new_reasons
from calibration.simulation import simulated_test
from tests.core.worlds import brand, cycle, gaussian, lift_test


@pytest.fixture(scope="module")
def state():
    return brand(geos=4)


@pytest.fixture(scope="module")
def tests(state):
    return [
        simulated_test(state, "sharp", "tv", precision=40, geos=("region_001",), control_geos=("region_002",)),
        simulated_test(state, "surprising", "search", z=-3.2, geos=("region_002",)),
        simulated_test(state, "clicks", "social", design="attribution"),
        simulated_test(state, "short", "social", week=30, cooldown_days=0, geos=("region_003",)),
    ]


@pytest.fixture(scope="module")
def record(state, tests):
    return cycle(state, *tests)[1]


def test_a_record_survives_json_and_explains_every_code(record):
    assert msgspec.json.decode(msgspec.json.encode(record), type=CycleRecord) == record
    assert {code for test in record.tests for code in test.notes} <= set(CODES)
    assert all([check.check for check in test.checks] == list(CHECK_NAMES) for test in record.tests)


def test_the_same_inputs_give_the_same_record(state, tests, record):
    assert cycle(state, *tests)[1] == record


def test_a_dry_run_gives_the_cycles_scores_and_routes(state, tests, record):
    def outline(each):
        return [(test.z, test.flagged, test.route, test.disposition) for test in each.tests]

    trial = dry_run(state, tests, CycleOptions(), Run())
    assert outline(trial) == outline(record)
    assert trial.channels_after == trial.channels_before


def test_the_checklist_finds_a_disturbed_control_and_spares_a_quiet_test(record):
    spillover = {test.test_id: test.checklist[1] for test in record.tests if test.checklist}
    assert "surprising changed spend in its control geos" in spillover["sharp"].text
    assert (spillover["sharp"].clear, spillover["short"].clear) == (False, True)


def test_a_rerun_keeps_its_flags_and_has_no_new_reason_for_them():
    test = lift_test(400, 140, spend=400)
    first = cycle(gaussian(), test)[1]
    again = run_cycle(gaussian(mean=1.5), [test], carry_over(first), Run())[1]
    assert abs(again.tests[0].z) < 2
    assert again.tests[0].flagged and again.tests[0].robust
    assert new_reasons(first, again) == ()


def test_a_lead_can_leave_a_test_out_or_widen_it():
    tests = lift_test(400, 140, spend=400), lift_test(700, 50, 70, test_id="t2", spend=400)
    child, record = cycle(gaussian(), *tests, adjust={"t1": {"leave_out": True}, "t2": {"se_widening": 3}})
    assert (child.absorbed_ids, record.tests[1].arms[0].se, record.reasons) == (("t2",), 150, ())
