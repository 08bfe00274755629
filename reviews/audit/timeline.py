"""What happened to a model, version by version. Reads only small columns, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from calibration.core.base import Frozen
from calibration.models import Job, MarketingModel, ProductionChange, Standing, VersionTest
from reviews.models import Decision

TRUNK_LOOKS = (Standing.Status.PRODUCTION, Standing.Status.SUPERSEDED)
LOOK_NAMES: dict[str, str] = {
    Standing.Status.PRODUCTION: "In production",
    Standing.Status.SUPERSEDED: "Earlier production",
    Standing.Status.PROVISIONAL: "Awaiting review",
    Standing.Status.REVISED: "Revised or run again",
    Standing.Status.REVERTED: "Reverted",
}
CHANGES_IN_A_DAY = 200


class TestUse(Frozen, frozen=True):
    """A test that a version's own cycle took."""

    __test__ = False

    test_id: str
    disposition: str
    route: str
    flagged: bool


class DecisionMade(Frozen, frozen=True):
    action: str
    user: str
    reason: str
    at: datetime
    lapsed: bool  # the run that should have carried it out failed or was cancelled


class Step(Frozen, frozen=True):
    """One version, with the tests that made it and the decisions about it."""

    version: int
    parent: int | None
    replaces: int | None
    kind: str
    tier: str
    status: str
    was_published: bool
    created_by: str | None
    created_at: datetime
    tests: list[TestUse]
    decisions: list[DecisionMade]


class Publication(Frozen, frozen=True):
    """From `at` on, the production endpoint served `version`."""

    version: int
    cause: str
    at: datetime


class ProductionOnDay(Frozen, frozen=True):
    """A day in UTC. Either end is null if the model did not exist yet."""

    day: date
    at_start: Publication | None
    at_end: Publication | None
    changes: list[Publication]


def look_of(status: str, was_published: bool) -> str:
    """The status to draw. One that was superseded by its own re-run never reached production, like a revised one."""
    return Standing.Status.REVISED if status == Standing.Status.SUPERSEDED and not was_published else status


def versions_of(model: MarketingModel) -> QuerySet[Any]:
    return model.versions.annotate(was_published=Exists(ProductionChange.objects.filter(version=OuterRef("pk"))))


def version_rows(model: MarketingModel) -> QuerySet[Any, Any]:
    columns = ("pk", "number", "parent__number", "replaces__number", "kind", "tier", "standing__status")
    return versions_of(model).values_list(*columns, "was_published", "created_by__username", "created_at", named=True)


def steps_of(rows: Sequence[Any]) -> list[Step]:
    """`rows` come from `version_rows`."""
    keys = [row.pk for row in rows]
    tests, decisions = defaultdict(list), defaultdict(list)
    uses = VersionTest.objects.filter(version__in=keys).exclude(disposition="")
    for key, test_id, disposition, route, flagged in uses.values_list(
        "version", "test_id", "disposition", "route", "flagged"
    ):
        tests[key].append(TestUse(test_id, disposition, route, flagged))
    made = Decision.objects.filter(version__in=keys)
    columns = ("version", "action", "user__username", "reason", "created_at", "job__status")
    for key, action, user, reason, at, run in made.values_list(*columns):
        decisions[key].append(DecisionMade(action, user, reason, at, run in (Job.Status.FAILED, Job.Status.CANCELLED)))
    return [Step(*row[1:], tests=tests[row.pk], decisions=decisions[row.pk]) for row in rows]  # type: ignore[misc]


def publication_rows(model: MarketingModel) -> QuerySet[ProductionChange, Any]:
    return model.production_changes.values_list("pk", "version__number", "cause", "at", named=True)


def publication(row: Any) -> Publication:
    return Publication(*row[1:])


def production_on_day(model: MarketingModel, day: date) -> ProductionOnDay:
    """A day can have several production versions, and an auditor must see that it did."""
    start, end = day_bounds(day)
    latest_first = publication_rows(model).order_by("-at", "-pk")
    before = latest_first.filter(at__lt=start).first()
    changes = [publication(row) for row in latest_first.filter(at__range=(start, end))[:CHANGES_IN_A_DAY]][::-1]
    at_start = publication(before) if before else None
    return ProductionOnDay(day, at_start, changes[-1] if changes else at_start, changes)


def day_bounds(day: date) -> tuple[datetime, datetime]:
    return datetime.combine(day, time.min, UTC), datetime.combine(day, time.max, UTC)
