from datetime import date

import numpy as np
import pytest
from scipy.special import expit

from calibration.core import threads
from calibration.core.mmm import response
from calibration.core.mmm.model import (
    ADSTOCK_PARAMETERS,
    MEDIA_MULTIPLIER,
    SATURATION_PARAMETERS,
    Adstock,
    Calendar,
    Channel,
    Contrast,
    Mmm,
    Outcome,
)
from calibration.simulation import simulated_model

GEOS, PERIODS, DRAWS, LENGTH = 3, 41, 4, 6
LAGS = np.arange(LENGTH)


def weibull_density(p):
    density = (LAGS + 1) ** (p["lag_shape"] - 1) * np.exp(-(((LAGS + 1) / p["lag_scale"]) ** p["lag_shape"]))
    return (density - density.min()) / np.ptp(density)


WEIGHTS = {
    "none": lambda p: np.ones(1),
    "geometric": lambda p: p["decay"] ** LAGS,
    "delayed": lambda p: p["decay"] ** ((LAGS - p["peak"]) ** 2),
    "binomial": lambda p: (1 - LAGS / (LENGTH + 1)) ** (1 / p["decay"] - 1),
    "weibull_pdf": weibull_density,
    "weibull_cdf": lambda p: np.exp(-np.cumsum((LAGS / p["lag_scale"]) ** p["lag_shape"])),
}
CURVES = {
    "linear": lambda x, p: x,
    "hill": lambda x, p: x ** p["slope"] / (x ** p["slope"] + p["half_saturation"] ** p["slope"]),
    "michaelis_menten": lambda x, p: x / (x + p["half_saturation"]),
    "logistic": lambda x, p: np.tanh(p["rate"] * x / 2),
    "sigmoid": lambda x, p: expit(p["rate"] * (x - p["midpoint"])) - expit(-p["rate"] * p["midpoint"]),
    "root": lambda x, p: x ** p["exponent"],
    "log": lambda x, p: np.log1p(x),
}


def example(adstock="geometric", saturation="hill", order="adstock", lead=0, normalise=True):
    rng = np.random.default_rng(0)
    media = rng.gamma(2, 50, (GEOS, PERIODS)) * (rng.random((GEOS, PERIODS)) > 0.3)
    carry = Adstock("none") if adstock == "none" else Adstock(adstock, LENGTH, normalise, lead, LENGTH + 1)
    frequency = rng.uniform(1, 4, media.shape) if order == "frequency" else None
    channel = Channel("tv", carry, saturation, media, media, np.array([90.0, 100, 110]), order == "adstock", frequency)
    calendar = Calendar(date(2024, 1, 1), 7, PERIODS, 4, PERIODS)
    model = Mmm(Outcome("revenue"), "USD", calendar, ("a", "b", "c"), (channel,), np.array([1.0, 2, 3]))
    values = {
        channel.key(name): rng.uniform(0.2, 0.9 if name == "decay" else 2.5, (DRAWS, GEOS if i % 2 == 0 else 1))
        for i, name in enumerate(channel.parameters)
    }
    return model, values


def plain_effect(channel, values, draw, geo, factor=1.0):
    p = {name: np.broadcast_to(values[channel.key(name)][draw], GEOS)[geo] for name in channel.parameters}
    weights = WEIGHTS[channel.adstock.kind](p)
    weights = weights / weights.sum() if channel.adstock.normalise else weights
    x = factor * channel.media[geo] / channel.media_scale[geo]

    def carry(series):
        return np.convolve(series, weights)[channel.adstock.lead :][:PERIODS]

    curve = CURVES[channel.saturation]
    if channel.frequency is not None:
        return p["beta"] * carry(x * curve(channel.frequency[geo], p))
    return p["beta"] * (curve(carry(x), p) if channel.adstock_first else carry(curve(x, p)))


@pytest.mark.parametrize("adstock", ADSTOCK_PARAMETERS)
@pytest.mark.parametrize("saturation", SATURATION_PARAMETERS)
def test_every_curve_matches_its_formula(adstock, saturation):
    for order, lead, normalise in [
        ("adstock", 0, True),
        ("adstock", 5, False),
        ("last", 2, True),
        ("frequency", 0, True),
    ]:
        model, values = example(adstock, saturation, order, lead, normalise)
        expected = [plain_effect(model.channels[0], values, draw, 2) for draw in range(DRAWS)]
        np.testing.assert_allclose(response.effect_rows(model, values, "tv", 2), expected, rtol=1e-11, atol=1e-14)


def test_totals_cover_the_training_dates_and_count_carryover_from_before_them():
    model, values = example()

    def total(draw, factor):
        effects = [plain_effect(model.channels[0], values, draw, geo, factor)[4:].sum() for geo in range(GEOS)]
        return model.outcome_scale @ effects

    usual, more = np.array([[total(draw, factor) for draw in range(DRAWS)] for factor in (1, 1.01)])
    np.testing.assert_allclose(response.channel_totals(model, values, 0.01)[0], [usual, more - usual], rtol=1e-9)


def test_a_multiplier_keeps_its_last_value_past_the_data():
    model, values = example()
    contrast = Contrast("tv", (2, 0), PERIODS + 3, np.ones((2, 9)), np.full((2, 9), 0.5), np.ones((2, 9)))
    multiplier = np.random.default_rng(1).uniform(0.5, 2, (DRAWS, 1, PERIODS))
    np.testing.assert_allclose(
        response.evaluate(model, values | {MEDIA_MULTIPLIER: multiplier}, contrast),
        response.evaluate(model, values, contrast) * multiplier[:, :, -1],
    )


def test_lag_weights_are_normalised_as_the_model_says():
    model, values = example()
    raw = values["decay[tv]"][:, :, None] ** LAGS
    np.testing.assert_allclose(response.lag_weights(model.channels[0], values), raw / raw.sum(axis=2, keepdims=True))


def test_zero_decay_and_zero_half_saturation_are_valid_point_estimates():
    model, values = example()
    values |= {"decay[tv]": np.zeros((DRAWS, 1)), "half_saturation[tv]": np.zeros((DRAWS, 1))}
    expected = values["beta[tv]"][:, :1] * (model.channels[0].media[0] > 0)
    np.testing.assert_allclose(response.effect_rows(model, values, "tv", 0), expected)


def test_threads_give_the_same_totals(monkeypatch):
    imported = simulated_model(geos=3, weeks=20, draws=52)
    alone = response.channel_totals(imported.model, imported.draws.values, 0.01)
    monkeypatch.setattr(threads, "POINTS_PER_THREAD", 1)
    monkeypatch.setattr(threads, "cores", lambda: 7)
    assert np.array_equal(response.channel_totals(imported.model, imported.draws.values, 0.01), alone)
