from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.core.experiment import Experiment
from calibration.models.base import Sealable


class LiftTest(Sealable):
    """One test result as uploaded; the primary key is the upload order.

    Its figures never change. A correction retires the row and adds another under the same `test_id`.
    """

    class Status(models.TextChoices):
        WAITING = "waiting", "Waiting for a cycle"
        IN_REVIEW = "in_review", "In review"
        ABSORBED = "absorbed", "In production"
        ATTACHED = "attached", "Attached only"
        SET_ASIDE = "set_aside", "Set aside"
        REJECTED = "rejected", "Rejected by a lead"
        CORRECTED = "corrected", "Corrected"
        WITHDRAWN = "withdrawn", "Withdrawn"

    SEALED = ("model_id", "test_id", "experiment_json", "uploaded_by_id", "uploaded_at", "replaces_id")

    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="tests")
    test_id = models.CharField(max_length=200)
    experiment_json = models.TextField()
    source = models.TextField(blank=True)  # the file's name
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    uploaded_at = models.DateTimeField(default=timezone.now)
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="correction")

    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    status_reason = models.TextField(blank=True)
    status_version = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")

    retired_at = models.DateTimeField(null=True)  # when it was corrected or withdrawn; why is in `status_reason`
    retired_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["model", "test_id"], condition=models.Q(retired_at=None), name="one_current_test_per_id"
            )
        ]
        indexes = [models.Index(fields=["model", "status", "id"]), models.Index(fields=["model", "test_id"])]

    def __str__(self) -> str:
        return self.test_id

    @cached_property
    def experiment(self) -> Experiment:
        return msgspec.json.decode(self.experiment_json, type=Experiment)


class ColumnMapping(models.Model):
    """How an analyst matched a sheet's columns to ours, kept for the next sheet with the same header."""

    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="column_mappings")
    signature = models.CharField(max_length=64)  # a hash of the header
    mapping = models.JSONField()
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "signature"], name="one_mapping_per_header")]

    def __str__(self) -> str:
        return self.signature
