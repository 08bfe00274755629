"""Models, their versions and records, and the production endpoint."""

import hashlib
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.cache import get_conditional_response
from rest_framework.request import Request

from calibration import access, selectors
from calibration.api.base import Endpoint, operation
from calibration.api.jobs import JobShape, job_shape
from calibration.api.model_uploads import ModelUpload, request_upload
from calibration.api.paging import Page, PageQuery, page_of
from calibration.contract import RecordShape, VersionShape, VersionStatus, record_shape, version_shape
from calibration.core.base import Frozen
from calibration.core.record import ImportRecord, ModelFacts
from calibration.formats.models.limits import UPLOAD_BYTES
from calibration.models import MarketingModel, Standing, Version

PRODUCTION_BODIES_KEPT = 256
RARE_STATUSES = (Standing.Status.PRODUCTION, Standing.Status.PROVISIONAL)  # found by their own index


class Me(Frozen, frozen=True):
    username: str
    role: str


class ModelShape(Frozen, frozen=True):
    name: str
    production: int
    tier: str
    restricted: bool
    created_at: datetime


class OpenRequestShape(Frozen, frozen=True):
    """Something that only the model's owner can do, such as a refit in their own tool."""

    kind: str
    channel: str
    text: str


class ModelDetail(ModelShape, frozen=True):
    tier_reason: str
    next_tier: str
    facts: ModelFacts
    open_requests: list[OpenRequestShape]


class VersionQuery(PageQuery, frozen=True):
    status: VersionStatus | None = None


class Myself(Endpoint):
    tag = "Account"

    @operation("Show who is signed in", returns=Me)
    def get(self, request: Any) -> Me:
        return Me(request.user.username, request.user.role)


class Models(Endpoint):
    tag = "Models"
    largest_upload = UPLOAD_BYTES

    @operation("List models", query=PageQuery, returns=Page[ModelShape])
    def get(self, request: Request, query: PageQuery) -> Page[ModelShape]:
        columns = ("pk", "name", "production__number", "production__tier", "restricted", "created_at")
        rows = access.visible_models(request.user).values_list(*columns, named=True)
        return page_of(request, query, rows, lambda row: ModelShape(*row[1:]))

    @operation("Upload a model", form=ModelUpload, returns=JobShape, status=202, roles=access.UPLOADERS)
    def post(self, request: Request, form: ModelUpload) -> JobShape:
        """The file is read now and admitted by a worker. An existing name makes it a refresh, for review."""
        return job_shape(request_upload(form, access.signed_in(request)))


class OneModel(Endpoint):
    tag = "Models"

    @operation("Show a model", returns=ModelDetail)
    def get(self, request: Request, name: str) -> ModelDetail:
        model = access.get_model(request.user, name)
        head = selectors.production_of(model)
        requests = selectors.open_requests(model).values_list(*OpenRequestShape.__struct_fields__)
        return ModelDetail(
            name=model.name,
            production=head.number,
            tier=head.tier,
            restricted=model.restricted,
            created_at=model.created_at,
            tier_reason=head.summary.tier_reason,
            next_tier=head.summary.next_tier,
            facts=head.facts,
            open_requests=[OpenRequestShape(*row) for row in requests],
        )


class Production(Endpoint):
    tag = "Models"

    @operation("Show the production version", returns=VersionShape, also=(304,))
    def get(self, request: Request, name: str) -> HttpResponseBase:
        """What budgets are planned on. Send the last ETag as If-None-Match to get 304 until production moves."""
        # The cheapest query that can answer: this is the one endpoint that other systems poll.
        model = get_object_or_404(MarketingModel.objects.only("restricted", "production", "created_at"), name=name)
        if not access.can_see(access.signed_in(request), model):
            raise Http404
        etag, body = _production_body(model.production_id, model.created_at)
        headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
        response = HttpResponse(body, content_type="application/json", headers=headers)
        return get_conditional_response(request, etag=etag, response=response) or response


@lru_cache(PRODUCTION_BODIES_KEPT)
def _production_body(version_key: int, model_created_at: datetime) -> tuple[str, bytes]:
    """A version never changes, so nothing here goes stale. The time tells apart the rows of two stores."""
    version = Version.objects.select_related("model", "standing", "parent").get(pk=version_key)
    # It was production when the pointer was read, whatever has been decided since.
    body = msgspec.json.encode(msgspec.structs.replace(version_shape(version), status=Standing.Status.PRODUCTION.value))
    return f'"{hashlib.sha256(body).hexdigest()[:32]}"', body


class Versions(Endpoint):
    tag = "Versions"

    @operation("List versions", query=VersionQuery, returns=Page[VersionShape])
    def get(self, request: Request, name: str, query: VersionQuery) -> Page[VersionShape]:
        model = access.get_model(request.user, name)
        versions = Version.objects.filter(model=model)
        if query.status in RARE_STATUSES:
            versions = Version.objects.filter(standing__model=model, standing__status=query.status)
        elif query.status:
            versions = versions.filter(standing__status=query.status)
        own = ("number", "kind", "tier", "created_at", "summary_json")
        related = ("model__name", "standing__status", "parent__number")
        versions = versions.select_related("model", "standing", "parent").only(*own, *related)
        return page_of(request, query, versions, version_shape, key="number")


class OneVersion(Endpoint):
    tag = "Versions"

    @operation("Show a version", returns=VersionShape)
    def get(self, request: Request, name: str, number: int) -> VersionShape:
        return version_shape(access.get_version(request.user, name, number))


class VersionRecord(Endpoint):
    tag = "Versions"

    @operation("Show a record", returns=RecordShape)
    def get(self, request: Request, name: str, number: int) -> RecordShape:
        """The tests of the version's cycle, with every check and route. An import has none."""
        return record_shape(access.get_version(request.user, name, number))


class Admission(Endpoint):
    tag = "Versions"

    @operation("Show how the model was admitted", returns=ImportRecord)
    def get(self, request: Request, name: str, number: int) -> ImportRecord:
        """The tier, fit and diagnostics of the upload that this version descends from."""
        return selectors.admission_of(access.get_version(request.user, name, number))


urlpatterns = [
    path("me/", Myself.as_view(), name="me"),
    path("models/", Models.as_view(), name="models"),
    path("models/<str:name>/", OneModel.as_view(), name="model"),
    path("models/<str:name>/production/", Production.as_view(), name="production"),
    path("models/<str:name>/versions/", Versions.as_view(), name="versions"),
    path("models/<str:name>/versions/<int:number>/", OneVersion.as_view(), name="version"),
    path("models/<str:name>/versions/<int:number>/record/", VersionRecord.as_view(), name="record"),
    path("models/<str:name>/versions/<int:number>/admission/", Admission.as_view(), name="admission"),
]
