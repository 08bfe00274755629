"""Restricting a model to named members."""

from collections.abc import Iterable

from django.db import transaction

from calibration.models import MarketingModel, Standing, User
from calibration.services import log
from calibration.services.locks import lock_model


@transaction.atomic
def set_members(model: MarketingModel, users: Iterable[User], restricted: bool, actor: User | None) -> None:
    """The caller decides who may do this."""
    lock_model(model)
    members = list(users)
    model.restricted = restricted
    model.save(update_fields=["restricted"])
    model.members.set(members)
    names = sorted(member.username for member in members)
    if restricted:
        waiting = model.standings.filter(status=Standing.Status.PROVISIONAL, assignee__isnull=False)
        waiting.exclude(assignee__in=members).update(assignee=None)
    text = f"Restricted to {', '.join(names) or 'nobody'}." if restricted else "Opened to every user."
    log.append("members_changed", text, user=actor, model=model, details={"restricted": restricted, "members": names})
