"""Small models whose right answers can be worked out by hand."""

from datetime import date, timedelta

import numpy as np
from msgspec.structs import replace

from calibration.core.admission import admit
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import (
    NOISE_SD,
    Adstock,
    BaselineTerm,
    Calendar,
    Channel,
    Draws,
    Mmm,
    Observations,
    Outcome,
)
from calibration.core.options import Adjustment, CycleOptions, Run
from calibration.core.pipeline import run_cycle
from calibration.core.state import Imported
from calibration.simulation import simulated_model

FIRST = date(2024, 1, 1)
WEEKS = 52
NO_CARRYOVER = Adstock("none")


def week(number):
    return FIRST + timedelta(weeks=number)


def one_channel(spend=100.0, adstock=NO_CARRYOVER, saturation="linear", geos=(), **fields):
    spend = np.broadcast_to(spend, (len(geos) or 1, WEEKS)).astype(float)
    channel = replace(Channel("tv", adstock, saturation, spend, spend, np.ones(len(spend))), **fields)
    calendar = Calendar(FIRST, 7, WEEKS, 0, WEEKS)
    return Mmm(Outcome("revenue", "USD"), "USD", calendar, geos, (channel,), np.ones(len(spend)))


def lift_test(estimate=0.0, se=1.0, start=WEEKS + 4, weeks=4, test_id="t1", **fields):
    """A holdout of tv. `fields` may be the test's or its one arm's."""
    arm = Arm(estimate, se, **{name: fields.pop(name) for name in Arm.__struct_fields__ if name in fields})
    first = start if isinstance(start, date) else week(start)
    last = first + timedelta(days=7 * weeks - 1)
    return replace(Experiment(test_id, ("tv",), "geo_randomized", "CONTRIBUTION", first, last, (arm,)), **fields)


def state_of(model, values, chains=4, contains=()):
    return admit(Imported(model, Draws(values, chains), "a test"), Run(), contains)[0]


def gaussian(mean=2.0, sd=0.3, draws=8000, seed=0):
    """A linear channel at 100 a week with a normal coefficient: a four-week holdout is 400 times it."""
    return state_of(one_channel(), {"beta[tv]": np.random.default_rng(seed).normal(mean, sd, (draws, 1))})


def regression_posterior(spend, outcome, noise):
    """The coefficient of a line through zero, under a flat prior."""
    return spend @ outcome / (spend @ spend), noise / np.sqrt(spend @ spend)


def regression(seed=0, noise=150.0, shifted=slice(0), shift=0.0, holdout=None):
    """A model with outcome rows and exact posterior draws. `shift` is added to the outcome in some weeks."""
    rng = np.random.default_rng(seed)
    spend = rng.uniform(80, 120, WEEKS)
    outcome = 2 * spend + rng.normal(0, noise, WEEKS)
    outcome[shifted] += shift
    fitted = np.ones(WEEKS, dtype=bool) if holdout is None else ~holdout
    baseline = BaselineTerm("level", np.ones((1, WEEKS, 1)), ("level",))
    rows = Observations(outcome[None], np.zeros(1), (baseline,), holdout=None if holdout is None else holdout[None])
    values = {
        "beta[tv]": rng.normal(*regression_posterior(spend[fitted], outcome[fitted], noise), (8000, 1)),
        "level": np.zeros((8000, 1, 1)),
        NOISE_SD: np.full((8000, 1), noise),
    }
    return state_of(replace(one_channel(spend), observations=rows), values), spend, outcome


def brand(**size):
    return admit(simulated_model(**size), Run())[0]


def cycle(state, *tests, run=None, adjust=None, **options):
    adjustments = {test_id: Adjustment(**changes) for test_id, changes in (adjust or {}).items()}
    return run_cycle(state, tests, CycleOptions(adjustments=adjustments, **options), run or Run())


def reasons(record):
    return {reason.code for reason in record.reasons}
