from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.orders import Order


class Job(models.Model):
    """Work that ends in exactly one version or one visible failure. The row is the truth, not the message."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Model import"
        CYCLE = "cycle", "Calibration cycle"
        REFIT = "refit", "Refit after a fallback"
        REVISE = "revise", "Revision"
        CONFIRM = "confirm", "Confirmation on the new production"
        VERIFY = "verify", "Verification of the history"

    class Queue(models.TextChoices):
        QUICK = "quick"
        REFIT = "refit"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)

    model_name = models.CharField(max_length=100, blank=True)  # blank for a verification
    model = models.ForeignKey("MarketingModel", models.PROTECT, null=True, related_name="jobs")  # None until imported
    kind = models.CharField(max_length=10, choices=Kind)
    queue = models.CharField(max_length=10, choices=Queue)
    order_json = models.TextField()
    subject = models.ForeignKey("Version", models.PROTECT, null=True, related_name="reruns")  # revised or confirmed
    requested_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    attempts = models.PositiveIntegerField(default=0)  # also the fence: only the latest attempt may write
    lease_expires_at = models.DateTimeField(null=True)
    woken_at = models.DateTimeField(default=timezone.now)
    stage = models.TextField(blank=True)
    progress = models.FloatField(default=0)  # of the stage, from 0 to 1

    version = models.OneToOneField("Version", models.PROTECT, null=True, related_name="job")
    report_json = models.TextField(default="null")  # a verification ends in this instead
    error = models.TextField(blank=True)
    advice = models.TextField(blank=True)  # what to do next
    bad_input = models.BooleanField(default=False)

    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["model_name"], condition=models.Q(status="running"), name="one_running_job_per_model"
            )
        ]
        indexes = [
            models.Index(fields=["status", "model_name", "id"]),
            models.Index(fields=["model", "id"]),
            models.Index(fields=["finished_at"]),
        ]

    def __str__(self) -> str:
        return self.get_kind_display() + (f" for {self.model_name}" if self.model_name else "")

    @cached_property
    def order(self) -> Order:
        return msgspec.json.decode(self.order_json, type=Order)

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE
