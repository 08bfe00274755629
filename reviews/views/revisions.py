"""Revising a provisional version: the changes, a preview of their effect, and the run."""

from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from calibration import access
from calibration.core.errors import InputError
from calibration.core.options import Adjustment, CycleOptions
from calibration.core.record import CycleRecord
from calibration.display import story
from calibration.display.report import CycleReport
from calibration.models import Role, Version
from reviews import services
from reviews.forms import AdjustmentForm, RevisionForm
from reviews.selectors import cycle_report, is_open
from reviews.views.decisions import refusal

TESTS_OPENED = 4


def _adjustment_forms(request: HttpRequest, cycle: CycleReport) -> list[AdjustmentForm]:
    """A form for each test that is already on the page or was just asked for; at first, the most pressing."""
    posted = request.POST.getlist("shown")
    at_full_weight = [test.test_id for test in cycle.nearly_ignored] if "believe" in request.POST else []
    asked = {*posted, *at_full_weight, request.POST.get("add")}
    if not posted:
        pressing = [test for test in cycle.tests if test.needs_attention] or cycle.tests[:1]
        asked.update(test.result.test_id for test in pressing[:TESTS_OPENED])
    forms = []
    for place, test in enumerate(cycle.tests):
        test_id = test.result.test_id
        if test_id in asked:
            current = cycle.record.options.adjustment(test_id)
            if test_id in at_full_weight:
                current = msgspec.structs.replace(current, full_weight=True)
            data = request.POST if test_id in posted else None
            forms.append(AdjustmentForm(data, test.result, current, cycle.facts, prefix=f"test{place}"))
    return forms


def _options(record: CycleRecord, forms: list[AdjustmentForm], posted: QueryDict) -> CycleOptions:
    if errors := [f"{f.test.test_id}: {f[name].label}: {f.errors[name][0]}" for f in forms for name in f.errors]:
        raise InputError(*errors)
    changed = {form.test.test_id: form.adjustment if form.is_bound else form.current for form in forms}
    adjustments = {key: value for key, value in (record.options.adjustments | changed).items() if value != Adjustment()}
    procedure = posted["procedure"] if posted.get("procedure") in ("BH", "BY") else record.options.procedure
    return msgspec.structs.replace(record.options, adjustments=adjustments, procedure=procedure)


def _preview(version: Version, cycle: CycleReport, options: CycleOptions) -> dict[str, Any]:
    if options == cycle.record.options:
        return {}
    record = services.preview_revision(version, options)
    assert version.parent is not None
    before, now, revised = version.parent.summary.channels, version.summary.channels, record.channels_after
    ranked = {**story.moves(now, revised), **revised}
    return {
        "preview": CycleReport(record, version.facts),
        "consequence": story.consequence(before, revised, f"Against {version.parent}, this revision would"),
        "rows": [(name, before.get(name), now.get(name), revised[name]) for name in ranked],
    }


@access.role_required(Role.LEAD)
def revise(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = access.get_version(request.user, name, number)
    cycle, is_run = cycle_report(version), "run" in request.POST
    is_preview = "HX-Request" in request.headers
    if cycle is None or not (is_open(version) or request.method == "POST"):
        return redirect("version", name, number)
    record = cycle.record
    adjustments = _adjustment_forms(request, cycle)
    typed = {"reason": request.POST.get("reason"), "procedure": request.POST.get("procedure", record.options.procedure)}
    form = RevisionForm(request.POST if is_run else None, initial=typed)
    shown = {adjustment.test.test_id for adjustment in adjustments}
    context = {
        "model": version.model,
        "version": version,
        "tab": "history",
        "cycle": cycle,
        "form": form,
        "adjustments": adjustments,
        "others": [test.test_id for test in record.tests if test.test_id not in shown],
    }
    try:
        services.require_open(version)
        options = _options(record, adjustments, request.POST)
        if is_preview:
            context |= _preview(version, cycle, options)
        elif form.is_valid():
            decision = services.revise(version, access.signed_in(request), form.cleaned_data["reason"], options)
            return redirect("job", decision.job_id)
    except InputError as error:
        if isinstance(error, services.AlreadyDecided) and not is_preview:
            return refusal(request, version, error)
        context["problems"] = error.problems
    return render(request, "reviews/_preview.html" if is_preview else "reviews/revise.html", context)
