import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.mmm.model import NOISE_DF
from calibration.core.mmm.rows import row_log_likelihood
from tests.core.worlds import regression


@pytest.mark.parametrize(
    ("noise", "density"),
    [
        ({"noise": "normal"}, lambda mean: stats.norm(mean, 150)),
        ({"noise": "student_t"}, lambda mean: stats.t(5, mean, 150)),
        ({"noise": "truncated_normal", "lower": -400.0}, lambda m: stats.truncnorm((-400 - m) / 150, np.inf, m, 150)),
        (
            {"noise": "truncated_normal", "lower": -400.0, "upper": 700.0},
            lambda mean: stats.truncnorm((-400 - mean) / 150, (700 - mean) / 150, mean, 150),
        ),
    ],
)
def test_row_likelihoods_match_scipy(noise, density):
    state, spend, outcome = regression()
    model = replace(state.model, observations=replace(state.model.observations, **noise))
    values = {key: value[:3] for key, value in state.draws.values.items()}
    values |= {NOISE_DF: np.full((3, 1), 5.0), "level": np.full((3, 1, 1), 7.0)}
    expected = density(7 + values["beta[tv]"] * spend).logpdf(outcome)
    assert row_log_likelihood(model, values, 0) == pytest.approx(expected)
