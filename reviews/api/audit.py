"""What an auditor asks: the log, its verification, a model's history, and the evidence for one version."""

from datetime import date, datetime
from typing import Annotated, Any

import msgspec
from django.http import HttpResponseBase
from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access, chain
from calibration.api.base import Endpoint, Input, operation
from calibration.api.exports import TABLE_TYPES
from calibration.api.jobs import JobShape, job_shape
from calibration.api.paging import Key, Page, PageQuery, page_of
from calibration.core.base import Frozen
from calibration.services import log, verification
from reviews.audit import comparison, entries, evidence, timeline


def _filter_with(name: str, base: type, *more: tuple[str, Any, Any]) -> Any:
    """A query that holds the log's filters."""
    filters = [(field.name, field.type, field.default) for field in msgspec.structs.fields(entries.Filter)]
    return msgspec.defstruct(name, [*filters, *more], bases=(base,), frozen=True)


def _matching(request: Request, query: Any) -> Any:
    return entries.matching(request.user, msgspec.convert(query, entries.Filter, from_attributes=True))


LogQuery = _filter_with("LogQuery", PageQuery)
ExportQuery = _filter_with("ExportQuery", Input, ("kind", entries.ExportKind, "jsonl"))


class Head(Frozen, frozen=True):
    """The newest entry's hash stands for the whole history. Keep it elsewhere, and give it to a later verification."""

    sequence: int
    hash: str
    at: datetime | None


class VerificationRequest(Input, frozen=True):
    head: Annotated[str, Meta(description="A head hash that was kept earlier, which shows a cut-off tail.")] = ""


class DayQuery(Input, frozen=True):
    day: date


class PairQuery(Input, frozen=True):
    a: Annotated[Key, Meta(description="The version to compare from.")]
    b: Annotated[Key, Meta(description="The version to compare to.")]


class LineageQuery(PageQuery, frozen=True):
    after: Annotated[int, Meta(ge=0, le=2**31, description="Only versions with a higher number.")] = 0


class AuditEndpoint(Endpoint):
    tag = "Audit"


class Log(AuditEndpoint):
    @operation("List the log", query=LogQuery, returns=Page[entries.Entry])
    def get(self, request: Request, query: Any) -> Page[entries.Entry]:
        """With `text`, a page may be short or empty and still have a `next`."""
        rows, rest = entries.stretch(_matching(request, query), query, query.before)
        return page_of(request, query, rows, lambda row: entries.Entry(*row), key="sequence", rest=rest)


class LogExport(AuditEndpoint):
    @operation("Export the log", query=ExportQuery, media_types=(entries.JSON_LINES, *TABLE_TYPES))
    def get(self, request: Request, query: Any) -> HttpResponseBase:
        """Oldest first. In JSON lines, `hash` is the SHA-256 of `previous_hash` followed by `body`."""
        return entries.export(_matching(request, query), query.kind)


class LogHead(AuditEndpoint):
    @operation("Show the head hash", returns=Head)
    def get(self, request: Request) -> Head:
        head = log.head()
        return Head(head.sequence, head.hash, head.at) if head else Head(0, chain.GENESIS, None)


class Verifications(AuditEndpoint):
    token_scope = "read"

    @operation("Verify the history", body=VerificationRequest, returns=JobShape, status=202)
    def post(self, request: Request, body: VerificationRequest) -> JobShape:
        """The job ends with a `report`, which names the first entry, row or file that was changed."""
        return job_shape(verification.request_verification(access.signed_in(request), body.head))


class Lineage(AuditEndpoint):
    @operation("List the lineage", query=LineageQuery, returns=Page[timeline.Step])
    def get(self, request: Request, name: str, query: LineageQuery) -> Page[timeline.Step]:
        """Each version's parent, tests and decisions. `after` and `before` give those between two versions."""
        rows = timeline.version_rows(access.get_model(request.user, name)).filter(number__gt=query.after)
        page = page_of(request, query, rows, lambda row: row, key="number")
        return Page(timeline.steps_of(page.results), page.next)


class Publications(AuditEndpoint):
    @operation("List the changes of production", query=PageQuery, returns=Page[timeline.Publication])
    def get(self, request: Request, name: str, query: PageQuery) -> Page[timeline.Publication]:
        rows = timeline.publication_rows(access.get_model(request.user, name))
        return page_of(request, query, rows, timeline.publication)


class ProductionOnDay(AuditEndpoint):
    @operation("Show what was in production on a day", query=DayQuery, returns=timeline.ProductionOnDay)
    def get(self, request: Request, name: str, query: DayQuery) -> timeline.ProductionOnDay:
        return timeline.production_on_day(access.get_model(request.user, name), query.day)


class Compare(AuditEndpoint):
    @operation("Compare two versions", query=PairQuery, returns=comparison.Comparison)
    def get(self, request: Request, name: str, query: PairQuery) -> comparison.Comparison:
        return comparison.compare(*(access.get_version(request.user, name, number) for number in (query.a, query.b)))


class EvidencePack(AuditEndpoint):
    @operation("Download an evidence pack", media_types=(evidence.CONTENT_TYPE,))
    def get(self, request: Request, name: str, number: int) -> HttpResponseBase:
        """A zip with a printable report, the JSON record, and hashes that `sha256sum` checks."""
        return evidence.download(access.get_version(request.user, name, number))


urlpatterns = [
    path("log/", Log.as_view(), name="log"),
    path("log/export/", LogExport.as_view(), name="export_log"),
    path("log/head/", LogHead.as_view(), name="head"),
    path("verifications/", Verifications.as_view(), name="verifications"),
    path("models/<str:name>/lineage/", Lineage.as_view(), name="lineage"),
    path("models/<str:name>/production/changes/", Publications.as_view(), name="production_changes"),
    path("models/<str:name>/production/on/", ProductionOnDay.as_view(), name="production_on"),
    path("models/<str:name>/comparison/", Compare.as_view(), name="comparison"),
    path("models/<str:name>/versions/<int:number>/evidence/", EvidencePack.as_view(), name="evidence_pack"),
]
