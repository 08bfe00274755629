"""Importing a large model, and an R4 cycle of 20 tests on it: time, peak memory, and how both scale.

Each step is the real command, in a process of its own. Its time leaves out start-up, which would flatter the
scaling: the process first does the same on a tiny model. Its peak memory is that of the whole process.
"""

import io
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

WEEKS, CHANNELS, TESTS = 156, 10, 20
FULL = (210, 4000)
TENTHS = {"geos": (21, 4000), "draws": (210, 400)}
TINY = (3, 2000)
STEPS = ("Import, CSV bundle", "Import, exported bundle", f"R4 cycle of {TESTS} tests")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def write_files(folder: Path, geos: int, draws: int) -> None:
    import zipfile

    import numpy as np

    from calibration.core.state import State
    from calibration.formats.models.bundle.draws_table import column_name
    from calibration.formats.models.bundle.writer import write_bundle
    from calibration.formats.tests.writing import write_tests
    from calibration.simulation import simulated_model, simulated_test

    imported = simulated_model(geos, WEEKS, CHANNELS, draws)
    model, values = State(imported.model, "B", imported.draws).curves()
    (folder / "plain").mkdir(parents=True)
    with (folder / "exported.zip").open("wb") as stream:
        write_bundle(State(model, "B", values), imported.source, "", stream)
    with zipfile.ZipFile(folder / "exported.zip") as archive:
        archive.extractall(folder / "plain", ["model.json", "data.csv"])
    parameters = [(name, channel) for channel in model.channels for name in channel.parameters]
    header = [f'"{column_name(name, channel.name, geo)}"' for name, channel in parameters for geo in model.geos]
    chain_and_draw = np.column_stack(np.divmod(np.arange(draws), draws // values.chains))
    table = np.hstack([chain_and_draw, *(values.values[channel.key(name)] for name, channel in parameters)])
    np.savetxt(folder / "plain/draws.csv", table, "%.6g", ",", header=",".join(["chain", "draw", *header]), comments="")
    # Every other test covers all geos, which is the most work; the rest cover a third of them.
    tests = [
        simulated_test(
            imported,
            f"t{index}",
            model.channels[index % CHANNELS].name,
            z=0.4 * (-1) ** index,
            precision=0.4,
            week=8 * (index // CHANNELS),
            geos=model.geos[::3] if index % 2 else (),
        )
        for index in range(TESTS)
    ]
    (folder / "tests.csv").write_bytes(write_tests("csv", [(test, "") for test in tests]))


def ump(*arguments: object) -> None:
    from django.core.management import call_command

    call_command(*map(str, arguments), stdout=io.StringIO())


def run_step(step: str, folder: Path) -> Cost:
    if step == STEPS[2]:
        ump("import_tests", folder / "tests.csv", "--model", folder.name)
    started, cpu_started = time.perf_counter(), time.process_time()
    if step == STEPS[2]:
        ump("calibrate", folder.name)
    else:
        ump("import_model", folder / ("plain" if step == STEPS[0] else "exported.zip"), "--name", folder.name)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - started, time.process_time() - cpu_started, peak)


def measure(step: str, store: Path, tiny: Path, folder: Path) -> Cost:
    os.environ.update(UMP_DATA_DIR=str(store), DJANGO_SETTINGS_MODULE="ump_site.settings")
    for name in ("DATABASE_URL", "REDIS_URL", "UMP_FILES_DIR", "UMP_S3_BUCKET"):
        os.environ.pop(name, None)
    import django

    django.setup()
    from ump_site.schema import ensure_schema

    ensure_schema()
    run_step(step, tiny)
    return run_step(step, folder)


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def main() -> None:
    costs: dict[tuple[str, tuple[int, int]], Cost] = {}
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        in_new_process(write_files, root / "tiny", *TINY)
        for size in (*TENTHS.values(), FULL):
            folder = root / "{}x{}".format(*size)
            in_new_process(write_files, folder, *size)
            # Each import has an empty store; the cycle follows on the second.
            for step, store in zip(STEPS, ("first", "second", "second"), strict=True):
                costs[step, size] = in_new_process(measure, step, folder / store, root / "tiny", folder)

    print(f"{FULL[0]} geos, {WEEKS} weeks, {CHANNELS} channels, {FULL[1]:,} draws of every parameter in every geo.\n")
    print("| Step | Seconds | CPU seconds | Peak MB | CPU, against a tenth of the geos | of the draws |")
    print("|---" * 6 + "|")
    for step in STEPS:
        full = costs[step, FULL]
        ratios = " | ".join(f"{full.cpu_seconds / costs[step, size].cpu_seconds:.1f}×" for size in TENTHS.values())
        print(f"| {step} | {full.seconds:.1f} | {full.cpu_seconds:.1f} | {full.peak_mb:,.0f} | {ratios} |")


if __name__ == "__main__":
    main()
