"""The two JSON shapes that commands print and the API returns. Add to them freely; never rename or remove."""

from datetime import datetime
from typing import Literal, cast

from calibration.core.base import Frozen, Tier
from calibration.core.record import ChannelFigures, Conflict, PostCheck, Reason, TestResult
from calibration.models import Version

VersionStatus = Literal["production", "provisional", "superseded", "revised", "reverted"]
VersionKind = Literal["import", "refresh", "cycle", "refit"]


class VersionShape(Frozen, frozen=True, kw_only=True):
    model: str
    version: int
    parent: int | None
    kind: VersionKind
    tier: Tier
    status: VersionStatus
    created_at: datetime
    absorbed_tests: tuple[str, ...]
    refit_pending: bool
    channels: dict[str, ChannelFigures]


class RecordShape(Frozen, frozen=True, kw_only=True):
    version: VersionShape
    conflict: Conflict
    tests: tuple[TestResult, ...]
    reasons: tuple[Reason, ...]
    post_check: PostCheck | None
    channels_before: dict[str, ChannelFigures]


def version_shape(version: Version) -> VersionShape:
    """It reads `model`, `parent` and `standing`: select them with the version."""
    return VersionShape(
        model=version.model.name,
        version=version.number,
        parent=version.parent.number if version.parent else None,
        kind=cast(VersionKind, version.kind),
        tier=cast(Tier, version.tier),
        status=cast(VersionStatus, version.standing.status),
        created_at=version.created_at,
        absorbed_tests=version.summary.absorbed_tests,
        refit_pending=version.summary.refit_pending,
        channels=version.summary.channels,
    )


def record_shape(version: Version) -> RecordShape:
    cycle = version.record.cycle
    return RecordShape(
        version=version_shape(version),
        conflict=cycle.conflict if cycle else Conflict("single", 0),
        tests=cycle.tests if cycle else (),
        reasons=version.record.reasons,
        post_check=cycle.post_check if cycle else None,
        channels_before=version.parent.summary.channels if version.parent else {},
    )
