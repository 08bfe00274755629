import numpy as np
import pytest

from calibration.core.mmm.model import ROW_LOG_LIKELIHOOD
from tests.formats.models import files
from tests.formats.models.files import DRAWS, GEOS, SPEND, WEEKS, bundle, changed, contributions, read, refusal
from tests.formats.models.forward import sample


def by_hand(draw):
    weights = DRAWS["decay[tv]"][draw] ** np.arange(4)
    curve = DRAWS["half_saturation[tv]"][draw], DRAWS["slope[tv]"][draw]
    effects = [files.hill(files.carried(spend, weights / weights.sum()), *curve).sum() for spend in SPEND[0]]
    return sum(DRAWS[f"beta[tv,{geo}]"][draw] * effect for geo, effect in zip(GEOS, effects, strict=True))


def reordered(columns):
    return {name: values[::-1] for name, values in reversed(columns.items())}


def test_a_folder_a_zip_and_reordered_rows_give_the_documented_effect(tmp_path):
    folder = bundle(tmp_path / "plain")
    inside_a_folder = {f"brand/{path.name}": path.read_bytes() for path in folder.iterdir()}
    archive = files.zipped(tmp_path / "b.zip", inside_a_folder | {"__MACOSX/brand/._data.csv": b"\0"})
    backwards = bundle(tmp_path / "backwards", data=reordered(files.rows()), draws=reordered(DRAWS))
    for path in (folder, archive, backwards):
        imported = read(path)
        assert contributions(imported)[0] == pytest.approx([by_hand(draw) for draw in range(4)])
        assert (sorted(imported.model.geos), imported.draws.chains) == (["NA", "north"], 2)


def test_nulls_whole_floats_and_a_geo_in_another_case_change_nothing(tmp_path):
    curve = files.CURVE | {"adstock": {"kind": "geometric", "max_lag": 3.0}, "category": None}
    manifest = {"priors": None, "channels": [{"name": name} | curve for name in ("tv", "search")]}
    imported = read(bundle(tmp_path, manifest, changed(files.rows(), "geo", 0, "North")))
    assert imported.model.geos == GEOS
    assert contributions(imported)[0, 0] == pytest.approx(by_hand(0))


def test_each_rows_log_likelihood_is_put_in_its_place(tmp_path):
    cells = {
        f"log_likelihood[{day},{geo}]": [-g - t / 100] * 4 for t, day in enumerate(WEEKS) for g, geo in enumerate(GEOS)
    }
    assert read(bundle(tmp_path, draws=DRAWS | cells)).draws.values[ROW_LOG_LIKELIHOOD][3, 1, 7] == -1.07


def without(columns, name):
    return {key: values for key, values in columns.items() if key != name}


@pytest.mark.parametrize(
    ("parts", "says"),
    [
        ({"draws": changed(DRAWS, "slope[tv]", 1, "NaN")}, "draws.csv, row 3, column slope[tv]: a value is missing"),
        ({"draws": changed(DRAWS, "decay[tv]", 2, 1.2)}, "row 4, column decay[tv]: 1.2 is not from 0 to 1"),
        ({"draws": changed(DRAWS, "draw", 1, 0)}, "row 3, column draw: this draw is also in row 2"),
        ({"draws": {name: values[:3] for name, values in DRAWS.items()}}, "chains differ in length"),
        ({"draws": without(DRAWS, "beta[tv,NA]")}, "the column 'beta[tv,NA]' is missing"),
        ({"draws": without(DRAWS, "slope[search]") | {"slope[serch]": [1] * 4}}, "Did you mean 'slope[search]'"),
        ({"draws": DRAWS | {"beta[tv]": [1] * 4}}, "both shared and for each geo"),
        ({"data": changed(files.rows(), "tv", 4, -5)}, "data.csv, row 6, column tv: -5 is negative"),
        ({"data": changed(files.rows(), "tv", 4, "")}, "data.csv, row 6, column tv: a value is missing"),
        ({"data": changed(files.rows(), "date", 4, WEEKS[3])}, "row 6, column date: 2024-01-22 is also in row 5"),
        ({"data": changed(files.rows(), "date", 4, "2024-01-30")}, "row 6, column date: the rows are 7 days apart"),
        ({"data": {name: values[:-1] for name, values in files.rows().items()}}, "NA has no row for 2024-07-22"),
        ({"data": changed(files.rows(), "geo", 4, "nort")}, "row 6, column geo: nort has no row"),
        ({"manifest": {"period": "day"}}, "7 days apart, but model.json gives the period as a day"),
        ({"manifest": {"format": 2}}, "model.json: format 2 is unknown"),
        ({"manifest": {"seasonalty": 2}}, "unknown field seasonalty"),
        ({"manifest": {"channels": ["tv", "search"]}}, "must state its adstock"),
        ({"draws": None, "data": without(files.rows(), "revenue")}, "the outcome 'revenue' has no column"),
        ({"draws": None, "data": files.rows() | {"tv": [0] * 60}}, "column tv: it is zero throughout"),
    ],
)
def test_bad_input_is_located(tmp_path, parts, says):
    assert says in refusal(bundle(tmp_path, **parts))


def test_without_draws_the_bundle_is_a_specification_with_its_priors_in_natural_units(tmp_path):
    priors = {
        "roas[tv]": {"distribution": "log_normal_moments", "mean": 3, "sd": 0.5},
        "half_saturation": {"distribution": "gamma_moments", "mean": 4000, "sd": 100},
        "slope": {"distribution": "fixed", "value": 1},
    }
    manifest = {"controls": ["price"], "seasonality": 1, "trend": True, "priors": priors}
    imported = read(bundle(tmp_path, manifest, draws=None))
    model, drawn = imported.model, sample(imported.model.specification)
    assert imported.draws is None
    assert [term.name for term in model.observations.baseline] == ["intercept", "controls", "seasonality", "trend"]
    assert drawn["roas[tv]"].mean() == pytest.approx(3, rel=0.02)
    assert drawn["half_saturation[tv]"].mean() * model.channel("tv").media_scale.sum() == pytest.approx(4000, rel=0.01)
    assert np.all(drawn["slope[search]"] == 1)


@pytest.mark.parametrize(
    ("name", "prior", "says"),
    [
        ("decy", {"distribution": "beta", "a": 1, "b": 1}, "Did you mean 'decay'"),
        ("decay", {"distribution": "bta"}, "Did you mean 'beta'"),
        ("decay", {"distribution": "beta", "alpha": 1, "beta": 3}, "takes the numbers a, b"),
        ("decay", {"distribution": "half_normal", "sigma": 1}, "decay lies from 0 to 1"),
        ("slope", {"distribution": "half_normal", "sigma": 0}, "sigma must be above zero"),
        ("roas[tv]", {"distribution": "half_normal", "sigma": 1}, "from its category"),
    ],
)
def test_a_prior_that_would_not_be_used_as_written_is_refused(tmp_path, name, prior, says):
    channels = [{"name": name, "category": "all"} for name in ("tv", "search")]
    assert says in refusal(bundle(tmp_path, {"priors": {name: prior}, "channels": channels}, draws=None))
