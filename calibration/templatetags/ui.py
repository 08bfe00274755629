"""The filters and components that every page is built from."""

import html
from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from django import template
from django.forms import BaseForm, BoundField
from django.template.context import RequestContext
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from calibration.core.codes import explain
from calibration.core.errors import Problem
from calibration.core.record import Figure
from calibration.display import labels, numbers
from calibration.display.charts import Chart
from calibration.display.paging import COUNT_CAP, Page

PROBLEMS_SHOWN = 100
MODEL_TABS = (
    ("model", "Overview"),
    ("tests", "Tests"),
    ("start_cycle", "Calibrate"),
    ("history", "History"),
    ("budget", "Budget"),
    ("plan", "Next test"),
    ("prior", "Priors"),
    ("policy", "Policy"),
    ("members", "Access"),
)

register = template.Library()

for formatter in (
    numbers.number,
    numbers.ratio,
    numbers.money,
    numbers.money_short,
    numbers.percent,
    numbers.change,
    numbers.p_value,
    numbers.score,
    numbers.interval,
    labels.route,
    labels.words,
):
    register.filter(formatter)
register.filter(numbers.day, expects_localtime=True)
register.filter(numbers.moment, expects_localtime=True)


@register.filter
def age(since: date | None) -> str:
    if not since:
        return numbers.MISSING
    elapsed = timesince(since, depth=1)
    return "under a minute" if elapsed.startswith("0") else elapsed


@register.filter
def get(mapping: Mapping[Any, Any], key: object) -> Any:
    return mapping.get(key)


@register.filter
def largest_move_first(plans: Sequence[Any]) -> list[Any]:
    return sorted(plans, key=lambda plan: -abs(plan.move))


@register.filter
def whole(amount: float | None) -> int | None:
    return None if amount is None else round(amount)


@register.filter
def capped(count: int) -> str:
    return str(count) if count < COUNT_CAP else f"{COUNT_CAP - 1}+"


@register.filter
def estimate(figure: Figure | None) -> str:
    """A return, over its interval."""
    if not figure:
        return numbers.MISSING
    return format_html("{} <small>{}</small>", numbers.ratio(figure.mean), numbers.interval(figure))


@register.inclusion_tag("components/diagnostics.html")
def diagnostics(figures: Mapping[str, float | None]) -> dict[str, Any]:
    return {"figures": [labels.diagnostic(name, value) for name, value in figures.items()]}


@register.simple_tag
def badge(value: str) -> str:
    text, tone = labels.status(str(value))
    return format_html('<span class="badge {}">{}</span>', tone, text)


@register.filter
def tier_name(letter: str) -> str:
    return labels.TIERS.get(letter, "")


@register.simple_tag
def tier(letter: str) -> str:
    return format_html('<span class="badge">Tier {} · {}</span>', letter, tier_name(letter))


@register.inclusion_tag("components/code.html")
def code(name: str) -> dict[str, Any]:
    return {"name": name, "meaning": explain(name)}


@register.inclusion_tag("components/chart.html")
def chart(chart: Chart | None) -> dict[str, Any]:
    # A plot's table can have thousands of cells, which a template loop would take ten times as long over.
    rows = ("".join(f"<td>{html.escape(str(cell))}</td>" for cell in row) for row in (chart.rows if chart else ()))
    return {"chart": chart, "rows": mark_safe("".join(f"<tr>{row}</tr>" for row in rows))}


@register.inclusion_tag("components/field.html")
def field(field: BoundField) -> dict[str, Any]:
    return {"field": field}


@register.inclusion_tag("components/fields.html")
def fields(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("components/problems.html")
def problems(problems: Sequence[Problem] | None, title: str = "Nothing was stored") -> dict[str, Any]:
    found = problems or ()
    return {"problems": found[:PROBLEMS_SHOWN], "more": max(len(found) - PROBLEMS_SHOWN, 0), "title": title}


@register.inclusion_tag("components/pager.html", takes_context=True)
def pager(context: RequestContext, page: Page) -> dict[str, Any]:
    return {"page": page, "query": context.request.GET}


@lru_cache(maxsize=1024)
def _tabs_of(name: str) -> list[tuple[str, str, str]]:
    return [(view, label, reverse(view, args=[name])) for view, label in MODEL_TABS]


@register.inclusion_tag("components/tabs.html", takes_context=True)
def model_tabs(context: RequestContext, name: str) -> dict[str, Any]:
    """The current tab is the one named by `tab` in the context, or else the one with the longest matching address."""
    tabs = [tab for tab in _tabs_of(name) if tab[0] != "start_cycle" or context["user"].can_upload]
    path = context.request.get_full_path()
    matching = sorted((len(url), view) for view, _, url in tabs if path.startswith(url))
    return {"tabs": tabs, "current": context.get("tab") or (matching[-1][1] if matching else "")}
