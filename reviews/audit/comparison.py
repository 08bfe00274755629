"""Two versions of one model, side by side."""

from datetime import datetime

from django.db.models import Q

from calibration.contract import VersionShape, version_shape
from calibration.core.base import Frozen
from calibration.core.record import ChannelFigures
from calibration.display.cursor import narrowed
from calibration.display.numbers import relative_change
from calibration.display.report import ChannelReport, ChannelRow
from calibration.models import Version

RULE_ACTIONS = ("policy_changed", "registry_changed")
RULE_CHANGES_SHOWN = 50


class ChannelChange(Frozen, frozen=True):
    """A side is null where that version lacks the channel. Changes are relative to the first version."""

    channel: str
    before: ChannelFigures | None
    after: ChannelFigures | None
    roas_change: float | None
    mroas_change: float | None
    contribution_change: float | None


class HeldTest(Frozen, frozen=True):
    """`id` is the row in the test library, which tells a test from its correction; null if it came in a file."""

    test_id: str
    id: int | None


class RuleChange(Frozen, frozen=True):
    sequence: int
    at: datetime
    actor: str
    text: str


class Comparison(Frozen, frozen=True):
    before: VersionShape
    after: VersionShape
    same_basis: bool  # of outcome, currency and training dates, without which totals do not compare
    channels: list[ChannelChange]
    tests_gained: list[HeldTest]
    tests_lost: list[HeldTest]
    rule_changes: list[RuleChange]


def compare(before: Version, after: Version) -> Comparison:
    rows = ChannelReport(before.summary.channels, after.summary.channels, after.facts).rows
    held_before, held_after = _held(before), _held(after)
    return Comparison(
        before=version_shape(before),
        after=version_shape(after),
        same_basis=_basis(before) == _basis(after),
        channels=[_change(row) for row in rows],
        tests_gained=[test for test in held_after if test not in held_before],
        tests_lost=[test for test in held_before if test not in held_after],
        rule_changes=_rule_changes(before, after),
    )


def _change(row: ChannelRow) -> ChannelChange:
    kinds = ("roas", "mroas", "contribution")
    changes = [relative_change(getattr(row.before, kind, None), getattr(row.after, kind, None)) for kind in kinds]
    return ChannelChange(row.name, row.before, row.after, *changes)


def _basis(version: Version) -> tuple[object, ...]:
    return version.facts.outcome, version.facts.currency, version.facts.training_dates


def _held(version: Version) -> dict[HeldTest, None]:
    uses = version.test_uses.filter(absorbed=True).values_list("test_id", "lift_test")
    return dict.fromkeys(HeldTest(*use) for use in uses)


def _rule_changes(*versions: Version) -> list[RuleChange]:
    period = sorted(version.created_at for version in versions)
    entries = narrowed(versions[0].model.log.filter(at__range=period), Q(action__in=RULE_ACTIONS)).order_by("-sequence")
    return [RuleChange(*row) for row in entries.values_list("sequence", "at", "actor", "text")[:RULE_CHANGES_SHOWN]]
