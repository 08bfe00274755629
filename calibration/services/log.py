"""Appending to the hash-chained log."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from django.db import transaction
from django.utils import timezone

from calibration import chain
from calibration.models import LogEntry, MarketingModel, Sealable, User, Version
from calibration.models.base import to_json
from calibration.services.locks import lock_log


def head() -> LogEntry | None:
    return LogEntry.objects.last()


@transaction.atomic(savepoint=False)
def append(
    action: str,
    text: str,
    *,
    user: User | None = None,
    model: MarketingModel | None = None,
    version: Version | None = None,
    details: Mapping[str, object] | None = None,
    seals: Iterable[Sealable] = (),
    states: Sequence[str] = (),
    files: Sequence[str] = (),
) -> LogEntry:
    """Call it inside the transaction that makes the change, so that both commit or neither."""
    model = model or (version.model if version else None)
    sealed = _seals(seals)
    lock_log()
    last, previous_hash = LogEntry.objects.values_list("sequence", "hash").last() or (0, chain.GENESIS)
    at = timezone.now()
    body = chain.Body(
        sequence=last + 1,
        at=chain.timestamp(at),
        action=action,
        actor=user.username if user else "",
        model=model.name if model else None,
        version=version.number if version else None,
        text=text,
        details=msgspec.to_builtins(dict(details or {})),
        seals=sealed,
        states=tuple(states),
        files=tuple(files),
    )
    body_json = to_json(body)
    return LogEntry.objects.create(
        sequence=body.sequence,
        body=body_json,
        previous_hash=previous_hash,
        hash=chain.link_hash(previous_hash, body_json),
        at=at,
        action=action,
        actor=body.actor,
        model=model,
        version=version,
        text=text,
    )


def _seals(rows: Iterable[Sealable]) -> tuple[chain.Seal, ...]:
    tables: dict[str, list[Sealable]] = defaultdict(list)
    for row in rows:
        tables[row._meta.label_lower].append(row)
    return tuple(
        chain.Seal(
            table,
            tuple(row.pk for row in members),
            chain.rows_digest([getattr(row, column) for column in row.SEALED] for row in members),
        )
        for table, members in tables.items()
    )
