"""Writes the Meridian files in this folder, and Meridian's own figures for them. Run it with Meridian 2.1.

Each file holds draws from Meridian's prior in place of a posterior.
"""

import dataclasses
import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from meridian import backend
from meridian.analysis.analyzer import Analyzer
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model import model, spec
from meridian.model.prior_distribution import IndependentMultivariateDistribution, PriorDistribution
from meridian.schema.serde.meridian_serde import save_meridian

DRAWS, COMPARED_DRAWS = 200, 2
WEEKS = pd.date_range("2024-01-01", periods=20, freq="7D").strftime("%Y-%m-%d")
POPULATIONS = {"west": 2e6, "north": 5e6, "east": 1e6}


def table(geos):
    random = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([geos, WEEKS], names=["geo", "time"]).to_frame(index=False)
    for column in (
        "tv",
        "web",
        "video",
        "mail",
        "posts",
        "tv_cost",
        "web_cost",
        "video_cost",
        "kpi",
        "rivals",
        "promo",
    ):
        rows[column] = random.gamma(3, 10_000, len(rows)).round()
    for column in ("video_frequency", "posts_frequency", "revenue_per_kpi"):
        rows[column] = random.uniform(1, 4, len(rows))
    return rows.assign(population=rows["geo"].map(POPULATIONS))


def builder(rows):
    built = DataFrameInputDataBuilder(kpi_type="non_revenue").with_kpi(rows).with_population(rows)
    built = built.with_controls(rows, ["rivals"]).with_non_media_treatments(rows, ["promo"])
    built = built.with_media(rows, ["tv", "web"], ["tv_cost", "web_cost"], ["tv", "web"])
    return built.with_reach(rows, ["video"], ["video_frequency"], ["video_cost"], ["video"])


def every_kind():
    rows, tfd = table(list(POPULATIONS)), backend.tfd
    data = builder(rows).with_revenue_per_kpi(rows).with_organic_media(rows, ["mail"], ["mail"])
    data = data.with_organic_reach(rows, ["posts"], ["posts_frequency"], ["posts"]).build()
    one, two = np.float64(1), np.float64(2)
    returns = IndependentMultivariateDistribution([tfd.LogNormal(one, one / 4), tfd.Gamma(two, one)])
    return data, spec.ModelSpec(
        prior=PriorDistribution(roi_m=returns),
        hill_before_adstock=True,
        max_lag=3,
        unique_sigma_for_each_geo=True,
        roi_calibration=spec.CalibrationSpec([spec.ChannelCalibrationSpec(["tv"], [spec.DateRange(*WEEKS[[4, 9]])])]),
        rf_prior_type="mroi",
        non_media_baseline_values={"promo": "max"},
        knots=[2, 7, 15],
        baseline_geo="east",
        holdout=spec.HoldoutSpec([spec.GeoHoldoutSpec(["north"], [spec.DateRange(*WEEKS[[16, 18]])])]),
        population_scaled_controls=["rivals"],
        adstock_decay_spec={"web": "binomial"},
        saturation_spec={"mail": "none"},
    )


def coefficients():
    return builder(table(["west", "east"])).build(), spec.ModelSpec(
        media_effects_dist="normal",
        media_prior_type="coefficient",
        rf_prior_type="contribution",
        non_media_treatments_prior_type="coefficient",
        holdout=spec.HoldoutSpec(spec.RandomHoldoutSpec(0.2, seed=1)),
    )


def no_revenue():
    data = builder(table(["west"])).build()
    totals = xr.DataArray([3e5, 8e5], coords={"media_channel": ["tv", "web"]}, name="media_spend")
    rf_totals = xr.DataArray([5e5], coords={"rf_channel": ["video"]}, name="rf_spend")
    return dataclasses.replace(data, media_spend=totals, rf_spend=rf_totals), spec.ModelSpec(knots=4)


def save(name, data, model_spec, folder):
    unfitted = model.Meridian(data, model_spec)
    unfitted.sample_prior(DRAWS, seed=1)
    drawn = unfitted.inference_data.prior
    stats = xr.Dataset({"diverging": xr.zeros_like(drawn["knot_values"].isel(knots=0, drop=True), dtype=bool)})
    groups = az.InferenceData(prior=drawn.isel(draw=[0]), posterior=drawn, sample_stats=stats)
    fitted = model.Meridian(data, model_spec, groups)
    save_meridian(fitted, str(folder / f"{name}.binpb"))
    analyzer = Analyzer(model_context=fitted.model_context, inference_data=groups)
    use_kpi = data.revenue_per_kpi is None
    figures = {
        "incremental_outcome": analyzer.incremental_outcome(use_kpi=use_kpi),
        "expected_kpi_by_geo": analyzer.expected_outcome(aggregate_geos=False, use_kpi=True),
    }
    figures = {key: np.asarray(values)[0, :COMPARED_DRAWS].tolist() for key, values in figures.items()}
    (folder / f"{name}.json").write_text(json.dumps(figures) + "\n")


if __name__ == "__main__":
    for make in (every_kind, coefficients, no_revenue):
        save(make.__name__, *make(), Path(__file__).parent)
