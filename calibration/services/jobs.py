"""The job table. Work is run at least once and takes effect at most once.

A worker claims a lease and renews it. Each claim counts an attempt, and only the latest attempt may write, so a
worker that lost its lease changes nothing. Messages only wake workers: the sweeper makes up for lost ones.
"""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import F, Min, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from calibration import access, events
from calibration.core.base import Route
from calibration.core.errors import InputError
from calibration.models import Job, MarketingModel, Role, Standing, User, Version
from calibration.models.base import to_json
from calibration.orders import Order
from calibration.services import log

logger = logging.getLogger(__name__)

RUN_TASK = "calibration.run_job"
MOST_QUEUED_PER_MODEL = 1000


class LeaseLost(Exception):
    """The job was cancelled, or is another worker's now."""


class JobFailed(Exception):
    """The job ended with no version, through no fault of its input."""


def submit(
    kind: Job.Kind,
    queue: Job.Queue,
    order: Order,
    *,
    user: User | None,
    model: MarketingModel | None = None,
    name: str = "",
    subject: Version | None = None,
    wake: bool = True,
) -> Job:
    """Queue the work, unless the very same is under way. Without `wake`, the caller means to run it."""
    name = model.name if model else name
    active = Job.objects.filter(status__in=Job.ACTIVE, model_name=name)
    work = {"kind": kind, "order_json": to_json(order), "subject": subject, "requested_by": user}
    if same := active.filter(**work).first():
        return same
    if active.count() >= MOST_QUEUED_PER_MODEL:
        raise InputError(f"{MOST_QUEUED_PER_MODEL:,} jobs are waiting for '{name}'. Let some finish, or cancel them.")
    job = Job.objects.create(model=model, model_name=name, queue=queue, **work)
    if wake:
        _wake_after_commit(Job.objects.filter(pk=job.pk))
    return job


def queue_for(tier: str, route: Route | None) -> Job.Queue:
    return Job.Queue.REFIT if tier == "A" and route in (None, "R1", "R2", "R3") else Job.Queue.QUICK


def claim(pk: int) -> Job | None:
    """None if the job is not waiting, or if another job of its model is running."""
    try:
        with transaction.atomic():
            claimed = Job.objects.filter(pk=pk, status=Job.Status.QUEUED).update(
                status=Job.Status.RUNNING,
                attempts=F("attempts") + 1,
                lease_expires_at=lease_end(),
                started_at=timezone.now(),
                stage="Starting",
                progress=0,
            )
            return Job.objects.get(pk=pk) if claimed else None
    except IntegrityError:
        return None


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.UMP_JOB_LEASE_SECONDS)


def held(job: Job) -> QuerySet[Job]:
    """The job's row if this attempt still holds it, and otherwise nothing."""
    return Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, attempts=job.attempts)


def pin(job: Job) -> None:
    """Keep a cancel or the sweeper from taking the job until this transaction ends."""
    if not held(job).update(lease_expires_at=lease_end()):
        raise LeaseLost


def finish(job: Job, **outcome: object) -> None:
    """Call it in the transaction that stores the outcome, which it undoes if the lease was lost."""
    if not _end(job, held(job), Job.Status.DONE, stage="Done", progress=1, **outcome):
        raise LeaseLost


def fail(job: Job, error: str, advice: str, bad_input: bool = False) -> None:
    _end(job, held(job), Job.Status.FAILED, error=error, advice=advice, bad_input=bad_input)


def drop(job: Job, why: str) -> None:
    """End a job that turned out to have nothing to do."""
    _end(job, held(job), Job.Status.CANCELLED, error=why)


def try_again(job: Job, error: str, advice: str, rows: QuerySet[Job] | None = None) -> None:
    """Put the job back in the queue, or fail it if it has used its attempts."""
    rows = held(job) if rows is None else rows
    if job.attempts >= settings.UMP_JOB_MAX_ATTEMPTS:
        _end(job, rows, Job.Status.FAILED, error=f"{error} It was tried {job.attempts} times.", advice=advice)
    else:
        # The sweeper wakes it, which gives whatever went wrong a moment to pass.
        rows.update(status=Job.Status.QUEUED, lease_expires_at=None, stage="Waiting to try again", progress=0)


def cancel(job: Job, user: User | None) -> None:
    """It takes effect at once: whatever the worker still computes is thrown away."""
    _require_control(job, user)
    active = Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE)
    error = f"Cancelled by {user}." if user else "Cancelled."
    if not _end(job, active, Job.Status.CANCELLED, error=error, advice="Nothing was changed."):
        raise InputError("This job has already ended.")


def retry(job: Job, user: User | None) -> Job:
    _require_control(job, user)
    if job.status not in (Job.Status.FAILED, Job.Status.CANCELLED):
        raise InputError("Only a job that failed or was cancelled can be run again.")
    if job.subject:
        raise InputError(f"Version {job.subject.number} went back to the queue: decide on it again there.")
    if job.bad_input and job.order.upload and job.order.upload.held:
        raise InputError("Rows that could not be fitted are not kept. Upload the file again.")
    kind, queue = Job.Kind(job.kind), Job.Queue(job.queue)
    return submit(kind, queue, job.order, user=user, model=job.model, name=job.model_name)


def failures_before(job: Job, parent: Version | None) -> int:
    """How often the same work has failed since its parent was made."""
    same = Job.objects.filter(status=Job.Status.FAILED, model_name=job.model_name, kind=job.kind, pk__lt=job.pk)
    same = same.filter(finished_at__gte=parent.created_at) if parent else same
    return same.filter(order_json=job.order_json).count()


def reclaim_expired() -> None:
    expired = Job.objects.filter(status=Job.Status.RUNNING, lease_expires_at__lt=timezone.now())
    for job in expired:
        try_again(
            job,
            "The worker stopped while it ran this job.",
            "It may have run out of memory. Ask your administrator to look at the worker's log, then run it again.",
            expired.filter(pk=job.pk, attempts=job.attempts),
        )


def sweep() -> None:
    """Take back jobs whose worker died, and wake a worker for each that could run and seems forgotten."""
    reclaim_expired()
    busy = Job.objects.filter(status=Job.Status.RUNNING).values("model_name")
    long_ago = timezone.now() - timedelta(seconds=2 * settings.UMP_SWEEP_SECONDS)
    forgotten = _first_in_line(Job.objects.exclude(model_name__in=busy)).filter(woken_at__lt=long_ago)
    due = Job.objects.filter(pk__in=list(forgotten.values_list("pk", flat=True)))
    due.update(woken_at=timezone.now())
    _wake(due)


def _require_control(job: Job, user: User | None) -> None:
    if job.subject_id or job.order.options.adjustments:
        access.require_role(user, Role.LEAD)
    elif job.kind != Job.Kind.VERIFY:
        access.require_role(user, *access.UPLOADERS)


@transaction.atomic(savepoint=False)
def _end(job: Job, rows: QuerySet[Job], status: Job.Status, **fields: object) -> bool:
    if not rows.update(status=status, finished_at=timezone.now(), lease_expires_at=None, **fields):
        return False
    if job.subject:
        Standing.objects.filter(rerun=job).update(rerun=None)
        if status != Job.Status.DONE:
            # The log says that a lead decided, so it must say that nothing came of it.
            text = f"The decision on version {job.subject.number} did not take effect, and it waits again."
            log.append("decision_lapsed", f"{text} {fields['error']}", version=job.subject)
            events.announce(events.review_needed, version=job.subject)
    _wake_after_commit(_first_in_line(Job.objects.filter(model_name=job.model_name)))
    return True


def _first_in_line(jobs: QuerySet[Job]) -> QuerySet[Job]:
    lines = jobs.filter(status=Job.Status.QUEUED).order_by().values("model_name", "queue")
    return Job.objects.filter(pk__in=lines.annotate(first=Min("pk")).values("first"))


def _wake_after_commit(jobs: QuerySet[Job]) -> None:
    transaction.on_commit(lambda: _wake(jobs))


def _wake(jobs: QuerySet[Job]) -> None:
    try:
        for pk, queue in jobs.values_list("pk", "queue"):
            import_string(settings.UMP_CELERY_APP).send_task(RUN_TASK, [pk], queue=queue)
    except Exception as error:  # each broker has errors of its own, and the work is safe in the table
        logger.warning("No worker could be woken (%s). The sweeper will try again.", error)
