"""A job's live progress, which leads on to its version, and cancelling or retrying it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from calibration import access
from calibration.core.errors import InputError
from calibration.models import Job, Version
from calibration.services import jobs

SECONDS_BEFORE_WORKER_HINT = 20


def _destination(job: Job) -> str:
    if job.version is None:
        return reverse("verify")
    if job.version.kind == Version.Kind.IMPORT:
        return reverse("model", args=[job.model_name])
    return reverse("version", args=[job.model_name, job.version.number])


@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    job = access.get_job(request.user, pk)
    is_poll = "HX-Request" in request.headers
    if job.status == Job.Status.DONE:
        return HttpResponseClientRedirect(_destination(job)) if is_poll else redirect(_destination(job))
    if is_poll and not job.is_active:
        return HttpResponseClientRedirect(request.path)
    seconds = int((timezone.now() - (job.started_at or job.created_at)).total_seconds())
    context: dict[str, object] = {
        "job": job,
        "model": job.model,
        "tab": "start_cycle",
        "elapsed": f"{seconds // 60}:{seconds % 60:02}",
    }
    if job.status == Job.Status.QUEUED:
        context["ahead"] = Job.objects.filter(status__in=Job.ACTIVE, model_name=job.model_name, pk__lt=pk).count()
        context["is_slow"] = seconds > SECONDS_BEFORE_WORKER_HINT
    return render(request, "cycles/_progress.html" if is_poll else "cycles/job.html", context)


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        jobs.cancel(access.get_job(request.user, pk), access.signed_in(request))
    except InputError as error:
        messages.warning(request, str(error))
    return redirect("job", pk)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        pk = jobs.retry(access.get_job(request.user, pk), access.signed_in(request)).pk
    except InputError as error:
        messages.error(request, str(error))
    return redirect("job", pk)


urlpatterns = [
    path("jobs/<int:pk>/", progress, name="job"),
    path("jobs/<int:pk>/cancel/", cancel, name="cancel_job"),
    path("jobs/<int:pk>/retry/", retry, name="retry_job"),
]
