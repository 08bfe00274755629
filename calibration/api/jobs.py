"""Jobs: their progress, and cancelling or repeating one."""

from datetime import datetime
from typing import Annotated, Literal, cast

from django.db.models import Exists, OuterRef, Q
from django.urls import path
from msgspec import Meta
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, operation
from calibration.api.paging import Page, PageQuery, page_of
from calibration.chain import Report
from calibration.core.base import Frozen
from calibration.display.cursor import narrowed
from calibration.models import Job
from calibration.services import jobs, verification

JobStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class JobShape(Frozen, frozen=True, kw_only=True):
    """Work for a worker. Ask again until its status is done, failed or cancelled."""

    id: int
    kind: str
    model: str | None
    status: JobStatus
    stage: str
    progress: Annotated[float, Meta(description="The share of the stage that is done.")]
    version: Annotated[int | None, Meta(description="The version that it made.")]
    report: Annotated[Report | None, Meta(description="What a verification found.")]
    error: str
    advice: str
    created_at: datetime
    finished_at: datetime | None


class JobQuery(PageQuery, frozen=True):
    model: str = ""
    status: JobStatus | None = None


def job_shape(job: Job) -> JobShape:
    return JobShape(
        id=job.pk,
        kind=job.kind,
        model=job.model_name or None,
        status=cast(JobStatus, str(job.status)),
        stage=job.stage,
        progress=job.progress,
        version=job.version.number if job.version else None,
        report=verification.report_of(job),
        error=job.error,
        advice=job.advice,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )


class Jobs(Endpoint):
    tag = "Jobs"

    @operation("List jobs", query=JobQuery, returns=Page[JobShape])
    def get(self, request: Request, query: JobQuery) -> Page[JobShape]:
        # Asked of each job in turn, newest first. As a plain filter it makes SQLite sort every job there is.
        visible = access.visible_jobs(request.user).filter(pk=OuterRef("pk"))
        found = Job.objects.filter(Exists(visible)).select_related("version")
        if query.model:
            found = found.filter(model=access.get_model(request.user, query.model))
        if query.status:
            found = narrowed(found, Q(status=query.status))
        return page_of(
            request, query, found.defer("order_json", "version__summary_json", "version__facts_json"), job_shape
        )


class OneJob(Endpoint):
    tag = "Jobs"

    @operation("Show a job", returns=JobShape)
    def get(self, request: Request, pk: int) -> JobShape:
        return job_shape(access.get_job(request.user, pk))


class Cancel(Endpoint):
    tag = "Jobs"

    @operation("Cancel a job", returns=JobShape)
    def post(self, request: Request, pk: int) -> JobShape:
        """It takes the role that could have started the job. Nothing of the work is kept."""
        job = access.get_job(request.user, pk)
        if job.subject_id and request.auth and "review" not in request.auth.scopes:  # type: ignore[union-attr]
            raise PermissionDenied("This job carries out a decision, and the token lacks the 'review' scope.")
        jobs.cancel(job, access.signed_in(request))
        return job_shape(access.get_job(request.user, pk))


class Retry(Endpoint):
    tag = "Jobs"

    @operation("Run a job again", returns=JobShape, status=202, roles=access.UPLOADERS)
    def post(self, request: Request, pk: int) -> JobShape:
        """For one that failed or was cancelled. The answer is a new job."""
        return job_shape(jobs.retry(access.get_job(request.user, pk), access.signed_in(request)))


urlpatterns = [
    path("jobs/", Jobs.as_view(), name="jobs"),
    path("jobs/<int:pk>/", OneJob.as_view(), name="job"),
    path("jobs/<int:pk>/cancel/", Cancel.as_view(), name="cancel_job"),
    path("jobs/<int:pk>/retry/", Retry.as_view(), name="retry_job"),
]
