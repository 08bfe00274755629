"""The list of models, which is also the first-run page, and one model's overview."""

from datetime import timedelta
from typing import Any

from django.db.models import Func, IntegerField, OuterRef, QuerySet, Subquery
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from calibration import access, selectors
from calibration.display.numbers import outcome_currency
from calibration.display.paging import capped_count, paginate
from calibration.display.plots.versions import fit_plot
from calibration.display.search import containing
from calibration.models import Job, LiftTest, MarketingModel, Standing, Version

MODELS_PER_PAGE = 25
RECENT = 5
FAILURES_SHOWN_FOR = timedelta(days=1)


def _count(rows: QuerySet[Any]) -> Subquery:
    of_the_model = rows.filter(model=OuterRef("pk")).order_by()
    return Subquery(of_the_model.values(total=Func("pk", function="COUNT", output_field=IntegerField())))


def _unfinished(jobs: QuerySet[Job]) -> list[Job]:
    """Of the newest jobs, those under way, and the very last if it has just failed."""
    newest = list(jobs.defer("order_json").order_by("-pk")[:RECENT])
    since = timezone.now() - FAILURES_SHOWN_FOR
    failed = [job for job in newest[:1] if job.status == Job.Status.FAILED and job.created_at > since]
    return failed + [job for job in newest if job.is_active]


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()
    models = (
        access.visible_models(request.user)
        .filter(containing("name", search))
        .order_by(Lower("name"), "pk")
        .select_related("production")
        .annotate(
            in_review=_count(Standing.objects.filter(status=Standing.Status.PROVISIONAL, rerun=None)),
            waiting=_count(LiftTest.objects.filter(status=LiftTest.Status.WAITING)),
        )
    )
    page = paginate(request, models, MODELS_PER_PAGE)
    first_imports = Job.objects.filter(model=None, requested_by=request.user.pk, kind=Job.Kind.IMPORT)
    context = {"page": page, "search": search, "jobs": _unfinished(first_imports)}
    is_first_run = not (page.rows or search or page.number > 1)
    return render(request, "models/first_run.html" if is_first_run else "models/list.html", context)


def _channel_rows(model: MarketingModel, version: Version) -> list[dict[str, Any]]:
    tested = selectors.latest_evidence(version)
    recent_since = timezone.localdate() - timedelta(days=model.policy.evidence_fresh_days)
    in_the_file = {test.channel for test in version.facts.embedded_tests}
    rows = []
    for name, figures in version.summary.channels.items():
        if name in tested:
            evidence = "recent" if tested[name] >= recent_since else "old"
        else:
            evidence = "undated" if name in in_the_file else "missing"
        rows.append({"name": name, "figures": figures, "evidence": evidence, "tested": tested.get(name)})
    return sorted(rows, key=lambda row: -(row["figures"].spend or 0))


@require_safe
def overview(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    version = selectors.production_of(model)
    admission = selectors.admission_of(version)
    channels = _channel_rows(model, version)
    spend = sum(row["figures"].spend or 0 for row in channels)
    recently_tested = sum(row["figures"].spend or 0 for row in channels if row["evidence"] == "recent")
    waiting_reviews = model.standings.filter(status=Standing.Status.PROVISIONAL, rerun=None)
    context = {
        "model": model,
        "version": version,
        "facts": version.facts,
        "admission": admission,
        "fit_plot": fit_plot(admission.fit, version.facts),
        "channels": channels,
        "outcome_currency": outcome_currency(version.facts),
        "test_count": len({*version.summary.absorbed_tests, *(test.name for test in version.facts.embedded_tests)}),
        "spend": spend or None,
        "tested_share": recently_tested / spend if spend else None,
        "recent": model.versions.select_related("standing")
        .defer("summary_json", "facts_json")
        .order_by("-number")[:RECENT],
        "in_review": capped_count(waiting_reviews),
        "waiting": capped_count(selectors.waiting_tests(model)),
        "requests": selectors.open_requests(model),
        "retired": selectors.retired_tests_in(version),
        "jobs": _unfinished(model.jobs.all()),
    }
    return render(request, "models/overview.html", context)


urlpatterns = [path("", home, name="home"), path("models/<str:name>/", overview, name="model")]
