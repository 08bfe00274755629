"""Single sign-on by OpenID Connect. The provider says who is there; an administrator has said who may come in."""

import logging
from collections.abc import Mapping
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from calibration.models import User

logger = logging.getLogger("ump.accounts")

FAILED = "Single sign-on did not complete. Try again, or tell your administrator if it keeps happening."


class Refused(Exception):
    """The provider's answer is genuine, but does not let this person in."""


@login_not_required
def start(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    target = request.GET.get("next", "")
    request.session["after_sign_on"] = target if url_has_allowed_host_and_scheme(target, allowed_hosts=None) else "/"
    try:
        return provider.authorize_redirect(request, settings.UMP_URL + reverse("oidc_callback"))
    except OSError as error:
        return _back_to_sign_in(request, FAILED, error)


@login_not_required
def finish(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        token = provider.authorize_access_token(request)
        if "userinfo" not in token:
            raise Refused("The provider sent no ID token.")
        claims = token["userinfo"]
        user = _user_for(claims if "email" in claims else provider.userinfo(token=token))
    except Refused as refusal:
        return _back_to_sign_in(request, str(refusal), refusal)
    except (AuthlibBaseError, JoseError, OSError, ValueError) as error:
        return _back_to_sign_in(request, FAILED, error)
    target = request.session.pop("after_sign_on", "/")
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return HttpResponseRedirect(target)


def _user_for(claims: Mapping[str, Any]) -> User:
    email = claims.get("email")
    verified = claims.get("email_verified", settings.UMP_OIDC_TRUST_EMAIL) in (True, "true")
    if not isinstance(email, str) or not email or not verified:
        raise Refused("Your provider did not vouch for an email address, so we cannot tell who you are.")
    # Databases fold some other letters onto ASCII ones, which would let a lookalike address match.
    matches = User.objects.filter(is_active=True, **{"email__iexact" if email.isascii() else "email": email})
    try:
        return matches.get()
    except (User.DoesNotExist, User.MultipleObjectsReturned):
        raise Refused(f"No single active account has the address {email}. Ask an administrator to add you.") from None


def _back_to_sign_in(request: HttpRequest, message: str, cause: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", cause)
    messages.error(request, message)
    return redirect("login")


def _provider() -> Any:
    if not settings.UMP_OIDC_ISSUER:
        raise Http404
    return _client(settings.UMP_OIDC_ISSUER, settings.UMP_OIDC_CLIENT_ID, settings.UMP_OIDC_CLIENT_SECRET)


@cache
def _client(issuer: str, client_id: str, client_secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
    )
