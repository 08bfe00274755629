"""Run by the peer's interpreter: fits each brand on standard input with its lift test, and prints the draws."""

import json
import sys
from typing import Any


def fit(case: dict[str, Any]) -> dict[str, list[float]]:
    import pandas as pd
    from pymc_extras.prior import Prior
    from pymc_marketing.mmm import GeometricAdstock, HillSaturation
    from pymc_marketing.mmm.mmm import MMM
    from pymc_marketing.mmm.scaling import FixedScaling, Scaling
    from xarray import DataArray

    def log_normal(name: str, dims: tuple[str, ...] = ("channel",)) -> Any:
        return Prior("LogNormal", mu=case[name][0], sigma=case[name][1], dims=dims)

    channels, controls = list(case["spend"]), ["trend", "sine", "cosine"]
    rows = pd.DataFrame(case["spend"]).join(pd.DataFrame(case["controls"], columns=controls))
    rows["date"] = pd.date_range("2023-01-02", periods=len(rows), freq="7D")
    outcome = pd.Series(case["outcome"], name="y")
    means, sds = case["baseline"]
    a, b = (DataArray(values, dims="channel", coords={"channel": channels}) for values in case["decay"])
    model = MMM(
        date_column="date",
        channel_columns=channels,
        control_columns=controls,
        adstock=GeometricAdstock(l_max=case["lags"], priors={"alpha": Prior("Beta", alpha=a, beta=b, dims="channel")}),
        saturation=HillSaturation(
            priors={
                "beta": log_normal("amplitude"),
                "kappa": log_normal("half_saturation"),
                "slope": log_normal("slope"),
            }
        ),
        scaling=Scaling(
            channel=FixedScaling(dims=(), value=case["spend_scale"]),
            target=FixedScaling(dims=(), value=case["outcome_scale"]),
        ),
        model_config={
            "intercept": Prior("Normal", mu=means[0], sigma=sds[0]),
            "gamma_control": Prior("Normal", mu=means[1], sigma=sds[1], dims="control"),
            "likelihood": Prior("Normal", sigma=log_normal("noise", ())),
        },
    )
    model.build_model(rows, outcome)
    model.add_lift_test_measurements(pd.DataFrame([case["lift"]])[["channel", "x", "delta_x", "delta_y", "sigma"]])
    model.fit(rows, outcome, nuts_sampler="nutpie", chains=2, cores=1, random_seed=case["seed"], progressbar=False)

    posterior = model.idata.posterior.sel(channel=case["lift"]["channel"])
    names = {
        "amplitude": "saturation_beta",
        "decay": "adstock_alpha",
        "half_saturation": "saturation_kappa",
        "slope": "saturation_slope",
    }
    return {ours: posterior[theirs].values.ravel().tolist() for ours, theirs in names.items()}


if __name__ == "__main__":
    print("\n" + json.dumps([fit(case) for case in json.load(sys.stdin)]))
