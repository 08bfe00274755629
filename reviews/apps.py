from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.dispatch import Signal

from calibration.events import review_needed
from reviews.events import assigned, decided

LETTERS = {review_needed: "item_waiting", assigned: "assigned", decided: "decided"}


def _mail(signal: Signal, sender: None, **subject: Any) -> None:
    """The mail module is loaded on first use, so that commands start without it."""
    if settings.UMP_MAIL_ENABLED:
        getattr(import_module("reviews.mail"), LETTERS[signal])(**subject)


class ReviewsConfig(AppConfig):
    name = "reviews"

    def ready(self) -> None:
        for signal in LETTERS:
            signal.connect(_mail)
