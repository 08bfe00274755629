"""R1 to R3 through the whole cycle."""

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.core.admission import admit
from calibration.core.engine import fitting
from calibration.core.mmm.model import EmbeddedTest
from calibration.core.options import Run
from calibration.core.pipeline import run_queued_refit
from calibration.core.policy import Policy
from calibration.core.state import Imported
from tests.core.engine.builders import GRID, assert_draws_follow, brand, line, line_log_posterior, with_rows
from tests.core.worlds import cycle, lift_test, reasons


def tier_a(model):
    return admit(Imported(model, None, "a test"), Run())[0]


@pytest.fixture(scope="module")
def straight():
    return tier_a(line())


@pytest.fixture(scope="module")
def pooled():
    """The rows say little, so that what a channel is believed to return comes from its category."""
    return tier_a(brand(("tv", "video", "search"), {"tv": "screens", "video": "screens"}, noise=0.6))


def roas_test(estimate=2.1, se=0.2, **fields):
    return lift_test(estimate, se, **{"quantity": "ROAS", "spend": 400.0} | fields)


def routes_tried(result):
    return [(attempt.route, attempt.passed) for attempt in result.attempts]


def log_term(estimate, se):
    return -0.5 * ((GRID - estimate) / se) ** 2


@pytest.mark.parametrize(
    "test, why",
    [
        (roas_test(-250, 40, quantity="INTERVAL_LIFT", spend_change=-120.0), "interval lift"),
        (roas_test(1.8, 1.0), "under 2 times its SD"),
        (roas_test(-0.5, 2.0), "above zero"),
    ],
)
def test_what_r1_cannot_take_goes_on_to_r2(straight, test, why):
    (result,) = cycle(straight, test, route="R1")[1].tests
    assert routes_tried(result) == [("R1", False), ("R2", True)]
    assert why in result.attempts[0].text
    assert "G-CAL-05" in result.notes


def test_a_channel_has_one_prior_on_its_level(straight):
    child, _ = cycle(straight, roas_test(), route="R1")
    marginal, pooling = roas_test(test_id="t2", start=70, quantity="MROAS"), roas_test(test_id="t3", start=80)
    assert [result.route for result in cycle(child, marginal, pooling, route="R1")[1].tests] == ["R2", "R1"]


def test_a_failed_r1_fit_is_followed_by_r2(straight, monkeypatch):
    def failing_priors(model, absorbed, run, start):
        return fitting.fit_model(model, absorbed, Run(Policy(min_ess=1e6)) if absorbed[0].route == "R1" else run, start)

    monkeypatch.setattr("calibration.core.routes.refit.fit_model", failing_priors)
    child, record = cycle(straight, roas_test(), route="R1")
    assert routes_tried(record.tests[0]) == [("R1", False), ("R2", True)]
    assert_draws_follow(child.draws.values["beta[tv]"], line_log_posterior(line()) + log_term(2.1, 0.2))


def test_after_a_failed_r2_the_same_fit_is_not_tried_as_r3(pooled):
    (result,) = cycle(pooled, roas_test(1.5, 1.0), run=Run(Policy(rhat_limit=1.0)))[1].tests
    assert routes_tried(result) == [("R2", False), ("R3", False), ("R4", True)]
    assert result.attempts[0].diagnostics["tries"] == 2
    assert "Not tried" in result.attempts[1].text


def test_r3_without_a_category_goes_on_to_r4(straight):
    assert routes_tried(cycle(straight, roas_test(), route="R3")[1].tests[0]) == [("R3", False), ("R4", True)]


def test_a_refit_that_predicts_much_worse_falls_back(straight):
    (result,) = cycle(straight, roas_test(4.0, 0.02), adjust={"t1": {"full_weight": True}})[1].tests
    assert routes_tried(result)[0] == ("R2", False)
    assert result.attempts[0].diagnostics["rmse_ratio"] > 1.25


def test_a_refit_that_predicts_a_little_worse_waits_for_review(straight):
    _, record = cycle(straight, roas_test(3.2, 0.02), adjust={"t1": {"full_weight": True}})
    assert (record.tests[0].route, record.post_check.status) == ("R2", "failed")
    assert len(reasons(record)) > 1


@pytest.mark.parametrize("fields", [{}, {"channels": ("cinema",), "category": "screens"}], ids=["member", "unmodelled"])
def test_r3_moves_the_siblings_and_no_other_channel(pooled, fields):
    child, record = cycle(pooled, roas_test(0.4, 0.04, **fields), route="R3", adjust={"t1": {"full_weight": True}})

    def change(name):
        return record.channels_after[name].roas.mean / record.channels_before[name].roas.mean

    (move,) = record.categories
    assert record.tests[0].route == "R3"
    assert (move.category, move.members) == ("screens", ("tv", "video"))
    assert move.after.mean < 0.7 * move.before.mean
    assert change("video") < 0.75
    assert change("search") > 0.9
    assert cycle(child, roas_test(1.5, 1.0, test_id="t2", channels=("search",)))[1].tests[0].route == "R2"


def test_every_refit_carries_each_earlier_test_once():
    embedded = EmbeddedTest("lift", "tv", x=100.0, delta_x=10.0, delta_y=19.0, sigma=2.0, likelihood="normal")
    state = tier_a(replace(line(), embedded_tests=(embedded,)))
    state, _ = cycle(state, roas_test(2.0, 0.3), route="R4")
    state, _ = cycle(state, roas_test(2.1, 0.25, test_id="t2", start=70))
    state, _ = cycle(state, roas_test(2.2, 0.2, test_id="t3", start=80))
    terms = log_term(1.9, 0.2) + log_term(2.0, 0.3) + log_term(2.1, 0.25) + log_term(2.2, 0.2)
    assert_draws_follow(state.draws.values["beta[tv]"], line_log_posterior(line()) + terms)
    assert [entry.route for entry in state.absorbed] == ["R2"] * 3
    assert state.log_weights is None


def test_the_queued_refit_replaces_a_summary_update(straight):
    approximate, _ = cycle(straight, roas_test(2.1, 0.005), route="R4")
    assert approximate.refit_pending
    state, record = run_queued_refit(approximate, Run())
    assert (state.refit_pending, state.per_channel, state.fitted, record.tests[0].route) == (False, (), None, "R2")
    assert_draws_follow(state.draws.values["beta[tv]"], line_log_posterior(line()) + log_term(2.1, 0.005))


def test_joint_modelling_counts_the_flight_once_through_its_rows():
    model = brand(("tv",), geos=4, noise=0.02)
    shock = np.zeros((4, 52))
    shock[:, 20:24] = 0.3
    state = tier_a(with_rows(model, scaled=model.observations.scaled + shock))
    design = {"start": 20, "geos": ("a", "b"), "control_geos": ("c", "d"), "quantity": "ROAS"}
    full = {"t1": {"full_weight": True}}
    first, record = cycle(state, lift_test(1.2, 0.5, **design), overlap="joint", adjust=full)
    second, _ = cycle(state, lift_test(2.5, 0.01, **design), overlap="joint", adjust=full)

    assert (record.tests[0].route, record.tests[0].excision.mode) == ("R2", "joint")
    # The test's summary is not added, so what it states changes nothing.
    assert np.array_equal(first.totals, second.totals)
    # The rows are kept: they alone can show the shock that treated and control geos shared.
    np.testing.assert_allclose(first.draws.values["shared_effect[t1]"].mean(axis=0)[0, :4], 0.3, atol=0.05)
    later, _ = cycle(first, roas_test(1.5, 0.5, test_id="t2"))
    assert [term.name for term in later.model.observations.baseline].count("shared_effect[t1]") == 1
