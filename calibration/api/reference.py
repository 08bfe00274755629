"""The OpenAPI document, and the page that shows it."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.api.base import Endpoint


@cache
def document() -> dict[str, Any]:
    from calibration.api.schema import Generator

    return Generator().get_schema(public=True)


class Document(Endpoint):
    schema = None

    def get(self, request: Request) -> Response:
        return Response(document())


def reference_page(request: HttpRequest) -> HttpResponse:
    return render(request, "audit/api.html")


urlpatterns = [
    path("schema/", Document.as_view(), name="schema"),
    path("docs/", reference_page, name="docs"),
]
