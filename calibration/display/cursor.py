"""Part of a list that only grows, newest first. It is found by an indexed key, never by counting or skipping rows."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

LARGEST_KEY = 2**63 - 1


@dataclass(frozen=True)
class Slice:
    rows: list[Any]
    older: int | None  # the `before` of the next slice, if there is one


def slice_before(rows: QuerySet[Any], key: str, before: int | None, size: int) -> Slice:
    if before is not None:
        rows = rows.filter(**{f"{key}__lt": before})
    found = list(rows.order_by(f"-{key}")[: size + 1])
    return Slice(found[:size], getattr(found[size - 1], key) if len(found) > size else None)
