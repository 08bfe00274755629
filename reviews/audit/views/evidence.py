"""The evidence pack: its report as a page, and the whole of it as a download."""

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render

from calibration import access
from reviews.audit import evidence


def report(request: HttpRequest, name: str, number: int) -> HttpResponse:
    gathered = evidence.gather(access.get_version(request.user, name, number))
    return render(request, "audit/report.html", evidence.report_context(gathered) | {"tab": "history"})


def download(request: HttpRequest, name: str, number: int) -> FileResponse:
    return evidence.download(access.get_version(request.user, name, number))
