import io
import zipfile

import numpy as np
import pytest
import xarray as xr
from msgspec.structs import replace

from calibration import codec
from calibration.core.admission import admit
from calibration.core.mmm.model import Mmm
from calibration.core.options import Run
from calibration.core.policy import Policy
from calibration.core.state import Absorbed
from calibration.core.summary import channel_figures
from calibration.formats.models.bundle.writer import write_bundle
from calibration.formats.models.channel_table import write_channels
from calibration.formats.models.draws_writer import write_draws
from calibration.simulation import simulated_test
from tests.formats.models.files import SAVED, contributions, read, refusal, table, zipped
from tests.formats.models.test_robyn import export, saved
from tests.formats.models.test_tables import CURVES

PLAIN = [
    "halflife_tanh",
    "delayed_baselined",
    "binomial_sigmoid",
    "weibull_pdf_root",
    "weibull_cdf_hill",
    "censored_log",
]


def state_of(imported):
    """Admitted without the refit that Tier A would take."""
    return admit(replace(imported, obstacles=("No refit.",)), Run())[0]


def reweighted():
    state = state_of(read(SAVED / "with_lift.nc"))
    tv = state.totals[0, 0]
    absorbed = Absorbed(simulated_test(state, "t1", "tv"), "R4")
    return replace(state, log_weights=0.5 * (tv - tv.mean()) / tv.std(), absorbed=(absorbed,), declared=("t0",))


def files_of(state):
    stream = io.BytesIO()
    write_bundle(state, "A tool", "Version 1.", stream)
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(params=["every_kind.binpb", "linear_varying.nc", "reweighted", "robyn", "curves", "totals", "report"])
def state(request, tmp_path):
    (tmp_path / "report").write_bytes(b"%PDF")
    makers = {
        "robyn": lambda: read(saved(tmp_path, export())),
        "curves": lambda: read(table(tmp_path / "curves.csv", CURVES)),
        "totals": lambda: read(table(tmp_path / "totals.csv", {"channel": ["=tv"], "spend": [5], "roas": [2]})),
        "report": lambda: read(tmp_path / "report", outcome="sales", channels="tv"),
    }
    if request.param == "reweighted":
        return reweighted()
    return state_of(makers.get(request.param, lambda: read(SAVED / request.param))())


def test_a_bundle_imports_again_as_the_same_version(tmp_path, state):
    again = state_of(read(zipped(tmp_path / "version.zip", files_of(state))))
    assert codec.encode(again) == codec.encode(replace(state, cache=again.cache))


@pytest.mark.parametrize("name", PLAIN)
def test_the_plain_files_alone_give_the_same_contributions(tmp_path, name):
    state = state_of(read(SAVED / f"{name}.nc"))
    plain = {name: content for name, content in files_of(state).items() if name != "version.msgpack"}
    assert contributions(read(zipped(tmp_path / "plain.zip", plain))) == pytest.approx(state.totals[:, 0])


def test_plain_draws_carry_their_weights_or_are_left_out(tmp_path, state):
    plain = {name: content for name, content in files_of(state).items() if name != "version.msgpack"}
    path = zipped(tmp_path / "plain.zip", plain)
    if isinstance(state.model, Mmm) and "draws.csv" not in plain:
        assert "there is no draws.csv" in refusal(path)
        return
    ours, theirs = (channel_figures(each, Policy()) for each in (state_of(read(path)), state))
    means = [[each.contribution and each.contribution.mean for each in side.values()] for side in (ours, theirs)]
    assert means[0] == pytest.approx(means[1])


def test_an_edit_to_an_exported_bundle_is_never_passed_over(tmp_path):
    files = files_of(reweighted())
    assert "data.csv: it was changed" in refusal(zipped(tmp_path / "b.zip", files | {"data.csv": b"date\n"}))
    assert "damaged" in refusal(zipped(tmp_path / "b.zip", files | {"version.msgpack": files["version.msgpack"][:999]}))


def test_an_exact_state_whose_parts_do_not_fit_is_refused(tmp_path):
    state = reweighted()
    values = state.draws.values | {"decay[tv]": state.draws.values["decay[tv]"][:5]}
    files = files_of(
        replace(
            state,
            draws=replace(state.draws, values=values),
            model=replace(state.model, value_per_outcome=np.ones((1, 130))),
        )
    )
    assert "decay[tv]: the shape (5, 1) does not fit" in refusal(zipped(tmp_path / "b.zip", files))


def opened(state, tmp_path):
    with (tmp_path / "draws.nc").open("w+b") as stream:
        write_draws(state, {"model": "brand"}, stream)
    return xr.load_dataset(tmp_path / "draws.nc", group="posterior", engine="h5netcdf")


def test_exported_draws_of_a_reweighted_version_have_its_figures(tmp_path):
    state = reweighted()
    posterior, figure = opened(state, tmp_path), channel_figures(state, Policy())["tv"].roas
    unweighted = channel_figures(replace(state, log_weights=None), Policy())["tv"].roas
    assert figure.mean - unweighted.mean > 0.4 * figure.sd
    assert float(posterior["roas"].sel(channel="tv").mean()) == pytest.approx(figure.mean, abs=0.05 * figure.sd)
    assert "resampled by weight" in posterior.attrs["resampled"]


def test_exported_draws_are_labelled_and_in_the_units_of_the_data(tmp_path):
    state = state_of(read(SAVED / "geo_hierarchical.nc"))
    posterior, source = opened(state, tmp_path), xr.load_datatree(SAVED / "geo_hierarchical.nc", engine="h5netcdf")
    expected = source["posterior"]["saturation_lam"] * source["constant_data"]["channel_scale"]
    xr.testing.assert_allclose(posterior["half_saturation"], expected.transpose("chain", "draw", "geo", "channel"))
    assert "resampled" not in posterior.attrs


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_channel_table_reads_back_as_totals(tmp_path, kind):
    figures = channel_figures(reweighted(), Policy())
    (tmp_path / "table").write_bytes(write_channels(kind, figures, {"model": "brand"}))
    for channel in read(tmp_path / "table").model.channels:
        expected = figures[channel.name].contribution
        assert (channel.contribution, channel.contribution_sd) == pytest.approx((expected.mean, expected.sd))
