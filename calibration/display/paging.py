"""Pages of a long list, found without counting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

LAST_PAGE = 1_000_000
COUNT_CAP = 100


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool


def paginate(request: HttpRequest, rows: QuerySet[Any, Any] | Sequence[Any], size: int = 50) -> Page:
    try:
        number = min(max(int(request.GET.get("page", 1)), 1), LAST_PAGE)
    except ValueError:
        number = 1
    start = (number - 1) * size
    found = list(rows[start : start + size + 1])
    return Page(found[:size], number, has_next=len(found) > size)


def capped_count(rows: QuerySet[Any]) -> int:
    """For a badge: counting stops at COUNT_CAP, so that a long backlog slows no page."""
    return len(rows.order_by().values_list("pk")[:COUNT_CAP])
