"""Changes to a model's policy and registry. Each takes a reason, is logged, and holds from the next cycle on."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from django.db import transaction

from calibration import access
from calibration.core.errors import InputError
from calibration.core.policy import Alias, Policy, Registry
from calibration.display.thresholds import shown, thresholds
from calibration.models import MarketingModel, Role, User
from calibration.models.base import to_json
from calibration.registry_rules import changes_between, check_registry
from calibration.services import log
from calibration.services.locks import lock_model

MAX_REASON_LENGTH = 4000
CHANGES_NAMED = 6  # in a log entry's text; its details hold them all

T = TypeVar("T")


@transaction.atomic
def change_policy(model: MarketingModel, changes: Mapping[str, Any], *, user: User | None, reason: str) -> Policy:
    """Set only the named thresholds, so that two leads who edit different ones both keep their change."""
    access.require_role(user, Role.LEAD)
    reason = _checked_reason(reason)
    locked = lock_model(model)
    stored = msgspec.json.decode(locked.policy_json)
    old, policy = locked.policy, _validated({**stored, **changes}, Policy)
    changed = {name: getattr(policy, name) for name in changes if getattr(policy, name) != getattr(old, name)}
    if not changed:
        return policy
    model.policy_json = locked.policy_json = to_json(stored | changed)
    locked.save(update_fields=["policy_json"])
    moves = {name: {"from": getattr(old, name), "to": value} for name, value in changed.items()}
    titles = {threshold.name: threshold.title for threshold, _ in thresholds(policy)}
    lines = [f"{titles[name]} from {shown(move['from'])} to {shown(move['to'])}" for name, move in moves.items()]
    text = f"Changed the policy: {_listed(lines)}. Reason: {reason}"
    log.append("policy_changed", text, user=user, model=locked, details={"changes": moves, "reason": reason})
    return policy


@transaction.atomic
def change_registry(
    model: MarketingModel, edit: Callable[[Registry], Registry], *, user: User | None, reason: str
) -> Registry:
    """Apply `edit` to the registry as it stands under the lock. Aliases are an analyst's too; the rest scale tests."""
    access.require_role(user, *access.UPLOADERS)
    reason = _checked_reason(reason)
    locked = lock_model(model)
    old = locked.registry
    registry = _validated(msgspec.to_builtins(edit(old)), Registry)
    if msgspec.structs.replace(registry, aliases=old.aliases) != old:
        access.require_role(user, Role.LEAD)
    assert locked.production
    check_registry(registry, old, locked.production.facts)
    if changes := changes_between(old, registry):
        model.registry_json = locked.registry_json = to_json(registry)
        locked.save(update_fields=["registry_json"])
        text = f"Changed the registry: {_listed(changes)}. Reason: {reason}"
        log.append("registry_changed", text, user=user, model=locked, details={"changes": changes, "reason": reason})
    return locked.registry


def add_alias(model: MarketingModel, alias: Alias, *, user: User | None, reason: str) -> Registry:
    def edit(registry: Registry) -> Registry:
        return msgspec.structs.replace(registry, aliases=tuple(dict.fromkeys((*registry.aliases, alias))))

    return change_registry(model, edit, user=user, reason=reason)


def _validated(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error


def _checked_reason(reason: str) -> str:
    if not reason.strip():
        raise InputError("Give a reason: it goes in the log.")
    if len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"A reason may have {MAX_REASON_LENGTH:,} characters at most.")
    return reason.strip()


def _listed(lines: list[str]) -> str:
    more = len(lines) - CHANGES_NAMED
    return "; ".join(lines[:CHANGES_NAMED]) + (f"; and {more} more" if more > 0 else "")
