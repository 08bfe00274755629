"""One cycle: the checks in order, the routes, the post-check, and the record of them all."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from calibration.core.checks.accuracy import compare
from calibration.core.checks.base import Finding
from calibration.core.checks.contrary import contrary_move, direction
from calibration.core.cycle import overlap, routing
from calibration.core.cycle.case import Case
from calibration.core.cycle.flagging import flag_conflicts
from calibration.core.cycle.reporting import Side, reasons_of, result_of
from calibration.core.cycle.screening import predict_case, screen, with_declared_figures
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.mmm.response import channel_totals
from calibration.core.options import CycleOptions, Run
from calibration.core.record import CategoryMove, Conflict, CycleRecord, PostCheck, Reason
from calibration.core.state import State
from calibration.core.summary import channel_figures, draw_weights

# A refit reads a far test through its heavy tails, as even a few reweighted draws do and the normal update does not.
PREVIEW_ESS = 50.0


def run_cycle(state: State, tests: Sequence[Experiment], options: CycleOptions, run: Run) -> tuple[State, CycleRecord]:
    """The new version and its record. With no `reasons` in the record, it may be published at once."""
    return _cycle(state, tests, options, run, thorough=True)


def preview(state: State, tests: Sequence[Experiment], options: CycleOptions, run: Run) -> CycleRecord:
    """Roughly what a cycle would give, in a moment: reweighting stands in for any refit."""
    if state.tier == "A":
        run = dataclasses.replace(run, policy=replace(run.policy, min_ess=min(run.policy.min_ess, PREVIEW_ESS)))
    return _cycle(state, tests, options, run, thorough=False)[1]


def dry_run(state: State, tests: Sequence[Experiment], options: CycleOptions, run: Run) -> CycleRecord:
    """Checks 0 to 4, and the route that each test would try first."""
    parent = _side(state)
    cases, conflict = _check(parent, tests, options, run, may_refit=False)
    for case in _live(cases):
        case.stopped = "attached" if case.route == "R6" else None
    _label_applied(cases, options, run)
    return _record(parent, None, cases, conflict, PostCheck("not_run", "A dry run makes no version."), options, run)


def run_queued_refit(state: State, run: Run) -> tuple[State, CycleRecord]:
    """Replace approximate updates by a real fit of everything that the version has absorbed."""
    if state.tier != "A":
        raise InputError(
            f"A Tier {state.tier} model cannot be refitted here. Export the prior and refit it in its tool."
        )
    routed = routing.refit(state, (), run)
    if routed.state is state:
        failures = dict.fromkeys(a.text for verdict in routed.verdicts.values() for a in verdict.attempts)
        raise InputError(f"The refit failed, so the approximate version stands. {' '.join(failures)}")

    # Whether a ROAS moved against its test is judged from the draws as they were before that test.
    model, draws = state.curves()
    fit = state.fit or draws
    totals = channel_totals(model, fit.values, run.policy.marginal_step)
    origin, child = _side(replace(state, draws=fit, totals=totals, fitted=None, per_channel=())), _side(routed.state)
    cases = []
    for entry in (entry for entry in state.absorbed if entry.test.test_id in routed.verdicts):
        case = Case(entry.test, flagged=entry.vague is not None, vague=entry.vague)
        predict_case(case, origin.state, origin.weights, run.policy)
        routing.take_verdict(case, routed.verdicts[entry.test.test_id])
        case.enter("5", routing.route_finding(case))
        cases.append(case)
    post_check, child = _post_check(origin, child, cases, run)
    record = _record(origin, child, cases, Conflict("single", 0), post_check, CycleOptions(), run, routed.categories)
    return child.state, replace(record, channels_before=channel_figures(state, run.policy))


def _cycle(
    state: State, tests: Sequence[Experiment], options: CycleOptions, run: Run, thorough: bool
) -> tuple[State, CycleRecord]:
    parent = _side(state)
    cases, conflict = _check(parent, tests, options, run, may_refit=thorough)
    routed, categories = routing.apply_routes(state, parent.weights, _live(cases), run, may_refit=thorough)
    child = _side(with_declared_figures(_with_lost_trust(routed, cases), cases))
    _label_applied(cases, options, run)
    if not _live(cases):
        post_check = PostCheck("not_run", "No test changed the model.")
    elif not thorough:
        post_check = PostCheck("not_run", "A preview has no post-check.")
    else:
        post_check, child = _post_check(parent, child, _live(cases), run)
    return child.state, _record(parent, child, cases, conflict, post_check, options, run, categories)


def _side(state: State) -> Side:
    return Side(state, draw_weights(state))


def _with_lost_trust(state: State, cases: Sequence[Case]) -> State:
    contradicted = [case.test.channels[0] for case in cases if case.has_note("TABLE_CONTRADICTED")]
    return replace(state, distrusted=tuple(dict.fromkeys((*state.distrusted, *contradicted))))


def _live(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if not case.stopped]


def _check(
    parent: Side, tests: Sequence[Experiment], options: CycleOptions, run: Run, may_refit: bool
) -> tuple[list[Case], Conflict]:
    cases = screen(parent.state, parent.weights, tests, options, run)
    live = _live(cases)
    for case in live:
        routing.choose_route(case, parent.state, options)
        if case.belief is None:
            case.enter("4", Finding("not_run", "The model has no prediction for a channel that it lacks."))
        else:
            overlap.plan_window(case, parent.state, parent.weights, options, run)
    unmuted = {}
    if live:
        overlap.guard_joint_rows(live, parent.state, parent.weights, run)
        unmuted = overlap.beliefs_after_excision(live, parent.state, run, may_refit)
    return cases, flag_conflicts(live, parent.weights, unmuted, options.procedure, run.policy)


def _label_applied(cases: Sequence[Case], options: CycleOptions, run: Run) -> None:
    for case in _live(cases):
        case.enter("0", overlap.window_finding(case, options))
        case.notes += routing.pilot_notes(case, run.policy)


def _post_check(parent: Side, child: Side, applied: Sequence[Case], run: Run) -> tuple[PostCheck, Side]:
    run.progress("Checking the new version", 0.0)
    post_check, scored = compare(parent.state, child.state, run.policy)
    before, after = (channel_figures(side.state, run.policy) for side in (parent, child))
    directions = [(case.test, direction(case.test, case.belief.mean)) for case in applied if case.belief]
    for case in applied:
        case.enter("6", Finding(post_check.status, post_check.text))
        for channel in case.test.channels if case.belief else ():
            ways = [way for test, way in directions if channel in test.channels]
            if note := contrary_move(channel, ways, before, after, run.policy):
                case.enter("6", Finding("failed", note.text, (note,)))
    return post_check, Side(scored, child.weights)


def _record(
    parent: Side,
    child: Side | None,
    cases: Sequence[Case],
    conflict: Conflict,
    post_check: PostCheck,
    options: CycleOptions,
    run: Run,
    categories: tuple[CategoryMove, ...] = (),
) -> CycleRecord:
    run.progress("Writing the record", 0.0)
    known = {test.test_id: test for test in (*(e.test for e in parent.state.absorbed), *(c.test for c in cases))}
    degraded = (Reason("ACCURACY_DEGRADED", post_check.text),) if post_check.status == "failed" else ()
    before = channel_figures(parent.state, run.policy)
    return CycleRecord(
        conflict=conflict,
        tests=tuple(result_of(case, list(known.values()), parent, child, run.policy) for case in cases),
        reasons=reasons_of(cases) + degraded,
        post_check=post_check,
        channels_before=before,
        channels_after=channel_figures(child.state, run.policy) if child else before,
        categories=categories,
        options=options,
        policy=run.policy,
        registry=run.registry,
        seed=run.seed,
    )
