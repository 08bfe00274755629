from functools import cached_property
from typing import Any

import msgspec
from django.db import models

from calibration.models.base import AppendOnly


class ProductionChange(AppendOnly):
    """From `at` until the model's next change, the production endpoint served `version`."""

    class Cause(models.TextChoices):
        PUBLISHED = "published", "Published with nothing to review"
        CONFIRMED = "confirmed", "Confirmed by a lead"
        ROLLED_BACK = "rolled_back", "Rolled back by a lead"

    SEALED = ("model_id", "version_id", "cause", "at")

    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="production_changes")
    version = models.ForeignKey("Version", models.PROTECT, related_name="production_changes")
    cause = models.CharField(max_length=12, choices=Cause)
    at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["model", "at"])]

    def __str__(self) -> str:
        return f"{self.get_cause_display()} on {self.at:%Y-%m-%d}"


class LogEntry(AppendOnly):
    """One link of the hash chain. `body` is what is hashed; the columns after `hash` repeat it for filtering."""

    sequence = models.BigIntegerField(primary_key=True)
    body = models.TextField()
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64, unique=True)

    at = models.DateTimeField(db_index=True)
    action = models.CharField(max_length=40)
    actor = models.CharField(max_length=150, blank=True)  # a user name; blank for a command or a worker
    model = models.ForeignKey("MarketingModel", models.PROTECT, null=True, related_name="log", db_index=False)
    version = models.ForeignKey("Version", models.PROTECT, null=True, related_name="log")
    text = models.TextField()

    class Meta:
        ordering = ["sequence"]
        indexes = [
            models.Index(fields=["model", "sequence"]),
            models.Index(fields=["action", "sequence"]),
            models.Index(fields=["actor", "sequence"]),
        ]

    def __str__(self) -> str:
        return f"{self.sequence}: {self.text}"

    @cached_property
    def details(self) -> dict[str, Any]:
        return msgspec.json.decode(self.body)["details"]
