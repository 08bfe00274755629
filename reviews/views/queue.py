"""The review queue: what waits for a lead, why, and with whom."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from calibration import access, selectors
from calibration.core.codes import explain
from calibration.core.errors import InputError
from calibration.display.numbers import stake
from calibration.display.paging import paginate
from calibration.display.report import by_code
from calibration.display.story import listed
from calibration.models import Role, Standing, User
from reviews import services
from reviews.forms import QueueFilter
from reviews.views.decisions import chosen_lead

ITEMS_PER_PAGE = 20


def _filtered(user: User, chosen: dict[str, str]) -> QuerySet[Standing]:
    items = selectors.review_queue(user)
    for word in chosen.get("q", "").casefold().split()[:10]:
        items = items.filter(search_text__contains=word)
    if chosen.get("model"):
        items = items.filter(model__name=chosen["model"])
    if chosen.get("who"):
        items = items.filter(assignee=user if chosen["who"] == "me" else None)
    return items.order_by(*QueueFilter.ORDERS[chosen.get("sort") or "oldest"], "pk")


def _row(item: Standing) -> dict[str, Any]:
    return {
        "item": item,
        "stake": stake(item.money_at_stake, item.version.facts.currency, item.stake_unit),
        "why": [explain(code).title for code in by_code(item.reasons)],
        "tests": listed(list(dict.fromkeys(reason.test_id for reason in item.reasons if reason.test_id))),
    }


def _assign_selected(request: HttpRequest, user: User) -> None:
    selected = [int(pk) for pk in request.POST.getlist("item") if pk.isdecimal() and len(pk) < 18]
    items = selectors.review_queue(user).filter(pk__in=selected).select_related("version__model")
    if not items:
        messages.warning(request, "Tick the items to assign. Those already decided have left the queue.")
    for item in items:
        try:
            services.assign(item.version, user, chosen_lead(request))
        except InputError as error:
            messages.error(request, f"{item.version.model}, {item.version}: {error}")


def queue(request: HttpRequest) -> HttpResponse:
    user = access.signed_in(request)
    if request.method == "POST":
        access.require_role(user, Role.LEAD)
        _assign_selected(request, user)
        return redirect(request.get_full_path())
    form = QueueFilter(request.GET)
    form.is_valid()  # a filter that makes no sense is dropped
    # Only keys are sorted; the rows of one page are fetched afterwards.
    page = paginate(request, _filtered(user, form.cleaned_data).values_list("pk", flat=True), ITEMS_PER_PAGE)
    wide = Standing.objects.select_related("model", "version", "assignee")
    items = wide.defer("search_text", "version__summary_json").in_bulk(page.rows)
    context = {
        "page": page,
        "rows": [_row(items[key]) for key in page.rows],
        "chosen": form.cleaned_data,
        "is_filtered": any(form.cleaned_data.get(name) for name in ("q", "model", "who")),
        "models": access.visible_models(user).values_list("name", flat=True),
        "leads": User.objects.filter(role=Role.LEAD, is_active=True).order_by("username"),
    }
    return render(request, "reviews/queue.html", context)
