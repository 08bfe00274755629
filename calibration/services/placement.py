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
    cycle = version.record.cycle
    results = {test.test_id: test for test in cycle.tests} if cycle else {}
    outdated = set(selectors.retired_tests_in(head).values_list("test_id", flat=True))
    inside = set(head.summary.absorbed_tests) - outdated
    offered = {test.test_id for test in version.record.inputs.tests}
    if version.replaces:
        offered |= {test.test_id for test in version.replaces.record.inputs.tests}
    # Beyond the version's own tests, a move of production can bring any test in or take any out.
    out_of_step = Q(status=Status.ABSORBED) ^ Q(test_id__in=inside)
    rows = list(selectors.current_tests(model).filter(Q(test_id__in=offered) | out_of_step))
    taken = set(version.test_uses.values_list("lift_test_id", flat=True))
    reviews = _in_review(rows)

    def place(row: LiftTest) -> Place | None:
        if row.test_id in inside:
            if row.status == Status.ABSORBED and head != version:
                return None
            return Status.ABSORBED, _how_absorbed(results.get(row.test_id) if head == version else None, head), head
        if review := reviews.get(row.pk):
            return Status.IN_REVIEW, f"Version {review.number} waits for a lead.", review
        if row.pk not in taken and row.status not in (Status.ABSORBED, Status.IN_REVIEW):
            return None  # a correction that came after the version
        if row.test_id in rejected:
            return Status.REJECTED, rejection, version
        result = results.get(row.test_id)
        if head == version and result and result.disposition != "applied":
            return Status(result.disposition), _why_not_applied(result), version
        return Status.WAITING, f"Version {version.number} is {version.standing.status}; the test waits again.", version

    for row in rows:
        if new := place(row):
            row.status, row.status_reason, row.status_version = new
            row.save(update_fields=["status", "status_reason", "status_version"])


def _in_review(rows: list[LiftTest]) -> dict[int | None, Version]:
    uses = VersionTest.objects.filter(lift_test__in=rows, version__standing__status=Standing.Status.PROVISIONAL)
    return {use.lift_test_id: use.version for use in uses.exclude(disposition="").select_related("version")}


def _how_absorbed(result: TestResult | None, head: Version) -> str:
    if result is None or result.disposition != "applied":
        return f"Version {head.number} holds it already."
    weight = ", under the robust mixture" if result.robust else ""
    return f"Applied in version {head.number} by route {result.route}{weight}."


def _why_not_applied(result: TestResult) -> str:
    failed = [check.text for check in result.checks if check.status == "failed"]
    return " ".join(failed or [note.text for note in result.findings]) or "The result is kept beside the model."
