"""Choosing a cycle's tests, trying it dry, and starting it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.core.options import CycleOptions
from calibration.display import labels
from calibration.display.report import CycleReport, by_code
from calibration.models import LiftTest, MarketingModel
from calibration.services import cycles

TESTS_OFFERED = 200
NOT_IN_THE_MODEL = (LiftTest.Status.ATTACHED, LiftTest.Status.SET_ASIDE, LiftTest.Status.REJECTED)
EARLIER_TESTS_OFFERED = 20


class CycleForm(forms.Form):
    route = forms.ChoiceField(
        required=False,
        choices=[("", "The default for this tier"), *((code, labels.route(code)) for code in labels.ROUTES)],
        help_text="If a route cannot be used or fails its diagnostics, the next one runs.",
    )
    procedure = forms.ChoiceField(
        label="Flagging among several tests",
        choices=[("BH", "Benjamini-Hochberg (BH)"), ("BY", "Benjamini-Yekutieli (BY)")],
        help_text="BY flags fewer, and suits tests that share geos or weeks.",
    )
    overlap = forms.ChoiceField(
        label="A flight inside the training dates",
        required=False,
        choices=[("", "As the policy says"), ("excise", "Excise those dates"), ("joint", "Model it jointly")],
        help_text="Either way the flight counts once. Joint modelling needs a refit and named control geos.",
    )

    @property
    def options(self) -> CycleOptions:
        return CycleOptions(**{name: value for name, value in self.cleaned_data.items() if value})


def _dry_run(model: MarketingModel, chosen: list[str], options: CycleOptions) -> dict[str, Any]:
    record = cycles.dry_run(model, chosen, options)
    return {"cycle": CycleReport(record, selectors.production_of(model).facts), "reasons": by_code(record.reasons)}


@access.role_required(*access.UPLOADERS)
def start(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    form = CycleForm(request.POST or None)
    chosen = (request.POST or request.GET).getlist("test")
    context: dict[str, Any] = {"model": model, "form": form}
    if form.is_valid():
        try:
            if not chosen:
                raise InputError("Choose at least one test.")
            if "dry_run" not in request.POST:
                job = cycles.request_cycle(model, user=access.signed_in(request), test_ids=chosen, options=form.options)
                return redirect("job", job.pk)
            context |= _dry_run(model, chosen, form.options)
        except InputError as error:
            context["problems"] = error.problems
    if "HX-Request" in request.headers:
        return render(request, "cycles/_dry_run.html", context)
    found = list(selectors.waiting_tests(model)[: TESTS_OFFERED + 1])
    waiting = found[:TESTS_OFFERED]
    earlier = [
        test
        for status in NOT_IN_THE_MODEL
        for test in model.tests.filter(status=status).order_by("-pk")[:EARLIER_TESTS_OFFERED]
    ]
    context |= {
        "waiting": waiting,
        "more_waiting": len(found) > TESTS_OFFERED,
        "earlier": earlier,
        "chosen": set(chosen if chosen or form.is_bound else (test.test_id for test in waiting)),
    }
    return render(request, "cycles/start.html", context)


@require_POST
def refit(request: HttpRequest, name: str) -> HttpResponse:
    try:
        job = cycles.request_refit(access.get_model(request.user, name), user=access.signed_in(request))
    except InputError as error:
        messages.warning(request, str(error))
        return redirect("model", name)
    return redirect("job", job.pk)


urlpatterns = [
    path("models/<str:name>/calibrate/", start, name="start_cycle"),
    path("models/<str:name>/calibrate/refit/", refit, name="start_refit"),
]
