"""The tests that a PyMC-Marketing model was already fitted to."""

import json
import math
from collections.abc import Iterator
from typing import Any

from calibration.core.mmm.model import EmbeddedTest
from calibration.formats.models import limits
from calibration.formats.models.pymc.priors import family_name
from calibration.formats.models.pymc.saved import SavedModel, geo_name

LIKELIHOODS: dict[str, Any] = {"Normal": "normal", "Gamma": "gamma"}
FIGURES = ("x", "delta_x", "delta_y", "sigma")


def embedded_tests(saved: SavedModel) -> tuple[EmbeddedTest, ...]:
    """Users name these terms freely, so every observed variable but the outcome counts as an earlier calibration."""
    calibrations = {entry["name"]: entry for entry in saved.setting("lift_test_calibrations") or []}
    tests = [test for entry in calibrations.values() for test in _listed(saved, entry)]
    observed = saved.file.group("observed_data")
    for name in sorted(observed.names - {"y", *calibrations}):
        if not observed.is_axis(name):
            count = math.prod(observed.shape(name))
            limits.at_most(len(tests) + count, limits.EMBEDDED_TESTS, "tests inside the model")
            tests += [EmbeddedTest(f"{name} {number + 1}") for number in range(count)]
    return tuple(tests)


def _listed(saved: SavedModel, entry: dict[str, Any]) -> Iterator[EmbeddedTest]:
    table = json.loads(entry["data"])
    limits.at_most(len(table["data"]), limits.EMBEDDED_TESTS, "tests inside the model")
    for number, cells in enumerate(table["data"], 1):
        row = dict(zip(table["columns"], cells, strict=True))
        x, delta_x, delta_y, sigma = (float(row[figure]) for figure in FIGURES)
        geo = geo_name(tuple(row[dim] for dim in saved.geo_dims))
        likelihood = LIKELIHOODS.get(family_name(entry["likelihood"]), "unknown")
        yield EmbeddedTest(f"{entry['name']} {number}", row["channel"], geo, x, delta_x, delta_y, sigma, likelihood)
