"""The administrator's pages: who has an account, and in what role."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from calibration.display.paging import paginate
from calibration.display.search import containing
from calibration.models import User
from ump_site.accounts import services

ROLE_HINT = "Analysts upload and calibrate. Leads also decide reviews and set policy. Auditors only read."


class UserForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["email", "role", "is_superuser", "is_active"]
        labels = {"is_superuser": "Administrator", "is_active": "May sign in"}
        help_texts = {
            "email": "For notifications, password resets and single sign-on.",
            "role": ROLE_HINT,
            "is_superuser": "Manages users and reads the metrics.",
            "is_active": "Turning this off voids their password, sessions and tokens. Their history stays.",
        }

    def clean_email(self) -> str:
        email = self.cleaned_data["email"]
        if email and User.objects.filter(email__iexact=email).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another user has this address.")
        return email


class NewUserForm(UserForm):
    class Meta(UserForm.Meta):
        fields = ["username", "email", "role", "is_superuser"]
        help_texts = UserForm.Meta.help_texts | {"username": "It stands in the history, so it cannot change later."}

    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise forms.ValidationError("A user with that name already exists.")
        return username


def administrators_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    @never_cache
    def guarded(request: Any, **kwargs: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied("Only an administrator manages users.")
        return view(request, **kwargs)

    return guarded


@administrators_only
def users(request: Any) -> HttpResponse:
    form = NewUserForm(request.POST or None, initial={"role": "analyst"})
    if not form.is_valid():
        return _list(request, form)
    user = form.instance
    user.set_unusable_password()
    services.save_user(user, by=request.user)
    if settings.UMP_OIDC_ISSUER and user.email:
        messages.success(request, f"{user.username} can now come in by single sign-on.")
        return redirect("users")
    return _list(request, sign_in=services.renew_password(user))


@administrators_only
def edit(request: Any, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    form = UserForm(request.POST or None, instance=person)
    if person == request.user:  # so that one administrator always remains
        form.fields["is_superuser"].disabled = form.fields["is_active"].disabled = True
    if form.is_valid():
        if form.has_changed():
            services.save_user(person, by=request.user)
        messages.success(request, f"Saved {person.username}.")
        return redirect("users")
    return render(request, "accounts/user.html", {"form": form, "person": person})


@administrators_only
@require_POST
def new_password(request: Any, pk: int) -> HttpResponse:
    person = get_object_or_404(User.objects.exclude(pk=request.user.pk), pk=pk)
    return _list(request, sign_in=services.replace_password(person, by=request.user))


def _list(
    request: HttpRequest, form: NewUserForm | None = None, sign_in: services.SignIn | None = None
) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()
    people = User.objects.filter(containing("username", search) | containing("email", search))
    context = {
        "form": form or NewUserForm(initial={"role": "analyst"}),
        "page": paginate(request, people.order_by("-is_active", "username")),
        "search": search,
        "sign_in": sign_in,
    }
    return render(request, "accounts/users.html", context)
