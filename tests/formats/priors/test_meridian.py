import ast

import pytest

from calibration.core.roi_prior import roi_prior
from calibration.formats.priors.meridian import meridian_code


@pytest.mark.parametrize("channel", ["search", "a'); raise SystemExit #", 'x"""\nimport os', "$mu {ü}\\"])
def test_the_channel_is_a_literal_and_the_figures_are_exact(channel):
    prior = roi_prior(36_000, 14_000, 40_000, "mroi_m")
    function = ast.parse(meridian_code(prior, channel)).body[-1]
    names, figures = (ast.literal_eval(statement.value) for statement in function.body[1:3])
    assert (names, figures) == ((channel, "mroi"), (prior.mu, prior.sigma))
