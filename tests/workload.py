"""Small models and tests for driving a running stack through its API."""

import io
from datetime import date
from functools import cache

from calibration.core.state import State
from calibration.formats.models.bundle.writer import write_bundle
from calibration.formats.tests.writing import write_tests
from calibration.simulation import simulated_model, simulated_test

CHANNELS = ("tv", "search", "social")


@cache
def small_model():
    """From long ago, which leaves years of separate flights for its tests."""
    return simulated_model(weeks=52, first=date(1990, 1, 1))


@cache
def small_bundle():
    stream = io.BytesIO()
    write_bundle(State(small_model().model, "B", small_model().draws), "a simulation", "", stream)
    return stream.getvalue()


def table_of_test(number, z=0.3):
    """A CSV file with the test `t<number>`, in weeks of its own and too weak to use up the model's draws."""
    test = simulated_test(small_model(), f"t{number}", CHANNELS[number % 3], z=z, precision=0.15, week=8 * number)
    return write_tests("csv", [(test, "")])


def seed(stack, names):
    """Add an analyst, a lead and the models. Returns the two users' tokens."""
    return stack.python(f"from tests.workload import seed_here; seed_here({list(names)!r})").split()


def seed_here(names):
    from tests import factories
    from ump_site.accounts.services import issue_token

    for name in names:
        factories.import_model(name, small_model())
    for role in ("analyst", "lead"):
        print(issue_token(factories.make_user(role, role), "workload", ["read", "write", "review"], 1))
