from importlib.util import find_spec

from django.contrib.auth import views as auth_views
from django.urls import include, path

urlpatterns: list = [
    path("accounts/login/", auth_views.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", auth_views.LogoutView.as_view(), name="logout"),
]
for prefix, module in (("api/v1/", "reviews.api_urls"), ("", "reviews.urls"), ("", "calibration.urls")):
    if find_spec(module):
        urlpatterns.append(path(prefix, include(module)))
