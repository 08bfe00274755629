"""Moving the production pointer, and all that follows from it. Callers hold the model's lock."""

from collections.abc import Collection

from django.utils import timezone

from calibration import selectors
from calibration.models import Job, MarketingModel, OpenRequest, ProductionChange, Standing, User, Version
from calibration.orders import Order
from calibration.services import jobs, log, placement

FALLBACK_CODE = "PSIS_UNRELIABLE"
REQUEST_TEXTS = {
    OpenRequest.Kind.REFIT: (
        "'{}' was updated approximately. Export its prior, refit the model in your own tool, and upload the result "
        "under the same name."
    ),
    OpenRequest.Kind.EXPORT: (
        "A test contradicts the table for '{}'. Ask the vendor for the curve's parameters or draws, and upload them "
        "under the same name."
    ),
}


def publish(model: MarketingModel, version: Version, cause: ProductionChange.Cause, user: User | None) -> None:
    assert version.parent_id == model.production_id, "only a child of production can take its place"
    if model.production:
        set_status(model.production, Standing.Status.SUPERSEDED)
    _point_at(model, version, cause, user)
    placement.place_tests(model, version)
    if _calls_for_refit(version):
        jobs.submit(Job.Kind.REFIT, Job.Queue.REFIT, Order(), user=None, model=model)


def revert(model: MarketingModel, version: Version, rejected: Collection[str], user: User, reason: str) -> None:
    """Reject a provisional version, or roll production back to its parent."""
    set_status(version, Standing.Status.REVERTED)
    if version.pk == model.production_id:
        assert version.parent is not None
        _point_at(model, version.parent, ProductionChange.Cause.ROLLED_BACK, user)
    placement.place_tests(model, version, rejected, f"Rejected by {user}: {reason}")


def set_status(version: Version, status: Standing.Status) -> None:
    Standing.objects.filter(version=version).update(status=status)
    version.standing.status = status


def _point_at(model: MarketingModel, version: Version, cause: ProductionChange.Cause, user: User | None) -> None:
    previous = model.production
    set_status(version, Standing.Status.PRODUCTION)
    model.production = version
    model.save(update_fields=["production"])
    change = ProductionChange.objects.create(model=model, version=version, cause=cause, at=timezone.now())
    _update_requests(model, version)
    log.append(
        "production_changed",
        f"Version {version.number} is in production: {cause.label.lower()}.",
        user=user,
        version=version,
        details={"cause": cause.value, "previous": previous.number if previous else None},
        seals=[change],
    )


def _calls_for_refit(version: Version) -> bool:
    """Once for each fallback: a later version inherits `refit_pending`, but not the right to another refit."""
    if version.tier != "A" or not version.summary.refit_pending or version.kind == Version.Kind.REFIT:
        return False
    cycle = version.record.cycle
    return version.kind != Version.Kind.CYCLE or any(FALLBACK_CODE in t.notes for t in (cycle.tests if cycle else ()))


def _update_requests(model: MarketingModel, version: Version) -> None:
    needed = []
    for channel, figures in version.summary.channels.items():
        if version.tier != "A" and version.summary.refit_pending and figures.dependence == "per_channel":
            needed.append((OpenRequest.Kind.REFIT, channel))
        if not figures.trusted:
            needed.append((OpenRequest.Kind.EXPORT, channel))
    still_open = {(request.kind, request.channel): request.pk for request in selectors.open_requests(model)}
    met = [pk for key, pk in still_open.items() if key not in needed]
    OpenRequest.objects.filter(pk__in=met).update(closed_at=timezone.now())
    OpenRequest.objects.bulk_create(
        OpenRequest(model=model, version=version, kind=kind, channel=channel, text=REQUEST_TEXTS[kind].format(channel))
        for kind, channel in needed
        if (kind, channel) not in still_open
    )
