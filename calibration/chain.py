"""The hash chain: what is hashed, and how a break is found. No Django."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import msgspec

from calibration.core.base import Frozen

GENESIS = "0" * 64


class Seal(Frozen, frozen=True):
    """Vouches for rows of one table."""

    table: str
    rows: tuple[int, ...]
    digest: str


class Body(Frozen, frozen=True, kw_only=True):
    sequence: int
    at: str
    action: str
    actor: str
    model: str | None
    version: int | None
    text: str
    details: dict[str, Any]
    seals: tuple[Seal, ...]
    states: tuple[str, ...]  # hashes of the stored states that the entry vouches for
    files: tuple[str, ...]  # and of single files


class Link(NamedTuple):
    sequence: int
    body: str
    previous_hash: str
    hash: str


class Fault(Frozen, frozen=True):
    kind: Literal["altered", "removed", "reordered", "row", "file", "unlogged", "production", "cut_off"]
    sequence: int | None  # of the first entry that it touches
    text: str


class Report(Frozen, frozen=True, kw_only=True):
    intact: bool
    entries: int  # found sound, before any fault
    files: int
    head: str  # the hash of the last sound entry: keep it elsewhere, and give it to a later verification
    fault: Fault | None = None


def link_hash(previous_hash: str, body: str) -> str:
    return hashlib.sha256((previous_hash + body).encode()).hexdigest()


def timestamp(moment: datetime) -> str:
    """To the millisecond, which every export format keeps."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


def rows_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    plain = [[timestamp(cell) if isinstance(cell, datetime) else cell for cell in row] for row in rows]
    return msgspec.json.encode(plain)


def rows_digest(rows: Iterable[Sequence[object]]) -> str:
    return hashlib.sha256(rows_bytes(rows)).hexdigest()


def open_link(link: Link, sequence: int, previous_hash: str) -> Body | Fault:
    """The body of the link that should be number `sequence` and follow `previous_hash`, or what is wrong."""
    if link.sequence != sequence:
        return Fault("removed", sequence, f"Entry {sequence} has been removed; the next is {link.sequence}.")
    altered = Fault("altered", sequence, f"Entry {sequence} has been altered.")
    try:
        body = msgspec.json.decode(link.body, type=Body)
    except msgspec.DecodeError:
        return altered
    if link_hash(link.previous_hash, link.body) != link.hash:
        return altered
    if body.sequence != sequence:
        return Fault("reordered", sequence, f"Entry {body.sequence} has been moved to place {sequence}.")
    if link.previous_hash != previous_hash:
        # Each is sound alone, so one of the two was given a new hash; the earlier is the first in doubt.
        first = max(sequence - 1, 1)
        return Fault("altered", first, f"Entry {first} has been rewritten: entry {sequence} no longer follows on.")
    return body
