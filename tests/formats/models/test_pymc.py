import json
import shutil

import h5py
import numpy as np
import pytest

from calibration.core.mmm.model import Adstock
from calibration.core.mmm.rows import row_means
from calibration.formats.models import limits
from tests.formats.models.files import SAVED, contributions, read, refusal
from tests.formats.models.forward import unlike_priors

REFITTABLE = [
    "halflife_tanh",
    "delayed_baselined",
    "binomial_sigmoid",
    "weibull_pdf_root",
    "weibull_cdf_hill",
    "two_dims_inverse_logistic",
]


@pytest.fixture
def edit(tmp_path):
    """Opens a copy of a saved file for changing; its path is `edit.path`."""

    def open_copy(name="with_lift"):
        shutil.copy(SAVED / f"{name}.nc", open_copy.path)
        return h5py.File(open_copy.path, "r+")

    open_copy.path = tmp_path / "model.nc"
    return open_copy


@pytest.mark.parametrize("name", ["with_lift.nc", "geo_hierarchical.nc", "legacy_national.nc", "geo_windowed.binpb"])
def test_a_fitted_model_has_the_figures_of_its_library(name):
    imported, expected = read(SAVED / name), json.loads((SAVED / "fitted.json").read_text())[name]
    for channel, draws in zip(imported.model.channels, contributions(imported), strict=True):
        assert draws.mean() == pytest.approx(expected[channel.name]["contribution"], rel=1e-10)
        assert channel.spend.sum() == pytest.approx(expected[channel.name]["spend"])
    assert imported.model.specification is not None


@pytest.mark.parametrize("name", [*REFITTABLE, "linear_varying"])
def test_curves_and_baseline_add_up_to_the_mean_that_the_library_saved(name):
    imported = read(SAVED / f"{name}.nc")
    values = {key: draws[:4] for key, draws in imported.draws.values.items()}
    ours = np.array([row_means(imported.model, values, geo) for geo in range(imported.model.geo_count)])
    with h5py.File(SAVED / f"{name}.nc") as file:
        theirs = file["posterior/mu"][0, :4].reshape(4, -1)
    assert np.sort(ours.transpose(1, 0, 2).reshape(4, -1)) == pytest.approx(np.sort(theirs), rel=1e-9)


@pytest.mark.parametrize("name", REFITTABLE)
def test_the_specification_gives_the_draws_of_the_librarys_own_priors(name):
    imported = read(SAVED / f"{name}.nc")
    assert imported.obstacles == ()
    assert unlike_priors(imported) == []


def test_what_the_engine_cannot_refit_is_named_and_the_draws_still_serve():
    imported = read(SAVED / "censored_log.nc")
    assert imported.model.specification is None
    assert "Weibull" in imported.obstacles[0]
    assert "Censored" in imported.obstacles[1]
    assert imported.remarks[0].startswith("Contributions worked out here equal")
    assert "Gaussian process" in read(SAVED / "linear_varying.nc").obstacles[0]


def test_several_dimensions_make_one_list_of_geos():
    assert sorted(read(SAVED / "two_dims_inverse_logistic.nc").model.geos) == [
        "east / 3",
        "east / 7",
        "west / 3",
        "west / 7",
    ]


def test_a_cost_per_unit_turns_impressions_into_spend():
    model = read(SAVED / "weibull_pdf_root.nc").model
    assert model.channel("tv").spend == pytest.approx(model.channel("tv").media / 4)
    assert (model.channel("tv").media_unit, model.channel("radio").media_unit) == ("impressions", "spend")


def test_lift_tests_inside_the_file_are_kept():
    tests = read(SAVED / "with_lift.nc").model.embedded_tests
    assert [(t.channel, t.x, t.delta_x, t.delta_y, t.sigma, t.likelihood) for t in tests] == [
        ("social", 35000, -10500, -22500, 2500, "normal"),
        ("search", 45000, 13500, 27000, 4000, "normal"),
    ]


def test_a_calibration_without_its_figures_is_shown_and_blocks_a_refit_that_would_drop_it(edit):
    with edit() as file:
        del file.attrs["lift_test_calibrations"]
    imported = read(edit.path)
    assert [test.name for test in imported.model.embedded_tests] == ["lift_measurements 1", "lift_measurements 2"]
    assert imported.model.specification is None


def test_before_release_1_a_weibull_survival_curve_has_one_more_weight(edit):
    with edit("weibull_cdf_hill") as file:
        file["posterior"].attrs["pymc_marketing_version"] = "0.19.2"
        del file["posterior/channel_contribution"], file["posterior/total_media_contribution_original_scale"]
    assert read(edit.path).model.channels[0].adstock == Adstock("weibull_cdf", 5)


@pytest.mark.parametrize("name", ["geo_hierarchical", "legacy_national"])
def test_a_file_saved_without_constant_data_is_read_from_its_input_table(edit, name):
    with edit(name) as file:
        del file["constant_data"]
    assert contributions(read(edit.path)) == pytest.approx(contributions(read(SAVED / f"{name}.nc")))


def test_variables_are_aligned_by_label(edit):
    with edit("geo_hierarchical") as file:
        data = file["constant_data"]
        for name, axis in {"geo": 0, "channel_data": 1, "control_data": 1, "target_data": 1}.items():
            data[name][...] = np.flip(data[name][()], axis)
        for name in ("channel_scale", "target_scale"):
            data[name][...] = data[name][()][::-1]
    assert contributions(read(edit.path)) == pytest.approx(contributions(read(SAVED / "geo_hierarchical.nc")))


@pytest.mark.parametrize(
    ("attribute", "value", "says"),
    [
        ("link", "log", "log link"),
        ("saturation", '{"__type__": "mine.LogisticSaturation", "priors": {}}', "'mine.LogisticSaturation' is not"),
        ("mu_effects", '[{"__type__": "mine.Funnel"}]', "custom effect"),
        ("model_type", "BG/NBD", "not a PyMC-Marketing MMM"),
        ("adstock_first", "false", "differ from its own"),
        ("adstock", "{", "damaged"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(edit, attribute, value, says):
    with edit() as file:
        file.attrs[attribute] = value
    assert says in refusal(edit.path)


def test_a_draw_that_is_not_a_number_is_located(edit):
    with edit() as file:
        file["posterior/adstock_alpha"][1, 7, 2] = np.nan
    assert refusal(edit.path) == "model.nc: posterior/adstock_alpha is not a number in chain 1, draw 7."


@pytest.mark.parametrize("way", ["link", "soft link", "virtual", "raw"])
def test_a_file_cannot_pull_in_another(edit, way):
    other, name = str(SAVED / "with_lift.nc"), "constant_data/channel_scale"
    with edit() as file:
        del file[name]
        if way == "raw":
            file.create_dataset(name, (4,), "f8", external=[(other, 0, 32)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((4,), "f8")
            layout[:] = h5py.VirtualSource(other, name, (4,))
            file.create_virtual_dataset(name, layout)
        else:
            file["outside"] = h5py.ExternalLink(other, name)
            file[name] = h5py.SoftLink("/outside") if way == "soft link" else h5py.ExternalLink(other, name)
    assert "refers to data kept elsewhere" in refusal(edit.path)


def test_a_huge_variable_is_left_unread_unless_needed_and_then_refused(edit):
    huge = {"shape": (2, 500, 10**8), "dtype": "f8", "chunks": (1, 1, 1000)}
    with edit() as file:
        file.create_dataset("posterior/control_contribution", **huge)
    assert read(edit.path).draws.count == 1000
    with edit() as file:
        del file["constant_data/channel_data"]
        file.create_dataset("constant_data/channel_data", **huge)
    assert f"over the limit of {limits.NUMBERS:,}" in refusal(edit.path)
