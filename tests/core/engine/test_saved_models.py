"""Our fits against the draws that PyMC-Marketing and Meridian saved."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from calibration.core.admission import admit
from calibration.core.engine.fitting import fit_model
from calibration.core.mmm.response import channel_totals
from calibration.core.options import Run
from calibration.formats.models.reading import read_model
from tests.core.engine.builders import with_rows

SAVED = Path(__file__).parents[2] / "formats" / "models" / "saved"


@pytest.mark.parametrize("name", ["legacy_national.nc", "with_lift.nc", "geo_hierarchical.nc", "geo_windowed.binpb"])
def test_a_refit_reproduces_the_saved_posterior(name):
    _, record = admit(read_model(SAVED / name), Run())
    assert record.tier == "A", record.tier_reason


@pytest.mark.parametrize(
    "name",
    [
        "binomial_sigmoid.nc",
        "delayed_baselined.nc",
        "halflife_tanh.nc",
        "two_dims_inverse_logistic.nc",
        "weibull_pdf_root.nc",
        "every_kind.binpb",
    ],
)
def test_without_rows_a_fit_gives_the_saved_prior_draws(name):
    imported = read_model(SAVED / name)
    model = with_rows(imported.model, row_weights=np.zeros_like(imported.model.observations.scaled))
    ours = fit_model(model, (), Run(), imported.draws).totals[:, 0, ::4]
    theirs = channel_totals(model, imported.draws.values, 0.01)[:, 0]
    assert stats.ks_2samp(ours, theirs, axis=1).pvalue.min() > 0.001
