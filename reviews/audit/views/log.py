"""The log, and the verification of the whole history."""

from collections.abc import Iterable
from typing import Any, get_args

import msgspec
from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html_join

from calibration import access
from calibration.core.errors import InputError
from calibration.display.cursor import LARGEST_KEY, slice_before
from calibration.display.labels import words
from calibration.display.numbers import moment
from calibration.models import Job
from calibration.services import log as log_service
from calibration.services import verification
from reviews.audit import entries

ENTRIES_ON_A_PAGE = 40


class LogForm(forms.Form):
    model = forms.CharField(required=False, strip=False)
    version = forms.IntegerField(required=False, min_value=1)
    action = forms.CharField(required=False)
    actor = forms.CharField(required=False)
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)
    text = forms.CharField(required=False)
    before = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_KEY)
    export = forms.ChoiceField(required=False, choices=[(kind, kind) for kind in get_args(entries.ExportKind)])

    def wanted(self) -> entries.Filter:
        """A filter that cannot be read is refused: dropping it would show an auditor the wrong entries."""
        if not self.is_valid():
            raise InputError(*(f"{words(name)}: {errors[0]}" for name, errors in self.errors.items()))
        return entries.Filter(**{name: self.cleaned_data[name] for name in entries.Filter.__struct_fields__})


class HeadForm(forms.Form):
    head = forms.CharField(
        label="A head hash that you kept earlier (optional)",
        required=False,
        widget=forms.TextInput({"class": "hash", "autocomplete": "off", "spellcheck": "false"}),
        help_text="With it, the check also shows if the end of the log was cut off or the whole log written anew.",
    )


def log(request: HttpRequest) -> HttpResponseBase:
    form = LogForm(request.GET)
    context: dict[str, Any] = {}
    try:
        wanted = form.wanted()
        found = entries.matching(request.user, wanted)
        if kind := form.cleaned_data["export"]:
            return entries.export(found, kind)
        before = form.cleaned_data["before"]
        rows, floor = entries.stretch(found, wanted, before)
        page = slice_before(rows, "sequence", before, ENTRIES_ON_A_PAGE)
        context |= {
            "page": page,
            "entries": [_in_words(entries.Entry(*row)) for row in page.rows],
            "before": None if "HX-Request" in request.headers else before,
            "search_before": None if page.older else floor,
            "is_filtered": wanted != entries.Filter(),
        }
    except InputError as error:
        context["problems"] = error.problems
    models = access.visible_models(request.user).values_list("name", "name")
    actions = [(action, words(action)) for action in entries.known_actions()]
    context["model_options"] = _options(models, request.GET.get("model"))
    context["action_options"] = _options(actions, request.GET.get("action"))
    return render(request, "audit/log.html", context, status=400 if "problems" in context else 200)


def _options(choices: Iterable[tuple[str, str]], chosen: str | None) -> str:
    """A choice that is not listed is added, so that the form shows the filter that is in force."""
    listed = dict(choices)
    if chosen:
        listed.setdefault(chosen, words(chosen))
    rows = ((value, " selected" * (value == chosen), label) for value, label in listed.items())
    return format_html_join("", '<option value="{}"{}>{}</option>', rows)


def _in_words(entry: entries.Entry) -> dict[str, object]:
    shown = {"when": moment(entry.at), "action": words(entry.action), "short_hash": entry.hash[:8]}
    if entry.model and entry.version:
        shown["url"] = reverse("version", args=[entry.model, entry.version])
        shown["subject"] = f"{entry.model}, version {entry.version}"
    elif entry.model:
        shown["url"], shown["subject"] = reverse("model", args=[entry.model]), entry.model
    return msgspec.structs.asdict(entry) | shown


def verify(request: HttpRequest) -> HttpResponse:
    """The check reads everything, so a worker does it. The page only shows this user's latest."""
    user = access.signed_in(request)
    form = HeadForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            verification.request_verification(user, form.cleaned_data["head"])
            return redirect("verify")
        except InputError as error:
            form.add_error("head", str(error))
    job = Job.objects.filter(model=None, kind=Job.Kind.VERIFY, requested_by=user).last()
    context = {"form": form, "job": job, "report": job and verification.report_of(job), "head": log_service.head()}
    return render(request, "audit/verify.html", context, status=400 if form.errors else 200)
