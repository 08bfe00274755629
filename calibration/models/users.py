from django.contrib.auth.models import AbstractUser
from django.db import models


class Role(models.TextChoices):
    ANALYST = "analyst"
    LEAD = "lead"
    AUDITOR = "auditor"


class User(AbstractUser):
    """People are deactivated, never deleted: the history names them."""

    role = models.CharField(max_length=10, choices=Role, default=Role.AUDITOR)

    @property
    def can_upload(self) -> bool:
        """Uploading models and tests, and starting cycles."""
        return self.role in (Role.ANALYST, Role.LEAD)

    @property
    def is_lead(self) -> bool:
        return self.role == Role.LEAD
