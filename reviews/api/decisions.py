"""Confirming, revising and reverting a version."""

from datetime import datetime
from typing import Annotated, Any

from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, Input, operation
from calibration.api.errors import Conflict
from calibration.api.jobs import JobShape, job_shape
from calibration.api.paging import Page, PageQuery, page_of
from calibration.core.base import Frozen
from calibration.core.options import CycleOptions
from calibration.core.record import CycleRecord
from calibration.models import Role, Standing
from reviews import services
from reviews.models import Decision

Text = Annotated[str, Meta(min_length=1, max_length=services.LONGEST_TEXT)]
LEADS = (Role.LEAD,)


class DecisionShape(Frozen, frozen=True):
    """With a job, the decision takes effect when that is done."""

    version: int
    action: str
    user: str
    reason: str
    at: datetime
    details: dict[str, Any]
    job: JobShape | None


class Confirmation(Input, frozen=True):
    reason: Text


class Changes(Input, frozen=True):
    options: Annotated[CycleOptions, Meta(description="These replace the options of the version's cycle, whole.")]


class Revision(Changes, frozen=True):
    reason: Text


class Reversion(Input, frozen=True):
    reason: Text
    rejected: Annotated[
        tuple[str, ...] | None, Meta(description="Test ids; by default the flagged. The rest wait for the next cycle.")
    ] = None
    roll_back: Annotated[
        bool, Meta(description="Must be true for the production version, so that a late rejection never undoes it.")
    ] = False


def _shape(decision: Decision) -> DecisionShape:
    return DecisionShape(
        version=decision.version.number,
        action=str(decision.action),
        user=decision.user.username,
        reason=decision.reason,
        at=decision.created_at,
        details=decision.details,
        job=job_shape(decision.job) if decision.job else None,
    )


class ReviewEndpoint(Endpoint):
    tag = "Reviews"
    token_scope = "review"

    def handle_exception(self, exc: Exception) -> Any:
        return super().handle_exception(Conflict(str(exc)) if isinstance(exc, services.AlreadyDecided) else exc)


class Decisions(ReviewEndpoint):
    @operation("List the decisions on a version", query=PageQuery, returns=Page[DecisionShape])
    def get(self, request: Request, name: str, number: int, query: PageQuery) -> Page[DecisionShape]:
        decisions = access.get_version(request.user, name, number).decisions.select_related("user", "job__version")
        return page_of(request, query, decisions, _shape)


class Confirm(ReviewEndpoint):
    @operation("Confirm a version", body=Confirmation, returns=DecisionShape, status=201, roles=LEADS)
    def post(self, request: Request, name: str, number: int, body: Confirmation) -> DecisionShape:
        """Publishes it. If production has moved since, a job runs its cycle again on the new one. 409 if decided."""
        version = access.get_version(request.user, name, number)
        return _shape(services.confirm(version, access.signed_in(request), body.reason))


class Revise(ReviewEndpoint):
    @operation("Revise a version", body=Revision, returns=DecisionShape, status=201, roles=LEADS)
    def post(self, request: Request, name: str, number: int, body: Revision) -> DecisionShape:
        """A job runs the cycle again from its parent, and makes a new provisional version. 409 if decided."""
        version = access.get_version(request.user, name, number)
        return _shape(services.revise(version, access.signed_in(request), body.reason, body.options))


class PreviewRevision(ReviewEndpoint):
    @operation("Preview a revision", body=Changes, returns=CycleRecord, roles=LEADS)
    def post(self, request: Request, name: str, number: int, body: Changes) -> CycleRecord:
        """Approximate, with no refit. Nothing is stored."""
        return services.preview_revision(access.get_version(request.user, name, number), body.options)


class Revert(ReviewEndpoint):
    @operation("Revert a version", body=Reversion, returns=DecisionShape, status=201, roles=LEADS)
    def post(self, request: Request, name: str, number: int, body: Reversion) -> DecisionShape:
        """Rejects a provisional version or, with `roll_back`, returns production to its parent. 409 if decided."""
        version = access.get_version(request.user, name, number)
        if version.standing.status == Standing.Status.PRODUCTION and not body.roll_back:
            raise Conflict(f"Version {number} is in production. To go back to its parent, set roll_back to true.")
        return _shape(services.revert(version, access.signed_in(request), body.reason, body.rejected))


VERSION = "models/<str:name>/versions/<int:number>"

urlpatterns = [
    path(f"{VERSION}/decisions/", Decisions.as_view(), name="decisions"),
    path(f"{VERSION}/confirm/", Confirm.as_view(), name="confirm"),
    path(f"{VERSION}/revise/", Revise.as_view(), name="revise"),
    path(f"{VERSION}/revise/preview/", PreviewRevision.as_view(), name="revision_preview"),
    path(f"{VERSION}/revert/", Revert.as_view(), name="revert"),
]
