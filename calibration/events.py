"""How the layers above hear of what happened here. Receivers run after the commit and cannot undo it."""

from django.db import transaction
from django.dispatch import Signal

review_needed = Signal()  # with `version`, which has just joined the queue


def announce(signal: Signal, **arguments: object) -> None:
    transaction.on_commit(lambda: signal.send_robust(None, **arguments))
