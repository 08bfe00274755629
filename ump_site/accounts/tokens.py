"""The page where users make and revoke their own API tokens."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ump_site.accounts.models import Scope, Token
from ump_site.accounts.services import issue_token


class TokenForm(forms.Form):
    name = forms.CharField(max_length=50, help_text="What will use it, such as “budget planner”.")
    scopes = forms.MultipleChoiceField(
        label="It may",
        widget=forms.CheckboxSelectMultiple,
        initial=[Scope.READ],
        help_text="A token never does more than your role allows.",
    )
    days = forms.TypedChoiceField(
        label="It expires in", coerce=int, choices=[(30, "30 days"), (90, "90 days"), (365, "1 year")], initial=90
    )

    def __init__(self, *args: Any, administrator: bool) -> None:
        super().__init__(*args)
        offered = [scope for scope in Scope if administrator or scope != Scope.METRICS]
        choices = [(scope.value, f"{scope.label} ({scope.value})") for scope in offered]
        self.fields["scopes"].choices = choices  # type: ignore[attr-defined]


@never_cache
def tokens(request: Any) -> HttpResponse:
    form = TokenForm(request.POST or None, administrator=request.user.is_superuser)
    key = None
    if form.is_valid():
        key = issue_token(request.user, **form.cleaned_data)
        form = TokenForm(administrator=request.user.is_superuser)
    context = {"form": form, "key": key, "tokens": request.user.tokens.filter(revoked=False)}
    return render(request, "accounts/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, prefix: str) -> HttpResponse:
    token = get_object_or_404(Token, user=request.user, prefix=prefix)
    token.revoked = True
    token.save()
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens")
