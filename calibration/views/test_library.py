"""A model's test library, one test's page, and the tests as files."""

from io import BytesIO
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST, require_safe

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.display import labels
from calibration.display.cursor import narrowed
from calibration.display.paging import paginate
from calibration.display.search import containing
from calibration.display.sentences import restate
from calibration.formats.sheets.writing import CONTENT_TYPES
from calibration.formats.tests.fields import BASES, DESIGNS
from calibration.formats.tests.writing import write_template
from calibration.models import LiftTest, MarketingModel
from calibration.services import test_results

TESTS_PER_PAGE = 30
RECENT_VERSIONS = 20
HOLDERS_NAMED = 8
TONES = {"waiting": "info", "in_review": "warn", "absorbed": "good", "rejected": "bad", "withdrawn": "bad"}


def table_file(content: bytes, stem: str, kind: str) -> FileResponse:
    return FileResponse(
        BytesIO(content), as_attachment=True, filename=f"{stem}.{kind}", content_type=CONTENT_TYPES[kind]
    )


def _described(test: LiftTest, model: MarketingModel) -> dict[str, Any]:
    return {
        "row": test,
        "test": test.experiment,
        "sentence": restate(test.experiment, test_results.facts_of(model)),
        "design": labels.EVIDENCE_CLASSES[test.experiment.evidence_class],
        "tone": TONES.get(test.status, ""),
    }


@require_safe
def library(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    status, search = request.GET.get("status", ""), request.GET.get("q", "").replace("\0", "").strip()
    tests = model.tests.select_related("status_version").order_by("-pk")
    tests = tests.defer("status_version__summary_json", "status_version__facts_json")
    if status in LiftTest.Status.values:
        tests = tests.filter(status=status)
    else:
        status, tests = "", tests.exclude(status=LiftTest.Status.CORRECTED)
    if search:
        tests = narrowed(tests, Q(model=model) & containing("test_id", search))
    page = paginate(request, tests, TESTS_PER_PAGE)
    assert model.production
    context = {
        "model": model,
        "page": page,
        "tests": [_described(test, model) for test in page.rows],
        "status": status,
        "search": search,
        "statuses": LiftTest.Status.choices,
        "any_waiting": selectors.waiting_tests(model).exists(),
        "embedded": model.production.facts.embedded_tests,
        "retired_inside": list(selectors.retired_tests_in(model.production)[:RECENT_VERSIONS]),
        "may_edit": access.signed_in(request).role in access.UPLOADERS,
    }
    return render(request, "tests/library.html", context)


def _test_page(request: HttpRequest, model: MarketingModel, test: LiftTest, **extra: Any) -> HttpResponse:
    uses = test.uses.select_related("version__standing").order_by("-version_id")
    uses = uses.defer("version__summary_json", "version__facts_json")
    cycles = list(uses.exclude(disposition="")[:RECENT_VERSIONS])
    holders = list(uses.filter(absorbed=True)[: HOLDERS_NAMED + 1])
    record = cycles[0].version.record.cycle if cycles else None
    context = _described(test, model) | {
        "model": model,
        "currency": test.experiment.currency or test_results.facts_of(model).currency,
        "design_text": DESIGNS[test.experiment.design],
        "quantity": labels.QUANTITIES[test.experiment.quantity],
        "basis": BASES[test.experiment.basis],
        "cycles": cycles,
        "result": next((result for result in record.tests if result.test_id == test.test_id), None) if record else None,
        "holders": holders[:HOLDERS_NAMED],
        "more_holders": len(holders) > HOLDERS_NAMED,
        "in_production": test.uses.filter(absorbed=True, version=model.production).exists(),
        "held_back": test.status == LiftTest.Status.WAITING
        and not selectors.waiting_tests(model).filter(pk=test.pk).exists(),
        "newer": model.tests.filter(test_id=test.test_id, pk__gt=test.pk).last(),
        "may_edit": access.signed_in(request).role in access.UPLOADERS,
    }
    return render(request, "tests/test.html", context | extra)


@require_safe
def detail(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    model = access.get_model(request.user, name)
    tests = model.tests.select_related("uploaded_by", "retired_by", "status_version")
    return _test_page(request, model, get_object_or_404(tests, pk=pk))


@require_POST
@access.role_required(*access.UPLOADERS)
def withdraw(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    model = access.get_model(request.user, name)
    test, reason = get_object_or_404(model.tests, pk=pk), request.POST.get("reason", "")
    try:
        test_results.withdraw(test, reason, user=access.signed_in(request))
    except InputError as error:
        return _test_page(request, model, test, refusal=error.problems[0].message, reason=reason)
    messages.success(request, f"Withdrew {test.test_id}.")
    return redirect("test", model.name, test.pk)


@require_safe
def export(request: HttpRequest, name: str, kind: str) -> FileResponse:
    model = access.get_model(request.user, name)
    if kind not in CONTENT_TYPES:
        raise Http404
    return table_file(test_results.export(model, kind), f"{model.name}-tests", kind)


@require_safe
def template(request: HttpRequest, name: str, kind: str) -> FileResponse:
    model = access.get_model(request.user, name)
    if kind not in CONTENT_TYPES:
        raise Http404
    return table_file(write_template(kind, test_results.facts_of(model)), "test-template", kind)


urlpatterns = [
    path("models/<str:name>/tests/", library, name="tests"),
    path("models/<str:name>/tests/<int:pk>/", detail, name="test"),
    path("models/<str:name>/tests/<int:pk>/withdraw/", withdraw, name="withdraw_test"),
    path("models/<str:name>/tests/export.<str:kind>", export, name="export_tests"),
    path("models/<str:name>/tests/template.<str:kind>", template, name="test_template"),
]
