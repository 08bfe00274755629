"""A model's policy and registry."""

from typing import Annotated, Any

import msgspec
from django.urls import path
from msgspec import UNSET, Meta, UnsetType
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, Input, operation
from calibration.core.policy import Alias, Policy, Registry
from calibration.models import Role
from calibration.services import policies

Reason = Annotated[str, Meta(min_length=1, max_length=policies.MAX_REASON_LENGTH)]


class NewAlias(Input, frozen=True):
    alias: Alias
    reason: Reason


def _change_of(kind: type[msgspec.Struct]) -> Any:
    """A reason, and any of the type's fields."""
    fields = [(field.name, field.type | UnsetType, UNSET) for field in msgspec.structs.fields(kind)]
    return msgspec.defstruct(f"{kind.__name__}Change", [("reason", Reason), *fields], bases=(Input,), frozen=True)


def _given(change: Any) -> dict[str, Any]:
    values = msgspec.structs.asdict(change)
    return {name: value for name, value in values.items() if value is not UNSET and name != "reason"}


class ModelPolicy(Endpoint):
    tag = "Policy"
    token_scope = "review"

    @operation("Show the policy", returns=Policy)
    def get(self, request: Request, name: str) -> Policy:
        return access.get_model(request.user, name).policy

    @operation("Change the policy", body=_change_of(Policy), returns=Policy, roles=(Role.LEAD,))
    def patch(self, request: Request, name: str, body: Any) -> Policy:
        """Thresholds that are left out stay as they are. It holds from the next cycle on."""
        model = access.get_model(request.user, name)
        return policies.change_policy(model, _given(body), user=access.signed_in(request), reason=body.reason)


class ModelRegistry(Endpoint):
    tag = "Policy"
    token_scope = "review"

    @operation("Show the registry", returns=Registry)
    def get(self, request: Request, name: str) -> Registry:
        """Aliases, conversions, split rules and geo shares."""
        return access.get_model(request.user, name).registry

    @operation("Change the registry", body=_change_of(Registry), returns=Registry, roles=access.UPLOADERS)
    def patch(self, request: Request, name: str, body: Any) -> Registry:
        """Each part that is given replaces that part whole. An analyst may change only the aliases."""
        model, user = access.get_model(request.user, name), access.signed_in(request)

        def edit(registry: Registry) -> Registry:
            return msgspec.structs.replace(registry, **_given(body))

        return policies.change_registry(model, edit, user=user, reason=body.reason)


class Aliases(Endpoint):
    tag = "Policy"

    @operation("Add an alias", body=NewAlias, returns=Registry, roles=access.UPLOADERS)
    def post(self, request: Request, name: str, body: NewAlias) -> Registry:
        """Such as one that a preview of tests offers."""
        model = access.get_model(request.user, name)
        return policies.add_alias(model, body.alias, user=access.signed_in(request), reason=body.reason)


urlpatterns = [
    path("models/<str:name>/policy/", ModelPolicy.as_view(), name="policy"),
    path("models/<str:name>/registry/", ModelRegistry.as_view(), name="registry"),
    path("models/<str:name>/registry/aliases/", Aliases.as_view(), name="aliases"),
]
