import numpy as np
import pytest

from calibration.core.errors import InputError
from calibration.core.mmm.model import Outcome, ReportedChannel, ReportedModel
from calibration.core.planning.budget import Limit, budget_impact
from calibration.core.planning.response import response_table
from calibration.core.planning.split import best_split
from calibration.core.state import State
from tests.core.planning.tables import channel, hill, table


def roots(*amplitudes, spend=100.0):
    return table(*(channel(name, spend, np.sqrt, np.atleast_1d(a)) for name, a in zip("abc", amplitudes, strict=False)))


def vendor(outcome, second_curve):
    knots = np.array([0.0, 100, 120, 200])
    channels = (
        ReportedChannel("a", 100, curve_spend=knots, curve_response=np.array([0.0, 300, 360, 400])),
        ReportedChannel("b", 100, curve_spend=knots, curve_response=np.array(second_curve)),
    )
    return response_table(State(ReportedModel(outcome, "USD", channels, 365), "C", None))


def test_square_root_curves_take_spend_in_proportion_to_their_squared_amplitudes():
    amplitudes = np.array([10, 11, 9.5])
    impact = budget_impact(roots(10, 10, 10), roots(*amplitudes), 0.3)

    best = 300 * amplitudes**2 / (amplitudes**2).sum()
    assert [plan.after for plan in impact.channels] == pytest.approx(best, rel=2e-3)
    assert [plan.before for plan in impact.channels] == pytest.approx([100] * 3, rel=1e-4)
    assert impact.moved == pytest.approx(np.abs(best - 100).sum() / 2, rel=5e-3)
    assert impact.at_stake == pytest.approx(amplitudes @ (np.sqrt(best) - 10), rel=5e-3)
    assert impact.reverse_cost.mean == pytest.approx(300 - 10 * np.sqrt(best).sum(), rel=1e-2)
    assert impact.cost.low is None


def test_the_interval_is_that_of_each_draws_loss():
    amplitudes = np.random.default_rng(0).normal(20, 5, 400)
    impact = budget_impact(roots(10, 10), roots(amplitudes, np.full(400, 10)), 0.3)

    loss = amplitudes * (np.sqrt(130) - 10) + 10 * (np.sqrt(70) - 10)
    assert (impact.cost.low, impact.cost.high) == pytest.approx(np.sort(loss)[[19, 379]], abs=0.2)


@pytest.mark.parametrize("seed", range(12))
def test_no_split_on_a_fine_grid_beats_ours_on_s_shaped_curves(seed):
    rng = np.random.default_rng(seed)
    spend = rng.uniform(20, 200, 3)
    curves = [hill(rng.uniform(2, 4) * x, rng.uniform(0.7, 2) * x, rng.uniform(1, 5)) for x in spend]
    low, high = spend * 0.2, spend * 1.9

    plan = best_split(curves, spend, low, high)

    first, second = np.meshgrid(*np.linspace(low[:2], high[:2], 500, axis=1))
    third = spend.sum() - first - second
    allowed = (third >= low[2]) & (third <= high[2])
    brute = sum(curve(x[allowed]) for curve, x in zip(curves, (first, second, third), strict=True)).max()
    assert plan.sum() == pytest.approx(spend.sum())
    assert np.all((low <= plan) & (plan <= high))
    assert sum(curve(x) for curve, x in zip(curves, plan, strict=True)) >= brute * (1 - 1e-5)


def test_a_tiny_channel_moves_too():
    curves = [lambda x: x, lambda x: 2 * x]
    spend = np.array([1e7, 1e3])
    assert best_split(curves, spend, 0.7 * spend, 1.3 * spend)[1] == pytest.approx(1300, rel=0.02)


def test_equal_returns_and_equal_versions_move_nothing():
    flat = table(channel("a", 100, lambda x: 2 * x), channel("b", 50, lambda x: 2 * x))
    impact = budget_impact(flat, flat, 0.3)
    assert [plan.after for plan in impact.channels] == pytest.approx([100, 50])
    assert (impact.moved, impact.at_stake) == (0, 0)


def test_limits_replace_the_bound_even_where_they_exclude_todays_spend():
    impact = budget_impact(roots(10, 10, 10), roots(10, 30, 10), 0.3, {"a": Limit(0.1, 0.2), "b": Limit(0, 0)})
    assert [plan.after for plan in impact.channels] == pytest.approx([110, 100, 90], rel=1e-4)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"a": Limit(0.5, 0.6)}, "more than the budget"),
        ({"a": Limit(-1, -0.5)}, "less than the budget"),
        ({"a": Limit(0.2, 0.1)}, "lower one first"),
        ({"a": Limit(0, float("nan"))}, "must lie between"),
        ({"z": Limit(0, 0)}, "unknown channel 'z'"),
    ],
)
def test_impossible_limits_are_refused(limits, message):
    with pytest.raises(InputError, match=message):
        budget_impact(roots(1, 1), roots(1, 1), 0.3, limits)


def test_a_refresh_is_compared_at_its_own_spend_and_on_the_channels_that_both_have():
    impact = budget_impact(roots(10, 10), roots(10, 10, 10, spend=150.0), 0.3)
    assert (impact.budget, impact.moved) == pytest.approx((300, 0), abs=0.1)
    assert impact.remarks[0].endswith(": c.")


def test_vendor_tables_are_read_in_straight_lines_and_orders_are_not_money():
    orders = Outcome("orders")
    impact = budget_impact(vendor(orders, [0.0, 400, 480, 800]), vendor(orders, [0.0, 100, 120, 200]), 0.3)
    assert (impact.channels[0].before, impact.channels[0].after) == pytest.approx((70, 120), abs=0.01)
    assert impact.at_stake == pytest.approx(50 * (3 - 1), rel=1e-3)
    assert (impact.is_money, impact.unit) == (False, "orders")


def test_versions_without_curves_or_in_other_units_say_so():
    assert "needs response curves" in budget_impact(table(), roots(1, 1), 0.3).unavailable
    impact = budget_impact(vendor(Outcome("orders"), [0.0, 1, 2, 3]), roots(1, 1), 0.3)
    assert "different units" in impact.unavailable
    assert impact.at_stake is None


@pytest.mark.parametrize(("half", "slope"), [(0.1, 0.6), (0.3, 1), (1, 1.5), (1, 4), (2, 3)])
def test_the_table_follows_a_curve_between_its_knots(half, slope):
    curve, spend = hill(1, half, slope), np.linspace(0.3, 3, 200)
    assert channel("a", 1, curve).at(spend)[0] == pytest.approx(curve(spend), abs=2e-3)
