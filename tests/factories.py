"""Shortcuts through the real services, for tests that need a history to start from."""

from functools import cache

from calibration import storage
from calibration.models import Job, LiftTest, MarketingModel, User
from calibration.models.base import to_json
from calibration.services import cycles, imports, runner
from calibration.simulation import simulated_model, simulated_test

PASSWORD = "correct horse battery staple"


def make_user(name, role, **fields):
    return User.objects.create_user(name, f"{name}@example.com", PASSWORD, role=role, **fields)


@cache
def small_model(seed=0):
    return simulated_model(weeks=52, seed=seed)


def import_model(name="brand", imported=None, user=None, **arguments):
    """Returns the version, which is provisional if the name exists."""
    job = imports.request_import(name, imported or small_model(), user=user, wake=False, **arguments)
    return runner.run_now(job)


def make_model(name="brand", imported=None, user=None):
    return MarketingModel.objects.get(pk=import_model(name, imported, user).model_id)


def store_test(model, experiment, user=None):
    return LiftTest.objects.create(
        model=model, test_id=experiment.test_id, experiment_json=to_json(experiment), uploaded_by=user
    )


def add_test(model, test_id, channel="tv", user=None, **fields):
    """A test on production, in weeks of its own. `z=4` is flagged; `precision=50` makes reweighting fall back."""
    model.refresh_from_db()
    fields.setdefault("week", 8 * model.tests.count())
    state = storage.load_state(model.production.state_hash)
    return store_test(model, simulated_test(state, test_id, channel, **fields), user)


def calibrate(model, user=None, **arguments):
    version = runner.run_now(cycles.request_cycle(model, user=user, wake=False, **arguments))
    model.refresh_from_db()
    return version


def run_jobs():
    """Do what a worker would, until no job is queued."""
    while job := Job.objects.filter(status=Job.Status.QUEUED).first():
        assert runner.run(job.pk), f"{job} could not be claimed"
