"""From a stored model and a new test to a calibrated posterior, here and in the tool that fitted the model.

    python -m benchmarks.refit --pymc PEER/bin/python --sizes 1x104x4 1x156x6 1x208x10 20x104x4
    python -m benchmarks.refit --meridian PEER/bin/python --sizes 1x104x4 5x104x3

A size is geos x weeks x channels. The peer fits each parent once, and `--folder` keeps it for the next run.
It tries each number of `--draws` until it passes our diagnostics, and only that last run is charged to it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.refit_rows import Rows, simulate
from calibration import codec
from calibration.core.admission import admit
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.prediction import predict
from calibration.core.options import CycleOptions, Run
from calibration.core.pipeline import run_cycle
from calibration.core.roi_prior import lognormal
from calibration.core.state import State
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.reading import read_model

PEERS = Path(__file__).parent / "peers"
FLIGHT_WEEKS, CUT, RELATIVE_SE = 6, -0.3, 0.15
COLUMNS = (
    "Model | Parents differ by, SD | Peer's setting | Its draws | Peer, s | Peer's ESS | Peer passes | Ours, s | "
    "Our ESS | Ratio | Peer's ESS/s | Our ESS/s | Ratio of ESS/s"
)
Figures = dict[str, Any]


@dataclass(frozen=True)
class Peer:
    python: str
    script: str
    suffix: str
    settings: tuple[str, ...]

    def run(self, *arguments: object, patience: float | None = None) -> Figures | None:
        """None if the timed part outlasts `patience` seconds."""
        command = [self.python, str(PEERS / self.script), *map(str, arguments)]
        with tempfile.TemporaryFile("w+") as log:
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
                assert process.stdout is not None
                # Read a byte at a time, so that nothing after the marker is left in a buffer.
                seen = b""
                while patience and not seen.endswith(b"started\n") and (byte := os.read(process.stdout.fileno(), 1)):
                    seen += byte
                try:
                    output = process.communicate(timeout=patience)[0]
                except subprocess.TimeoutExpired:
                    process.kill()
                    return None
            if process.returncode:
                log.seek(0)
                raise SystemExit(f"The peer failed:\n{log.read()[-3000:]}")
        return dict(json.loads(output.splitlines()[-1]))


def parents(peer: Peer, options: argparse.Namespace) -> Iterator[Path]:
    yield from (path for path in options.models if path.suffix == peer.suffix)
    makers = {size: lambda size=size: simulate(*map(int, size.split("x"))) for size in options.sizes}
    if options.rows:
        makers[options.rows.stem] = lambda: _rows_of(options.rows, options.set)  # type: ignore[misc]
    for name, make in makers.items():
        model_file = options.folder / f"{name}{peer.suffix}"
        if not model_file.exists():
            make().write(model_file.with_suffix(".csv"))
            peer.run("parent", model_file.with_suffix(".csv"), model_file)
        yield model_file


def _rows_of(path: Path, settings: list[str]) -> Rows:
    choices = ModelChoices.from_settings(dict(setting.split("=", 1) for setting in settings))
    model: Any = read_model(path, choices=choices).model
    outcome = model.observations.scaled * model.outcome_scale[:, None]
    controls = [term.design.transpose(2, 0, 1) for term in model.observations.baseline if term.name == "controls"]
    spend = np.array([channel.spend for channel in model.channels])
    return Rows(model.calendar.first, outcome, spend, controls[0] if controls else np.zeros((0, *outcome.shape)))


def new_test(state: State, as_prior: bool) -> tuple[Experiment, Figures]:
    """One test, in our form and the peer's: the first channel, after the data, a little below the model's belief."""
    model, draws = state.curves()
    channel, start = model.channels[0], model.calendar.training_dates[1] + timedelta(days=1)
    geos = () if as_prior else model.geos[:1]
    spend = FLIGHT_WEEKS * float((channel.spend[0] if geos else channel.spend.sum(axis=0)).mean())

    def with_result(estimate: float, se: float) -> Experiment:
        arm = Arm(estimate, se, geos=geos, spend=spend, spend_change=None if as_prior else CUT * spend)
        end = start + timedelta(weeks=FLIGHT_WEEKS, days=-1)
        quantity: Any = "CONTRIBUTION" if as_prior else "INTERVAL_LIFT"
        return Experiment("new", (channel.name,), "geo_randomized", quantity, start, end, (arm,), cooldown_days=56)

    estimate = 0.9 * float(predict(model, draws.values, with_result(0, 1)).mean())
    se = RELATIVE_SE * abs(estimate)
    if as_prior:
        theirs = dict(zip(("mu", "sigma"), lognormal(estimate / spend, se / spend), strict=True))
    else:
        totals = {"x": spend, "delta_x": CUT * spend, "delta_y": estimate, "sigma": se}
        theirs = {name: total / FLIGHT_WEEKS for name, total in totals.items()}
    return with_result(estimate, se), {"channel": channel.name, **theirs, **({"geo": geos[0]} if geos else {})}


def time_ours(state: State, test: Experiment, route: Any) -> Figures:
    """The whole cycle, from stored bytes to stored bytes: the median of three seeds."""
    stored, runs = codec.encode(state), []
    for seed in range(4):
        began, began_cpu = time.perf_counter(), time.process_time()
        child, record = run_cycle(codec.decode(stored, State), [test], CycleOptions(route), Run(seed=seed))
        codec.encode(child)
        times = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - began_cpu}
        if record.tests[0].route != route:
            raise SystemExit(f"Our refit fell back: {record.tests[0].attempts}")
        runs.append(times | record.tests[0].attempts[-1].diagnostics)
    return sorted(runs[1:], key=lambda run: run["seconds"])[1]


def passes(figures: Figures) -> bool:
    policy = Run().policy
    return bool(
        min(figures["bulk_ess"], figures["tail_ess"]) >= policy.min_ess
        and figures["rhat"] <= policy.rhat_limit
        and figures["divergences"] <= policy.divergence_limit
    )


def compare(peer: Peer, model_file: Path, options: argparse.Namespace) -> Iterator[list[str]]:
    state, imported = admit(read_model(model_file), Run())
    if state.tier != "A":
        raise SystemExit(f"The parent posteriors of {model_file.stem} disagree. {imported.tier_reason}")
    as_prior = peer.suffix == ".binpb"
    test, their_test = new_test(state, as_prior)
    test_file = options.folder / "test.json"
    test_file.write_text(json.dumps(their_test))
    ours, clock = time_ours(state, test, "R1" if as_prior else "R2"), options.clock
    our_rate = ours["bulk_ess"] / ours[clock]
    for setting in peer.settings:
        for draws in options.draws:
            theirs = peer.run("time", model_file, test_file, setting, draws, "warm", patience=options.patience)
            if theirs is None or passes(theirs):
                break
        start = [model_file.stem, f"{imported.diagnostics['largest_shift']:.2f}", setting, f"{draws:,}"]
        middle = [f"{ours[clock]:.2f}", f"{ours['bulk_ess']:,.0f}"]
        if theirs is None:
            bound = f"over {options.patience / ours['seconds']:.0f}"
            yield [*start, f"over {options.patience:.0f}", "", "stopped", *middle, bound, "", f"{our_rate:,.0f}", ""]
            continue
        passed, rate = passes(theirs), theirs["bulk_ess"] / theirs[clock]
        their_cells = [f"{theirs[clock]:.1f}", f"{theirs['bulk_ess']:,.0f}", "yes" if passed else "no"]
        ratio = f"{'' if passed else 'over '}{theirs[clock] / ours[clock]:.0f}"
        yield [*start, *their_cells, *middle, ratio, f"{rate:,.1f}", f"{our_rate:,.0f}", f"{our_rate / rate:,.0f}"]


def compare_processes(peer: Peer, model_file: Path, options: argparse.Namespace) -> list[str]:
    """`ump calibrate` against a script that does the same with the library, each from a cold start."""
    test, their_test = new_test(admit(read_model(model_file), Run())[0], as_prior=False)
    (arm,), test_file = test.arms, options.folder / "test.json"
    test_file.write_text(json.dumps(their_test))
    row = {
        **{"test_id": test.test_id, "channel": test.channels[0], "design": test.design, "quantity": test.quantity},
        **{"start": str(test.start), "end": str(test.end), "cooldown_days": test.cooldown_days},
        **{"geos": "|".join(arm.geos), "spend": arm.spend, "spend_change": arm.spend_change},
        **{"estimate": arm.estimate, "se": arm.se},
    }

    def clock() -> float:
        times = os.times()
        return times.elapsed if options.clock == "seconds" else times.children_user + times.children_system

    with tempfile.TemporaryDirectory() as store:
        table = Path(store) / "tests.json"
        table.write_text(json.dumps([row]))
        steps = [
            ["import_model", model_file, "--name", "m"],
            ["import_tests", table, "--model", "m"],
            ["calibrate", "m"],
        ]
        for step in steps:
            began, command = clock(), [sys.executable, PEERS.parents[1] / "manage.py", *step]  # type: ignore[misc]
            subprocess.run(command, env=os.environ | {"UMP_DATA_DIR": store}, check=True, capture_output=True)
            ours = clock() - began
    theirs = []
    for setting in peer.settings:
        began = clock()
        peer.run("time", model_file, test_file, setting, options.draws[0], "cold")
        theirs.append(clock() - began)
    return [model_file.stem, f"{min(theirs):.1f}", f"{ours:.1f}", f"{min(theirs) / ours:.1f}"]


def print_row(cells: list[str], heading: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + ("\n" + "|---" * len(cells) + "|" if heading else ""), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pymc", default=os.environ.get("UMP_PYMC_PYTHON"), help="Python with PyMC-Marketing 1.3")
    parser.add_argument("--meridian", default=os.environ.get("UMP_MERIDIAN_PYTHON"), help="Python with Meridian 2.1")
    parser.add_argument("--sizes", nargs="*", default=["1x104x4"])
    parser.add_argument("--models", nargs="*", type=Path, default=[], help="saved models to time as well")
    parser.add_argument("--rows", type=Path, help="a spreadsheet of weekly rows to time as well")
    parser.add_argument("--set", action="append", default=[], help="its columns, as for import_model")
    parser.add_argument("--processes", action="store_true", help="also time whole processes, on the first .nc model")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "ump-refit-benchmark")
    parser.add_argument("--draws", nargs="+", type=int, default=[500, 1000, 2000, 4000], help="for each chain")
    parser.add_argument("--patience", type=float, default=900, help="seconds after which the peer is stopped")
    parser.add_argument("--clock", choices=["seconds", "cpu_seconds"], default="seconds")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    pymc = Peer(options.pymc, "run_pymc_marketing.py", ".nc", ("diag", "low_rank"))
    peers = [peer for peer in (pymc, Peer(options.meridian, "run_meridian.py", ".binpb", ("default",))) if peer.python]
    if not peers:
        parser.error("name a peer's Python with --pymc or --meridian")
    print_row(COLUMNS.split(" | "), heading=True)
    for peer in peers:
        for model_file in parents(peer, options):
            for cells in compare(peer, model_file, options):
                print_row(cells)
    if options.processes and pymc.python:
        print()
        print_row(["Model", "The peer's process, s", "`ump calibrate`, s", "Ratio"], heading=True)
        print_row(compare_processes(pymc, next(parents(pymc, options)), options))


if __name__ == "__main__":
    main()
