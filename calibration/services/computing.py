"""Following a recipe through the numerical core. It writes no row, and runs outside any transaction.

The core is imported where it is used, so that commands which compute nothing start quickly.
"""

import platform
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from calibration import storage
from calibration.core.options import Progress, Run
from calibration.core.record import CycleRecord, ImportRecord
from calibration.core.state import State
from calibration.models import MarketingModel, Version
from calibration.services.recipes import Recipe

LIBRARIES = ("ump", "numpy", "scipy", "numba", "nutpie", "arviz-stats")


@dataclass(frozen=True)
class Result:
    start: State  # what the cycle or refit began with
    state: State
    admission: ImportRecord | None
    cycle: CycleRecord | None


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in LIBRARIES}}


def run_for(model: MarketingModel | None, seed: int, progress: Progress = Run.progress) -> Run:
    if model is None:
        return Run(seed=seed, progress=progress)
    return Run(model.policy, model.registry, seed, progress)


def compute(recipe: Recipe, run: Run) -> Result:
    run.progress("Loading the model", 0)
    admission = recipe.admission
    if recipe.start is None:
        from calibration.core.admission import admit

        assert recipe.upload is not None
        load = storage.load_held if recipe.upload.held else storage.load_imported
        start, admission = admit(load(recipe.upload.imported), run, recipe.contains)
    else:
        start = storage.load_state(recipe.start)
    if recipe.kind != Version.Kind.REFIT and not recipe.tests:
        return Result(start, start, admission, None)

    from calibration.core import pipeline

    if recipe.kind == Version.Kind.REFIT:
        state, cycle = pipeline.run_queued_refit(start, run)
    else:
        state, cycle = pipeline.run_cycle(start, recipe.tests, recipe.options, run)
    return Result(start, state, admission, cycle)


def compute_again(version: Version, progress: Progress = Run.progress) -> Result:
    """Repeat the work behind a version from what its record holds, whatever has changed since."""
    inputs = version.record.inputs
    recipe = Recipe(
        kind=Version.Kind(version.kind),
        parent=version.parent,
        upload=inputs.upload,
        contains=inputs.contains,
        admission=version.record.admission,
        start=None if inputs.upload and not version.replaces_id else inputs.start,
        tests=inputs.tests,
        options=inputs.options,
    )
    return compute(recipe, Run(inputs.policy, inputs.registry, inputs.seed, progress))
