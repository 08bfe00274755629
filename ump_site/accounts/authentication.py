"""API tokens. Scopes are checked here, where no view's own permission classes can leave them out."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from calibration.models import User
from ump_site.accounts.models import Scope, Token


class TokenAuthentication(BaseAuthentication):
    """Reading needs a view's `token_read_scope` (default read); changing needs its `token_scope` (default write)."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = _find(key.strip())
        view = (request.parser_context or {}).get("view")
        if request.method in SAFE_METHODS:
            needed = getattr(view, "token_read_scope", Scope.READ)
        else:
            needed = getattr(view, "token_scope", Scope.WRITE)
        if needed not in token.scopes:
            raise PermissionDenied(f"This token lacks the '{needed}' scope.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def _find(key: str) -> Token:
    try:
        token = Token.objects.get_from_key(key) if key.isascii() and key.isprintable() else None
    except Token.DoesNotExist:
        token = None
    if not isinstance(token, Token) or token.has_expired:
        raise AuthenticationFailed("The token is unknown, revoked or expired.")
    return token


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Made on the API tokens page."}
