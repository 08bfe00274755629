"""Part of a list that only grows, newest first. It is found by an indexed key, never by counting or skipping rows."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

LARGEST_KEY = 2**63 - 1
FEW = 5000


@dataclass(frozen=True)
class Slice:
    rows: list[Any]
    older: int | None  # the `before` of the next slice, if there is one


def slice_before(rows: QuerySet[Any], key: str, before: int | None, size: int) -> Slice:
    if before is not None:
        rows = rows.filter(**{f"{key}__lt": before})
    found = list(rows.order_by(f"-{key}")[: size + 1])
    return Slice(found[:size], getattr(found[size - 1], key) if len(found) > size else None)


def narrowed(rows: QuerySet[Any], wanted: Q) -> QuerySet[Any]:
    """Filter on indexed columns: go straight to the rows if few match, and otherwise walk the list in its order.

    SQLite has no statistics to choose by, and the wrong way reads the whole table.
    """
    matching = rows.model._default_manager.filter(wanted).order_by().values("pk")
    if matching[FEW:].exists():
        return rows.exclude(~wanted)  # the same rows, in a form that takes no index
    return rows.filter(pk__in=matching)
