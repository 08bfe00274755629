from typing import Any

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.models import AppendOnly, Job, Version


class Decision(AppendOnly):
    """What a lead decided about a version, and why. If it needed a new run, `job.version` is what came of it."""

    class Action(models.TextChoices):
        CONFIRM = "confirm", "Confirmed"
        REVISE = "revise", "Revised"
        REVERT = "revert", "Reverted"

    SEALED = ("version_id", "action", "user_id", "reason", "job_id", "details_json", "created_at")

    version = models.ForeignKey(Version, models.PROTECT, related_name="decisions")
    action = models.CharField(max_length=10, choices=Action)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    reason = models.TextField()
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="decisions")
    # "rejected": test ids, for a revert; "own_tests": those the lead uploaded, for a confirmation; "ticks".
    details_json = models.TextField(default="{}")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_action_display()} by {self.user}"

    @property
    def details(self) -> dict[str, Any]:
        return msgspec.json.decode(self.details_json)


class Comment(AppendOnly):
    SEALED = ("version_id", "user_id", "text", "created_at")

    version = models.ForeignKey(Version, models.PROTECT, related_name="comments")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


class Tick(models.Model):
    """A lead has looked at one item of a test's checklist. The decision's log entry lists the ticks it had."""

    version = models.ForeignKey(Version, models.PROTECT, related_name="ticks")
    test_id = models.TextField()
    key = models.CharField(max_length=20)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["version", "test_id", "key"], name="one_tick_per_item")]

    def __str__(self) -> str:
        return f"{self.test_id}: {self.key}"
