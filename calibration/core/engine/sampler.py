"""nutpie's NUTS, run on a program. The only module that touches nutpie."""

import functools
import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from arro3.core import list_flatten

from calibration.core.base import Array, Mask
from calibration.core.engine.machine import Machine, Program, log_density, record_draw
from calibration.core.engine.metric import Metric
from calibration.core.threads import cores

REPORT_SECONDS = 0.25


class SamplingError(Exception):
    """The sampler could not run at all, as when the log density is nowhere finite."""


@dataclass(frozen=True)
class Effort:
    tune: int
    draws: int  # for each chain
    target_accept: float = 0.8
    max_depth: int = 10
    low_rank: bool = False  # learn correlations while tuning, beyond those that the metric knows


@dataclass(frozen=True)
class Chains:
    positions: Array  # (chains, draws, D)
    diverged: Mask  # (chains, draws)
    steps: int  # gradients computed, tuning included

    @property
    def flat(self) -> Array:
        """(S, D), chain after chain."""
        return self.positions.reshape(-1, self.positions.shape[2])


@functools.cache
def _nutpie() -> Any:
    """nutpie's compiled core. Its package would also import ArviZ, pandas and xarray, which takes longer than a fit."""
    name = "nutpie._lib"
    if name not in sys.modules:
        package = importlib.util.find_spec("nutpie")
        spec = package and importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
        if spec is None or spec.loader is None:
            raise ModuleNotFoundError(name)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def sample(
    program: Program,
    metric: Metric,
    starts: Array,
    effort: Effort,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Chains:
    """One chain from each start. The draws depend on `rng` alone, whatever the number of cores."""
    machines = [Machine(program, metric) for _ in starts]
    chains = zip(machines, metric.to_sampler(starts), rng.integers(2**63, size=len(starts)), strict=True)
    nutpie, stop = _nutpie(), threading.Event()
    progress(0.0)
    with ThreadPoolExecutor(cores()) as pool:
        try:
            futures = [pool.submit(_run_chain, nutpie, *chain, effort, stop) for chain in chains]
            while wait(futures, REPORT_SECONDS).not_done:
                progress(float(np.mean([machine.draws_done for machine in machines])) / (effort.tune + effort.draws))
        finally:
            stop.set()
    positions, diverged, steps = zip(*(_results(future.result(), effort) for future in futures), strict=True)
    return Chains(metric.to_model(np.array(positions)), np.array(diverged), sum(steps))


def _run_chain(nutpie: Any, machine: Machine, start: Array, seed: int, effort: Effort, stop: threading.Event) -> Any:
    # Each chain is a sampler of its own, because nutpie gives all chains of one sampler the same working memory.
    size = len(start)
    settings = (nutpie.PyNutsSettings.LowRank if effort.low_rank else nutpie.PyNutsSettings.Diag)(int(seed))
    settings.num_chains, settings.num_tune, settings.num_draws = 1, effort.tune, effort.draws
    settings.target_accept, settings.maxdepth = effort.target_accept, effort.max_depth
    sizes: dict[str, int] = {}
    variables = nutpie.PyVariable.new_variables(["position"], ["float64"], [(size,)], sizes, {})
    model = nutpie.PyMcModel(
        nutpie.LogpFunc(log_density.address, machine.address, machine),
        nutpie.ExpandFunc(size, size, record_draw.address, machine.address, machine),
        variables,
        size,
        sizes,
        {},
        lambda _seed: np.array(start),
        None,
    )
    sampler = nutpie.PySampler.from_pymc(settings, 1, model, nutpie.ProgressType.none(), nutpie.PyStorage.arrow())
    while not stop.is_set():
        try:
            sampler.wait(REPORT_SECONDS)
        except TimeoutError:
            continue
        except RuntimeError as error:
            raise SamplingError(str(error).splitlines()[0]) from error
        return sampler.take_results()
    sampler.abort()
    return None


def _results(trace: Any, effort: Effort) -> tuple[Array, Mask, int]:
    (draws,), (statistics,) = trace.get_arrow_trace()
    positions = np.asarray(list_flatten(draws.column("position")).to_numpy()).reshape(draws.num_rows, -1)
    diverged, steps = (statistics.column(name).to_numpy() for name in ("diverging", "n_steps"))
    return positions[effort.tune :].copy(), diverged[effort.tune :], int(steps.sum())
