"""Keeping the test library's account of where each test went, and why."""

from collections.abc import Collection

from django.db.models import Q

from calibration import selectors
from calibration.core.record import TestResult
from calibration.models import LiftTest, MarketingModel, Standing, Version, VersionTest

Status = LiftTest.Status
Place = tuple[Status, str, Version]


def place_tests(model: MarketingModel, version: Version, rejected: Collection[str] = (), rejection: str = "") -> None:
    """Call it, with the model's lock, once `version` has been stored, published or reverted."""
    head = selectors.production_of(model)
    published, reverted = head == version, version.standing.status == Standing.Status.REVERTED
    cycle = version.record.cycle
    results = {test.test_id: test for test in cycle.tests} if cycle and published else {}
    outdated = set(selectors.retired_tests_in(head).values_list("test_id", flat=True))
    inside = set(head.summary.absorbed_tests) - outdated
    # A refresh only carries production's tests, so it moves none of them until it is published.
    own = published or version.kind == Version.Kind.CYCLE
    taken = set(version.test_uses.exclude(disposition="").values_list("lift_test_id", flat=True)) if own else set()
    # Beyond the version's own tests, a move of production can bring any test in or take any out.
    out_of_step = Q(status=Status.ABSORBED) ^ Q(test_id__in=inside)
    rows = list(selectors.current_tests(model).filter(Q(pk__in=taken) | out_of_step))
    reviews = _in_review(rows)

    def place(row: LiftTest) -> Place | None:
        result = results.get(row.test_id) if row.pk in taken else None
        if row.test_id in inside:
            settled = row.status == Status.ABSORBED and not published
            return None if settled else (Status.ABSORBED, _how_absorbed(result, head), head)
        if row.test_id in rejected:
            return Status.REJECTED, rejection, version
        if row.status == Status.REJECTED and reverted:
            return None
        if review := reviews.get(row.pk):
            return Status.IN_REVIEW, f"Version {review.number} waits for a lead.", review
        if result and result.disposition != "applied":
            return Status(result.disposition), _why_not_applied(result), version
        why = "was reverted" if reverted else "does not hold it"
        return Status.WAITING, f"It waits again, as version {version.number} {why}.", version

    for row in rows:
        if new := place(row):
            row.status, row.status_reason, row.status_version = new
            row.save(update_fields=["status", "status_reason", "status_version"])


def _in_review(rows: list[LiftTest]) -> dict[int | None, Version]:
    uses = VersionTest.objects.filter(
        lift_test__in=rows, version__kind=Version.Kind.CYCLE, version__standing__status=Standing.Status.PROVISIONAL
    )
    return {use.lift_test_id: use.version for use in uses.exclude(disposition="").select_related("version")}


def _how_absorbed(result: TestResult | None, head: Version) -> str:
    if result is None or result.disposition != "applied":
        return f"Version {head.number} holds it already."
    weight = ", under the robust mixture" if result.robust else ""
    return f"Applied in version {head.number} by route {result.route}{weight}."


def _why_not_applied(result: TestResult) -> str:
    failed = [check.text for check in result.checks if check.status == "failed"]
    return " ".join(failed or [note.text for note in result.findings]) or "The result is kept beside the model."
