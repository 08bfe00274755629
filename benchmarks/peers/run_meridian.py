"""Meridian's side of benchmarks/refit.py. It runs in the library's own environment and prints one JSON line."""

import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Any

import arviz
import numpy as np
import pandas as pd
from meridian import backend
from meridian.data.data_frame_input_data_builder import DataFrameInputDataBuilder
from meridian.model import model, spec
from meridian.schema.serde import meridian_serde

# Far shorter than its guide's 10 chains of 2,000 + 500 + 1,000: the library is not charged for more than it needs.
SAMPLING = {"n_chains": 4, "n_adapt": 400, "n_burnin": 0, "n_keep": 400, "seed": 1}
DEFAULT_ROI_PRIOR = (0.2, 0.9)


def fit_parent(rows_file: str, model_file: str) -> dict[str, Any]:
    """The library's default model."""
    rows = pd.read_csv(rows_file).rename(columns={"date": "time"})
    rows["population"] = rows.groupby("geo")["y"].transform("mean")
    channels = [name for name in rows if name.startswith("spend_")]
    data = (
        DataFrameInputDataBuilder(kpi_type="revenue")
        .with_kpi(rows, kpi_col="y")
        .with_population(rows)
        .with_controls(rows, [name for name in rows if name.startswith("control_")])
        .with_media(rows, channels, channels, channels)
        .build()
    )
    parent = model.Meridian(input_data=data, model_spec=spec.ModelSpec())
    parent.sample_posterior(**SAMPLING)
    meridian_serde.save_meridian(parent, model_file)
    return {}


def time_calibration(model_file: str, test_file: str, _setting: str, draws: str, _start: str) -> dict[str, Any]:
    """Only the sampler is timed, and on its second call, so that it has compiled what it can keep."""
    test, parent = json.loads(Path(test_file).read_text()), meridian_serde.load_meridian(model_file)
    is_tested = parent.input_data.media_channel.values == test["channel"]
    mu, sigma = (
        np.where(is_tested, test[name], default).astype(backend.np_float_dtype)
        for name, default in zip(("mu", "sigma"), DEFAULT_ROI_PRIOR, strict=True)
    )
    prior = dataclasses.replace(parent.model_spec.prior, roi_m=backend.tfd.LogNormal(mu, sigma, name="roi_m"))
    child = model.Meridian(input_data=parent.input_data, model_spec=dataclasses.replace(parent.model_spec, prior=prior))
    sampling = SAMPLING | {"n_keep": int(draws)}
    child.sample_posterior(**sampling)
    print("started", flush=True)
    began, began_cpu = time.perf_counter(), time.process_time()
    child.sample_posterior(**sampling)
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - began_cpu
    trace = child.inference_data
    returns = trace.posterior[[name for name in ("roi_m", "roi_rf") if name in trace.posterior]]
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "bulk_ess": min(float(each.min()) for each in arviz.ess(returns).values()),
        "tail_ess": min(float(each.min()) for each in arviz.ess(returns, method="tail").values()),
        "rhat": max(float(each.max()) for each in arviz.rhat(returns).values()),
        "divergences": float(trace.sample_stats["diverging"].mean()),
    }


if __name__ == "__main__":
    job: Any = fit_parent if sys.argv[1] == "parent" else time_calibration
    print(json.dumps(job(*sys.argv[2:])))
