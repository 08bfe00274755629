"""Check 5: offer each test to its route, and on to the next one that can take it."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from calibration.core.base import Array, Note, Route
from calibration.core.checks.base import Finding
from calibration.core.cycle.case import REFIT_ROUTES, Case
from calibration.core.cycle.overlap import leave_joint
from calibration.core.options import CycleOptions, Run
from calibration.core.policy import Policy
from calibration.core.record import Attempt, CategoryMove
from calibration.core.routes.base import Routed, RouteFunction, Verdict
from calibration.core.routes.curve_adjust import adjust_curves
from calibration.core.routes.reweight import reweight
from calibration.core.state import Absorbed, State


def choose_route(case: Case, state: State, options: CycleOptions) -> None:
    """The route asked for, or the tier's default, or else the next that the model allows."""
    without_refit: Route = "R4" if state.has_joint_draws else "R5"
    route = case.adjustment.route or options.route or ("R2" if state.tier == "A" else without_refit)
    if case.belief is None:  # a channel that the model lacks speaks only through its category
        route = "R6" if route == "R6" else "R3"
    if route in REFIT_ROUTES and state.tier != "A":
        case.attempts.append(Attempt(route, False, "It needs a model that we can refit (Tier A)."))
        route = "R4"
    if route == "R4" and not state.has_joint_draws:
        case.attempts.append(Attempt(route, False, "It needs joint draws, and the model has only point estimates."))
        route = "R5"
    case.route = route


def refit(state: State, entries: Sequence[Absorbed], run: Run) -> Routed:
    """R1 to R3. The engine is loaded only by cycles that need it."""
    from calibration.core.routes import refit as engine_routes

    return engine_routes.refit(state, entries, run)


def apply_routes(
    parent: State, weights: Array, cases: Sequence[Case], run: Run, may_refit: bool
) -> tuple[State, tuple[CategoryMove, ...]]:
    """One refit for R1 to R3, then R4, then R5. What none of them takes is left to R6."""
    refitted = _offer(parent, cases, REFIT_ROUTES, refit, run) if may_refit else Routed(parent, {})
    for case in cases:
        if case.route in REFIT_ROUTES and case.absorbed is None:
            case.route = "R6" if case.belief is None else "R4"
            leave_joint(case, parent, weights, run, "no refit took it")
    run.progress("Applying the tests", 0.0)
    same_draws = refitted.state.draws is parent.draws
    known = {case.test.test_id: case.belief.theta for case in cases if same_draws and case.belief}
    state = _offer(refitted.state, cases, ("R4",), partial(reweight, known=known), run).state
    state = _offer(state, cases, ("R5",), adjust_curves, run).state
    for case in cases:
        if case.absorbed is None:
            case.route, case.stopped, case.excision = "R6", "attached", None
            case.attempts.append(Attempt("R6", True, "The test is kept beside the model, which it does not change."))
        case.enter("5", route_finding(case))
    order = {case.test.test_id: index for index, case in enumerate(cases)}
    in_upload_order = sorted(state.absorbed, key=lambda entry: order.get(entry.test.test_id, -1))
    return replace(state, absorbed=tuple(in_upload_order)), refitted.categories


def _offer(state: State, cases: Sequence[Case], routes: tuple[str, ...], route: RouteFunction, run: Run) -> Routed:
    offered = [case for case in cases if case.route in routes and case.absorbed is None]
    if not offered:
        return Routed(state, {})
    routed = route(state, [case.entry for case in offered], run)
    for case in offered:
        take_verdict(case, routed.verdicts[case.test.test_id])
    return routed


def take_verdict(case: Case, verdict: Verdict) -> None:
    case.attempts += verdict.attempts
    case.notes += verdict.findings
    if verdict.absorbed is not None:
        case.absorbed, case.experiment_weight = verdict.absorbed, verdict.experiment_weight
        case.route, case.excision = verdict.absorbed.route or case.route, verdict.absorbed.excision


def route_finding(case: Case) -> Finding:
    text = " ".join(f"{attempt.route}: {attempt.text}" for attempt in case.attempts)
    failed = list(dict.fromkeys(attempt.route for attempt in case.attempts if not attempt.passed))
    if not failed:
        return Finding("passed" if case.absorbed else "not_run", text)
    fallback = Note("G-CAL-05", f"{' and '.join(failed)} could not take the test as asked; it ends on {case.route}.")
    return Finding("labelled" if case.absorbed else "failed", text, () if case.has_note("G-CAL-05") else (fallback,))


def pilot_notes(case: Case, policy: Policy) -> list[Note]:
    used = {"interval_lift": case.test.quantity == "INTERVAL_LIFT", "R5": case.route == "R5"}
    names = {"interval_lift": "Interval lift", "R5": "Curve adjustment (R5)"}
    return [Note("PILOT_METHOD", f"{names[pilot]} is a pilot method.") for pilot in policy.pilot_methods if used[pilot]]
