"""Telling files apart, damaged files, and the limits."""

import pickle
import zipfile

import numpy as np
import pytest

from calibration.core.admission import admit
from calibration.core.errors import InputError
from calibration.core.options import Run
from calibration.formats.models import limits
from tests.formats.models.files import SAVED, bundle, read, refusal, zipped


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "the file is empty"),
        (pickle.dumps({"a": 1}), "save_meridian(mmm, './model.binpb')"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a model file"),
        (b"name,age\nanalyst,3\n", "not a model file"),
        (b"test_id,channel,start\nt1,tv,2024-01-01\n", "a table of test results"),
        (b"chain,draw,beta[tv]\n0,0,1\n", "a bundle's draws"),
        (b"%PDF-1.7", "set outcome=NAME and channels"),
    ],
)
def test_a_foreign_file_is_told_by_content(tmp_path, content, says):
    (tmp_path / "model.nc").write_bytes(content)
    assert refusal(tmp_path / "model.nc").startswith("model.nc: ")
    assert says in refusal(tmp_path / "model.nc")


def test_a_described_document_is_tier_x_and_is_kept(tmp_path):
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.7")
    state, _ = admit(read(tmp_path / "report.pdf", outcome="sales", channels="tv, radio"), Run())
    assert (state.tier, [channel.name for channel in state.model.channels]) == ("X", ["tv", "radio"])
    assert state.model.documents[0].content == b"%PDF-1.7"


@pytest.fixture(params=["halflife_tanh.nc", "every_kind.binpb", "bundle"])
def whole(request, tmp_path):
    if request.param != "bundle":
        return (SAVED / request.param).read_bytes()
    members = {path.name: path.read_bytes() for path in bundle(tmp_path / "bundle").iterdir()}
    return zipped(tmp_path / "bundle.zip", members).read_bytes()


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_file_cut_short_is_refused_by_name(tmp_path, whole, share):
    (tmp_path / "cut").write_bytes(whole[: int(share * len(whole))])
    assert refusal(tmp_path / "cut").startswith("cut")


def test_damage_anywhere_gives_a_model_or_a_message(tmp_path, whole):
    random, refused = np.random.default_rng(0), 0
    for _ in range(25):
        damaged = bytearray(whole)
        for place in random.integers(0, len(whole), 10):
            damaged[place] ^= 0xFF
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            read(tmp_path / "damaged")
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("name", ["../model.json", "/tmp/model.json", "a\\..\\..\\model.json"])
def test_a_zip_cannot_name_a_place_outside_itself(tmp_path, name):
    assert "points outside" in refusal(zipped(tmp_path / "b.zip", {name: b"{}"}))


def test_a_zip_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MEGABYTE)
    members = {"model.json": b"{}", "data.csv": bytes(2 * limits.MEGABYTE)}
    assert "2 MB, over the limit of 1 MB" in refusal(zipped(tmp_path / "b.zip", members))
    assert "unusual compression" in refusal(zipped(tmp_path / "b.zip", members, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("limit", ["GEOS", "PERIODS", "CHANNELS", "DRAWS", "ROWS", "MEDIA_VALUES"])
def test_every_reader_keeps_to_the_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    for path in (bundle(tmp_path), SAVED / "weibull_cdf_hill.nc", SAVED / "every_kind.binpb"):
        assert "over the limit of 1." in refusal(path)


def test_a_file_past_the_upload_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.nc").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    assert "over the limit of 2,000 MB" in refusal(tmp_path / "huge.nc")
