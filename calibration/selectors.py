"""Reads that pages, the API and services share. None of them touches draws."""

from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import msgspec
from django.db.models import QuerySet

from calibration import access, storage
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.options import Adjustment
from calibration.core.record import ImportRecord
from calibration.models import Job, LiftTest, MarketingModel, OpenRequest, Record, Standing, Version

if TYPE_CHECKING:
    from calibration.core.planning.response import ResponseTable


def production_of(model: MarketingModel) -> Version:
    assert model.production is not None, "a model is created together with its first version"
    return model.production


def version_numbered(model: MarketingModel, number: int | None) -> Version:
    """Production if no number is given."""
    if number is None:
        return production_of(model)
    version = model.versions.select_related("standing").filter(number=number).first()
    if version is None:
        raise InputError(f"'{model.name}' has no version {number}; its last is {last_number(model)}.")
    return version


def last_number(model: MarketingModel) -> int:
    return model.versions.order_by("-number").values_list("number", flat=True).first() or 0


def admission_of(version: Version) -> ImportRecord:
    """The record of the upload that the version descends from."""
    number = version.summary.admitted_in or version.number
    records = Record.objects.filter(version__model=version.model_id, version__number=number)
    admission = records.only("admission_json").get().admission
    assert admission is not None
    return admission


def production_on(model: MarketingModel, when: datetime) -> Version | None:
    changes = model.production_changes.filter(at__lte=when).select_related("version")
    change = changes.order_by("-at", "-pk").first()
    return change.version if change else None


def review_queue(user: Any) -> QuerySet[Standing]:
    return access.visible_standings(user).filter(status=Standing.Status.PROVISIONAL, rerun=None)


def current_tests(model: MarketingModel) -> QuerySet[LiftTest]:
    return model.tests.filter(retired_at=None)


def waiting_tests(model: MarketingModel) -> QuerySet[LiftTest]:
    """What the next cycle takes. A correction stays behind while production holds the figures that it replaces."""
    outdated = retired_tests_in(production_of(model)).values("test_id")
    return model.tests.filter(status=LiftTest.Status.WAITING).exclude(test_id__in=outdated)


def retired_tests_in(version: Version) -> QuerySet[LiftTest]:
    """Tests that the version absorbed and that have since been corrected or withdrawn."""
    return LiftTest.objects.filter(uses__version=version, uses__absorbed=True, retired_at__isnull=False)


def versions_that_absorbed(lift_test: LiftTest) -> QuerySet[Version]:
    return Version.objects.filter(test_uses__lift_test=lift_test, test_uses__absorbed=True).order_by("number")


def latest_evidence(version: Version) -> dict[str, date]:
    """For each channel, the last flight day of the newest test that the version holds and that still stands."""
    registry = version.model.registry
    spelled = {channel.casefold(): channel for channel in version.summary.channels}
    latest: dict[str, date] = {}
    uses = version.test_uses.filter(absorbed=True, lift_test__isnull=False, lift_test__retired_at=None)
    for test_json, adjustment_json in uses.values_list("lift_test__experiment_json", "adjustment_json"):
        test = msgspec.json.decode(test_json, type=Experiment)
        for name in msgspec.json.decode(adjustment_json, type=Adjustment).channels or test.channels:
            channel = spelled.get(registry.resolve("channel", name).casefold(), name)
            latest[channel] = max(test.end, latest.get(channel, test.end))
    return latest


def open_requests(model: MarketingModel) -> QuerySet[OpenRequest]:
    return model.requests.filter(closed_at=None)


def active_jobs(model: MarketingModel) -> QuerySet[Job]:
    return Job.objects.filter(status__in=Job.ACTIVE, model_name=model.name)


def version_response(version: Version) -> "ResponseTable":
    from calibration.core.planning.response import ResponseTable  # which most commands have no need to load

    return storage.load(version.response_hash, ResponseTable)
