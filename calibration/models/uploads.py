import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone


class StagedUpload(models.Model):
    """A file between its upload and the analyst's approval of the preview. The sweeper removes old ones."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="staged_uploads")
    model = models.ForeignKey("MarketingModel", models.CASCADE, null=True, related_name="+")
    label = models.TextField()  # the file's own name, for messages; never a path
    size = models.BigIntegerField()
    answers = models.JSONField(default=dict)  # what the analyst has chosen so far
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.label

    @property
    def storage_name(self) -> str:
        return f"uploads/{self.pk}"
