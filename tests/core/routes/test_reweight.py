import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.codec import decode, encode
from calibration.core.experiment import Arm
from calibration.core.mmm.prediction import predict
from calibration.core.policy import Policy
from calibration.core.routes.moving import close_with_amplitude
from calibration.core.routes.reweight import gate
from calibration.core.state import State
from calibration.simulation import simulated_test
from tests.core.worlds import brand, cycle, gaussian, lift_test, one_channel, reasons

GRID = np.linspace(1, 1600, 40_000)
PRIOR = stats.norm.pdf(GRID, 800, 120)


@pytest.fixture(scope="module")
def state():
    return gaussian()


def on_grid(density):
    mean = np.average(GRID, weights=density)
    return mean, np.sqrt(np.average((GRID - mean) ** 2, weights=density))


def vague_constant():
    centre = np.exp(np.average(np.log(GRID), weights=PRIOR))
    return np.average(stats.norm.pdf(np.log(GRID / centre)) / centre, weights=PRIOR)


@pytest.mark.parametrize(("se", "approximate"), [(100, False), (2, True)])
def test_reweighting_and_its_fallback_both_give_the_conjugate_posterior(state, se, approximate):
    child, record = cycle(state, lift_test(700, se, spend=400))
    test = record.tests[0]
    assert (test.after.mean, test.after.sd) == pytest.approx(on_grid(PRIOR * stats.norm.pdf(700, GRID, se)), rel=0.02)
    assert ("PSIS_UNRELIABLE" in test.notes) == child.refit_pending == bool(child.per_channel) == approximate
    assert record.channels_after["tv"].roas.mean == pytest.approx(test.after.mean / 400)
    assert (test.route, test.experiment_weight, record.reasons) == ("R4", 1, ())


@pytest.mark.parametrize(("estimate", "se"), [(400, 140), (510, 3)])
def test_a_flagged_test_enters_as_the_mixture_that_quadrature_gives(state, estimate, se):
    test = cycle(state, lift_test(estimate, se, spend=400))[1].tests[0]
    own_part = 0.8 * PRIOR * stats.norm.pdf(estimate, GRID, se)
    mixture = own_part + 0.2 * PRIOR * vague_constant()
    assert test.flagged and test.robust
    assert test.experiment_weight == pytest.approx(own_part.sum() / mixture.sum(), abs=0.02)
    assert (test.after.mean, test.after.sd) == pytest.approx(on_grid(mixture), rel=0.025)
    for weighting, density in {"ignored": PRIOR, "robust": mixture, "full": own_part}.items():
        assert test.sensitivity[weighting].roas.mean == pytest.approx(on_grid(density)[0] / 400, rel=0.015)


def test_an_ignored_test_narrows_nothing(state):
    record = cycle(state, lift_test(3000, 100, spend=400))[1]
    assert record.tests[0].experiment_weight < 1e-6
    assert record.channels_after["tv"].roas.sd == pytest.approx(record.channels_before["tv"].roas.sd)


def test_an_interval_lift_enters_as_a_signed_student_t(state):
    cut = lift_test(-170, 30, spend=400, spend_change=-100, quantity="INTERVAL_LIFT", df=4)
    after = cycle(state, cut)[1].tests[0].after
    mean, sd = on_grid(PRIOR * stats.t.pdf(-170, 4, -GRID / 4, 30))
    assert (after.mean, after.sd) == pytest.approx((-mean / 4, sd / 4), rel=0.02)


def test_arms_enter_as_one_correlated_t(state):
    arms = (Arm(-170, 40, "cut", spend=400, spend_change=-100), Arm(150, 50, "boost", spend=400, spend_change=100))
    record = cycle(state, lift_test(quantity="INTERVAL_LIFT", arms=arms))[1]
    likelihood = stats.multivariate_t([-170, 150], [[1600, 1000], [1000, 2500]], df=10).pdf(
        np.outer(GRID, [-0.25, 0.25])
    )
    roas = record.channels_after["tv"].roas
    assert (400 * roas.mean, 400 * roas.sd) == pytest.approx(on_grid(PRIOR * likelihood), rel=0.02)


def test_two_cycles_give_what_one_cycle_of_both_tests_gives(state):
    first, second = lift_test(700, 150, spend=400), lift_test(760, 120, 70, test_id="t2", spend=400)
    stored = decode(encode(cycle(state, first)[0]), State)
    apart, together = cycle(stored, second)[1], cycle(state, first, second)[1]
    assert apart.channels_after["tv"].roas.mean == pytest.approx(together.channels_after["tv"].roas.mean)


def test_when_tests_fail_only_together_the_sharpest_takes_the_fallback():
    state = brand(draws=2000)
    sharpness = {"tv": 2.0, "search": 3.5, "social": 2.0}
    tests = [simulated_test(state, name, name, z=0.1, precision=precision) for name, precision in sharpness.items()]
    assert not any(cycle(state, test)[0].per_channel for test in tests)
    assert cycle(state, *tests)[0].per_channel == ("search",)


@pytest.mark.parametrize(
    ("log_weights", "passes"),
    [
        (np.zeros(4000), True),
        (np.zeros(20), True),
        (np.random.default_rng(0).normal(0, 0.5, 4000), True),
        (np.random.default_rng(0).normal(0, 0.5, 20), False),
        (-0.5 * np.random.default_rng(0).normal(0, 1000, 4000) ** 2, False),
        (np.where(np.arange(4000) % 40, -np.inf, 0.0), False),
        (np.full(4000, -np.inf), False),
        (np.full(4000, np.nan), False),
        (np.repeat(np.random.default_rng(0).normal(0, 0.5, 100), 40), False),
    ],
)
def test_the_gate(log_weights, passes):
    assert gate(log_weights, 4, Policy()).passed == passes


def test_the_fallback_for_one_geo_lands_near_the_exact_answer_and_keeps_parameters_valid():
    few, many = brand(geos=3, channels=1, weeks=30, draws=2000), brand(geos=3, channels=1, weeks=30, draws=60_000)
    test = simulated_test(many, "t1", geos=("region_002",), z=1.0, precision=12)
    (moved, approximate), (_, exact) = cycle(few, test), cycle(many, test)
    assert moved.per_channel == ("tv",) and "PSIS_UNRELIABLE" not in exact.tests[0].notes
    got, wanted = (record.channels_after["tv"].roas for record in (approximate, exact))
    assert got.mean == pytest.approx(wanted.mean, abs=0.25 * wanted.sd)
    assert got.sd == pytest.approx(wanted.sd, rel=0.15)
    assert all((values > 0).all() for values in moved.draws.values.values())
    assert moved.draws.values["decay[tv]"].max() < 1


def test_the_fallback_moves_two_arms_to_their_joint_target():
    state = brand(draws=2000)
    holdout = simulated_test(state, "t1")
    arms = tuple(replace(holdout.arms[0], name=str(share), spend_change_share=share) for share in (-0.4, 0.4))
    test = replace(holdout, quantity="INTERVAL_LIFT", arms=arms)
    theta = predict(state.model, state.draws.values, test)
    observed, se = theta[7], theta.std(axis=0) / 30
    arms = tuple(replace(arm, estimate=observed[index], se=se[index]) for index, arm in enumerate(arms))
    result = cycle(state, replace(test, arms=arms))[1].tests[0]
    noise = np.outer(se, se) * [[1, 0.5], [0.5, 1]]
    covariance = np.linalg.inv(np.linalg.inv(np.cov(theta.T)) + np.linalg.inv(noise))
    mean = covariance @ (np.linalg.solve(np.cov(theta.T), theta.mean(axis=0)) + np.linalg.solve(noise, observed))
    sd = np.sqrt(np.diag(covariance))
    assert "PSIS_UNRELIABLE" in result.notes
    assert (np.abs([arm.after.mean for arm in result.arms] - mean) < 0.01 * sd).all()
    assert [arm.after.sd for arm in result.arms] == pytest.approx(sd, rel=0.01)


@pytest.mark.parametrize("full_weight", [False, True])
@pytest.mark.parametrize("shares", [(0.2, 0.2), (0.1, 0.3), (0.05, 0.05), (0.3, 1.0)])
def test_arms_far_from_the_prediction_leave_a_roas_between_the_models_and_theirs(shares, full_weight):
    state = brand(draws=2000)
    holdout = simulated_test(state, "t1")
    arms = tuple(replace(holdout.arms[0], name=str(share), spend_change_share=share) for share in (-0.3, 0.4))
    test = replace(holdout, quantity="INTERVAL_LIFT", arms=arms)
    theta = predict(state.model, state.draws.values, test)
    results = zip(arms, shares * theta.mean(axis=0), theta.std(axis=0) / 10, strict=True)
    test = replace(test, arms=tuple(replace(arm, estimate=y, se=se) for arm, y, se in results))
    record = cycle(state, test, adjust={"t1": {"full_weight": full_weight}})[1]
    before, after = (channels["tv"].roas for channels in (record.channels_before, record.channels_after))
    assert min(shares) * before.mean / 2 < after.mean < before.mean + before.sd
    assert after.sd < before.mean


def test_a_target_of_the_wrong_sign_is_attached_for_review(state):
    child, record = cycle(state, lift_test(-50, 5, spend=400), adjust={"t1": {"full_weight": True}})
    assert (record.tests[0].disposition, child.absorbed, child.refit_pending) == ("attached", (), False)
    assert "WRONG_SIGN_TARGET" in reasons(record)
    assert record.channels_after == record.channels_before


def test_a_cut_and_a_boost_say_the_same_as_lifts_and_as_marginal_returns(state):
    def result(quantity, per):
        lifts = {-100.0: -150.0, 100.0: 240.0}
        arms = [Arm(y / per(x), 50 / abs(per(x)), str(x), spend=400, spend_change=x) for x, y in lifts.items()]
        return cycle(state, lift_test(quantity=quantity, arms=tuple(arms)))[1]

    lifts, returns = result("INTERVAL_LIFT", lambda change: 1), result("MROAS", lambda change: change)
    assert returns.tests[0].p == pytest.approx(lifts.tests[0].p)
    assert returns.channels_after["tv"].roas.sd == pytest.approx(lifts.channels_after["tv"].roas.sd)
    assert "CORRELATION_ASSUMED" in lifts.tests[0].notes


def test_amplitudes_that_cancel_in_a_draw_are_not_blown_up_to_meet_a_target():
    model, values = one_channel(geos=("a", "b")), {"beta[tv]": np.array([[2.0, -1.999], [1.0, 3.0], [0.0, 0.0]])}
    test, wanted = lift_test(spend=800), np.full((3, 1), 400.0)
    moved = close_with_amplitude(model, values, test, wanted)
    assert predict(model, moved, test) == pytest.approx(wanted)
    assert moved["beta[tv]"][:2] == pytest.approx(np.array([[2.5, -1.5], [0.25, 0.75]]), abs=0.01)
