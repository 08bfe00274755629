"""Requests as typed values, and typed values as JSON."""

from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar

import msgspec
from django.core.files.uploadedfile import UploadedFile
from django.utils.datastructures import MultiValueDict
from msgspec import Meta, inspect
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from calibration.api.errors import TooLarge
from calibration.core.errors import InputError, unknown

MAX_JSON_BYTES = 2 * 1024 * 1024
MAX_JSON_DEPTH = 16

T = TypeVar("T")

Settings = Annotated[
    tuple[Annotated[str, Meta(pattern="^[^=]+=")], ...],
    Meta(description="What the file does not say, each as NAME=VALUE: the same as `--set`."),
]


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        data = stream.read(MAX_JSON_BYTES + 1)
        if len(data) > MAX_JSON_BYTES:
            raise TooLarge(f"A JSON body may hold {MAX_JSON_BYTES:,} bytes at most.")
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ParseError(f"The body cannot be read: {error}") from error


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else msgspec.json.encode(data)


class IgnoreAccept(DefaultContentNegotiation):
    """An address decides what it returns, so a client that asks for a file still gets its errors as JSON."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> tuple[Any, str]:
        return renderers[0], renderers[0].media_type


def from_json(data: Any, kind: type[T]) -> T:
    """An empty body counts as an empty object."""
    return _converted({} if isinstance(data, MultiValueDict) else data, kind, strict=True)


def from_form(form: Any, kind: type[T]) -> T:
    """A query string or multipart form. A misspelt filter is refused, since it would silently match everything."""
    repeatable = _repeatable(kind)  # type: ignore[arg-type]
    values = {}
    for name, given in form.lists():
        if name not in repeatable:
            raise InputError(unknown("parameter", name, repeatable))
        if len(given) > 1 and not repeatable[name]:
            raise InputError(f"'{name}' is given more than once.")
        values[name] = given if repeatable[name] else given[0]
    return _converted(values, kind, strict=False)


@cache
def _repeatable(kind: Any) -> dict[str, bool]:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    plain = {field.encode_name: getattr(field.type, "type", field.type) for field in info.fields}
    return {name: isinstance(field, inspect.CollectionType) for name, field in plain.items()}


def _converted(data: Any, kind: type[T], strict: bool) -> T:
    _check_storable(data, depth=0)
    try:
        return msgspec.convert(data, kind, strict=strict, dec_hook=_uploaded_file)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error


def path_of(file: UploadedFile) -> Path:
    """Endpoints spool every upload to disk, until the request ends."""
    return Path(file.temporary_file_path())  # type: ignore[attr-defined]


def _uploaded_file(kind: type, value: Any) -> Any:
    if not isinstance(value, UploadedFile):
        raise TypeError("Expected a file")
    return value


def _check_storable(value: Any, depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise InputError(f"The body may nest {MAX_JSON_DEPTH} levels deep at most.")
    if isinstance(value, str) and "\0" in value:
        raise InputError("Text cannot hold a NUL character.")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(item, depth + 1)
