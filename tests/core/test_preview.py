import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.options import Adjustment, CycleOptions, Run
from calibration.core.pipeline import preview
from tests.core.worlds import gaussian, lift_test


def test_the_preview_of_a_refit_at_full_weight_is_near_the_exact_posterior():
    test = lift_test(-40, 90, quantity="INTERVAL_LIFT", spend=400, spend_change=-200)
    options = CycleOptions(adjustments={"t1": Adjustment(full_weight=True)})
    previewed = preview(replace(gaussian(draws=1000), tier="A"), [test], options, Run())

    beta = np.linspace(0, 4, 4001)
    density = stats.norm.pdf(beta, 2, 0.3) * stats.t.pdf((-40 + 200 * beta) / 90, 10)
    assert previewed.channels_after["tv"].roas.mean == pytest.approx(np.average(beta, weights=density), abs=0.06)
