"""Gathers the API's modules, each of which lists its own addresses."""

from django.urls import include, path

MODULES = (
    "calibration.api.reference",
    "calibration.api.planning",
)

app_name = "api"
urlpatterns = [path("", include(module)) for module in MODULES]
