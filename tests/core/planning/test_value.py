import numpy as np
import pytest
from scipy.special import ndtri

from calibration.core.planning.foresight import Foresight
from calibration.core.planning.value import rank_tests
from calibration.core.policy import Policy
from tests.core.planning.tables import channel, table

SCORES = ndtri((np.arange(400) + 0.5) / 400)
NORMAL_NOISE = Policy(lift_df=1e6)


def line(name, spend, slopes):
    return channel(name, spend, lambda x: x, np.broadcast_to(slopes, SCORES.shape))


def test_the_value_of_a_test_matches_the_normal_closed_form():
    # With equal returns, 30% of the spend goes whichever way the result points: E|shift of the mean| * 300.
    ranking = rank_tests(table(line("known", 1000, 2.0), line("unsure", 1000, 2 + 0.5 * SCORES)), NORMAL_NOISE)

    unsure, known = ranking.channels
    shift_sd = 0.5**2 / np.hypot(0.5, ranking.return_se)
    assert unsure.channel == "unsure"
    assert unsure.value == pytest.approx(300 * shift_sd * np.sqrt(2 / np.pi), rel=0.01)
    assert unsure.ceiling == pytest.approx(300 * 0.5 * np.sqrt(2 / np.pi), rel=0.01)
    assert known.ceiling == pytest.approx(0, abs=1e-3)


def test_doubt_that_cannot_change_the_split_is_worth_nothing():
    shuffled = np.random.default_rng(0).permutation(SCORES)
    channels = line("sure winner", 500, 9 + SCORES), line("close", 1000, 2 + 0.3 * shuffled), line("rest", 1000, 2.0)
    values = {entry.channel: entry.value for entry in rank_tests(table(*channels), NORMAL_NOISE).channels}
    assert values["sure winner"] < 0.1 * values["close"]


def test_point_estimates_cannot_be_ranked():
    assert rank_tests(table(channel("a", 1, np.sqrt), channel("b", 1, np.sqrt)), Policy()).unavailable


@pytest.mark.parametrize("se", [0.02, 0.3, 1, 5])
def test_expected_sd_matches_the_normal_update_on_weighted_draws(se):
    theta = np.linspace(-6, 6, 2000)
    weights = np.exp(-(theta**2) / 2) / np.exp(-(theta**2) / 2).sum()
    assert Foresight(theta, weights, se, 1e6, 64).expected_sd(theta) == pytest.approx(se / np.hypot(1, se), rel=0.01)


def test_expected_sd_follows_a_bend_that_a_straight_line_would_miss():
    theta = ndtri((np.arange(4000) + 0.5) / 4000)
    # Given the result, theta is Normal(m, 1/2) with m ~ Normal(0, 1/2), so its square has variance 2 m² + 1/2.
    left = Foresight(theta, np.full(4000, 1 / 4000), 1.0, 1e6, 64).expected_sd(theta**2)
    assert left == pytest.approx(np.sqrt(1.5), rel=0.02)
