import ast
from pathlib import Path

import numpy as np
import pytest

from calibration.bakeoff import brands, flights
from calibration.bakeoff.brands import NATIONAL, REGIONAL, simulate_brand
from calibration.bakeoff.flights import DESIGNS, fly_after, fly_inside
from calibration.bakeoff.inputs import model_of, result_of
from calibration.core.mmm.prediction import predict


def flown(design, inside, seed):
    rng = np.random.default_rng(seed)
    brand = simulate_brand("well-specified", REGIONAL if inside else NATIONAL, rng)
    return fly_inside(brand, design, "tv") if inside else (brand, fly_after(brand, design, "tv", rng))


@pytest.mark.parametrize("module", [brands, flights])
def test_the_generator_imports_nothing_from_the_product(module):
    tree = ast.parse(Path(module.__file__).read_text("utf-8"))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in ast.walk(tree) if isinstance(node, ast.Import) for name in node.names}
    assert imported <= {"dataclasses", "typing", "numpy", "calibration.bakeoff.brands"}


@pytest.mark.parametrize("inside", [False, True], ids=["after the rows", "inside the rows"])
@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.label)
def test_the_products_prediction_at_the_true_parameters_is_the_true_lift(design, inside):
    brand, flight = flown(design, inside, seed=1)
    truth = brand.channels["tv"]
    values = {"beta[tv]": truth.amplitude[None]}
    values |= {f"{name}[tv]": np.array([[getattr(truth, name)]]) for name in ("decay", "half_saturation", "slope")}

    predicted = predict(model_of(brand).model, values, result_of(flight))[0]

    holdout = design.kind == "holdout"
    # A holdout's dark rows hide the week-to-week shape of the spend that it replaced.
    tolerance = 5e-3 if holdout and inside else 1e-9
    assert predicted * (-1 if holdout else 1) == pytest.approx([arm.true_lift for arm in flight.arms], rel=tolerance)


@pytest.mark.parametrize("inside", [False, True])
def test_results_are_as_noisy_and_their_arms_as_correlated_as_they_say(inside):
    tests = [flown(DESIGNS[-1], inside, seed)[1] for seed in range(400)]
    scores = np.array([[(arm.lift - arm.true_lift) / arm.se for arm in test.arms] for test in tests])
    shared = (tests[0].control_se / tests[0].arms[0].se) ** 2
    assert np.cov(scores.T) == pytest.approx(np.array([[1, shared], [shared, 1]]), abs=0.2)
