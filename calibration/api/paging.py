"""Pages of a list, newest first. A cursor is an indexed key, so the last page costs what the first does."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from msgspec import Meta
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from calibration.api.base import Input
from calibration.core.base import Frozen
from calibration.display.cursor import LARGEST_KEY, slice_before

MAX_PAGE_SIZE = 200

T = TypeVar("T")

Key = Annotated[int, Meta(ge=1, le=LARGEST_KEY)]


class PageQuery(Input, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_SIZE)] = 50
    before: Annotated[Key | None, Meta(description="Where the page starts; `next` carries it.")] = None


class Page(Frozen, Generic[T], frozen=True):
    results: list[T]
    next: Annotated[str | None, Meta(description="The address of the next page; null on the last.")]


def page_of(
    request: Request, query: PageQuery, rows: QuerySet[Any], shape: Callable[[Any], T], key: str = "pk", rest: int = 0
) -> Page[T]:
    """`rest` is where the list goes on, if `rows` is only a stretch of it."""
    found = slice_before(rows, key, query.before, query.limit)
    older = found.older or rest
    following = replace_query_param(request.build_absolute_uri(), "before", older) if older else None
    return Page([shape(row) for row in found.rows], following)
