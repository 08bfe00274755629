"""The pages of a model's policy and registry. Everyone who sees the model may read them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path
from msgspec.structs import replace

from calibration import access
from calibration.core.errors import InputError
from calibration.core.policy import Policy, Registry
from calibration.models import MarketingModel, Role
from calibration.registry_rules import describe
from calibration.services import policies
from calibration.views import policy_forms

PAGES = (
    ("policy", "Thresholds"),
    ("aliases", "Aliases"),
    ("conversions", "Conversions"),
    ("split_rules", "Split rules"),
    ("geo_shares", "Geo shares"),
)


@dataclass(frozen=True)
class Listing:
    form: type[policy_forms.EntryForm]
    editors: tuple[str, ...]


LISTINGS = {
    "aliases": Listing(policy_forms.AliasForm, access.UPLOADERS),
    "conversions": Listing(policy_forms.ConversionForm, (Role.LEAD,)),
    "split_rules": Listing(policy_forms.SplitRuleForm, (Role.LEAD,)),
}


def policy(request: Any, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    form = policy_forms.PolicyForm(request.POST or None, model.policy)

    def save(reason: str) -> None:
        if not form.changes():
            raise InputError("No threshold was changed.")
        policies.change_policy(model, form.changes(), user=request.user, reason=reason)

    can_edit = request.user.is_lead
    listed = _thresholds(form, can_edit) if form.is_bound else _untouched_thresholds(model.policy, can_edit)
    return _page(request, model, "policy", (Role.LEAD,), form, save, {"form": form, "thresholds": listed})


def _thresholds(form: policy_forms.PolicyForm, can_edit: bool) -> str:
    return render_to_string("policy/_thresholds.html", {"form": form, "can_edit": can_edit})


@lru_cache(64)
def _untouched_thresholds(policy: Policy, can_edit: bool) -> str:
    """Drawing some seventy inputs would be most of the page's time, and most models share one policy."""
    return _thresholds(policy_forms.PolicyForm(None, policy), can_edit)


def entries(request: Any, name: str, section: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    assert model.production
    listing, facts, registry = LISTINGS[section], model.production.facts, model.registry
    removing = "removing" in request.POST
    form = listing.form(None if removing else request.POST or None, facts, registry)
    removal = _removal_form(request)

    def edit(current: Registry) -> Registry:
        held = getattr(current, section)
        if removing:
            chosen = _chosen(request)
            return replace(current, **{section: tuple(entry for entry in held if describe(entry) not in chosen)})
        return replace(current, **{section: (*held, form.entry())})

    def save(reason: str) -> None:
        policies.change_registry(model, edit, user=request.user, reason=reason)

    rows = [(describe(entry), entry) for entry in getattr(registry, section)]
    context = {"form": form, "removal": removal, "rows": rows, "facts": facts}
    context["shares"] = {describe(rule): _percent(rule.share) for rule in registry.split_rules}
    return _page(request, model, section, listing.editors, removal if removing else form, save, context)


def geo_shares(request: Any, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    assert model.production
    removing = "removing" in request.POST
    adding = request.method == "POST" and not removing
    form = policy_forms.GeoSharesForm(*((request.POST, request.FILES) if adding else ()))
    removal = _removal_form(request)

    def save(reason: str) -> None:
        added, chosen = ({}, _chosen(request)) if removing else (form.shares(), set())
        renewed = {geo.casefold() for geo in added}

        def edit(current: Registry) -> Registry:
            held = current.geo_shares.items()
            kept = {geo: share for geo, share in held if geo not in chosen and geo.casefold() not in renewed}
            return replace(current, geo_shares=kept | added)

        policies.change_registry(model, edit, user=request.user, reason=reason)

    shares = model.registry.geo_shares
    rows = [(geo, _percent(share)) for geo, share in sorted(shares.items())]
    context = {"form": form, "removal": removal, "rows": rows, "total": sum(shares.values())}
    context["facts"] = model.production.facts
    return _page(request, model, "geo_shares", (Role.LEAD,), removal if removing else form, save, context)


def _percent(share: float) -> str:
    """As it was entered, where other pages round."""
    return f"{100 * share:.6g}%"


def _removal_form(request: HttpRequest) -> Form:
    return policy_forms.ReasonForm(request.POST if "removing" in request.POST else None, prefix="removal")


def _chosen(request: HttpRequest) -> set[str]:
    if chosen := set(request.POST.getlist("remove")):
        return chosen
    raise InputError("Tick the entries to remove.")


def _page(
    request: Any,
    model: MarketingModel,
    section: str,
    editors: tuple[str, ...],
    submitted: Form,
    save: Callable[[str], None],
    context: dict[str, Any],
) -> HttpResponse:
    """Save the submitted form, or show the page with what was typed and what is wrong with it."""
    posted = request.method == "POST"
    if posted:
        access.require_role(request.user, *editors)
        try:
            if submitted.is_valid():
                save(submitted.cleaned_data["reason"])
                messages.success(request, "Saved and logged. It holds from the next cycle on; no version changes.")
                return redirect(section, model.name)
        except InputError as error:
            context["problems"] = error.problems
    context |= {"model": model, "section": section, "pages": PAGES, "can_edit": request.user.role in editors}
    return render(request, f"policy/{section}.html", context, status=400 if posted else 200)


urlpatterns = [
    path("models/<str:name>/policy/", policy, name="policy"),
    path("models/<str:name>/policy/geo-shares/", geo_shares, name="geo_shares"),
    *(
        path(f"models/<str:name>/policy/{section.replace('_', '-')}/", entries, {"section": section}, name=section)
        for section in LISTINGS
    ),
]
