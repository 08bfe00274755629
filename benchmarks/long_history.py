"""The demo store, grown to any number of records by copying its flagged cycle. The copies' log does not verify."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max, Model

from calibration import selectors
from calibration.core.planning.design import Design
from calibration.models import (
    Job,
    LiftTest,
    LogEntry,
    MarketingModel,
    ProductionChange,
    Record,
    Role,
    Standing,
    User,
    Version,
    VersionTest,
)
from calibration.services.plans import save_plan
from reviews import demo
from reviews.models import Decision

OTHER_MODELS = 40
ONE_IN_REVIEW = 50
BATCH = 2000
WHOLE_RECORDS = 400  # the newest; older copies go without their 30 kB of JSON, which no list may read


def seed() -> tuple[User, Version]:
    """Returns a lead, and the flagged version that waits for them."""
    users = {role: User.objects.create(username=f"demo-{role}", role=role, is_superuser=True) for role in Role.values}
    demo.seed(users)
    model = MarketingModel.objects.get(name=demo.BRAND)
    head = selectors.production_of(model)
    assert head.facts.training_dates
    design = Design(channel="tv", change=-0.3, start=head.facts.training_dates[1] + timedelta(1), weeks=6, se=1e5)
    save_plan(model, head, design, "tv-cut", users[Role.ANALYST])
    for index in range(OTHER_MODELS):
        other = MarketingModel.objects.create(name=f"Client {index}")
        other.production = _copy(head, model_id=other.pk, number=1, parent_id=None)
        other.production.save()
        Standing.objects.create(version=other.production, model=other, status=Standing.Status.PRODUCTION)
        other.save()
    return users[Role.LEAD], model.versions.get(standing__status=Standing.Status.PROVISIONAL)


def _copy(row: Model, **changes: Any) -> Any:
    values = {field.attname: getattr(row, field.attname) for field in row._meta.fields if not field.primary_key}
    return type(row)(**values | changes)


@transaction.atomic
def grow(flagged: Version, records: int) -> None:
    """Half of the copies join the flagged version's own model, each with a test, a job, a decision and a log entry."""
    others = list(MarketingModel.objects.filter(name__startswith="Client"))
    last = dict(Version.objects.values_list("model").annotate(Max("number")))
    for start in range(Version.objects.count(), records, BATCH):
        versions = []
        for index in range(start, min(start + BATCH, records)):
            model = others[index // 2 % OTHER_MODELS] if index % 2 else flagged.model
            last[model.pk] += 1
            versions.append(_copy(flagged, model_id=model.pk, number=last[model.pk], parent_id=model.production_id))
        _surround(flagged, Version.objects.bulk_create(versions), whole_from=records - WHOLE_RECORDS - start)


def _surround(flagged: Version, versions: list[Version], whole_from: int) -> None:
    use, entry = flagged.test_uses.filter(flagged=True)[0], flagged.log.all()[0]
    decision, change = Decision.objects.all()[0], ProductionChange.objects.all()[0]
    assert use.lift_test
    tests = LiftTest.objects.bulk_create(
        _copy(use.lift_test, model_id=v.model_id, test_id=f"test-{v.pk}", status="rejected", status_version_id=v.pk)
        for v in versions
    )
    sequence = LogEntry.objects.aggregate(last=Max("sequence"))["last"] + 1
    rows: list[Model] = []
    for index, (version, test) in enumerate(zip(versions, tests, strict=True)):
        of_it = {"model_id": version.model_id, "version_id": version.pk}
        status = "provisional" if version.pk % ONE_IN_REVIEW == 0 else "reverted"
        slimmed = {} if index >= whole_from else {"cycle_json": "null", "budget_json": "null", "inputs_json": "{}"}
        rows += [
            _copy(flagged.record, version_id=version.pk, **slimmed),
            _copy(flagged.standing, status=status, **of_it),
            _copy(use, version_id=version.pk, lift_test_id=test.pk, test_id=test.test_id),
            _copy(flagged.job, **of_it),
            _copy(decision, version_id=version.pk),
            _copy(change, **of_it),
            _copy(entry, sequence=sequence + index, hash=f"{sequence + index:064x}", **of_it),
        ]
    for table in (Record, Standing, VersionTest, Job, Decision, ProductionChange, LogEntry):
        table._default_manager.bulk_create([row for row in rows if isinstance(row, table)])
