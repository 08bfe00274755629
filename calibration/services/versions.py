"""Turning a result into a version: its files first, then its rows and log entry in one transaction."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
from msgspec import structs

from calibration import events, selectors, storage
from calibration.core.options import Adjustment, Run
from calibration.core.record import CycleRecord, ModelFacts, Reason
from calibration.models import Job, LiftTest, MarketingModel, ProductionChange, Record, Standing, Version, VersionTest
from calibration.models.base import to_json
from calibration.orders import Inputs, Summary
from calibration.services import imports, log, placement, production
from calibration.services.computing import Result, library_versions
from calibration.services.recipes import Recipe


@dataclass(frozen=True)
class Draft:
    """Rows that are ready to be stored, whose files are stored already."""

    recipe: Recipe
    version: Version
    record: Record


def draft(recipe: Recipe, result: Result, run: Run) -> Draft:
    """All the slow work that is left, done before any lock is taken."""
    from calibration.core.planning.budget import budget_impact
    from calibration.core.planning.response import response_table
    from calibration.core.summary import facts_of

    state, parent = result.state, recipe.parent
    run.progress("Working out the effect on the budget", 0)
    response = response_table(state)
    budget = budget_impact(selectors.version_response(parent), response, run.policy.budget_bound) if parent else None
    run.progress("Storing the version", 0)
    version = Version(
        parent=parent,
        kind=recipe.kind,
        tier=state.tier,
        state_hash=storage.save_state(state),
        response_hash=storage.save(response),
        summary_json=_checked_json(_summary(result, parent)),
        facts_json=_checked_json(facts_of(state)),
    )
    inputs = Inputs(
        seed=run.seed,
        libraries=library_versions(),
        policy=run.policy,
        registry=run.registry,
        options=recipe.options,
        upload=imports.kept(recipe.upload) if recipe.upload else None,
        contains=recipe.contains,
        start=recipe.start or (storage.save_state(result.start) if result.cycle else version.state_hash),
        tests=recipe.tests,
    )
    record = Record(
        admission_json=_checked_json(result.admission),
        cycle_json=_checked_json(result.cycle),
        reasons_json=to_json(_reasons(recipe, result)),
        budget_json=_checked_json(budget),
        inputs_json=_checked_json(inputs),
    )
    return Draft(recipe, version, record)


def store(draft: Draft, model: MarketingModel, job: Job) -> Version:
    """Call it in a transaction that holds the model's lock."""
    version, record = draft.version, draft.record
    version.model = model
    version.number = selectors.last_number(model) + 1
    version.replaces = job.subject
    version.created_by = job.requested_by
    version.save(force_insert=True)
    record.version = version
    record.save(force_insert=True)
    uses = VersionTest.objects.bulk_create(_test_uses(draft))
    to_review = _reasons_to_review(record, job)
    _open_standing(version, to_review, job)
    upload = record.inputs.upload
    log.append(
        "version_created",
        _describe(draft),
        user=job.requested_by,
        version=version,
        details={"kind": version.kind, "reasons": [reason.code for reason in record.reasons]},
        seals=[version, record, *uses],
        states=list(dict.fromkeys([version.state_hash, record.inputs.start, *([upload.imported] if upload else [])])),
        files=[version.response_hash],
    )
    if job.subject:
        revised = job.kind == Job.Kind.REVISE
        production.set_status(job.subject, Standing.Status.REVISED if revised else Standing.Status.SUPERSEDED)
    if to_review:
        placement.place_tests(model, version)
        events.announce(events.review_needed, version=version)
    elif job.kind == Job.Kind.CONFIRM:
        production.publish(model, version, ProductionChange.Cause.CONFIRMED, job.requested_by)
    else:
        production.publish(model, version, ProductionChange.Cause.PUBLISHED, job.requested_by)
    return version


def _checked_json(value: object) -> str:
    """JSON has no NaN. A record that holds one must fail now, not on every page that opens it later."""
    text = to_json(value)
    msgspec.json.decode(text, type=type(value))
    return text


def _summary(result: Result, parent: Version | None) -> Summary:
    admitted = result.admission or (parent.summary if parent else None)
    assert admitted is not None
    return Summary(
        channels=result.cycle.channels_after if result.cycle else admitted.channels,
        absorbed_tests=result.state.absorbed_ids,
        refit_pending=result.state.refit_pending,
        tier_reason=admitted.tier_reason,
        next_tier=admitted.next_tier,
        admitted_in=(parent.summary.admitted_in or parent.number) if parent and not result.admission else None,
    )


def _reasons(recipe: Recipe, result: Result) -> list[Reason]:
    reasons = [*recipe.reasons, *(result.cycle.reasons if result.cycle else ())]
    if recipe.kind == Version.Kind.CYCLE and result.cycle:
        reasons += _appeals(recipe, result.cycle)
    if recipe.upload and recipe.parent and result.admission:
        dropped = [test.test_id for test in recipe.tests if test.test_id not in result.state.absorbed_ids]
        text = "Test '{}' is in production, but is not applied to the new model."
        reasons += [Reason("TEST_NOT_CARRIED", text.format(test_id), test_id) for test_id in dropped]
        if (missing := len(recipe.parent.facts.embedded_tests) - len(result.admission.facts.embedded_tests)) > 0:
            text = f"The new file lacks {missing} of the lift tests that production's own file was fitted to."
            reasons.append(Reason("TEST_NOT_CARRIED", text))
        reasons += [Reason("REFRESH", text) for text in _differences(recipe.parent.facts, result.admission.facts)]
    return reasons


def _appeals(recipe: Recipe, cycle: CycleRecord) -> Iterator[Reason]:
    """Only a revision can override the granularity check, so a test that is run again and fails it goes to a lead."""
    for test in cycle.tests:
        if recipe.rows[test.test_id].status == LiftTest.Status.ATTACHED and any(
            entry.check == "3" and entry.status == "failed" for entry in test.checks
        ):
            text = f"Test '{test.test_id}' was run again, and is still only attached."
            yield Reason("ATTACHED_AGAIN", text, test.test_id)


def _differences(old: ModelFacts, new: ModelFacts) -> Iterator[str]:
    """Changes under which production's tests would be read differently, though each may still be applied."""
    if new.outcome.name.casefold() != old.outcome.name.casefold():
        yield f"The outcome is now '{new.outcome.name}', not '{old.outcome.name}'. Tests that name none are read as it."
    if old.currency and new.currency.casefold() != old.currency.casefold():
        yield f"Spend is now in {new.currency}, not {old.currency}. Tests that name no currency are not converted."
    if old.training_dates and new.training_dates and old.period_days == new.period_days == 7:
        before, now = (f"{facts[0]:%A}" for facts in (old.training_dates, new.training_dates))
        if before != now:
            yield f"Weeks now start on {now}, not {before}. Check whether the file's dates mark their start or end."


def _reasons_to_review(record: Record, job: Job) -> list[Reason]:
    """A revision always waits for a lead; a confirmation that was run again, only for what the lead has not seen."""
    if job.subject is None:
        return list(record.reasons)
    if job.kind == Job.Kind.REVISE:
        return [*record.reasons, Reason("REVISED", f"This is a lead's revision of version {job.subject.number}.")]

    from calibration.core.rerun import new_reasons

    old = job.subject.record
    cycle_reasons = record.cycle.reasons if record.cycle else ()
    seen = {(reason.code, reason.test_id) for reason in old.reasons}
    unseen = [r for r in record.reasons if r not in cycle_reasons and (r.code, r.test_id) not in seen]
    return [*unseen, *(new_reasons(old.cycle, record.cycle) if old.cycle and record.cycle else cycle_reasons)]


def _open_standing(version: Version, reasons: list[Reason], job: Job) -> None:
    budget, cycle = version.record.budget, version.record.cycle
    tests = cycle.tests if cycle else ()
    words = [version.model.name, *(word for test in tests for word in (test.test_id, *test.channels))]
    words += [word for reason in reasons for word in (reason.code, reason.text)]
    Standing.objects.create(
        version=version,
        model=version.model,
        status=Standing.Status.PROVISIONAL,
        assignee_id=job.subject.standing.assignee_id if job.subject else None,
        money_at_stake=(budget.at_stake or 0) if budget else 0,
        stake_unit=(budget.unit or budget.outcome) if budget and not budget.is_money else "",
        created_at=version.created_at,
        reasons_json=to_json(reasons),
        search_text="\n".join(words).casefold() if reasons else "",
    )


def _test_uses(draft: Draft) -> list[VersionTest]:
    recipe, version, cycle = draft.recipe, draft.version, draft.record.cycle
    held = {use.test_id: use for use in recipe.parent.test_uses.filter(absorbed=True)} if recipe.parent else {}
    absorbed = version.summary.absorbed_tests
    offered = {test.test_id for test in recipe.tests}
    taken = {test.test_id: test for test in cycle.tests if test.test_id in offered} if cycle else {}
    adjustments = _lasting_adjustments(cycle) if cycle and taken else {}
    uses = []
    for test_id in dict.fromkeys([*absorbed, *taken]):
        use = VersionTest(version=version, test_id=test_id, absorbed=test_id in absorbed)
        use.lift_test = recipe.rows.get(test_id)
        if test := taken.get(test_id):
            use.disposition, use.route, use.flagged = test.disposition, test.route or "", test.flagged
            use.adjustment_json = to_json(adjustments[test_id])
        if test_id in held and use.absorbed and use.disposition != "applied":
            use.lift_test_id = held[test_id].lift_test_id or use.lift_test_id
            use.adjustment_json = held[test_id].adjustment_json
        uses.append(use)
    return uses


def _lasting_adjustments(cycle: CycleRecord) -> dict[str, Adjustment]:
    """How each test entered, in a form that outlives its cycle's options."""
    from calibration.core.rerun import carry_over

    options = carry_over(cycle)
    adjustments = {test.test_id: options.adjustment(test.test_id) for test in cycle.tests}
    return {id_: structs.replace(kept, overlap=kept.overlap or options.overlap) for id_, kept in adjustments.items()}


def _describe(draft: Draft) -> str:
    version, recipe = draft.version, draft.recipe
    source = f"version {recipe.parent.number}" if recipe.parent else ""
    if recipe.upload:
        source = recipe.upload.label or "an upload"
    tests = f" with {', '.join(test.test_id for test in recipe.tests)}" if recipe.tests else ""
    return f"Version {version.number}: {version.get_kind_display().lower()} from {source}{tests}, Tier {version.tier}."
