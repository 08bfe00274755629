"""Small model files of every plain kind, and the arithmetic to check them by."""

import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from calibration.core.errors import InputError
from calibration.core.mmm.response import channel_totals
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.reading import read_model
from calibration.formats.sheets.writing import write_csv

SAVED = Path(__file__).parent / "saved"
WEEKS = [date(2024, 1, 1) + timedelta(weeks=week) for week in range(30)]
GEOS = ("north", "NA")
CURVE = {"adstock": {"kind": "geometric", "max_lag": 3}, "saturation": {"kind": "hill"}}
MANIFEST = {
    "format": 1,
    "period": "week",
    "outcome": {"name": "revenue", "unit": "EUR"},
    "currency": "EUR",
    "channels": [{"name": "tv", **CURVE}, {"name": "search", **CURVE}],
}
SPEND = np.random.default_rng(0).gamma(4, 250, (2, len(GEOS), len(WEEKS))).round()  # by channel, geo and week
DRAWS = {
    "chain": [0, 0, 1, 1],
    "draw": [0, 1, 0, 1],
    "beta[tv,north]": [900, 1000, 1100, 1200],
    "beta[tv,NA]": [400, 500, 600, 700],
    "decay[tv]": [0.4, 0.5, 0.6, 0.7],
    "half_saturation[tv]": [800, 900, 1000, 1100],
    "slope[tv]": [1, 1.5, 2, 0.8],
    "beta[search]": [300, 310, 320, 330],
    "decay[search]": [0.1, 0.2, 0.3, 0.0],
    "half_saturation[search]": [500, 600, 700, 800],
    "slope[search]": [1, 1, 1, 1],
}


def read(path, **settings):
    return read_model(path, choices=ModelChoices.from_settings(settings))


def refusal(path, **settings):
    with pytest.raises(InputError) as caught:
        read(path, **settings)
    return str(caught.value)


def contributions(imported):
    """By channel and draw."""
    return channel_totals(imported.model, imported.draws.values, 0.01)[:, 0]


def table(path, columns):
    path.write_bytes(write_csv(list(columns), zip(*columns.values(), strict=True)))
    return path


def rows():
    noise = np.random.default_rng(1).normal(0, 100, SPEND[0].size)
    return {
        "date": WEEKS * len(GEOS),
        "geo": [geo for geo in GEOS for _ in WEEKS],
        "tv": SPEND[0].ravel().tolist(),
        "search": SPEND[1].ravel().tolist(),
        "price": (noise[::-1] / 100 + 10).round(2).tolist(),
        "revenue": (8000 + 2 * SPEND[0].ravel() + SPEND[1].ravel() + noise).round().tolist(),
    }


def bundle(folder, manifest=None, data=None, draws=DRAWS):
    folder.mkdir(exist_ok=True)
    (folder / "model.json").write_text(json.dumps(MANIFEST | (manifest or {})))
    table(folder / "data.csv", data or rows())
    if draws:
        table(folder / "draws.csv", draws)
    return folder


def zipped(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def changed(columns, column, index, value):
    return columns | {column: [value if place == index else old for place, old in enumerate(columns[column])]}


def carried(media, weights):
    return np.array([sum(w * media[t - lag] for lag, w in enumerate(weights) if lag <= t) for t in range(len(media))])


def hill(media, half_saturation, slope):
    return media**slope / (media**slope + half_saturation**slope)
