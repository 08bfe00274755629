"""Gathers the page modules, each of which lists its own addresses."""

from django.urls import URLPattern, URLResolver, include, path

PAGES = (
    "models",
    "cycles",
    "planning",
    "jobs",
    "uploads",
    "test_library",
    "test_uploads",
    "test_form",
    "test_priors",
    "policy",
)

urlpatterns: list[URLPattern | URLResolver] = [path("", include(f"calibration.views.{page}")) for page in PAGES]
