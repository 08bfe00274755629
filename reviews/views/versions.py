"""The page of one version. While the version is provisional, this is the review page."""

from operator import attrgetter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from calibration import access, selectors
from calibration.display.numbers import stake
from calibration.display.overrides import overrides
from calibration.display.plots.versions import fit_plot
from calibration.display.report import ChannelReport, CycleReport, by_code
from calibration.models import Role, Standing, User, Version
from reviews import services
from reviews.forms import DecisionForm
from reviews.models import Decision
from reviews.selectors import consequence, cycle_report, is_open, reasons_of

Status = Standing.Status


def checklist_context(version: Version, cycle: CycleReport) -> dict[str, Any]:
    """The lead is asked to tick the checklist of each test that needs attention."""
    ticked = set(version.ticks.values_list("test_id", "key"))
    asked = [(t.result.test_id, item.key) for t in cycle.tests if t.needs_attention for item in t.result.checklist]
    focus = cycle.focus.result.test_id if cycle.focus else ""
    return {
        "ticked": {key for test_id, key in ticked if test_id == focus},
        "ticks_asked": len(asked),
        "ticks_done": len(ticked.intersection(asked)),
    }


def _revision(version: Version) -> Decision | None:
    """The decision that asked for this version, which is on the one that it replaces."""
    if version.replaces_id is None:
        return None
    return Decision.objects.filter(job__version=version, action=Decision.Action.REVISE).select_related("user").first()


def _report(version: Version, chosen_test: str) -> dict[str, Any]:
    record, facts = version.record, version.facts
    cycle = cycle_report(version, chosen_test)
    before = version.parent.summary.channels if version.parent else {}
    return {
        "facts": facts,
        "cycle": cycle,
        "admission": record.admission,
        "fit_plot": fit_plot(record.admission.fit, facts) if record.admission else None,
        "reasons": by_code(reasons_of(version), cycle),
        "channels": ChannelReport(before, version.summary.channels, facts),
        "consequence": consequence(version, cycle),
        "choices": overrides(cycle.record.options) if cycle else (),
        "revision": _revision(version),
        **(checklist_context(version, cycle) if cycle else {}),
    }


def _controls(version: Version, user: User) -> dict[str, Any]:
    can_decide = user.is_lead and is_open(version)
    can_roll_back = user.is_lead and version.standing.status == Status.PRODUCTION and version.parent is not None
    if not (can_decide or can_roll_back):
        return {}
    return {
        "can_decide": can_decide,
        "can_roll_back": can_roll_back,
        "form": DecisionForm(),
        "stake": stake(version.standing.money_at_stake, version.facts.currency, version.standing.stake_unit),
        "rejectable": services.rejectable_tests(version),
        "rejected": services.default_rejections(version),
        "own_tests": services.own_tests(version, user) if can_decide else (),
        "leads": access.viewers(version.model).filter(role=Role.LEAD).order_by("username"),
    }


def page(request: HttpRequest, version: Version, **extra: Any) -> HttpResponse:
    """`extra` puts back what the user typed, with the reason why it was refused."""
    model, status = version.model, version.standing.status
    decisions = list(version.decisions.select_related("user"))
    comments = version.comments.select_related("user")
    context = {
        "model": model,
        "version": version,
        "tab": "history",
        "page_url": reverse("version", args=[model.name, version.number]),
        "is_provisional": status == Status.PROVISIONAL,
        "is_stale": is_open(version) and version.parent_id != model.production_id,
        "decision": decisions[-1] if decisions else None,
        "activity": sorted([*decisions, *comments], key=attrgetter("created_at")),
        "replacement": Version.objects.filter(replaces=version).values_list("number", flat=True).first,
        "retired": selectors.retired_tests_in(version),
        **_report(version, request.GET.get("test", "")),
        **_controls(version, access.signed_in(request)),
        **extra,
    }
    return render(request, "reviews/version.html", context)


@require_safe
def show(request: HttpRequest, name: str, number: int) -> HttpResponse:
    return page(request, access.get_version(request.user, name, number))
