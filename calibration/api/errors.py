"""The one shape in which the API refuses anything."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest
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
    500: "server_error",
}
ROOT = "/api/"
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


def errors_as_json(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    """Middleware, for what is answered outside any endpoint: an unknown address, a refused size, a bug."""

    def answer(request: HttpRequest) -> Any:
        response = get_response(request)
        if not request.path_info.startswith(ROOT):
            return response
        status = response.status_code
        if status == HTTPStatus.MOVED_PERMANENTLY:
            # For a missing last slash. Clients follow a 301 with a GET, so that a POST would silently do nothing.
            response.status_code = HTTPStatus.PERMANENT_REDIRECT
        elif status >= HTTPStatus.BAD_REQUEST and response.get("Content-Type") != "application/json":
            message = NOT_FOUND if status == HTTPStatus.NOT_FOUND else f"{HTTPStatus(status).phrase}."
            response.content = msgspec.json.encode(error(status, message))
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return answer
