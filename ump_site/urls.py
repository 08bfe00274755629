from django.urls import include, path

from ump_site.monitoring.metrics import Metrics

urlpatterns = [
    path("metrics/", Metrics.as_view(), name="metrics"),
    path("api/v1/", include("reviews.api_urls")),
    path("", include("ump_site.accounts.urls")),
    path("", include("reviews.urls")),
    path("", include("calibration.urls")),
]
