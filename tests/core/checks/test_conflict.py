import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from calibration.core.checks.conflict import flags, score
from calibration.core.policy import Policy
from calibration.core.term import Term
from tests.core.worlds import cycle, gaussian, lift_test


@settings(max_examples=60, derandomize=True, deadline=None)
@given(z=st.lists(st.floats(-5, 5), min_size=2, max_size=12), procedure=st.sampled_from(["BH", "BY"]))
def test_step_up_flags_are_scipys(z, procedure):
    p = 2 * stats.norm.sf(np.abs(z))
    expected = stats.false_discovery_control(p, method=procedure.lower()) <= 0.1
    assert list(flags(list(zip(z, p, strict=True)), Policy(), procedure)) == list(expected)


@pytest.mark.parametrize(("z", "flagged"), [(1.95, False), (-2.05, True)])
def test_a_lone_test_is_flagged_beyond_two(z, flagged):
    assert flags([(z, 2 * stats.norm.sf(abs(z)))], Policy(), "BH")[0] == flagged


def test_arms_are_scored_by_their_mahalanobis_distance():
    z, p = score(Term(np.array([3.0, -4.0]), np.eye(2)), np.zeros(2), 3 * np.eye(2))
    assert p == pytest.approx(np.exp(-25 / 4 / 2))
    assert z == pytest.approx(stats.norm.isf(p / 2))


def test_an_absurd_pair_of_arms_still_has_a_finite_z():
    assert np.isfinite(score(Term(np.array([1e6, 1e6]), np.eye(2)), np.zeros(2), np.eye(2))[0])


def test_m_leaves_out_tests_that_never_got_that_far():
    _, record = cycle(
        gaussian(),
        lift_test(800, 160, spend=400),
        lift_test(9000, 1, test_id="clicks", start=70, design="attribution", spend=400),
        lift_test(9000, 1, test_id="installs", start=80, outcome="installs", spend=400),
    )
    assert (record.conflict.procedure, record.conflict.m) == ("single", 1)
    assert [test.disposition for test in record.tests] == ["applied", "set_aside", "attached"]
    assert {check.status for check in record.tests[1].checks[3:]} == {"not_run"}
    assert not record.reasons
