from django.conf import settings
from django.db import models
from rest_framework_api_key.models import AbstractAPIKey, BaseAPIKeyManager


class Scope(models.TextChoices):
    READ = "read", "Read models, versions, tests and history"
    WRITE = "write", "Upload models and tests, and run cycles"
    REVIEW = "review", "Decide reviews and change policy"
    METRICS = "metrics", "Read the Prometheus metrics"


class TokenManager(BaseAPIKeyManager):
    def get_usable_keys(self) -> models.QuerySet:
        return super().get_usable_keys().filter(user__is_active=True).select_related("user")


class Token(AbstractAPIKey):
    """An API token, stored as a hash. It can do what both its scopes and its user's role allow."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    scopes = models.JSONField(default=list)

    objects = TokenManager()  # type: ignore[assignment, misc]


class ResetMail(models.Model):
    """When a user was last sent a password reset, so that the form cannot flood an inbox."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    sent_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Reset mail of {self.sent_at:%Y-%m-%d %H:%M}"
