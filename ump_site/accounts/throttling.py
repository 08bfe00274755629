"""What django-axes needs to know of us: who is calling, and what to show them when they are locked out."""

from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def client_address(request: HttpRequest) -> str | None:
    """Behind proxies, the address that the outermost one saw. Entries before it are the caller's own claim."""
    hops = [*filter(None, request.headers.get("X-Forwarded-For", "").split(",")), request.META.get("REMOTE_ADDR", "")]
    try:
        return str(ip_address(hops[-min(settings.UMP_PROXY_COUNT + 1, len(hops))].strip()))
    except ValueError:
        return None


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    response = render(request, "accounts/locked_out.html", {"minutes": minutes}, status=429)
    response["Retry-After"] = 60 * minutes
    return response
