"""The log, filtered and exported."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Annotated, Any, Literal

import msgspec
from django.db import connection
from django.db.models import Q, QuerySet
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from msgspec import Meta

from calibration import access, chain
from calibration.core.base import Frozen
from calibration.core.errors import InputError
from calibration.display.cursor import LARGEST_KEY, narrowed
from calibration.display.search import containing
from calibration.formats.sheets.writing import CONTENT_TYPES, write_table
from calibration.models import LogEntry, Version
from calibration.services import log
from reviews.audit.timeline import day_bounds

MOST_TABLE_ROWS = 250_000
BATCH = 2000
SEARCHED_AT_ONCE = 5000
JSON_LINES = "application/x-ndjson"
COLUMNS = ("sequence", "at", "actor", "action", "model__name", "version__number", "text", "hash")

ExportKind = Literal["csv", "xlsx", "jsonl"]


class Filter(Frozen, frozen=True):
    model: str = ""
    version: Annotated[int | None, Meta(description="A version's number; it needs `model`.")] = None
    action: str = ""
    actor: Annotated[str, Meta(description="A user name.")] = ""
    since: Annotated[date | None, Meta(description="The first day, in UTC.")] = None
    until: Annotated[date | None, Meta(description="The last day, in UTC.")] = None
    text: Annotated[str, Meta(description="Part of the entry's text, in any case.")] = ""


class Entry(Frozen, frozen=True):
    sequence: int
    at: datetime
    actor: str
    action: str
    model: str | None
    version: int | None
    text: str
    hash: str


def matching(user: Any, wanted: Filter) -> QuerySet[LogEntry]:
    entries = access.visible_log(user)
    if wanted.model:
        model = access.visible_models(user).filter(name=wanted.model).first()
        if model is None:
            raise InputError(f"There is no model called '{wanted.model}' that you may see.")
        if wanted.version is None:
            entries = entries.filter(model=model)
        else:
            entries = entries.filter(version__in=Version.objects.filter(model=model, number=wanted.version))
    elif wanted.version is not None:
        raise InputError("To filter by version, name its model too.")
    if wanted.since and wanted.until and wanted.since > wanted.until:
        raise InputError("The first day comes after the last.")
    if wanted.since or wanted.until:
        period = (day_bounds(wanted.since or date.min)[0], day_bounds(wanted.until or date.max)[1])
        entries = narrowed(entries, Q(at__range=period))
    for column, value in (("action", wanted.action), ("actor", wanted.actor)):
        if value:
            entries = narrowed(entries, Q((column, value)))
    return entries.filter(containing("text", wanted.text)) if wanted.text else entries


def stretch(entries: QuerySet[LogEntry], wanted: Filter, before: int | None) -> tuple[QuerySet[LogEntry, Any], int]:
    """Rows with the fields of an `Entry`, and the `before` of the next stretch, which is 0 after the last.

    Text has no index, so one request searches one stretch of the log and its caller asks for the next.
    """
    rows, head = entries.values_list(*COLUMNS, named=True), log.head() if wanted.text else None
    top = min(before or LARGEST_KEY, head.sequence + 1) if head else 0
    floor = top - SEARCHED_AT_ONCE
    return (rows.filter(sequence__gte=floor), floor) if floor > 1 else (rows, 0)


def known_actions() -> list[str]:
    """Steps through the index from one action to the next, where DISTINCT would read the whole log."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            WITH RECURSIVE seen(name) AS (
                SELECT MIN(action) FROM calibration_logentry
                UNION ALL
                SELECT (SELECT MIN(action) FROM calibration_logentry WHERE action > name) FROM seen WHERE name > ''
            )
            SELECT name FROM seen WHERE name > ''
            """
        )
        return [name for (name,) in cursor.fetchall()]


def export(entries: QuerySet[LogEntry], kind: ExportKind) -> HttpResponseBase:
    """Oldest first. JSON lines hold the hashed text, so the chain can be checked without this program."""
    headers = {"Content-Disposition": content_disposition_header(True, f"ump-log.{kind}") or ""}
    if kind == "jsonl":
        batches = _batches(entries.values_list(*chain.Link._fields))
        lines = (json_lines([chain.Link(*row) for row in batch]) for batch in batches)
        return StreamingHttpResponse(lines, content_type=JSON_LINES, headers=headers)
    if entries[MOST_TABLE_ROWS:].exists():
        raise InputError(f"A table holds {MOST_TABLE_ROWS:,} entries at most. Narrow the filter, or take JSON lines.")
    found = (row for batch in _batches(entries.values_list(*COLUMNS)) for row in batch)
    table = ((sequence, chain.timestamp(at), *rest) for sequence, at, *rest in found)
    return HttpResponse(write_table(kind, Entry.__struct_fields__, table, "Log"), CONTENT_TYPES[kind], headers=headers)


def json_lines(links: list[chain.Link]) -> bytes:
    return msgspec.json.Encoder().encode_lines([link._asdict() for link in links])


def _batches(entries: QuerySet[LogEntry, Any]) -> Iterator[list[Any]]:
    """Short queries, since an open cursor on SQLite would hold up every writer for as long as the download takes."""
    last = 0
    while batch := list(entries.filter(sequence__gt=last)[:BATCH]):
        yield batch
        last = batch[-1][0]
