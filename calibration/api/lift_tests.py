"""A model's test library."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.files.uploadedfile import UploadedFile
from django.shortcuts import get_object_or_404
from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access, selectors
from calibration.api.base import Endpoint, Input, operation
from calibration.api.paging import Page, PageQuery, page_of
from calibration.api.wire import Settings, path_of
from calibration.core.base import Frozen
from calibration.core.errors import Problem
from calibration.core.experiment import Experiment
from calibration.core.policy import Alias
from calibration.core.record import ModelFacts
from calibration.display.sentences import restate
from calibration.formats.tests.reading import LIMITS
from calibration.management.base import settings_from
from calibration.models import LiftTest, MarketingModel
from calibration.services import test_results
from calibration.services.test_results import Novelty

TestStatus: Any = Literal[tuple(LiftTest.Status.values)]
Reason = Annotated[str, Meta(min_length=1, max_length=test_results.LONGEST_REASON)]


class StoredTest(Frozen, frozen=True, kw_only=True):
    """`id` names this row. A correction is a new row under the same `test_id`."""

    id: int
    test_id: str
    sentence: str
    status: TestStatus
    status_reason: str
    replaces: int | None
    source: str
    uploaded_by: str | None
    uploaded_at: datetime
    test: Experiment


class ReadTest(Frozen, frozen=True):
    """`novelty` is new, or says that the library has it (same), had it (retired) or has other figures (clash)."""

    id: int | None
    test_id: str
    sentence: str
    novelty: Novelty
    test: Experiment


class Reading(Frozen, frozen=True):
    """What was understood. An upload succeeds only where `problems` is empty."""

    format: str
    tests: list[ReadTest]
    remarks: tuple[str, ...]
    problems: list[Problem]
    aliases_offered: tuple[Alias, ...]


class TestQuery(PageQuery, frozen=True):
    status: TestStatus | None = None
    test_id: str = ""


class TestFile(Input, frozen=True):
    file: UploadedFile
    set: Settings = ()


class Withdrawal(Input, frozen=True):
    reason: Reason


class Correction(Input, frozen=True):
    reason: Reason
    changes: Annotated[dict[str, str | int | float], Meta(description="New values, by column of the test table.")]


def _stored(row: LiftTest, facts: ModelFacts) -> StoredTest:
    return StoredTest(
        id=row.pk,
        test_id=row.test_id,
        sentence=restate(row.experiment, facts),
        status=str(row.status),
        status_reason=row.status_reason,
        replaces=row.replaces_id,
        source=row.source,
        uploaded_by=row.uploaded_by.username if row.uploaded_by else None,
        uploaded_at=row.uploaded_at,
        test=row.experiment,
    )


def _reading(model: MarketingModel, preview: test_results.Preview, entries: Iterable[test_results.Entry]) -> Reading:
    facts, read = _facts(model), preview.reading
    tests = [
        ReadTest(e.stored.pk if e.stored else None, e.test.test_id, restate(e.test, facts), e.novelty, e.test)
        for e in entries
    ]
    return Reading(read.title, tests, read.remarks, preview.faults, read.aliases)


def _preview(model: MarketingModel, form: TestFile) -> test_results.Preview:
    return test_results.preview(model, path_of(form.file), form.file.name or "", settings_from(form.set))


def _facts(model: MarketingModel) -> ModelFacts:
    return selectors.production_of(model).facts


def _find(request: Request, name: str, pk: int) -> LiftTest:
    return get_object_or_404(access.get_model(request.user, name).tests, pk=pk)


class Tests(Endpoint):
    tag = "Tests"
    largest_upload = LIMITS.size

    @operation("List tests", query=TestQuery, returns=Page[StoredTest])
    def get(self, request: Request, name: str, query: TestQuery) -> Page[StoredTest]:
        model = access.get_model(request.user, name)
        wanted: Mapping[str, Any] = {"status": query.status, "test_id": query.test_id}
        rows = model.tests.filter(**{column: value for column, value in wanted.items() if value})
        return page_of(request, query, rows.select_related("uploaded_by"), lambda row: _stored(row, _facts(model)))

    @operation("Upload tests", form=TestFile, returns=Reading, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, form: TestFile) -> Reading:
        """All of the file's tests are stored, or none. The same rows again change nothing."""
        model = access.get_model(request.user, name)
        preview = _preview(model, form)
        return _reading(model, preview, test_results.store(model, preview, user=access.signed_in(request)))


class Preview(Endpoint):
    tag = "Tests"
    largest_upload = LIMITS.size

    @operation("Preview tests", form=TestFile, returns=Reading, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, form: TestFile) -> Reading:
        """Restates each test and lists what the file lacks. Nothing is stored."""
        model = access.get_model(request.user, name)
        preview = _preview(model, form)
        return _reading(model, preview, preview.entries)


class OneTest(Endpoint):
    tag = "Tests"

    @operation("Show a test", returns=StoredTest)
    def get(self, request: Request, name: str, pk: int) -> StoredTest:
        row = _find(request, name, pk)
        return _stored(row, _facts(row.model))


class Correct(Endpoint):
    tag = "Tests"

    @operation("Correct a test", body=Correction, returns=StoredTest, status=201, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, pk: int, body: Correction) -> StoredTest:
        """The answer is the new row. Versions that hold the old one do not change, and are marked."""
        row = _find(request, name, pk)
        preview = test_results.preview_changes(row, {column: str(value) for column, value in body.changes.items()})
        corrected = test_results.correct(row, preview.reading, body.reason, user=access.signed_in(request))
        return _stored(corrected, _facts(row.model))


class Withdraw(Endpoint):
    tag = "Tests"

    @operation("Withdraw a test", body=Withdrawal, returns=StoredTest, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, pk: int, body: Withdrawal) -> StoredTest:
        row = _find(request, name, pk)
        return _stored(test_results.withdraw(row, body.reason, user=access.signed_in(request)), _facts(row.model))


urlpatterns = [
    path("models/<str:name>/tests/", Tests.as_view(), name="tests"),
    path("models/<str:name>/tests/preview/", Preview.as_view(), name="test_preview"),
    path("models/<str:name>/tests/<int:pk>/", OneTest.as_view(), name="test"),
    path("models/<str:name>/tests/<int:pk>/correct/", Correct.as_view(), name="correct_test"),
    path("models/<str:name>/tests/<int:pk>/withdraw/", Withdraw.as_view(), name="withdraw_test"),
]
