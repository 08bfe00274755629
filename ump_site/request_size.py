"""Refuse an oversized form by its declared length, before any of it is written to disk."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from calibration.formats.models.limits import UPLOAD_BYTES

ACCOUNT_FORM_BYTES = 100_000  # these are open to anyone


def limit_forms(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """The API's endpoints have their own limits, and answer in JSON."""

    def middleware(request: HttpRequest) -> HttpResponse:
        limit = ACCOUNT_FORM_BYTES if request.path.startswith("/accounts/") else UPLOAD_BYTES
        size = request.META.get("CONTENT_LENGTH") or ""
        if size.isdecimal() and int(size) > limit and not request.path.startswith("/api/"):
            return render(request, "413.html", {"megabytes": limit / 10**6}, status=413)
        return get_response(request)

    return middleware
