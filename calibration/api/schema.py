"""The OpenAPI document, with every schema derived from the msgspec types that the endpoints declare."""

from http import HTTPStatus
from typing import Any

import msgspec
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry, ResolvedComponent

from calibration.api.base import Operation
from calibration.api.errors import Error

JSON = "application/json"
REFERENCE = "#/components/schemas/{name}"

Schema = dict[str, Any]

FILE: Schema = {"type": "string", "format": "binary"}


class TypeRegistry(ComponentRegistry):
    """Collects types, so that msgspec names them all at once and two classes of one name stay apart."""

    def __init__(self) -> None:
        super().__init__()
        self._wanted: list[tuple[Any, Schema]] = []

    def placeholder(self, kind: Any) -> Schema:
        self._wanted.append((kind, {}))
        return self._wanted[-1][1]

    def resolve(self) -> None:
        kinds = [kind for kind, _ in self._wanted]
        schemas, components = msgspec.json.schema_components(kinds, schema_hook=_custom, ref_template=REFERENCE)
        for (_, placeholder), schema in zip(self._wanted, schemas, strict=True):
            placeholder.update(schema)
        for name, schema in components.items():
            self.register(ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name))


def _custom(kind: Any) -> Schema:
    return {UploadedFile: FILE, object: {"description": "Any value."}}[kind].copy()


class Generator(SchemaGenerator):
    def parse(self, input_request: Any, public: bool) -> Schema:
        self.registry = registry = TypeRegistry()
        paths = super().parse(input_request, public)
        registry.resolve()
        return paths


class OperationSchema(AutoSchema):
    registry: TypeRegistry
    view: Any  # an Endpoint

    @property
    def declared(self) -> Operation:
        return getattr(self.view, self.method.lower()).operation

    def get_operation_id(self) -> str:
        return slugify(self.declared.summary).replace("-", "_")

    def _is_list_view(self, serializer: Any = None) -> bool:
        """Lists declare their own pages, so nothing is to be guessed from a serializer."""
        return False

    def get_summary(self) -> str:
        return self.declared.summary

    def get_tags(self) -> list[str]:
        return [self.view.tag or "Other"]

    def get_description(self) -> str:  # type: ignore[override]
        scope = "read" if self.method == "GET" else self.view.token_scope
        roles = " or ".join(self.declared.roles) or "any"
        text = getattr(self.view, self.method.lower()).__doc__ or ""
        return f"{' '.join(text.split())}\n\nRole: {roles}. Token scope: `{scope}`.".strip()

    def _get_parameters(self) -> list[Schema]:
        parameters = super()._get_parameters()
        if self.declared.query:
            (query,) = msgspec.json.schema_components([self.declared.query])[1].values()
            for name, schema in query["properties"].items():
                about = {"description": schema.get("description", ""), "required": name in query["required"]}
                parameters.append({"name": name, "in": "query", "schema": _never_null(schema), **about})
        return parameters

    def _get_request_body(self, direction: str = "request") -> Schema | None:
        kind = self.declared.body or self.declared.form
        if kind is None:
            return None
        media_type = JSON if self.declared.body else "multipart/form-data"
        required = any(field.required for field in msgspec.structs.fields(kind))
        return {"required": required, "content": {media_type: {"schema": self.registry.placeholder(kind)}}}

    def _get_response_bodies(self, direction: str = "response") -> Schema:
        declared = self.declared
        content: Schema = {name: {"schema": FILE} for name in declared.media_types}
        if declared.returns:
            content[JSON] = {"schema": self.registry.placeholder(declared.returns)}
        responses: Schema = {}
        for status in (declared.status, *declared.also):
            has_body = content and status != HTTPStatus.NOT_MODIFIED
            responses[str(status)] = {"description": HTTPStatus(status).phrase} | (
                {"content": content} if has_body else {}
            )
        refusal = {JSON: {"schema": self.registry.placeholder(Error)}}
        return responses | {"4XX": {"description": "Refused; nothing was stored", "content": refusal}}


def _never_null(schema: Schema) -> Schema:
    """A query string cannot say null: an optional parameter is left out."""
    if "anyOf" not in schema:
        return schema
    return next(choice for choice in schema["anyOf"] if choice != {"type": "null"})
