"""What every endpoint is made of. One declaration both checks a request and documents it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http import Http404, HttpResponseBase
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import UserRateThrottle
from rest_framework.views import APIView

from calibration import access
from calibration.api import errors, wire
from calibration.core.base import Frozen

Handler = Callable[..., Any]


class Input(Frozen, frozen=True, forbid_unknown_fields=True):
    """A body, form or query. An unknown field is refused."""


@dataclass(frozen=True)
class Operation:
    summary: str
    returns: Any = None  # the type of the JSON answer
    media_types: tuple[str, ...] = ()  # of an answer that is a file
    status: int = 200
    also: tuple[int, ...] = ()  # other statuses of a request that succeeded
    roles: tuple[str, ...] = ()  # empty is every role
    query: Any = None
    body: Any = None  # JSON
    form: Any = None  # multipart


def operation(summary: str, **declared: Any) -> Callable[[Handler], Handler]:
    """Declare a handler. It gets `query`, `body` or `form` as checked values, and returns a value or a response."""
    spec = Operation(summary, **declared)

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def handle(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            if any("\0" in value for value in arguments.values() if isinstance(value, str)):
                raise Http404
            if spec.roles:
                access.require_role(request.user, *spec.roles)
            if spec.query:
                arguments["query"] = wire.from_form(request.query_params, spec.query)
            if spec.body:
                arguments["body"] = wire.from_json(request.data, spec.body)
            if spec.form:
                arguments["form"] = wire.from_form(request.data, spec.form)
            result = handler(view, request, **arguments)
            return result if isinstance(result, HttpResponseBase) else Response(result, status=spec.status)

        handle.operation = spec  # type: ignore[attr-defined]
        return handle

    return decorate


class Endpoint(APIView):
    tag = ""  # the section of the reference that lists it
    token_scope = "write"  # what a token needs for anything but reading
    largest_upload = 0  # in bytes; an endpoint that sets it takes a form with a file, and no JSON
    renderer_classes = [wire.JsonRenderer]
    content_negotiation_class = wire.IgnoreAccept
    throttle_classes = [UserRateThrottle]
    http_method_names = ["get", "head", "post", "put", "patch"]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # Before the body is read, which the check against cross-site requests would do.
        size = request.META.get("CONTENT_LENGTH") or "0"
        if self.largest_upload and size.isdecimal() and int(size) > self.largest_upload:
            raise errors.TooLarge(f"An upload here may hold {self.largest_upload // 10**6:,} MB at most.")
        request._request.upload_handlers = [TemporaryFileUploadHandler(request._request)]
        super().initial(request, *args, **kwargs)

    def get_exception_handler(self) -> Handler:
        return errors.handle

    def get_parsers(self) -> list[Any]:
        return [MultiPartParser() if self.largest_upload else wire.JsonParser()]
