"""Uploading test results. The browser keeps the file and sends it with each preview, so we need not store it."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from calibration import access
from calibration.core.errors import InputError
from calibration.core.evidence import obstacle
from calibration.display.sentences import restate
from calibration.formats.sheets.choices import Ambiguous
from calibration.formats.tests.reading import LIMITS
from calibration.models import MarketingModel
from calibration.services import test_results
from calibration.services.test_results import Preview
from calibration.views.test_inputs import fingerprint
from calibration.views.test_questions import AnswerForm, settings_in

SAMPLE_ROWS, SAMPLE_COLUMNS = 3, 30
TESTS_SHOWN = 200


class SourceForm(forms.Form):
    file = forms.FileField(label="File", required=False, allow_empty_file=True)
    text = forms.CharField(
        label="Or paste cells or a printed summary", required=False, widget=forms.Textarea(attrs={"rows": 5})
    )


def _source(request: HttpRequest) -> tuple[bytes | str, str]:
    file, text = request.FILES.get("file"), request.POST.get("text", "")
    if file and text.strip():
        raise InputError("There is both a file and pasted text. Clear the text, or reload the page to drop the file.")
    if file:
        LIMITS.check_size(file.size or 0, file.name or "")
        return file.read(), file.name or ""
    if not text.strip():
        raise InputError("Choose a file, or paste the results.")
    return text, ""


def offer_taken(request: HttpRequest, model: MarketingModel, preview: Preview) -> bool:
    """Record the alias that the user clicked, if it is one that this preview offers."""
    alias = next((alias for alias in preview.reading.aliases if alias.name == request.POST.get("alias")), None)
    if alias:
        test_results.accept_alias(model, preview, alias, user=access.signed_in(request))
    return alias is not None


def shown(model: MarketingModel, preview: Preview) -> dict[str, Any]:
    """What the templates need to restate a preview."""
    facts, policy, registry = test_results.facts_of(model), model.policy, model.registry
    return {
        "reading": preview.reading,
        "entries": [
            (entry, restate(entry.test, facts), obstacle(entry.test, facts, policy, registry))
            for entry in preview.entries[:TESTS_SHOWN]
        ],
        "not_shown": max(len(preview.entries) - TESTS_SHOWN, 0),
        "seen": fingerprint(preview.reading.tests),
    }


def _sample(preview: Preview) -> dict[str, Any]:
    sheet = preview.reading.sheet
    columns = [column for column in sheet.columns[:SAMPLE_COLUMNS] if sheet.columns.count(column) == 1]
    return {
        "columns": columns,
        "rows": list(zip(*(sheet.texts(column)[:SAMPLE_ROWS] for column in columns), strict=True)),
    }


def _preview(request: HttpRequest, model: MarketingModel) -> HttpResponse:
    context: dict[str, Any] = {"model": model}
    settings: dict[str, str] = {}
    preview = ambiguous = None
    try:
        source, name = _source(request)
        context["digest"] = hashlib.sha256(source.encode() if isinstance(source, str) else source).hexdigest()
        if request.POST.get("digest") == context["digest"]:  # answers about another file must not carry over
            settings = settings_in(request.POST.dict())
        preview = test_results.preview(model, source, name, settings)
        if offer_taken(request, model, preview):
            preview = test_results.preview(model, source, name, settings)
        context |= shown(model, preview) | {"ready": not preview.faults, "new": len(preview.new)}
        context["problems"] = [*preview.reading.problems, *preview.clashes]
        context["unknown_names"] = any(
            problem.message.startswith(("unknown channel", "unknown geo")) for problem in preview.reading.problems
        )
        if preview.reading.unconfirmed is not None:
            context["sample"] = _sample(preview)
        if context["ready"] and request.POST.get("store") == context["seen"]:
            entries = test_results.store(model, preview, user=access.signed_in(request))
            added = sum(entry.novelty == "new" for entry in entries)
            messages.success(request, f"Added {added} test{pluralize(added)}.")
            return HttpResponseClientRedirect(reverse("tests", args=[model.name]))
    except Ambiguous as error:
        context["ambiguous"] = ambiguous = error
    except InputError as error:
        context |= {"problems": error.problems, "ready": False}
    context["answers"] = AnswerForm(settings, preview.reading if preview else None, ambiguous)
    return render(request, "tests/_preview.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@access.role_required(*access.UPLOADERS)
def upload(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    if request.method == "POST":
        return _preview(request, model)
    context = {"model": model, "form": SourceForm(), "facts": test_results.facts_of(model)}
    return render(request, "tests/upload.html", context)


urlpatterns = [path("models/<str:name>/tests/upload/", upload, name="upload_tests")]
