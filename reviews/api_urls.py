"""Gathers the API's modules, each of which lists its own addresses."""

from django.urls import include, path

MODULES = (
    "calibration.api.reference",
    "calibration.api.models",
    "calibration.api.model_uploads",
    "calibration.api.lift_tests",
    "calibration.api.cycles",
    "calibration.api.jobs",
    "reviews.api.queue",
    "reviews.api.decisions",
    "calibration.api.policy",
    "calibration.api.exports",
    "calibration.api.planning",
    "reviews.api.audit",
)

app_name = "api"
urlpatterns = [path("", include(module)) for module in MODULES]
