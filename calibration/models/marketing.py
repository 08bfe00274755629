import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.core.policy import Policy, Registry


class MarketingModel(models.Model):
    """A named lineage of versions. It is created in the same transaction as its first version."""

    name = models.CharField(max_length=100, unique=True)
    production = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")
    # Only what a lead has set need be here: the rest follows the defaults.
    policy_json = models.TextField(default="{}")
    registry_json = models.TextField(default="{}")
    restricted = models.BooleanField(default=False)
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="restricted_models")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def policy(self) -> Policy:
        return msgspec.json.decode(self.policy_json, type=Policy)

    @property
    def registry(self) -> Registry:
        return msgspec.json.decode(self.registry_json, type=Registry)


class OpenRequest(models.Model):
    """Something that only the model's owner can do. It closes when production no longer needs it."""

    class Kind(models.TextChoices):
        REFIT = "refit", "Refit in your own tool"
        EXPORT = "export", "Ask for a better export"

    model = models.ForeignKey(MarketingModel, models.PROTECT, related_name="requests")
    version = models.ForeignKey("Version", models.PROTECT, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    channel = models.TextField()
    text = models.TextField()
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["model", "closed_at"])]

    def __str__(self) -> str:
        return self.text
