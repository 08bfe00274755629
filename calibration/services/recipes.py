"""What a job will compute, read off the database as it is now. Nothing here loads draws."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from msgspec import structs

from calibration import selectors, storage
from calibration.core.errors import InputError, unknown
from calibration.core.experiment import Experiment
from calibration.core.options import Adjustment, CycleOptions
from calibration.core.record import ImportRecord, Reason
from calibration.models import Job, LiftTest, MarketingModel, Version
from calibration.orders import Order, Upload
from calibration.services.plans import check_against_plans


class NothingToDo(Exception):
    """The need for the job has passed."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    kind: Version.Kind
    parent: Version | None
    upload: Upload | None = None
    contains: tuple[Experiment | str, ...] = ()
    admission: ImportRecord | None = None  # of a refresh that is run again, and need not be admitted twice
    start: str | None = None  # the hash of the state to start from; None until an upload is admitted
    tests: tuple[Experiment, ...] = ()
    rows: dict[str, LiftTest] = field(default_factory=dict)  # the library's rows for `tests` and `contains`
    options: CycleOptions = CycleOptions()  # noqa: RUF009
    reasons: tuple[Reason, ...] = ()  # for review, that the core cannot know of

    @property
    def seed(self) -> int:
        """The same work gets the same seed, so that it gives the same draws and they are stored once."""
        return self.parent.number if self.parent else 0


def for_job(job: Job, model: MarketingModel | None) -> Recipe:
    order = job.order
    if order.upload:
        return _upload(model, order.upload)
    assert model is not None
    if job.kind == Job.Kind.CYCLE:
        return for_cycle(model, order)
    if job.kind == Job.Kind.REFIT:
        if not selectors.production_of(model).summary.refit_pending:
            raise NothingToDo("Production no longer needs this refit.")
        return _refit(selectors.production_of(model))
    assert job.subject is not None
    if job.kind == Job.Kind.REVISE:
        return for_revision(job.subject, order.options)
    return for_confirmation(job.subject, selectors.production_of(model))


def for_cycle(model: MarketingModel, order: Order) -> Recipe:
    head = selectors.production_of(model)
    rows = _current(model, order.test_ids)
    if order.only_waiting:
        rows = {test_id: row for test_id, row in rows.items() if row.status == LiftTest.Status.WAITING}
        if not rows:
            raise InputError("The tests that were waiting have since been taken by another cycle, or withdrawn.")
    elif missing := [test_id for test_id in order.test_ids if test_id not in rows]:
        known = list(selectors.current_tests(model).values_list("test_id", flat=True))
        raise InputError(*(unknown("test", test_id, known) for test_id in missing))
    absorbed = [test_id for test_id in rows if test_id in head.summary.absorbed_tests]
    if absorbed and (not order.only_waiting or len(absorbed) == len(rows)):
        raise InputError(
            *(f"Test '{id_}' is already inside version {head.number}; it counts once." for id_ in absorbed)
        )
    _check_adjusted(order.options, rows)
    reasons = tuple(filter(None, map(_second_hearing, rows.values())))
    return replace(_cycle(head, rows | _declared_beside(head, rows), order.options), reasons=reasons)


def _declared_beside(head: Version, rows: dict[str, LiftTest]) -> dict[str, LiftTest]:
    """Tests that production knows only by id, and that these may be copies of. The cycle needs their figures."""
    flights = [row.experiment for row in rows.values()]
    beside = {
        test_id: row
        for test_id, row in _current(head.model, head.summary.absorbed_tests).items()
        if any(flight.start <= row.experiment.end and row.experiment.start <= flight.end for flight in flights)
    }
    with_figures = _held_by(head, beside) if beside else {}
    return {test_id: row for test_id, row in beside.items() if test_id not in with_figures}


def for_revision(version: Version, options: CycleOptions) -> Recipe:
    cycle, parent = version.record.cycle, version.parent
    if cycle is None or parent is None or version.kind == Version.Kind.REFIT:
        raise InputError(f"Version {version.number} applied no test, so there is nothing to revise. Confirm or revert.")
    _check_adjusted(options, [test.test_id for test in cycle.tests])
    return _again(version, parent, options)


def for_confirmation(version: Version, head: Version) -> Recipe:
    """The confirmed version's work, done again on the production that has come since."""
    from calibration.core.rerun import carry_over

    check_still_stands(version)
    if version.kind == Version.Kind.REFIT:
        if not head.summary.refit_pending:
            raise InputError(f"Production is now version {head.number}, which needs no refit. Revert this version.")
        return _refit(head)
    cycle = version.record.cycle
    recipe = _again(version, head, carry_over(cycle) if cycle else CycleOptions())
    if recipe.upload:
        return recipe
    rows = {test_id: row for test_id, row in recipe.rows.items() if test_id not in head.summary.absorbed_tests}
    if not rows:
        raise InputError(f"Production is now version {head.number}, which holds these tests already. Revert this one.")
    reasons = tuple(reason for reason in recipe.reasons if reason.test_id in rows)
    return replace(_cycle(head, rows | _declared_beside(head, rows), recipe.options), reasons=reasons)


def check_still_stands(version: Version) -> None:
    """A lead may not confirm figures that their author has taken back."""
    retired = LiftTest.objects.filter(
        uses__version=version, uses__disposition="applied", uses__absorbed=True, retired_at__isnull=False
    )
    if version.kind != Version.Kind.REFIT and (row := retired.first()):
        raise InputError(
            f"Test '{row.test_id}' was {row.status} after version {version.number} applied it. "
            "Revise the version to run it on the tests as they are now, or revert it."
        )


def _current(model: MarketingModel, test_ids: Iterable[str]) -> dict[str, LiftTest]:
    return {row.test_id: row for row in selectors.current_tests(model).filter(test_id__in=list(test_ids))}


def _check_adjusted(options: CycleOptions, test_ids: Iterable[str]) -> None:
    known = list(test_ids)
    if strangers := [test_id for test_id in options.adjustments if test_id not in known]:
        raise InputError(*(unknown("test", test_id, known) for test_id in strangers))


def _adjusting(options: CycleOptions, adjustments: dict[str, Adjustment], test_ids: Collection[str]) -> CycleOptions:
    """The options with those of `adjustments` whose tests are still in the cycle."""
    return structs.replace(options, adjustments={id_: kept for id_, kept in adjustments.items() if id_ in test_ids})


def _second_hearing(row: LiftTest) -> Reason | None:
    """Running a test again must not get it past the lead who has it, or who turned it down."""
    if row.status == LiftTest.Status.REJECTED:
        return Reason("REJECTED_BEFORE", f"A lead rejected test '{row.test_id}' earlier.", row.test_id)
    if row.status == LiftTest.Status.IN_REVIEW:
        return Reason("ALREADY_IN_REVIEW", f"Test '{row.test_id}' is also in review in another version.", row.test_id)
    return None


def _cycle(parent: Version, rows: dict[str, LiftTest], options: CycleOptions) -> Recipe:
    tests = check_against_plans(parent.model, [row.experiment for row in rows.values()])
    options = _adjusting(options, options.adjustments, rows)
    return Recipe(
        kind=Version.Kind.CYCLE, parent=parent, start=parent.state_hash, tests=tuple(tests), rows=rows, options=options
    )


def _refit(parent: Version) -> Recipe:
    return Recipe(kind=Version.Kind.REFIT, parent=parent, start=parent.state_hash)


def _again(version: Version, parent: Version, options: CycleOptions) -> Recipe:
    record = version.record
    if record.inputs.upload:
        return replace(
            _refresh(parent, record.inputs.upload, options),
            contains=record.inputs.contains,
            admission=record.admission,
            start=record.inputs.start,
        )
    rows = _current(version.model, (test.test_id for test in record.inputs.tests))
    if not rows:
        raise InputError(f"Every test of version {version.number} has been withdrawn. Revert it.")
    rejected_since = (row for row in rows.values() if row.status == LiftTest.Status.REJECTED)
    return replace(_cycle(parent, rows, options), reasons=tuple(filter(None, map(_second_hearing, rejected_since))))


def _upload(model: MarketingModel | None, upload: Upload) -> Recipe:
    if model is None:
        return Recipe(kind=Version.Kind.IMPORT, parent=None, upload=upload, contains=upload.contains)
    return _refresh(selectors.production_of(model), upload, CycleOptions())


def _refresh(parent: Version, upload: Upload, options: CycleOptions) -> Recipe:
    """The upload, with the parent's other tests applied to it again, each as its lead left it."""
    inside = {*upload.contains, *upload.lists}
    uses = {use.test_id: use for use in parent.test_uses.filter(absorbed=True)}
    rows = _current(parent.model, [*uses, *inside])
    known = {test_id: row.experiment for test_id, row in rows.items()}
    if unlisted := [test_id for test_id, use in uses.items() if not use.lift_test_id and test_id not in rows]:
        known |= _held_by(parent, unlisted)
    again = [test_id for test_id in known if test_id not in inside]
    adjustments: dict[str, Adjustment] = {test_id: uses[test_id].adjustment for test_id in again}
    reasons = [Reason("REFRESH", f"A new upload would replace the model behind version {parent.number}.")]
    for test_id in uses:
        if test_id not in inside and test_id not in known:
            why = "it was withdrawn" if uses[test_id].lift_test_id else "its result was never uploaded"
            reasons.append(Reason("TEST_NOT_CARRIED", f"Test '{test_id}' is not applied again: {why}.", test_id))
    for test_id in upload.contains:
        if test_id not in uses and test_id not in known:
            text = f"The upload is said to hold '{test_id}', which is no test that we know. Check its spelling."
            reasons.append(Reason("UNKNOWN_DECLARED_TEST", text, test_id))
    return Recipe(
        kind=Version.Kind.REFRESH,
        parent=parent,
        upload=upload,
        contains=tuple(known.get(test_id, test_id) for test_id in upload.contains),
        tests=tuple(known[test_id] for test_id in again),
        rows=rows,
        options=_adjusting(options, adjustments | options.adjustments, again),
        reasons=tuple(reasons),
    )


def _held_by(version: Version, test_ids: Collection[str]) -> dict[str, Experiment]:
    """Tests that came inside a bundle are in the state alone."""
    absorbed = storage.load_absorbed(version.state_hash)
    return {entry.test.test_id: entry.test for entry in absorbed if entry.test.test_id in test_ids}
