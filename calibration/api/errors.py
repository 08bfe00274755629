"""The one shape in which the API refuses anything."""

from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from calibration.core.base import Frozen
from calibration.core.errors import InputError, Problem

CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    415: "unsupported_media_type",
    429: "rate_limited",
}
MOST_PROBLEMS = 1000
NOT_FOUND = "There is nothing at this address, or nothing that you may see."


class Error(Frozen, frozen=True):
    """Why the request was refused. Nothing was stored."""

    code: str
    message: str
    problems: tuple[Problem, ...]


class TooLarge(exceptions.APIException):
    status_code = 413


class Conflict(exceptions.APIException):
    status_code = 409


def error(status: int, message: str, problems: tuple[Problem, ...] = ()) -> Error:
    return Error(CODES.get(status, "error"), message, problems or (Problem(message),))


def _summary(exception: InputError) -> str:
    first, *others = exception.problems
    return f"{first} (and {len(others):,} more)" if others else str(first)


def handle(exception: Exception, context: dict[str, Any]) -> Response | None:
    """DRF's exception handler. None leaves a bug to Django, which logs it."""
    if isinstance(exception, InputError):
        return Response(error(400, _summary(exception), exception.problems[:MOST_PROBLEMS]), status=400)
    if isinstance(exception, Http404):
        exception = exceptions.NotFound(NOT_FOUND)
    elif isinstance(exception, RequestDataTooBig):
        exception = TooLarge("The form's fields are too large.")
    elif isinstance(exception, SuspiciousOperation):
        exception = exceptions.ParseError("The request has too many fields or files.")
    response = exception_handler(exception, context)
    if response is not None:
        response.data = error(response.status_code, str(response.data["detail"]))
    return response
