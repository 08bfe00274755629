"""The budget page, and the pages for choosing and planning the next test."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.core.planning.value import Ranking
from calibration.display.numbers import outcome_currency
from calibration.display.paging import paginate
from calibration.display.plots.planning import split_chart
from calibration.models import MarketingModel, Version
from calibration.services import budgets, plans
from calibration.views.planning_forms import BoundsForm, DesignForm, VersionsForm

SUGGESTED_WEEKS = 6
SUGGESTED_COOLDOWN_DAYS = 14


@require_safe
def budget(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    chosen = VersionsForm(request.GET)
    context: dict[str, Any] = {"model": model, "versions": chosen}
    try:
        if chosen.is_valid():
            before, after = budgets.versions_to_compare(model, **chosen.cleaned_data)
            numbers = {"before": before.number, "after": after.number}
            impact = budgets.compare_budgets(model, before, after)
            bounds = BoundsForm(request.GET, [plan.name for plan in impact.channels], model.policy.budget_bound)
            context |= {**numbers, "versions": VersionsForm(initial=numbers), "bounds": bounds}
            if bounds.is_valid():
                impact = budgets.compare_budgets(model, before, after, limits=bounds.limits())
            if not bounds.errors:
                context |= {"impact": impact, "chart": split_chart(impact, before.number, after.number)}
    except InputError as error:
        context["problems"] = error.problems
    return render(request, "planning/budget.html", context, status=200 if "impact" in context else 400)


@require_http_methods(["GET", "HEAD", "POST"])
def plan(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    version = selectors.production_of(model)
    ranking = budgets.ranked_tests(model, version)
    context: dict[str, Any] = {}
    if request.method == "POST":
        access.require_role(request.user, *access.UPLOADERS)
        form = DesignForm(version.facts, request.POST)
        try:
            if form.is_valid():
                # The version that the form was opened on, so that what is locked is what was shown.
                shown = selectors.version_numbered(model, form.cleaned_data["version"])
                context |= {"forecast": plans.forecast_test(model, shown, form.design()), "forecaster": shown}
                if "lock" in request.POST:
                    return _lock(request, model, shown, form)
        except InputError as error:
            context["problems"] = error.problems
    else:
        form = DesignForm(version.facts, initial=_suggestion(ranking, version))

    page = paginate(request, model.planned_tests.order_by("-pk"), size=20)
    context |= {
        "model": model,
        "version": version,
        "sign": outcome_currency(version.facts),
        "ranking": ranking,
        "form": form,
        "may_plan": access.signed_in(request).role in access.UPLOADERS,
        "page": page,
        "plans": plans.progress_of(model, page.rows),
    }
    return render(request, "planning/plan.html", context, status=400 if form.errors or "problems" in context else 200)


@require_safe
def planned_test(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    model = access.get_model(request.user, name)
    found = get_object_or_404(model.planned_tests.select_related("version", "created_by"), pk=pk)
    context = {"model": model, "progress": plans.progress_of(model, [found])[0], "plan": found}
    return render(request, "planning/planned_test.html", {**context, "sign": outcome_currency(found.version.facts)})


def _lock(request: HttpRequest, model: MarketingModel, version: Version, form: DesignForm) -> HttpResponse:
    saved = plans.save_plan(model, version, form.design(), form.cleaned_data["test_id"], access.signed_in(request))
    messages.success(request, f"The design is locked. Upload its result under the id {saved.test_id}.")
    return redirect("planned_test", model.name, saved.pk)


def _suggestion(ranking: Ranking, version: Version) -> dict[str, Any]:
    """The most valuable channel, cut from next Monday."""
    today = timezone.localdate()
    return {
        "channel": ranking.channels[0].channel if ranking.channels else None,
        "change": f"{-100 * ranking.bound:g}",
        "start": today + timedelta(days=7 - today.weekday()),
        "weeks": SUGGESTED_WEEKS,
        "cooldown_days": SUGGESTED_COOLDOWN_DAYS,
        "version": version.number,
    }


urlpatterns = [
    path("models/<str:name>/budget/", budget, name="budget"),
    path("models/<str:name>/plan/", plan, name="plan"),
    path("models/<str:name>/plan/<int:pk>/", planned_test, name="planned_test"),
]
