from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.core.options import Adjustment
from calibration.core.record import CycleRecord, ImportRecord, ModelFacts, Reason
from calibration.models.base import AppendOnly
from calibration.orders import Inputs, Summary

if TYPE_CHECKING:
    from calibration.core.planning.budget import BudgetImpact


class Version(AppendOnly):
    """A model at one point of its lineage. What can change about it is in `Standing`."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Imported"
        REFRESH = "refresh", "Refreshed"
        CYCLE = "cycle", "Calibrated"
        REFIT = "refit", "Refitted"

    SEALED = (
        *("model_id", "number", "parent_id", "replaces_id", "kind", "tier", "state_hash"),
        *("response_hash", "summary_json", "facts_json", "created_by_id", "created_at"),
    )

    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    # The provisional version that this one revises, or runs again on a newer production.
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replacement")
    kind = models.CharField(max_length=10, choices=Kind)
    tier = models.CharField(max_length=1)
    state_hash = models.CharField(max_length=64)
    response_hash = models.CharField(max_length=64)  # its response table, which budgets are planned on
    summary_json = models.TextField()
    facts_json = models.TextField()
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @cached_property
    def summary(self) -> Summary:
        return msgspec.json.decode(self.summary_json, type=Summary)

    @cached_property
    def facts(self) -> ModelFacts:
        return msgspec.json.decode(self.facts_json, type=ModelFacts)


class Record(AppendOnly):
    """How a version was made. An import has an admission, a cycle or refit a cycle, and a refresh may have both."""

    SEALED = ("version_id", "admission_json", "cycle_json", "reasons_json", "budget_json", "inputs_json")

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="record")
    admission_json = models.TextField(default="null")
    cycle_json = models.TextField(default="null")
    reasons_json = models.TextField(default="[]")
    budget_json = models.TextField(default="null")  # the budget's best split under the parent and under this
    inputs_json = models.TextField()

    def __str__(self) -> str:
        return f"record of {self.version}"

    @cached_property
    def admission(self) -> ImportRecord | None:
        return msgspec.json.decode(self.admission_json, type=ImportRecord | None)

    @cached_property
    def cycle(self) -> CycleRecord | None:
        return msgspec.json.decode(self.cycle_json, type=CycleRecord | None)

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """Why it went to review: the cycle's reasons, and those that only the lineage knows, such as a refresh."""
        return msgspec.json.decode(self.reasons_json, type=tuple[Reason, ...])

    @cached_property
    def budget(self) -> "BudgetImpact | None":
        from calibration.core.planning.budget import BudgetImpact  # which most commands have no need to load

        return msgspec.json.decode(self.budget_json, type=BudgetImpact | None)

    @cached_property
    def inputs(self) -> Inputs:
        return msgspec.json.decode(self.inputs_json, type=Inputs)


class VersionTest(AppendOnly):
    """A test that a version's own cycle took, or that it holds from its lineage, or both."""

    SEALED = ("version_id", "lift_test_id", "test_id", "absorbed", "disposition", "route", "flagged", "adjustment_json")

    version = models.ForeignKey(Version, models.PROTECT, related_name="test_uses")
    # None for a test that came inside an upload and is not in the library.
    lift_test = models.ForeignKey("LiftTest", models.PROTECT, null=True, related_name="uses")
    test_id = models.TextField()
    absorbed = models.BooleanField()
    disposition = models.CharField(max_length=10, blank=True)  # blank unless this version's cycle took it
    route = models.CharField(max_length=2, blank=True)
    flagged = models.BooleanField(default=False)
    adjustment_json = models.TextField(default="{}")  # how to apply it again to a refreshed model

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.test_id

    @property
    def adjustment(self) -> Adjustment:
        return msgspec.json.decode(self.adjustment_json, type=Adjustment)


class Standing(models.Model):
    """Where a version stands today. The review queue is the provisional rows that have no `rerun`."""

    class Status(models.TextChoices):
        PRODUCTION = "production"
        PROVISIONAL = "provisional"
        SUPERSEDED = "superseded"
        REVISED = "revised"
        REVERTED = "reverted"

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="standing")
    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="standings", db_index=False)
    status = models.CharField(max_length=12, choices=Status)
    # The job that is carrying out a decision on it. If that fails, the version is back in the queue.
    rerun = models.OneToOneField("Job", models.PROTECT, null=True, related_name="+")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    money_at_stake = models.FloatField(default=0)  # 0 where it cannot be computed
    stake_unit = models.TextField(blank=True)  # the outcome's unit where that is not money
    # Copies, so that the queue sorts, filters and searches on this table alone.
    created_at = models.DateTimeField(default=timezone.now)
    reasons_json = models.TextField(default="[]")
    search_text = models.TextField(blank=True)  # case-folded: the model's name, test ids, channels, codes, reasons

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["model"], condition=models.Q(status="production"), name="one_production_per_model"
            )
        ]
        indexes = [
            models.Index(fields=["model", "status"]),
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["status", "money_at_stake"]),
            models.Index(fields=["status", "rerun", "model"]),
        ]

    def __str__(self) -> str:
        return self.status

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        return msgspec.json.decode(self.reasons_json, type=tuple[Reason, ...])
