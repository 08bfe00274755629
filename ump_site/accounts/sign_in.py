"""Signing in with a password, and changing or resetting it: Django's views on our pages."""

from collections.abc import Iterator
from typing import Any

from axes.utils import reset as lift_lockouts
from django.conf import settings
from django.contrib.auth import forms, views
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpResponse
from django.urls import reverse_lazy

from ump_site.accounts.services import claim_reset_mail

PASSWORD_HINT = "At least 12 characters. Not all digits, not a common password, and not close to your name."


class Login(views.LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(single_sign_on=bool(settings.UMP_OIDC_ISSUER), **kwargs)


class ResetForm(forms.PasswordResetForm):
    def get_users(self, email: str) -> Iterator[Any]:
        return (user for user in super().get_users(email) if claim_reset_mail(user))


class RequestReset(SuccessMessageMixin, views.PasswordResetView):
    form_class = ResetForm
    template_name = "accounts/request_reset.html"
    subject_template_name = "accounts/reset_subject.txt"
    email_template_name = "accounts/reset_mail.txt"
    success_url = reverse_lazy("login")
    success_message = "If that address belongs to an account with a password, a link is on its way."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(mail_enabled=settings.UMP_MAIL_ENABLED, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        # The link uses the configured address, never the request's Host header.
        hours = settings.PASSWORD_RESET_TIMEOUT // 3600
        self.extra_email_context = {"address": settings.UMP_URL, "hours": hours}
        return super().form_valid(form)


class NewPasswordPage(SuccessMessageMixin):
    template_name: Any = "accounts/new_password.html"
    success_message = "Your password has been changed."

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)  # type: ignore[misc]
        form.fields["new_password1"].help_text = PASSWORD_HINT
        form.fields["new_password2"].label = "New password again"
        form.fields["new_password2"].help_text = ""
        return form

    def form_valid(self, form: Any) -> HttpResponse:
        lift_lockouts(username=form.user.username)
        return super().form_valid(form)


class ConfirmReset(NewPasswordPage, views.PasswordResetConfirmView):
    success_url = reverse_lazy("login")


class ChangePassword(NewPasswordPage, views.PasswordChangeView):
    success_url = reverse_lazy("home")
    extra_context = {"validlink": True}
