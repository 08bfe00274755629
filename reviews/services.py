"""A lead's decisions, and the notes kept around them. Each holds the model's lock, so of two at once one wins."""

import re
from collections.abc import Collection

from django.db import transaction
from django.http import Http404

from calibration import access, selectors, storage
from calibration.core.errors import InputError, unknown
from calibration.core.options import CycleOptions
from calibration.core.record import CycleRecord
from calibration.events import announce
from calibration.models import Job, LiftTest, ProductionChange, Role, Standing, User, Version
from calibration.models.base import to_json
from calibration.orders import Order
from calibration.services import computing, jobs, log, production, recipes
from calibration.services.locks import lock_model
from reviews import events
from reviews.models import Comment, Decision, Tick

LONGEST_TEXT = 10_000
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class AlreadyDecided(InputError):
    """The version is no longer open to this decision. The message says who decided what."""


@transaction.atomic
def confirm(version: Version, user: User, reason: str, *, wake: bool = True) -> Decision:
    """Publish the version. If production has moved since, its cycle runs again on the new one: see `Decision.job`."""
    version, reason = _take_up(version, user, reason)
    model, head = version.model, selectors.production_of(version.model)
    recipes.check_still_stands(version)
    own = own_tests(version, user)
    if own and not model.policy.allow_own_tests:
        raise InputError(f"You uploaded {_listed(own)}, so another lead must confirm this version.")
    remark = f" They uploaded {_listed(own)} themselves, which the policy allows." if own else ""
    job = None
    if version.parent != head:
        recipe = recipes.for_confirmation(version, head)
        job = _rerun(Job.Kind.CONFIRM, version, recipe, Order(), user, wake)
        remark += f" Production has moved to version {head.number}, so it is run again on that."
    decision = _record(version, Decision.Action.CONFIRM, user, reason, job, {"own_tests": own}, remark)
    if job is None:
        production.publish(model, version, ProductionChange.Cause.CONFIRMED, user)
    return decision


@transaction.atomic
def revise(version: Version, user: User, reason: str, options: CycleOptions, *, wake: bool = True) -> Decision:
    """Run the cycle again from its parent, with `options` in place of its own."""
    version, reason = _take_up(version, user, reason)
    job = _rerun(Job.Kind.REVISE, version, recipes.for_revision(version, options), Order(options=options), user, wake)
    return _record(version, Decision.Action.REVISE, user, reason, job, {"options": options})


@transaction.atomic
def revert(
    version: Version, user: User, reason: str, rejected: Collection[str] | None = None, expect: str = ""
) -> Decision:
    """Reject a provisional version, or roll production back. Tests that are not `rejected` wait for the next cycle.

    `expect` is the status that the lead saw, so that a rejection that comes late never rolls production back.
    """
    seen_as = expect or version.standing.status
    version, reason = _take_up(version, user, reason, or_production=seen_as == Standing.Status.PRODUCTION)
    if version.parent is None:
        raise InputError("Version 1 has no parent to go back to. Upload a new model under the same name instead.")
    rejected = default_rejections(version) if rejected is None else list(dict.fromkeys(rejected))
    own = rejectable_tests(version)
    if strangers := [test_id for test_id in rejected if test_id not in own]:
        raise InputError(
            *(f"Version {version.number} brought in no such test: {unknown('test', s, own)}" for s in strangers)
        )
    remark = f" Rejected: {', '.join(rejected)}." if rejected else ""
    decision = _record(version, Decision.Action.REVERT, user, reason, None, {"rejected": rejected}, remark)
    production.revert(version.model, version, rejected, user, reason)
    return decision


def preview_revision(version: Version, options: CycleOptions) -> CycleRecord:
    """Roughly what `revise` would give, with no refit. Nothing is stored."""
    from calibration.core import pipeline

    recipe = recipes.for_revision(version, options)
    assert recipe.start is not None
    run = computing.run_for(version.model, recipe.seed)
    return pipeline.preview(storage.load_state(recipe.start), recipe.tests, recipe.options, run)


def require_open(version: Version) -> None:
    """Raise `AlreadyDecided` unless the version is in the queue."""
    standing = version.standing
    if standing.status == Standing.Status.PROVISIONAL and standing.rerun_id is None:
        return
    now = "is being run again" if standing.rerun_id else f"is {standing.status} now"
    if last := version.decisions.last():
        done = f"{last.get_action_display().lower()} by {last.user} on {last.created_at:%Y-%m-%d at %H:%M} UTC"
        raise AlreadyDecided(f"Version {version.number} was already {done}, and {now}. Their reason: {last.reason}")
    raise AlreadyDecided(f"Version {version.number} does not wait for a lead, and {now}.")


def rejectable_tests(version: Version) -> list[str]:
    """The tests of its cycle. Those that its parent holds stay, as a refresh or refit only carried them."""
    held = version.parent.summary.absorbed_tests if version.parent else ()
    taken = version.test_uses.exclude(disposition="").values_list("test_id", flat=True)
    return [test_id for test_id in taken if test_id not in held]


def default_rejections(version: Version) -> list[str]:
    flagged = set(version.test_uses.filter(flagged=True).values_list("test_id", flat=True))
    return [test_id for test_id in rejectable_tests(version) if test_id in flagged]


def own_tests(version: Version, user: User) -> list[str]:
    """The tests that the user uploaded and that this version would bring into production."""
    applied = LiftTest.objects.filter(uses__version=version, uses__disposition="applied", uploaded_by=user)
    return list(applied.exclude(status=LiftTest.Status.ABSORBED).values_list("test_id", flat=True))


@transaction.atomic
def comment(version: Version, user: User, text: str) -> Comment:
    _require_access(version, user, *access.UPLOADERS)
    lock_model(version.model)
    note = Comment.objects.create(version=version, user=user, text=_checked_text(text, "comment"))
    log.append(
        "commented", f"Comment on version {version.number}: {note.text}", user=user, version=version, seals=[note]
    )
    return note


@transaction.atomic
def assign(version: Version, user: User, assignee: User | None) -> None:
    version = _still_open(version, user)
    if assignee and not access.viewers(version.model).filter(pk=assignee.pk, role=Role.LEAD).exists():
        raise InputError("Only a lead who can see this model can be given its review.")
    if assignee == version.standing.assignee:
        return
    Standing.objects.filter(version=version).update(assignee=assignee)
    text = f"Version {version.number} is assigned to {assignee or 'nobody'}."
    log.append("assigned", text, user=user, version=version, details={"assignee": assignee and assignee.username})
    if assignee and assignee != user:
        announce(events.assigned, version=version, user=assignee)


@transaction.atomic
def set_ticks(version: Version, user: User, ticked: Collection[tuple[str, str]]) -> None:
    """Make these (test id, checklist key) pairs the ticked ones."""
    version = _still_open(version, user)
    cycle = version.record.cycle
    items = [(test.test_id, str(item.key)) for test in (cycle.tests if cycle else ()) for item in test.checklist]
    if not set(ticked) <= set(items):
        raise InputError("This version's checklist has no such item.")
    before = {(tick.test_id, tick.key): tick.pk for tick in version.ticks.all()}
    version.ticks.filter(pk__in=[pk for item, pk in before.items() if item not in ticked]).delete()
    new = [item for item in items if item in ticked and item not in before]
    Tick.objects.bulk_create(Tick(version=version, test_id=test_id, key=key, user=user) for test_id, key in new)


def _take_up(version: Version, user: User, reason: str, or_production: bool = False) -> tuple[Version, str]:
    return _still_open(version, user, or_production), _checked_text(reason, "reason")


def _still_open(version: Version, user: User, or_production: bool = False) -> Version:
    """The version as it is now, under the model's lock."""
    _require_access(version, user, Role.LEAD)
    version = lock_model(version.model).versions.select_related("standing").get(pk=version.pk)
    if not (or_production and version.standing.status == Standing.Status.PRODUCTION):
        require_open(version)
    return version


def _require_access(version: Version, user: User, *roles: str) -> None:
    if not access.can_see(user, version.model):
        raise Http404
    access.require_role(user, *roles)


def _checked_text(text: str, what: str) -> str:
    text = text.strip()
    if not text:
        raise InputError(f"Give a {what}: it stays in the history.")
    if len(text) > LONGEST_TEXT or NOT_TEXT.search(text):
        raise InputError(f"A {what} is plain text of at most {LONGEST_TEXT:,} characters.")
    return text


def _listed(test_ids: Collection[str]) -> str:
    return ("test " if len(test_ids) == 1 else "tests ") + ", ".join(f"'{test_id}'" for test_id in test_ids)


def _rerun(kind: Job.Kind, version: Version, recipe: recipes.Recipe, order: Order, user: User, wake: bool) -> Job:
    tier = recipe.admission.tier if recipe.admission else (recipe.parent or version).tier
    queue = jobs.queue_for(tier, recipe.options.route)
    job = jobs.submit(kind, queue, order, user=user, model=version.model, subject=version, wake=wake)
    Standing.objects.filter(version=version).update(rerun=job)
    return job


def _record(
    version: Version,
    action: Decision.Action,
    user: User,
    reason: str,
    job: Job | None,
    details: dict[str, object],
    remark: str = "",
) -> Decision:
    details = {**details, "ticks": list(version.ticks.values_list("test_id", "key", "user__username"))}
    decision = Decision.objects.create(
        version=version, action=action, user=user, reason=reason, job=job, details_json=to_json(details)
    )
    log.append(
        action.label.lower(),
        f"{user} {action.label.lower()} version {version.number}.{remark} Reason: {reason}",
        user=user,
        version=version,
        details={"reason": reason, **details},
        seals=[decision],
    )
    announce(events.decided, decision=decision)
    return decision
