"""Uploading a model: the file, then a preview of what was understood, then the import. And a version's downloads."""

from typing import Any
from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_http_methods, require_safe

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.display.numbers import outcome_currency
from calibration.formats.models import limits
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.preview import ModelPreview, preview_of
from calibration.formats.sheets.choices import Ambiguous
from calibration.models import MarketingModel, StagedUpload, Version
from calibration.services import imports, model_exports, model_uploads, uploads
from calibration.services.model_uploads import Reading
from calibration.views.upload_forms import ChoicesForm, ImportForm, UploadForm, choices_in


def _named(request: HttpRequest) -> MarketingModel | None:
    """The model that this upload would refresh."""
    name = request.GET.get("name", "").replace("\0", "")
    return access.visible_models(request.user).select_related("production").filter(name=name).first()


@require_http_methods(["GET", "HEAD", "POST"])
@access.role_required(*access.UPLOADERS)
def upload(request: HttpRequest) -> HttpResponse:
    user, is_sent = access.signed_in(request), request.method == "POST"
    form = UploadForm(user, *((request.POST, request.FILES) if is_sent else ()), initial=request.GET.dict())
    if form.is_valid():
        try:
            staged = model_uploads.stage_files(form.cleaned_data["file"], user)
            return redirect(reverse("preview_model", args=[staged.pk], query={"name": form.cleaned_data["name"]}))
        except InputError as error:
            form.add_error("file", str(error))
    context = {"form": form, "existing": _named(request), "limit": limits.UPLOAD_BYTES // limits.MEGABYTE}
    return render(request, "uploads/upload.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@access.role_required(*access.UPLOADERS)
def preview(request: HttpRequest, pk: UUID) -> HttpResponse:
    staged, existing = uploads.get_staged(request.user, pk), _named(request)
    production = selectors.production_of(existing) if existing else None
    name = existing.name if existing else ""
    try:
        choices = choices_in(request.POST)
        reading = model_uploads.read_staged(staged, choices, name)
    except InputError as error:
        choices = ModelChoices()
        reading = Reading(question=model_uploads.read_staged(staged, choices, name).question, error=error)
    form = _import_form(request, existing, production)
    problems = reading.error.problems if reading.error and not isinstance(reading.error, Ambiguous) else ()
    if reading.imported and form.is_valid():
        try:
            return _import(request, staged, reading, form)
        except InputError as error:
            problems = error.problems
    understood = preview_of(reading.imported) if reading.imported else None
    context = {
        "name": request.GET.get("name", ""),
        "staged": staged,
        "production": production,
        "preview": understood,
        "problems": problems,
        "can_retry": request.method == "POST" or reading.question or isinstance(reading.error, Ambiguous),
        "choices": ChoicesForm(choices, reading, understood),
        "form": form,
    }
    return render(request, "uploads/preview.html", context | _comparison(understood, production))


def _import_form(request: HttpRequest, existing: MarketingModel | None, production: Version | None) -> ImportForm:
    """It is checked only on import; until then it just keeps what was entered."""
    known = list(production.summary.absorbed_tests) if production else []
    known += selectors.current_tests(existing).values_list("test_id", flat=True) if existing else []
    entered: dict[str, Any] = request.POST.dict() | {
        key: request.POST.getlist(key) for key in ("known_tests", "members")
    }
    return ImportForm(request.POST if "import" in request.POST else None, list(dict.fromkeys(known)), entered)


def _import(request: HttpRequest, staged: StagedUpload, reading: Reading, form: ImportForm) -> HttpResponse:
    assert reading.imported is not None
    members = form.cleaned_data["members"]
    job = imports.request_import(
        request.GET.get("name", ""),
        reading.imported,
        user=access.signed_in(request),
        label=staged.label,
        contains=form.contains,
        members=list(members) if form.cleaned_data["restricted"] or members else None,
    )
    uploads.discard(staged)
    return redirect("job", job.pk)


def _comparison(understood: ModelPreview | None, production: Version | None) -> dict[str, Any]:
    if understood is None:
        return {}
    before = production.summary.channels if production else {}
    curves = set(understood.facts.curves.values())
    return {
        "rows": [(name, figures, before.get(name)) for name, figures in understood.channels.items()],
        "outcome_currency": outcome_currency(understood.facts),
        "has_returns": any(figures.contribution for figures in understood.channels.values()),
        "common_curve": curves.pop() if len(curves) == 1 else "",
        "dropped": [name for name in before if name not in understood.channels],
    }


@require_safe
def export_version(request: HttpRequest, name: str, number: int, kind: str) -> HttpResponseBase:
    try:
        export = model_exports.export_version(access.get_version(request.user, name, number), kind)
    except InputError as error:
        raise Http404(str(error)) from None
    return FileResponse(export.stream, as_attachment=True, filename=export.file_name, content_type=export.content_type)


urlpatterns = [
    path("upload/", upload, name="upload_model"),
    path("upload/<uuid:pk>/", preview, name="preview_model"),
    path("models/<str:name>/versions/<int:number>/export/<str:kind>/", export_version, name="export_version"),
]
