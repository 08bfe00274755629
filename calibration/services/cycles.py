"""Asking for a calibration cycle, or trying one without storing anything."""

from collections.abc import Sequence

from django.db import transaction

from calibration import access, selectors, storage
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.options import CycleOptions
from calibration.core.record import CycleRecord
from calibration.models import Job, MarketingModel, Role, User
from calibration.orders import Order
from calibration.services import computing, jobs, recipes
from calibration.services.locks import lock_model
from calibration.services.plans import check_against_plans

MOST_TESTS = 1000
DEFAULT_OPTIONS = CycleOptions()


@transaction.atomic
def request_cycle(
    model: MarketingModel,
    *,
    user: User | None,
    test_ids: Sequence[str] = (),
    options: CycleOptions = DEFAULT_OPTIONS,
    wake: bool = True,
) -> Job:
    """With no ids it takes the tests that no cycle has taken."""
    access.require_role(user, *((Role.LEAD,) if options.adjustments else access.UPLOADERS))
    model = lock_model(model)
    order = _order(model, test_ids, options)
    recipes.for_cycle(model, order)  # refuse now what the job would refuse later
    queue = jobs.queue_for(selectors.production_of(model).tier, options.route)
    return jobs.submit(Job.Kind.CYCLE, queue, order, user=user, model=model, wake=wake)


@transaction.atomic
def request_refit(model: MarketingModel, *, user: User | None, wake: bool = True) -> Job:
    """The refit that a fallback queues by itself, asked for again after it failed or was reverted."""
    access.require_role(user, *access.UPLOADERS)
    head = selectors.production_of(lock_model(model))
    if head.tier != "A" or not head.summary.refit_pending:
        raise InputError(f"Version {head.number} has no approximate update that we could refit.")
    under_way = selectors.active_jobs(model).filter(kind=Job.Kind.REFIT).first()
    return under_way or jobs.submit(Job.Kind.REFIT, Job.Queue.REFIT, Order(), user=user, model=model, wake=wake)


def dry_run(
    model: MarketingModel, test_ids: Sequence[str] = (), options: CycleOptions = DEFAULT_OPTIONS
) -> CycleRecord:
    return dry_run_on(model, recipes.for_cycle(model, _order(model, test_ids, options)).tests, options)


def dry_run_on(
    model: MarketingModel, tests: Sequence[Experiment], options: CycleOptions = DEFAULT_OPTIONS
) -> CycleRecord:
    """Checks 0 to 4 against production, and the route that would be tried. The tests need not be stored."""
    from calibration.core import pipeline

    _check_count(len(tests))
    head = selectors.production_of(model)
    run = computing.run_for(model, head.number)
    return pipeline.dry_run(storage.load_state(head.state_hash), check_against_plans(model, tests), options, run)


def _order(model: MarketingModel, test_ids: Sequence[str], options: CycleOptions) -> Order:
    chosen = tuple(dict.fromkeys(test_ids or selectors.waiting_tests(model).values_list("test_id", flat=True)))
    if not chosen:
        raise InputError(f"No test is waiting for '{model.name}'. Upload a result, or name a test to run again.")
    if any("\0" in test_id for test_id in chosen):
        raise InputError("A test's id cannot hold a null character.")
    _check_count(len(chosen))
    return Order(test_ids=chosen, only_waiting=not test_ids, options=options)


def _check_count(count: int) -> None:
    if count > MOST_TESTS:
        raise InputError(f"A cycle takes at most {MOST_TESTS:,} tests, not {count:,}. Choose some of them.")
