"""Running a job: the same code in a worker and in a command."""

import logging
import time

from django.db import Error, IntegrityError, connection, transaction

from calibration import access, storage
from calibration.core.errors import InputError
from calibration.models import Job, MarketingModel, User, Version
from calibration.models.base import to_json
from calibration.services import computing, imports, jobs, members, recipes, verification, versions
from calibration.services.heartbeat import Heartbeat
from calibration.services.locks import lock_model

logger = logging.getLogger(__name__)

MOST_RESTARTS = 5
POLL_SECONDS = 0.2
SEED_STEP = 1_000_003  # a sampler that failed by chance would fail again with the same seed


def run(pk: int) -> bool:
    """Run the job if it can be claimed now, and say whether it could. Its row tells how it went."""
    job = jobs.claim(pk)
    if job is None:
        return False
    try:
        with Heartbeat(job) as heartbeat:
            if job.kind == Job.Kind.VERIFY:
                jobs.finish(job, report_json=to_json(verification.verify(job.order.head, heartbeat.report)))
            else:
                _make_version(job, heartbeat)
    except jobs.LeaseLost:
        logger.info("Job %s was cancelled or taken over; attempt %s is thrown away.", job.pk, job.attempts)
    except Exception as error:
        _record_failure(job, error)
    imports.release_rows(job)
    return True


def run_now(job: Job) -> Version:
    """Run the job here, or wait for the worker that has it or that has its model."""
    try:
        while job.is_active:
            if not run(job.pk):
                time.sleep(POLL_SECONDS)
                jobs.reclaim_expired()
            job.refresh_from_db()
    except KeyboardInterrupt:
        jobs.cancel(job, None)
        raise
    if job.version:
        return job.version
    raise InputError(job.error) if job.bad_input else jobs.JobFailed(f"{job.error} {job.advice}".strip())


def _make_version(job: Job, heartbeat: Heartbeat) -> None:
    for _ in range(MOST_RESTARTS):
        model = MarketingModel.objects.filter(name=job.model_name).first()
        if model and not access.can_see(job.requested_by, model):
            raise InputError(f"The name '{model.name}' is taken by a model that you are not a member of.")
        recipe = recipes.for_job(job, model)
        settings = computing.run_for(
            model, recipe.seed + SEED_STEP * jobs.failures_before(job, recipe.parent), heartbeat.report
        )
        draft = versions.draft(recipe, computing.compute(recipe, settings), settings)
        with transaction.atomic():
            model = lock_model(model) if model else None
            jobs.pin(job)
            # While the core ran, a lead may have moved production, or an analyst withdrawn a test.
            if recipes.for_job(job, model) == recipe:
                model = model or _create_model(job)
                jobs.finish(job, model=model, version=versions.store(draft, model, job))
                return
    jobs.fail(job, "Production or the tests kept changing while this ran.", "Run it again.")


def _create_model(job: Job) -> MarketingModel:
    model = MarketingModel.objects.create(name=job.model_name)
    if job.order.members is not None:
        members.set_members(model, User.objects.filter(pk__in=job.order.members), True, job.requested_by)
    return model


def _record_failure(job: Job, error: Exception) -> None:
    if isinstance(error, recipes.NothingToDo):
        jobs.drop(job, str(error))
        return
    if isinstance(error, InputError):
        jobs.fail(job, str(error), _advice_on_bad_input(job), bad_input=True)
        return
    logger.error("Job %s failed.", job.pk, exc_info=error)
    if isinstance(error, storage.DamagedFile):
        jobs.fail(job, str(error), "Ask your administrator to run `ump verify_history` and restore it from a backup.")
    elif isinstance(error, MemoryError):
        jobs.fail(job, "The worker ran out of memory.", "Upload fewer draws, or ask for a worker with more memory.")
    elif isinstance(error, OSError | Error) and not isinstance(error, IntegrityError):
        if not connection.in_atomic_block:
            connection.close()
        jobs.try_again(
            job,
            "The database or the file store could not be used.",
            "Ask your administrator to check both, and that the disk is not full. Then run it again.",
        )
    else:
        jobs.fail(
            job,
            f"UMP met a fault of its own ({type(error).__name__}).",
            f"Nothing was changed. Report it, with the worker's log for job {job.pk}.",
        )


def _advice_on_bad_input(job: Job) -> str:
    if job.subject:
        return f"Version {job.subject.number} is back in the queue: decide on it again."
    if job.kind == Job.Kind.REFIT:
        return "Keep the approximate version, revert it, or export the prior and refit the model in your own tool."
    return "Nothing was changed. Put this right, then start again."
