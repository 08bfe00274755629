import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.checks.accuracy import compare
from calibration.core.mmm.model import ROW_LOG_LIKELIHOOD
from calibration.core.policy import Policy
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
)


def shifted(state, by):
    values = state.draws.values
    return replace(state, draws=replace(state.draws, values=values | {"beta[tv]": values["beta[tv]"] + by}))


def test_leave_one_out_errors_match_refitting_without_each_row():
    state, spend, outcome = regression(shifted=slice(5, 6), shift=900)
    errors = [
        outcome[row] - spend[row] * regression_posterior(np.delete(spend, row), np.delete(outcome, row), 150)[0]
        for row in range(WEEKS)
    ]
    check, _ = compare(state, state, Policy())
    assert (check.status, check.method, check.elpd_change) == ("passed", "psis_loo", 0)
    assert check.rmse_before == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.004)


@pytest.mark.parametrize(("shift", "status"), [(0.1, "passed"), (2.5, "failed")])
def test_the_change_on_a_holdout_matches_the_predictive_density(shift, status):
    holdout = np.arange(WEEKS) >= 32
    state, spend, outcome = regression(holdout=holdout)
    mean, sd = regression_posterior(spend[~holdout], outcome[~holdout], 150)
    before, after = (
        stats.norm.logpdf(outcome, centre * spend, np.hypot(150, sd * spend))[holdout]
        for centre in (mean, mean + shift)
    )
    check, _ = compare(state, shifted(state, shift), Policy())
    assert (check.status, check.method, check.rows) == (status, "holdout", 20)
    assert check.elpd_change == pytest.approx((after - before).sum(), rel=0.03, abs=0.05)


def test_a_files_own_row_likelihoods_serve_in_place_of_the_rows():
    state, spend, outcome = regression()
    beta = state.draws.values["beta[tv]"]
    rows = stats.norm.logpdf(outcome, beta * spend, 150)[:, None]
    bare = state_of(one_channel(spend), {"beta[tv]": beta, ROW_LOG_LIKELIHOOD: rows})
    given, computed = (cycle(each, lift_test(900, 150, start=10))[1] for each in (bare, state))
    assert given.post_check.elpd_change == pytest.approx(computed.post_check.elpd_change)
    assert given.channels_after["tv"].roas.mean == pytest.approx(computed.channels_after["tv"].roas.mean)


def test_it_is_not_run_and_never_shown_as_passed_without_rows_or_after_moved_draws():
    for state, se in ((gaussian(), 200), (regression()[0], 1)):
        record = cycle(state, lift_test(800, se, spend=400))[1]
        assert record.post_check.status == record.tests[0].checks[-1].status == "not_run"


def test_a_roas_that_rises_on_a_disappointing_marginal_test_goes_to_review():
    # The draws that saturate hardest have the highest ROAS and the lowest marginal return.
    half_saturation = np.exp(np.random.default_rng(0).normal(np.log(40), 0.3, (8000, 1)))
    values = {"beta[tv]": np.full((8000, 1), 300.0), "half_saturation[tv]": half_saturation}
    state = state_of(one_channel(saturation="michaelis_menten"), values)
    record = cycle(state, lift_test(0.49, 0.025, spend=400, quantity="MROAS"))[1]
    assert not record.tests[0].flagged
    assert reasons(record) == {"CONTRARY_MOVE"}
