from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models
from django.utils import timezone

from calibration.core.planning.design import Design, Forecast
from calibration.models.base import AppendOnly


class PlannedTest(AppendOnly):
    """A design locked before the test runs, with what was forecast for it."""

    SEALED = ("model_id", "version_id", "test_id", "design_json", "forecast_json", "created_by_id", "created_at")

    model = models.ForeignKey("MarketingModel", models.PROTECT, related_name="planned_tests")
    version = models.ForeignKey("Version", models.PROTECT, related_name="+")  # that made the forecast
    test_id = models.CharField(max_length=200)  # the id under which its result is expected
    design_json = models.TextField()
    forecast_json = models.TextField()
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["model", "test_id"], name="one_plan_per_id")]

    def __str__(self) -> str:
        return self.test_id

    @cached_property
    def design(self) -> Design:
        return msgspec.json.decode(self.design_json, type=Design)

    @cached_property
    def forecast(self) -> Forecast:
        return msgspec.json.decode(self.forecast_json, type=Forecast)
