"""The review queue, and what is kept around a review: who has it, its checklist and its comments."""

from datetime import datetime
from typing import Annotated

from django.db.models import Prefetch
from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access, selectors
from calibration.api.base import Endpoint, Input, operation
from calibration.api.paging import Page, PageQuery, page_of
from calibration.core.base import Frozen
from calibration.core.errors import InputError
from calibration.core.record import Reason
from calibration.models import Standing, User, Version
from reviews import services
from reviews.api.decisions import LEADS, VERSION, ReviewEndpoint, Text
from reviews.models import Comment


class QueueItem(Frozen, frozen=True):
    model: str
    version: int
    reasons: tuple[Reason, ...]
    at_stake: Annotated[float | None, Meta(description="The expected yearly cost of planning on the wrong version.")]
    unit: Annotated[str, Meta(description="Of `at_stake`: the currency, or the outcome's unit if it is not money.")]
    assignee: str | None
    waiting_since: datetime


class QueueQuery(PageQuery, frozen=True):
    model: str = ""
    assignee: Annotated[str, Meta(description="A user name.")] = ""


class Assignment(Input, frozen=True):
    assignee: Annotated[str | None, Meta(description="A lead's user name, or null for nobody.")]


class Tick(Input, frozen=True):
    test_id: str
    key: str


class Checklist(Input, frozen=True):
    """The items of the record's checklists that a lead has ticked."""

    ticked: list[Tick]


class CommentShape(Frozen, frozen=True):
    user: str
    text: str
    at: datetime


class NewComment(Input, frozen=True):
    text: Text


def _item(standing: Standing) -> QueueItem:
    return QueueItem(
        model=standing.model.name,
        version=standing.version.number,
        reasons=standing.reasons,
        at_stake=standing.money_at_stake or None,
        unit=standing.stake_unit or standing.version.facts.currency,
        assignee=standing.assignee.username if standing.assignee else None,
        waiting_since=standing.created_at,
    )


def _comment(comment: Comment) -> CommentShape:
    return CommentShape(comment.user.username, comment.text, comment.created_at)


def _checklist(version: Version) -> Checklist:
    return Checklist([Tick(*item) for item in version.ticks.values_list("test_id", "key")])


class Queue(ReviewEndpoint):
    @operation("List what waits for a lead", query=QueueQuery, returns=Page[QueueItem])
    def get(self, request: Request, query: QueueQuery) -> Page[QueueItem]:
        items = selectors.review_queue(request.user)
        if query.model:
            items = items.filter(model=access.get_model(request.user, query.model))
        if query.assignee:
            items = items.filter(assignee__username=query.assignee)
        # Fetched after the page is chosen, so that only the queue's own small rows are sorted.
        versions = Prefetch("version", Version.objects.only("number", "facts_json"))
        return page_of(request, query, items.prefetch_related("model", "assignee", versions), _item)


class Assignee(ReviewEndpoint):
    @operation("Assign a review", body=Assignment, returns=Assignment, roles=LEADS)
    def put(self, request: Request, name: str, number: int, body: Assignment) -> Assignment:
        version = access.get_version(request.user, name, number)
        assignee = User.objects.filter(username=body.assignee).first()
        if body.assignee is not None and assignee is None:
            raise InputError("Only a lead who can see this model can be given its review.")
        services.assign(version, access.signed_in(request), assignee)
        return body


class Ticks(ReviewEndpoint):
    @operation("Show the ticked checklist items", returns=Checklist)
    def get(self, request: Request, name: str, number: int) -> Checklist:
        return _checklist(access.get_version(request.user, name, number))

    @operation("Tick checklist items", body=Checklist, returns=Checklist, roles=LEADS)
    def put(self, request: Request, name: str, number: int, body: Checklist) -> Checklist:
        version = access.get_version(request.user, name, number)
        services.set_ticks(version, access.signed_in(request), {(tick.test_id, tick.key) for tick in body.ticked})
        return _checklist(version)


class Comments(Endpoint):
    tag = "Reviews"

    @operation("List comments", query=PageQuery, returns=Page[CommentShape])
    def get(self, request: Request, name: str, number: int, query: PageQuery) -> Page[CommentShape]:
        comments = access.get_version(request.user, name, number).comments.select_related("user")
        return page_of(request, query, comments, _comment)

    @operation("Add a comment", body=NewComment, returns=CommentShape, status=201, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, number: int, body: NewComment) -> CommentShape:
        version = access.get_version(request.user, name, number)
        return _comment(services.comment(version, access.signed_in(request), body.text))


urlpatterns = [
    path("queue/", Queue.as_view(), name="queue"),
    path(f"{VERSION}/assignee/", Assignee.as_view(), name="assignee"),
    path(f"{VERSION}/checklist/", Ticks.as_view(), name="checklist"),
    path(f"{VERSION}/comments/", Comments.as_view(), name="comments"),
]
