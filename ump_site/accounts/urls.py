from django.contrib.auth.views import LogoutView
from django.urls import path

from ump_site.accounts import members, sign_in, single_sign_on, tokens, users

urlpatterns = [
    path("accounts/login/", sign_in.Login.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", sign_in.ChangePassword.as_view(), name="password_change"),
    path("accounts/reset/", sign_in.RequestReset.as_view(), name="password_reset"),
    path("accounts/reset/<uidb64>/<token>/", sign_in.ConfirmReset.as_view(), name="password_reset_confirm"),
    path("accounts/oidc/", single_sign_on.start, name="oidc_login"),
    path("accounts/oidc/callback/", single_sign_on.finish, name="oidc_callback"),
    path("accounts/tokens/", tokens.tokens, name="tokens"),
    path("accounts/tokens/<slug:prefix>/revoke/", tokens.revoke, name="revoke_token"),
    path("users/", users.users, name="users"),
    path("users/<int:pk>/", users.edit, name="user"),
    path("users/<int:pk>/password/", users.new_password, name="user_password"),
    path("models/<name>/members/", members.members, name="members"),
]
