"""PyMC-Marketing's side of benchmarks/refit.py. It runs in the library's own environment and prints one JSON line."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import arviz
import pandas as pd
from pymc_extras.prior import Prior
from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation
from pymc_marketing.special_priors import LogNormalPrior

# nutpie's own length of tuning, and half of PyMC's default draws: the library is not charged for more than it needs.
SAMPLING = {"chains": 4, "tune": 400, "draws": 500, "nuts_sampler": "nutpie", "progressbar": False, "random_seed": 1}


def fit_parent(rows_file: str, model_file: str) -> dict[str, Any]:
    """The library's default model; over geos, with amplitudes pooled as in its multidimensional example."""
    rows = pd.read_csv(rows_file, parse_dates=["date"])
    options: dict[str, Any] = {"saturation": LogisticSaturation()}
    if rows["geo"].nunique() > 1:
        amplitude = LogNormalPrior(
            mean=Prior("Gamma", mu=0.25, sigma=0.1, dims="channel"),
            std=Prior("Exponential", scale=0.1, dims="channel"),
            dims=("channel", "geo"),
            centered=False,
        )
        rate = Prior("Gamma", alpha=3, beta=1, dims="channel")
        options = {
            "dims": ("geo",),
            "saturation": LogisticSaturation(priors={"beta": amplitude, "lam": rate}),
            "scaling": {"channel": {"method": "max", "dims": ()}, "target": {"method": "max", "dims": ()}},
        }
    else:
        rows = rows.drop(columns="geo")
    model = MMM(
        date_column="date",
        channel_columns=[name for name in rows if name.startswith("spend_")],
        control_columns=[name for name in rows if name.startswith("control_")] or None,
        adstock=GeometricAdstock(l_max=8, priors={"alpha": Prior("Beta", alpha=1, beta=3, dims="channel")}),
        yearly_seasonality=2,
        **options,
    )
    model.fit(rows.drop(columns="y"), rows["y"], nuts={"adaptation": "low_rank"}, **SAMPLING)
    per_row = [name for name, draws in model.idata.posterior.data_vars.items() if "date" in draws.dims]
    model.idata["posterior"] = model.idata.posterior.to_dataset().drop_vars(per_row)
    model.save(model_file)
    return {}


def calibrate(model_file: str, test: dict[str, Any], adaptation: str, **sampling: int) -> Any:
    model = MMM.load(model_file)
    rows = model.idata.fit_data.to_dataset().to_dataframe().reset_index()
    model.add_lift_test_measurements(pd.DataFrame([test]))
    outcome = model.target_column
    return model.fit(rows.drop(columns=outcome), rows[outcome], nuts={"adaptation": adaptation}, **SAMPLING | sampling)


def time_calibration(model_file: str, test_file: str, adaptation: str, draws: str, start: str) -> dict[str, Any]:
    test = json.loads(Path(test_file).read_text())
    if start == "warm":
        calibrate(model_file, test, adaptation, chains=1, tune=3, draws=3)
    print("started", flush=True)
    began, began_cpu = time.perf_counter(), time.process_time()
    trace = calibrate(model_file, test, adaptation, draws=int(draws))
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - began_cpu
    effects = trace.posterior["channel_contribution"] * trace.constant_data["target_scale"]
    totals = effects.sum([axis for axis in effects.dims if axis not in ("chain", "draw", "channel")]).to_dataset(
        name="x"
    )
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "bulk_ess": float(arviz.ess(totals)["x"].min()),
        "tail_ess": float(arviz.ess(totals, method="tail")["x"].min()),
        "rhat": float(arviz.rhat(totals)["x"].max()),
        "divergences": float(trace.sample_stats["diverging"].mean()),
    }


if __name__ == "__main__":
    job: Any = fit_parent if sys.argv[1] == "parent" else time_calibration
    print(json.dumps(job(*sys.argv[2:])))
