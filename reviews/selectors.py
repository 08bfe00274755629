"""What the review page and the mail both say about a version."""

from collections.abc import Sequence

from calibration.core.record import Reason
from calibration.display import story
from calibration.display.report import CycleReport
from calibration.models import Standing, Version

Status = Standing.Status


def is_open(version: Version) -> bool:
    return version.standing.status == Status.PROVISIONAL and version.standing.rerun_id is None


def reasons_of(version: Version) -> Sequence[Reason]:
    return version.standing.reasons if is_open(version) else version.record.reasons


def cycle_report(version: Version, chosen_test: str = "") -> CycleReport | None:
    record = version.record.cycle
    return CycleReport(record, version.facts, chosen_test, reasons_of(version)) if record else None


def consequence(version: Version, cycle: CycleReport | None) -> str:
    if version.parent is None:
        return ""
    opening = "Confirming would" if version.standing.status == Status.PROVISIONAL else "This version’s effect is to"
    tested = cycle.leading.result.channels if cycle and cycle.leading and version.kind == Version.Kind.CYCLE else ()
    return story.consequence(version.parent.summary.channels, version.summary.channels, opening, tested)
