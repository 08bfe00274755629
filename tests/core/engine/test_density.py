"""The log density against SciPy's, and its gradient against finite differences."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from calibration.core.engine.density import build_density
from calibration.core.engine.machine import Machine
from calibration.core.experiment import Arm
from calibration.core.mmm.model import (
    ADSTOCK_PARAMETERS,
    NOISE_DF,
    NOISE_SD,
    SATURATION_PARAMETERS,
    Adstock,
    BaselineTerm,
    EmbeddedTest,
)
from calibration.core.mmm.prediction import predict
from calibration.core.mmm.response import effect_rows
from calibration.core.mmm.rows import row_log_likelihood
from calibration.core.mmm.specification import ARGUMENTS
from calibration.core.policy import Policy
from calibration.core.state import Absorbed, Vague
from calibration.core.term import mix, term_of
from tests.core.engine.builders import brand, hierarchy, variable, with_rows, with_variables
from tests.core.worlds import WEEKS, lift_test

SCIPY = {
    "normal": lambda mu, sigma: stats.norm(mu, sigma),
    "half_normal": lambda sigma: stats.halfnorm(0, sigma),
    "truncated_normal": lambda mu, sigma, low, high: stats.truncnorm(
        (low - mu) / sigma, (high - mu) / sigma, mu, sigma
    ),
    "log_normal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "log_normal_moments": lambda mean, sd: stats.lognorm(
        np.sqrt(np.log1p((sd / mean) ** 2)), scale=mean**2 / np.hypot(mean, sd)
    ),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "gamma_moments": lambda mean, sd: stats.gamma((mean / sd) ** 2, scale=sd**2 / mean),
    "inverse_gamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "beta": lambda a, b: stats.beta(a, b),
    "exponential": lambda scale: stats.expon(0, scale),
    "laplace": lambda mu, scale: stats.laplace(mu, scale),
    "student_t": lambda df, mu, sigma: stats.t(df, mu, sigma),
    "half_student_t": lambda df, sigma: stats.t(df, 0, sigma),  # up to a factor of two
    "uniform": lambda low, high: stats.uniform(low, high - low),
}
CONSTANTS = {"df": 4.0, "low": 0.1, "high": 2.0}
CURVED = {"adstock": Adstock("geometric", 5), "saturation": "hill"}
# A prior that cannot be integrated out, so that every variable has its coordinates.
LAPLACE = variable("controls", (1, 1), "laplace", mu=0, scale=1)


def warm_density(model, absorbed=()):
    """With arbitrary reference draws, which bring in every change of variables."""
    rng = np.random.default_rng(0)
    cold = build_density(model, absorbed, Policy(), {})
    reference = cold.read(rng.normal(0, 0.15, (30, cold.program.dimension)), cold.outputs, rng)
    return build_density(model, absorbed, Policy(), reference), reference


def positions(density, reference, count=3):
    machine, rng = Machine(density.program), np.random.default_rng(1)
    return [machine.locate(row, rng.normal(0, 0.5, len(row))) for row in density.wanted[:count]]


def differences(function, position, step=1e-5):
    return np.array([function(position + h) - function(position - h) for h in step * np.eye(len(position))]) / (
        2 * step
    )


def assert_gradient(density, reference):
    machine = Machine(density.program)
    for position in positions(density, reference, 2):
        gradient = machine(position)[1]
        assert np.isfinite(gradient).all()
        expected = differences(lambda x: machine(x)[0], position)
        np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-6 * (1 + np.abs(expected).max()))


def log_prior(variables, values):
    total = 0.0
    for each in variables:
        arguments = each.constants | {key: values[parent][0] for key, parent in each.parents.items()}
        total += SCIPY[each.distribution](**arguments).logpdf(values[each.name][0]).sum()
    return total


def log_rows(model, values):
    weights = model.observations.row_weights
    return sum(row_log_likelihood(model, values, geo)[0] @ weights[geo] for geo in range(model.geo_count))


def assert_density(model, absorbed=(), extra=lambda values: 0.0, likelihood=log_rows, integrated=()):
    """Up to a constant it is the joint density times the Jacobian of the coordinates, found numerically."""
    density, reference = warm_density(model, absorbed)
    assert_gradient(density, reference)
    machine, rng = Machine(density.program), np.random.default_rng(2)
    random = [v for v in model.specification.variables if v.distribution in SCIPY and v.name not in integrated]
    addresses = np.concatenate([density.outputs[each.name].ravel() for each in random])
    gaps = []
    for position in positions(density, reference):
        values = density.read(position[None], density.outputs, rng)
        jacobian = np.linalg.slogdet(differences(lambda x: machine.read(x, addresses), position))[1]
        expected = log_prior(random, values) + likelihood(model, values) + extra(values) + jacobian
        gaps.append(machine(position)[0] - expected)
    assert np.ptp(gaps) < 1e-4


@pytest.mark.parametrize("adstock", ADSTOCK_PARAMETERS)
@pytest.mark.parametrize("saturation", SATURATION_PARAMETERS)
def test_gradient_of_every_curve(adstock, saturation):
    frequency = np.random.default_rng(0).uniform(0.5, 3, (2, WEEKS))
    for lead, fields in [(0, {}), (2, {"adstock_first": False}), (0, {"frequency": frequency})]:
        model = hierarchy(2, adstock=Adstock(adstock, 6, not lead, lead, 7), saturation=saturation, **fields)
        if adstock.startswith("weibull"):
            scale = variable("lag_scale[tv]", (2,), "log_normal", mu=1, sigma=0.3)
            model = with_variables(model, scale, variable("lag_shape[tv]", (1,), "log_normal", mu=0.7, sigma=0.3))
        assert_gradient(*warm_density(model))


@pytest.mark.parametrize("distribution", SCIPY)
@pytest.mark.parametrize("name, shape", [("beta[tv]", (3,)), ("intercept", (3, 1))])
def test_every_prior_with_random_arguments(distribution, name, shape):
    arguments = {key: CONSTANTS.get(key, key) for key in ARGUMENTS[distribution]}
    parents = [variable(key, (1,), "gamma", shape=9, rate=7) for key in arguments if key not in CONSTANTS]
    assert_density(
        with_variables(hierarchy(**CURVED), LAPLACE, *parents, variable(name, shape, distribution, **arguments))
    )


@pytest.mark.parametrize("mu", [0.8, "typical"])
def test_bounds_that_differ_by_geo(mu):
    low, high = [0, -np.inf, 0.1, -np.inf], [np.inf, 2, 3, np.inf]
    amplitude = variable("beta[tv]", (4,), "truncated_normal", mu=mu, sigma=0.8, low=low, high=high)
    assert_density(with_variables(hierarchy(4), LAPLACE, amplitude))


def test_functions_of_variables():
    model = with_variables(
        hierarchy(**CURVED),
        LAPLACE,
        variable("a", (3,), "normal", mu=0, sigma=1),
        variable("b", (1,), "beta", a=2, b=3),
        variable("c", (1,), "artanh", value="b"),
        variable("d", (3,), "product", a="a", a_power=2, b="c", b_power=-0.5),
        variable("beta[tv]", (3,), "exp", value="a"),
        variable("decay[tv]", (3,), "expit", value="a"),
        variable("half_saturation[tv]", (3,), "sum", a="d", b=0.2),
        variable("slope[tv]", (1,), "fixed", value=1),
    )
    assert_density(model)
    values = warm_density(model)[1]
    np.testing.assert_allclose(values["half_saturation[tv]"], values["a"] ** 2 / np.sqrt(np.arctanh(values["b"])) + 0.2)
    np.testing.assert_allclose(values["decay[tv]"], 1 / (1 + np.exp(-values["a"])))


@pytest.mark.parametrize(
    "rows",
    [
        {"noise": "student_t"},
        {"noise": "truncated_normal", "lower": 0.0},
        {"noise": "truncated_normal", "upper": 1.5},
        {"noise": "truncated_normal", "lower": 0.0, "upper": 1.5},
        {"noise": "normal"},
    ],
)
def test_every_kind_of_noise(rows):
    noise = variable(NOISE_SD, (3,), "half_normal", sigma=0.5), variable(NOISE_DF, (1,), "gamma", shape=4, rate=0.5)
    assert_density(with_variables(with_rows(hierarchy(**CURVED), **rows), *noise))


@pytest.mark.parametrize("apart", [False, True])
def test_normal_linear_terms_are_integrated_out_exactly(apart):
    model = hierarchy(**CURVED)
    knots = BaselineTerm(
        "knots", np.maximum(1 - np.abs(np.arange(WEEKS)[:, None] / 17 - np.arange(4)), 0)[None], ("",) * 4
    )
    geos = 3 if apart else 1
    model = with_variables(
        with_rows(model, baseline=(*model.observations.baseline, knots), row_weights=np.ones((3, WEEKS))),
        variable("knots", (geos, 4), "normal", mu=0.1, sigma=[1, 2, 3, 4]),
        variable("controls", (geos, 1), "normal", mu=0.05, sigma=0.5),
        variable(NOISE_SD, (geos,), "half_normal", sigma=0.3),
    )
    priors = {each.name: each for each in model.specification.variables}

    def marginal(model, values):
        mean = np.concatenate([effect_rows(model, values, "tv", geo)[0] for geo in range(3)])
        covariance = np.diag(np.repeat(np.broadcast_to(values[NOISE_SD][0], 3), WEEKS) ** 2)
        for term in model.observations.baseline:
            prior, design = (
                priors[term.name],
                np.broadcast_to(term.design, (3, *term.design.shape[1:])).reshape(3 * WEEKS, -1),
            )
            shared = np.kron(np.eye(3) if prior.shape[0] > 1 else np.ones((3, 3)), np.ones((WEEKS, WEEKS)))
            mean = mean + design.sum(axis=1) * prior.constants["mu"]
            covariance = covariance + shared * ((design * prior.constants["sigma"] ** 2) @ design.T)
        return stats.multivariate_normal(mean, covariance).logpdf(model.observations.scaled.ravel())

    assert_density(model, likelihood=marginal, integrated=("intercept", "controls", "knots"))


ARMS = (Arm(-0.2, 0.1, "cut", ("a",), 4.0, -1.5), Arm(0.3, 0.15, "rise", ("b", "c"), 8.0, 3.0))
TESTS = {
    "holdout": lift_test(1.0, 0.2, spend=10.0),
    "roas": lift_test(0.2, 0.05, start=10, quantity="ROAS", geos=("b",), cooldown_days=10),
    "marginal": lift_test(0.1, 0.05, start=10, quantity="MROAS"),
    "arms": lift_test(quantity="INTERVAL_LIFT", arms=ARMS, cooldown_days=14),
}


@pytest.mark.parametrize("test", TESTS.values(), ids=TESTS)
@pytest.mark.parametrize("vague", [None, Vague(0.8, -1.0, (1.0,))])
def test_a_test_adds_the_same_term_as_reweighting_uses(test, vague):
    model = with_variables(hierarchy(**CURVED), LAPLACE)

    def term(values):
        return mix(term_of(test, Policy()).log_likelihood(predict(model, values, test)), vague)[0]

    assert_density(model, [Absorbed(test, "R2", vague)], term)


@pytest.mark.parametrize("likelihood", ["normal", "gamma"])
def test_an_embedded_test_is_a_step_along_the_saturation_curve(likelihood):
    embedded = EmbeddedTest("lift", "tv", "b", x=3.0, delta_x=-1.0, delta_y=-0.2, sigma=0.1, likelihood=likelihood)
    model = with_variables(hierarchy(**CURVED, media_scale=np.array([1.0, 2, 1])), LAPLACE)
    model = replace(model, embedded_tests=(embedded,), outcome_scale=np.array([1.0, 4, 1]))

    def term(values):
        before, after = 1 / (1 + (values["half_saturation[tv]"][0] / [1.5, 1.0]) ** values["slope[tv]"][0])
        lift = 4 * values["beta[tv]"][0, 1] * (after - before)
        return (
            stats.norm.logpdf(-0.2, lift, 0.1)
            if likelihood == "normal"
            else SCIPY["gamma_moments"](-lift, 0.1).logpdf(0.2)
        )

    assert_density(model, extra=term)


@pytest.mark.parametrize("geos", [1, 3])
@pytest.mark.parametrize("vague", [None, Vague(0.8, -5.0, (500.0,))])
def test_gradient_with_levels_on_returns(geos, vague):
    model = brand(("tv", "search", "radio"), {"search": "paid", "radio": "paid"}, geos)
    outsider = lift_test(1.2, 0.2, test_id="t2", channels=("video",), category="paid", quantity="ROAS")
    both = lift_test(900, 200, test_id="t3", channels=("search", "radio"), start=20)
    absorbed = [Absorbed(lift_test(600, 60, spend=400.0), "R1", vague), Absorbed(outsider, "R3"), Absorbed(both, "R2")]
    assert_gradient(*warm_density(model, absorbed))


def test_the_reference_draws_can_be_found_again():
    density, reference = warm_density(with_variables(hierarchy(**CURVED), LAPLACE))
    found = density.read(np.array(positions(density, reference)), density.outputs, np.random.default_rng(0))
    for name in ("beta[tv]", "spread", "decay[tv]", NOISE_SD):
        np.testing.assert_allclose(found[name], reference[name][:3])
