"""Running a cycle again on a newer parent, without losing what a lead has already seen and decided."""

from msgspec.structs import replace

from calibration.core.options import CycleOptions
from calibration.core.record import CycleRecord, Reason


def carry_over(record: CycleRecord) -> CycleOptions:
    """The record's options, with its flagged tests kept flagged."""
    options = record.options
    flagged = {t.test_id: replace(options.adjustment(t.test_id), flagged=True) for t in record.tests if t.flagged}
    return replace(options, adjustments=options.adjustments | flagged)


def new_reasons(old: CycleRecord, new: CycleRecord) -> tuple[Reason, ...]:
    seen = {(reason.code, reason.test_id) for reason in old.reasons}
    return tuple(reason for reason in new.reasons if (reason.code, reason.test_id) not in seen)
