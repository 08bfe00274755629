"""A model's history: the lineage, ROAS across versions, production on a date, and two versions compared."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from calibration import access
from calibration.display.cursor import LARGEST_KEY, slice_before
from calibration.display.numbers import change, ratio
from calibration.display.report import ChannelReport
from calibration.display.story import consequence
from calibration.models import MarketingModel, Version
from reviews.audit import comparison, returns, timeline
from reviews.audit.graph import graph_of

VERSIONS_ON_A_PAGE = 25
TESTS_LISTED = 50


class HistoryQuery(forms.Form):
    before = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_KEY)
    on = forms.DateField(required=False)


class PairForm(forms.Form):
    a = forms.IntegerField(label="From version", min_value=1)
    b = forms.IntegerField(label="To version", min_value=1)

    def __init__(self, data: Any, model: MarketingModel) -> None:
        super().__init__(data)
        self.model = model

    def clean_a(self) -> Version:
        return self._version(self.cleaned_data["a"])

    def clean_b(self) -> Version:
        return self._version(self.cleaned_data["b"])

    def _version(self, number: int) -> Version:
        if version := self.model.versions.select_related("standing", "parent").filter(number=number).first():
            return version
        raise forms.ValidationError(f"There is no version {number}.")


def history(request: Any, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    query = _query(request)
    before, day = query.cleaned_data.get("before"), query.cleaned_data.get("on")
    page = slice_before(timeline.version_rows(model), "number", before, VERSIONS_ON_A_PAGE)
    context = {
        "model": model,
        "page": page,
        "before": before,
        "graph": graph_of(model, page.rows, continued=before is not None),
        "bad_day": "on" in query.errors,
        "on_day": timeline.production_on_day(model, day) if day else None,
    }
    return render(request, "audit/history.html", context)


def returns_across_versions(request: Any, name: str) -> HttpResponse:
    """Part of the history page, fetched on its own so that the lineage does not wait for it."""
    model = access.get_model(request.user, name)
    assert model.production
    points = returns.load_points(model, _query(request).cleaned_data.get("before"))
    trends = returns.trends(points)
    shown = [(trend.channel, trend.line, ratio(trend.latest), change(trend.change)) for trend in trends]
    context: dict[str, Any] = {"model": model, "trends": shown}
    if trends:
        names = [trend.channel for trend in trends]
        channel = request.GET["channel"] if request.GET.get("channel") in names else names[0]
        plot = returns.roas_plot(points, channel, model.production.facts)
        context |= {"channel": channel, "plot": plot, "first": points[0].number, "last": points[-1].number}
    return render(request, "audit/_returns.html", context)


def compare(request: Any, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    assert model.production
    pair = {"a": request.GET.get("a") or 1, "b": request.GET.get("b") or model.production.number}
    form = PairForm(pair, model)
    context: dict[str, Any] = {"model": model, "form": form, "tab": "history"}
    if not form.is_valid():
        return render(request, "audit/compare.html", context, status=400)

    a, b = form.cleaned_data["a"], form.cleaned_data["b"]
    old, new = a.summary.channels, b.summary.channels
    before = _query(request).cleaned_data.get("before")
    between = timeline.version_rows(model).filter(number__range=sorted((a.number, b.number)))
    page = slice_before(between, "number", before, VERSIONS_ON_A_PAGE)
    compared = comparison.compare(a, b)
    held_only = ((a, compared.tests_lost), (b, compared.tests_gained))
    context |= {
        "sides": (("From", a), ("To", b)),
        "held_only": [(version, tests[:TESTS_LISTED], len(tests[TESTS_LISTED:])) for version, tests in held_only],
        "a": a,
        "b": b,
        "comparison": compared,
        "sentence": consequence(old, new, f"Going from version {a.number} to version {b.number} would"),
        "channels": ChannelReport(old, new, b.facts),
        "page": page,
        "before": before,
        "graph": graph_of(model, page.rows, continued=before is not None),
    }
    return render(request, "audit/compare.html", context)


def _query(request: Any) -> HistoryQuery:
    """Cleaned, keeping whatever is valid."""
    query = HistoryQuery(request.GET)
    query.is_valid()
    return query
