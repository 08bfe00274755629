from importlib.util import find_spec

from django.urls import include, path

from ump_site.monitoring.metrics import Metrics

urlpatterns: list = [
    path("metrics/", Metrics.as_view(), name="metrics"),
    path("", include("ump_site.accounts.urls")),
]
for prefix, module in (("api/v1/", "reviews.api_urls"), ("", "reviews.urls"), ("", "calibration.urls")):
    if find_spec(module):
        urlpatterns.append(path(prefix, include(module)))
