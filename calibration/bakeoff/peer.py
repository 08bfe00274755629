"""PyMC-Marketing's own lift term on the first partial cuts. It runs in another interpreter, never in ours."""

import dataclasses
import subprocess
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from calibration.bakeoff import brands
from calibration.bakeoff.flights import fly_after
from calibration.bakeoff.inputs import weekly_lift
from calibration.bakeoff.results import Estimate, Replication, Trial
from calibration.bakeoff.studies import SOUND, Case
from calibration.core.errors import InputError
from calibration.core.policy import Policy
from calibration.core.record import Figure
from calibration.core.summary import figure

PEER_STUDY = "peer"
PEER_REPLICATIONS = 30
SCRIPT = Path(__file__).with_name("peer_script.py")
CASES_PER_PROCESS = 6  # its start-up is slow, and a stopped run loses only these


def run_peer(python: Path, seed: int, numbers: list[int]) -> Iterator[Replication]:
    for first in range(0, len(numbers), CASES_PER_PROCESS):
        cases = [Case(SOUND, seed, number) for number in numbers[first : first + CASES_PER_PROCESS]]
        request = msgspec.json.encode([_request(case) for case in cases], enc_hook=lambda array: array.tolist())
        try:
            answer = subprocess.run([python, "-I", SCRIPT], input=request, capture_output=True, check=True).stdout
        except OSError as error:
            raise InputError(f"cannot run {python}: {error.strerror}.") from error
        except subprocess.CalledProcessError as error:
            raise InputError(f"{python} could not fit the model:\n{error.stderr.decode()[-600:]}") from error
        fits = msgspec.json.decode(answer.splitlines()[-1], type=list[dict[str, list[float]]])
        for case, draws in zip(cases, fits, strict=True):
            yield Replication(study=PEER_STUDY, seed=seed, number=case.number, trials=(_score(case, draws),))


def _request(case: Case) -> dict[str, object]:
    brand = case.brand
    return {
        "spend": {name: spend[0] for name, spend in brand.spend.items()},
        "outcome": brand.outcome[0],
        "controls": brands.baseline_columns(brands.NATIONAL.weeks)[:, 1:],
        "lift": weekly_lift(case.in_turn("partial cut")),
        "lags": brands.LAGS,
        "spend_scale": brands.WEEKLY_SPEND,
        "outcome_scale": brands.WEEKLY_OUTCOME,
        "decay": np.array([brands.DECAY[name] for name in brand.spend]).T,
        "amplitude": brands.AMPLITUDE,
        "half_saturation": brands.HALF_SATURATION,
        "slope": brands.SLOPE,
        "noise": brand.shape.noise,
        "baseline": (brands.BASELINE_MEAN, brands.BASELINE_SD),
        "seed": case.number,
    }


def _score(case: Case, draws: dict[str, list[float]]) -> Trial:
    """Returns are computed by the simulator from the peer's parameters, so that none of our kernels is involved."""
    flight, step = case.in_turn("partial cut"), Policy().marginal_step
    name = flight.channel
    rows = zip(draws["amplitude"], draws["decay"], draws["half_saturation"], draws["slope"], strict=True)
    believed = [
        dataclasses.replace(
            case.brand, channels={name: brands.TrueChannel(np.array([amplitude]), decay, half, slope, False)}
        )
        for amplitude, decay, half, slope in rows
    ]

    def summarise(values: list[float]) -> Figure:
        return figure(np.array(values), np.full(len(values), 1 / len(values)))

    lifts = [fly_after(each, flight.design, name, case.stream("unused")).arms[0].true_lift for each in believed]
    return Trial(
        design=flight.design.label,
        method="PyMC-Marketing",
        roas=Estimate(case.brand.roas(name), summarise([each.roas(name) for each in believed])),
        mroas=Estimate(
            case.brand.marginal_roas(name, step), summarise([e.marginal_roas(name, step) for e in believed])
        ),
        lift=Estimate(flight.arms[0].true_lift, summarise(lifts)),
    )
