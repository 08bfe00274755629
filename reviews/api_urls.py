"""Gathers the API's modules, each of which lists its own addresses."""

from django.urls import include, path

MODULES = ("calibration.api.reference",)

app_name = "api"
urlpatterns = [path("", include(module)) for module in MODULES]
