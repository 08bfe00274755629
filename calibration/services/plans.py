"""Planned tests: a design is forecast, locked, and later held against its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from msgspec.structs import replace

from calibration import access, selectors, storage
from calibration.core.base import Note
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.planning.design import Design, Forecast, could_be_result_of, departures
from calibration.models import LiftTest, MarketingModel, PlannedTest, User, Version
from calibration.models.base import to_json
from calibration.services import log
from calibration.services.locks import lock_model

DEPARTURE, FOLLOWED = "PLAN_DEPARTURE", "PLAN_FOLLOWED"
MAX_ID_LENGTH = 200


@dataclass(frozen=True)
class Progress:
    """A plan and the result that has come in under its id."""

    plan: PlannedTest
    result: LiftTest | None
    departures: list[str]

    @property
    def status(self) -> str:
        return "awaited" if self.result is None else "departed" if self.departures else "followed"


def forecast_test(model: MarketingModel, version: Version, design: Design) -> Forecast:
    from calibration.core.planning.forecast import forecast  # loads the kernels, which pages do without

    return forecast(storage.load_state(version.state_hash), design, model.policy, model.registry)


def save_plan(model: MarketingModel, version: Version, design: Design, test_id: str, user: User | None) -> PlannedTest:
    access.require_role(user, *access.UPLOADERS)
    test_id = test_id.strip()
    if not 0 < len(test_id) <= MAX_ID_LENGTH or not test_id.isprintable():
        raise InputError(
            f"a planned test needs the id that its result will have: one line, up to {MAX_ID_LENGTH} characters."
        )
    expected = forecast_test(model, version, design)
    with transaction.atomic():
        lock_model(model)
        if model.planned_tests.filter(test_id=test_id).exists():
            raise InputError(f"'{test_id}' is already planned, and a locked design cannot change. Choose another id.")
        if LiftTest.objects.filter(model=model, test_id=test_id).exists():
            raise InputError(f"the result of '{test_id}' is already in, so it is too late to plan it.")
        plan = PlannedTest.objects.create(
            model=model,
            version=version,
            test_id=test_id,
            design_json=to_json(expected.design),
            forecast_json=to_json(expected),
            created_by=user,
        )
        text = f"Planned test {test_id}: {plan.design.channel} {design.change:+.0%}, {design.start} to {design.end}."
        log.append("test_planned", text, user=user, model=model, details={"test_id": test_id}, seals=[plan])
    return plan


def progress_of(model: MarketingModel, plans: Sequence[PlannedTest]) -> list[Progress]:
    arrived = selectors.current_tests(model).filter(test_id__in=[plan.test_id for plan in plans])
    results = {result.test_id: result for result in arrived}
    policy, registry = model.policy, model.registry
    return [
        Progress(plan, result, departures(plan.design, result.experiment, policy, registry) if result else [])
        for plan in plans
        for result in [results.get(plan.test_id)]
    ]


def check_against_plans(model: MarketingModel, experiments: Sequence[Experiment]) -> list[Experiment]:
    """Note on each result whether it kept to its plan. Another id does not get round a plan that awaits its result."""
    plans = {plan.test_id: plan for plan in model.planned_tests.all()}
    if not plans:
        return list(experiments)
    arrived = {test.test_id for test in experiments}
    arrived.update(
        selectors.current_tests(model)
        .filter(test_id__in=model.planned_tests.values("test_id"))
        .values_list("test_id", flat=True)
    )
    awaited = [plan for test_id, plan in plans.items() if test_id not in arrived]
    registry = model.registry

    checked = []
    for test in experiments:
        alike = (plan for plan in reversed(awaited) if could_be_result_of(plan.design, test, registry))
        plan = plans.get(test.test_id) or next(alike, None)
        notes = [note for note in test.notes if note.code not in (DEPARTURE, FOLLOWED)]
        checked.append(replace(test, notes=(*notes, _verdict(model, plan, test))) if plan else test)
    return checked


def _verdict(model: MarketingModel, plan: PlannedTest, test: Experiment) -> Note:
    locked = plan.created_at.date()
    late = ", after the flight began" if locked > test.start else ""
    design = f"the design locked as '{plan.test_id}' on {locked}{late}"
    if found := departures(plan.design, test, model.policy, model.registry):
        return Note(DEPARTURE, f"The test departs from {design}: {'; '.join(found)}.")
    return Note(FOLLOWED, f"The test kept to {design}.")
