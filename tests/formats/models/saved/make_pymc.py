"""Writes the PyMC-Marketing files in this folder. Run it in an environment that has PyMC-Marketing 1.3.

Each file holds draws from the library's own prior in place of a posterior, so one file checks both our curves
(against its contributions and means) and our translation of its priors (against the draws themselves).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc_extras.prior import Censored, Prior, Scaled
from pymc_marketing import mmm as library
from pymc_marketing.mmm.additive_effect import FourierEffect, LinearTrendEffect
from pymc_marketing.special_priors import LaplacePrior

CHANNELS, DRAWS, KEPT_DRAWS = ["tv", "radio"], 300, 4
BY_CHANNEL = {"dims": "channel"}


def models():
    yield (
        "halflife_tanh",
        {
            "adstock": library.GeometricAdstock(l_max=4, parametrization="halflife", mode="Before"),
            "saturation": library.TanhSaturation(),
            "model_config": {"likelihood": Prior("StudentT", nu=Prior("Gamma", alpha=9, beta=1), sigma=0.2)},
        },
    )
    yield (
        "delayed_baselined",
        {
            "adstock": library.DelayedAdstock(l_max=4, parametrization="halflife", mode="Overlap"),
            "saturation": library.TanhSaturationBaselined(priors={"x0": 0.5}),
            "model_config": {"gamma_control": Prior("Cauchy", alpha=0, beta=1, dims=())},
        },
    )
    yield (
        "binomial_sigmoid",
        {
            "adstock": library.BinomialAdstock(l_max=5, priors={"alpha": Prior("Beta", mu=0.3, sigma=0.1, dims=())}),
            "saturation": library.HillSaturationSigmoid(priors={"lam": Prior("Uniform", lower=0.2, upper=0.6)}),
            "adstock_first": False,
            "mu_effects": [
                LinearTrendEffect(trend=library.LinearTrend(n_changepoints=3, include_intercept=True), prefix="trend"),
                FourierEffect(fourier=library.MonthlyFourier(n_order=1, prefix="month")),
            ],
        },
    )
    yield (
        "weibull_pdf_root",
        {
            "adstock": library.WeibullPDFAdstock(l_max=5, normalize=False),
            "saturation": library.RootSaturation(priors={"beta": Prior("HalfNormal", sigma=[0.1, 3.0], **BY_CHANNEL)}),
            "costs": True,
        },
    )
    centre = Prior("Normal", mu=-1, sigma=0.3, **BY_CHANNEL)
    yield (
        "weibull_cdf_hill",
        {
            "adstock": library.WeibullCDFAdstock(l_max=4, priors={"k": Prior("InverseGamma", mu=2, sigma=0.5)}),
            "saturation": library.HillSaturation(
                priors={
                    "beta": Prior(
                        "Normal", mu=centre, sigma=0.2, dims=("channel", "area"), transform="exp", centered=False
                    ),
                    "kappa": Prior("Exponential", lam=xr.DataArray([[1, 2], [4, 8.0]], dims=("area", "channel"))),
                    "slope": Prior("TruncatedNormal", mu=1, sigma=0.5, lower=0.5, **BY_CHANNEL),
                }
            ),
            "dims": ("area",),
            "model_config": {"gamma_fourier": LaplacePrior(mu=0, b=0.2, centered=False, dims=("area", "fourier_mode"))},
        },
    )
    yield (
        "two_dims_inverse_logistic",
        {
            "adstock": library.NoAdstock(l_max=1),
            "saturation": library.InverseScaledLogisticSaturation(),
            "dims": ("area", "product"),
            "model_config": {"intercept": Scaled(Prior("HalfCauchy", beta=1, dims=("area", "product")), factor=0.1)},
        },
    )
    yield (
        "censored_log",
        {
            "adstock": library.GeometricAdstock(l_max=3),
            "saturation": library.LogSaturation(priors={"beta": Prior("Weibull", alpha=2, beta=1, **BY_CHANNEL)}),
            "model_config": {"likelihood": Censored(Prior("Normal", sigma=Prior("HalfNormal", sigma=1)), lower=0)},
        },
    )
    yield (
        "linear_varying",
        {
            "adstock": library.GeometricAdstock(l_max=3),
            "saturation": library.NoSaturation(),
            "dims": ("area",),
            "time_varying_intercept": True,
            "time_varying_media": True,
        },
    )


def table(dims):
    random = np.random.default_rng(0)
    labels = {"date": pd.date_range("2024-01-01", periods=24, freq="7D"), "area": ["west", "east"], "product": [7, 3]}
    axes = ["date", *dims]
    rows = pd.MultiIndex.from_product([labels[axis] for axis in axes], names=axes).to_frame(index=False)
    for column in (*CHANNELS, "price", "holiday", "sales"):
        rows[column] = random.gamma(2, 50, len(rows)).round() + 1
    rows.loc[::5, "tv"] = 0
    return rows


def save(name, settings, folder):
    rows = table(settings.get("dims", ()))
    effects, has_costs = settings.pop("mu_effects", []), settings.pop("costs", False)
    model = library.MMM(
        date_column="date",
        channel_columns=CHANNELS,
        control_columns=["price", "holiday"],
        target_column="sales",
        yearly_seasonality=1,
        **settings,
    )
    for effect in effects:
        model.add_mu_effect(effect)
    inputs, sales = rows.drop(columns="sales"), rows["sales"]
    model.build_model(inputs, sales)
    drawn = pm.sample_prior_predictive(DRAWS, model=model.model, random_seed=1, compile_kwargs={"mode": "FAST_COMPILE"})
    unread = ["control_contribution", "fourier_contribution", "yearly_seasonality_contribution", "month_components"]
    posterior = drawn["prior"].to_dataset().drop_vars(unread, errors="ignore")
    for variable in ("channel_contribution", "mu"):
        posterior[variable][{"draw": slice(KEPT_DRAWS, None)}] = 0  # so that it packs to nothing
    posterior = posterior.drop_vars([key for key in posterior if "_raw_" in key and "latent" in key])
    if "baseline_channel_contribution" in posterior:
        posterior = posterior.drop_vars(["baseline_channel_contribution", "intercept_contribution"]).isel(draw=range(8))
    groups = {group: drawn[group].to_dataset() for group in ("constant_data", "observed_data")}
    groups |= {"posterior": posterior.assign_attrs(pymc_marketing_version="1.3.0")}
    model.idata = xr.DataTree.from_dict(groups | {"fit_data": model.create_fit_data(inputs, sales)})
    model.idata.attrs = model.create_idata_attrs()
    if has_costs:
        model.set_cost_per_unit(pd.DataFrame({"date": rows["date"], "tv": 0.25}))
    packed = {variable: {"zlib": True} for variable in ("channel_contribution", "mu")}
    model.idata.to_netcdf(folder / f"{name}.nc", engine="h5netcdf", encoding={"/posterior": packed})


if __name__ == "__main__":
    for name, settings in models():
        if name in sys.argv[1:] or not sys.argv[1:]:
            save(name, settings, Path(__file__).parent)
