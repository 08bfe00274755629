import json

import numpy as np
import pytest

from calibration.core.mmm.rows import row_means
from calibration.formats.models.meridian.schema import parse
from tests.formats.models.files import SAVED, contributions, read, refusal
from tests.formats.models.forward import unlike_priors

NAMES = ["every_kind", "coefficients", "no_revenue"]


def edited(tmp_path, change):
    kernel = parse("Kernel", (SAVED / "geo_windowed.binpb").read_bytes())
    model = parse("Model", kernel.model.value)
    change(kernel, model)
    kernel.model.value = model.SerializeToString()
    (tmp_path / "model.binpb").write_bytes(kernel.SerializeToString())
    return tmp_path / "model.binpb"


@pytest.mark.parametrize("name", NAMES)
def test_contributions_and_expected_outcome_equal_meridians(name):
    imported, expected = read(SAVED / f"{name}.binpb"), json.loads((SAVED / f"{name}.json").read_text())
    model = imported.model
    theirs = np.array(expected["incremental_outcome"])[:, : len(model.channels)]
    assert contributions(imported).T[:2] == pytest.approx(theirs, rel=1e-5)
    values = {key: draws[:2] for key, draws in imported.draws.values.items()}
    scaled = np.array([row_means(model, values, geo) for geo in range(model.geo_count)])
    ours = (scaled * model.outcome_scale[:, None, None] + model.observations.offset[:, None, None]).sum(axis=2)
    assert pytest.approx(np.array(expected["expected_kpi_by_geo"]), rel=1e-5) == ours.T


@pytest.mark.parametrize("name", NAMES)
def test_the_specification_gives_the_draws_of_meridians_own_priors(name):
    imported = read(SAVED / f"{name}.binpb")
    assert imported.obstacles == ()
    # Neither the baseline geo's level nor the common part of a treatment's deviations enters the model.
    assert unlike_priors(imported, leave_out=("geo_level", "deviation")) == []


def test_windows_holdouts_and_kinds_of_prior_are_kept():
    model = read(SAVED / "every_kind.binpb").model
    levels = {level.channel: level for level in model.specification.roi_levels}
    assert np.flatnonzero(levels["tv"].periods).tolist() == [4, 5, 6, 7, 8, 9]
    assert (levels["web"].periods, levels["video"].quantity) == (None, "mroi")
    assert levels["mail"].divisor > 0
    assert np.argwhere(model.observations.holdout).tolist() == [[model.geos.index("north"), w] for w in (16, 17, 18)]
    assert model.observations.baseline[0].labels == ("period_3", "period_8", "period_16")
    assert not model.channel("mail").spend.any()


def test_a_random_holdout_is_the_one_that_was_drawn():
    assert read(SAVED / "coefficients.binpb").model.observations.holdout.mean() == 0.2


def test_spend_given_as_totals_follows_the_impressions():
    imported = read(SAVED / "no_revenue.binpb")
    tv = imported.model.channel("tv")
    assert tv.spend == pytest.approx(3e5 * tv.media / tv.media.sum())
    assert (imported.model.geos, imported.model.outcome.name) == ((), "kpi")


def test_lead_in_weeks_carry_media_but_are_not_trained_on():
    imported = read(SAVED / "geo_windowed.binpb")
    assert imported.model.calendar.training == slice(8, 112)
    assert any("counted twice" in remark for remark in imported.remarks)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda kernel, model: model.spec.changepoints.append(b""), "changepoints"),
        (lambda kernel, model: model.inference.ClearField("posterior"), "no posterior"),
        (lambda kernel, model: setattr(kernel.model, "type_url", "other.Model"), "no Meridian model"),
        (lambda kernel, model: setattr(model.spec, "max_lag", 1), "but Meridian saved"),
        (lambda kernel, model: kernel.data.points.pop(), "lacks the data"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(tmp_path, change, says):
    assert says in refusal(edited(tmp_path, change))


def test_an_unknown_prior_is_named_and_the_draws_still_serve(tmp_path):
    imported = read(edited(tmp_path, lambda kernel, model: setattr(model.priors.ec_m, "kind", "Weibull")))
    assert imported.model.specification is None
    assert "ec_m" in imported.obstacles[0]
    assert contributions(imported) == pytest.approx(contributions(read(SAVED / "geo_windowed.binpb")))
