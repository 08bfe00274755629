import json

import numpy as np
import pytest
from scipy import stats

from tests.formats.models.files import SPEND, WEEKS, carried, contributions, hill, read, refusal, table, zipped

N, START, STOP = len(WEEKS), 4, 26
DATA = {"DATE": list(map(str, WEEKS)), "tv_S": SPEND[0, 0].tolist(), "fb_S": SPEND[1, 0].tolist()}
DATA |= {"fb_I": (SPEND[1, 1] * 40).tolist(), "mail": SPEND[0, 1].tolist()}
LAGS, SCALE = np.arange(N), round(1 + 0.1 * (N - 1))
DENSITY = stats.weibull_min(1.8, scale=SCALE).pdf(LAGS + 1)
WEIGHTS = {
    "geometric": 0.4**LAGS,
    "weibull_cdf": np.cumprod(stats.weibull_min(1.8, scale=SCALE).sf(LAGS)),
    "weibull_pdf": (DENSITY - DENSITY.min()) / np.ptp(DENSITY),
}


def effect(name, adstock, is_new):
    media = carried(DATA[name], WEIGHTS[adstock])[START:STOP]
    return 5000 * hill(media, 0.6 * media.max() + (0 if is_new else 0.4 * media.min()), 1.5)


def export(adstock="geometric", is_new=False, added_from=START, **inputs):
    media = ["tv_S", "fb_I" if is_new else "fb_S", "mail"]
    interval = {"boot_mean": 2.0, "ci_low": 0, "ci_up": 4.94}
    totals = {name: effect(name, adstock, is_new)[added_from - START :].sum() for name in media}
    hyper = {"alphas": 1.5, "gammas": 0.6, "thetas": 0.4, "shapes": 1.8, "scales": 0.1}
    return {
        "InputCollect": {
            "date_var": ["DATE"],
            "dep_var": ["revenue"],
            "dep_var_type": ["revenue"],
            "paid_media_vars": ["tv_S", "fb_I"],
            "paid_media_spends": ["tv_S", "fb_S"],
            "all_media": media,
            "window_start": [str(WEEKS[START])],
            "rollingWindowStartWhich": [START + 1],
            "rollingWindowEndWhich": [STOP],
            "refreshAddedStart": [str(WEEKS[added_from])],
            "adstock": [adstock],
            "calibration_input": {},
            "version": ["Robyn (stable) v3.12.1 [R-4.4.0]" if is_new else "Robyn (stable) v3.11.1 [R-4.4.0]"],
        }
        | inputs,
        "ExportedModel": {
            "select_model": ["1_2_3"],
            "summary": [{"variable": name, "coef": 5000, "decompAgg": totals[name]} | interval for name in media],
            "hyper_values": {f"{name}_{key}": [value] for name in media for key, value in hyper.items()},
        },
        "Extras": {"raw_data": [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]},
    }


def saved(tmp_path, content):
    (tmp_path / "robyn.json").write_text(json.dumps(content))
    return tmp_path / "robyn.json"


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("adstock", WEIGHTS)
def test_contributions_cover_the_whole_window_even_after_a_refresh(tmp_path, adstock, is_new):
    imported = read(saved(tmp_path, export(adstock, is_new, added_from=20)))
    expected = [effect(channel.name, adstock, is_new).sum() for channel in imported.model.channels]
    assert contributions(imported)[:, 0] == pytest.approx(expected)


def test_a_channel_keyed_by_exposure_is_paired_with_its_spend(tmp_path):
    model = read(saved(tmp_path, export(is_new=True))).model
    assert model.channel("fb_I").spend[0].tolist() == DATA["fb_S"]
    assert not model.channel("mail").spend.any()


@pytest.mark.parametrize(("kind", "mean"), [("revenue", 2.0), ("conversion", 0.5)])
def test_the_spread_comes_from_the_intervals_upper_half(tmp_path, kind, mean):
    reported = read(saved(tmp_path, export(dep_var_type=[kind]))).model.channel("tv_S").reported_roas
    assert (reported.mean, reported.sd) == pytest.approx((mean, 0.75 * mean), rel=1e-4)


def test_its_own_calibration_is_shown(tmp_path):
    lift = {"channel": "fb_S+tv_S", "liftStartDate": "2024-03-04", "liftEndDate": "2024-03-31", "liftAbs": 900}
    tests = read(saved(tmp_path, export(is_new=True, calibration_input=[lift]))).model.embedded_tests
    assert [test.channel for test in tests] == ["fb_I", "tv_S"]
    assert tests[0].name == "lift test from 2024-03-04 to 2024-03-31"


def test_an_export_without_data_is_read_with_the_right_table_only(tmp_path):
    bare = saved(tmp_path, export() | {"Extras": {}})
    assert "in one zip with that data" in refusal(bare)

    def with_table(columns):
        files = {"robyn.json": bare.read_bytes(), "weeks.csv": table(tmp_path / "weeks.csv", columns).read_bytes()}
        return zipped(tmp_path / "both.zip", files)

    assert contributions(read(with_table(DATA)))[0, 0] == pytest.approx(effect("tv_S", "geometric", False).sum())
    assert "but Robyn saved" in refusal(with_table(DATA | {"tv_S": DATA["mail"]}))
    assert "not the rows" in refusal(with_table({name: values[1:] for name, values in DATA.items()}))


def test_the_summary_of_a_run_is_refused(tmp_path):
    assert "no selected model" in refusal(saved(tmp_path, {"InputCollect": export()["InputCollect"]}))
