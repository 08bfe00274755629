"""What a check hands back."""

from datetime import date
from typing import Literal

from calibration.core.base import Frozen, Note
from calibration.core.record import Status


class Finding(Frozen, frozen=True):
    status: Status
    text: str
    notes: tuple[Note, ...] = ()
    stops: Literal["attached", "set_aside"] | None = None  # what becomes of a test that goes no further


def noted(status: Status, code: str, text: str) -> Finding:
    return Finding(status, text, (Note(code, text),))


def attach(code: str, text: str) -> Finding:
    return Finding("failed", text, (Note(code, text),), "attached")


def set_aside(code: str, text: str) -> Finding:
    return Finding("failed", text, (Note(code, text),), "set_aside")


def amount(value: float) -> str:
    """A figure for a sentence: whole units when large, else three digits."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"
