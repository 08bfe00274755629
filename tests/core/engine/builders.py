"""Small refittable models, and a line through zero whose posterior can be had by quadrature."""

import numpy as np
from msgspec.structs import replace

from calibration.core.mmm.default import default_channel, default_model
from calibration.core.mmm.model import NOISE_SD, BaselineTerm, Calendar, Observations, Outcome
from calibration.core.mmm.specification import Specification, Variable
from tests.core.worlds import FIRST, WEEKS, one_channel

NOISE = 150.0
PRIOR_SD = 5.0
GRID = np.linspace(1e-4, 8, 40_001)


def variable(name, shape, distribution, /, **arguments):
    """An argument given as text is a parent."""
    parents = {key: value for key, value in arguments.items() if isinstance(value, str)}
    constants = {key: np.asarray(value, dtype=float) for key, value in arguments.items() if key not in parents}
    return Variable(name, shape, distribution, constants, parents)


def with_variables(model, *variables):
    """Put these in place of the variables with their names; new ones go first, as parents."""
    given, old = {each.name: each for each in variables}, model.specification.variables
    kept = [given.pop(each.name, each) for each in old]
    return replace(model, specification=replace(model.specification, variables=(*given.values(), *kept)))


def line(seed=0):
    """One linear channel with a half-normal coefficient near 2, known noise and no baseline."""
    rng = np.random.default_rng(seed)
    spend = rng.uniform(80, 120, WEEKS)
    rows = Observations((2 * spend + rng.normal(0, NOISE, WEEKS))[None], np.zeros(1), ())
    priors = variable("beta[tv]", (1,), "half_normal", sigma=PRIOR_SD), variable(NOISE_SD, (1,), "fixed", value=NOISE)
    return replace(one_channel(spend), observations=rows, specification=Specification(priors))


def line_log_likelihood(model, kept=slice(None)):
    spend, outcome = model.channels[0].spend[0, kept], model.observations.scaled[0, kept]
    return (GRID * (spend @ outcome) - 0.5 * GRID**2 * (spend @ spend)) / NOISE**2


def line_log_posterior(model, kept=slice(None)):
    return line_log_likelihood(model, kept) - 0.5 * (GRID / PRIOR_SD) ** 2


def on_grid(log_density):
    weights = np.exp(log_density - log_density.max())
    return weights / weights.sum()


def assert_draws_follow(draws, log_density, within=0.1):
    weights = on_grid(log_density)
    mean = weights @ GRID
    sd = np.sqrt(weights @ (GRID - mean) ** 2)
    assert abs(draws.mean() - mean) < within * sd
    assert abs(draws.std() / sd - 1) < within


def hierarchy(geos=3, seed=0, **channel):
    """One channel with amplitudes pooled over geos, an intercept for each, and a shared control."""
    rng = np.random.default_rng(seed)
    spend = rng.gamma(2, 0.5, (geos, WEEKS)) * (rng.random((geos, WEEKS)) > 0.2)
    model = one_channel(spend, geos=tuple("abcdefgh"[:geos]) if geos > 1 else (), **channel)
    control = rng.standard_normal((geos, WEEKS, 1))
    outcome = 0.5 + 0.4 * spend / (1 + spend) + 0.1 * control[:, :, 0] + rng.normal(0, 0.1, spend.shape)
    baseline = BaselineTerm("intercept", np.ones((1, WEEKS, 1)), ("level",)), BaselineTerm("controls", control, ("x",))
    (tv,) = model.channels
    variables = (
        variable("typical", (1,), "normal", mu=-1, sigma=1),
        variable("spread", (1,), "half_normal", sigma=0.5),
        variable("beta[tv]", (geos,), "log_normal", mu="typical", sigma="spread"),
        *(variable(tv.key(name), (1,), "beta", a=4, b=3) for name in tv.parameters[1:]),
        variable("intercept", (geos, 1), "normal", mu=0.3, sigma=1),
        variable("controls", (1, 1), "normal", mu=0.05, sigma=0.5),
        variable(NOISE_SD, (1,), "half_normal", sigma=0.3),
    )
    rows = Observations(outcome, np.zeros(geos), baseline, row_weights=rng.choice([0, 0.5, 1, 1], spend.shape))
    return replace(model, observations=rows, specification=Specification(variables))


def with_rows(model, **changes):
    return replace(model, observations=replace(model.observations, **changes))


def brand(names=("tv", "search"), categories=None, geos=1, noise=0.1, seed=0):
    """Our default specification on simulated rows."""
    rng = np.random.default_rng(seed)
    spend = 100 * rng.gamma(3, 1 / 3, (len(names), geos, WEEKS))
    outcome = 1000 + (300 * spend / (100 + spend)).sum(axis=0) + rng.normal(0, 1000 * noise, (geos, WEEKS))
    return default_model(
        outcome=Outcome("revenue", "USD"),
        currency="USD",
        calendar=Calendar(FIRST, 7, WEEKS, 0, WEEKS),
        geos=tuple("abcdefgh"[:geos]) if geos > 1 else (),
        observed=outcome,
        channels=[
            default_channel(n, s, category=(categories or {}).get(n, "")) for n, s in zip(names, spend, strict=True)
        ],
        seasonality=0,
        trend=0,
    )
