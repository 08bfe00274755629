"""R1 to R3: one refit for all of a cycle's tests, with every test that the version already holds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Note, Route
from calibration.core.checks.accuracy import compare
from calibration.core.engine.fitting import Fit, fit_model
from calibration.core.engine.levels import is_outsider
from calibration.core.options import Run
from calibration.core.record import Attempt
from calibration.core.routes.base import Routed, Verdict
from calibration.core.routes.pooling import category_moves, pooling_obstacle
from calibration.core.routes.prior import prior_obstacles
from calibration.core.state import Absorbed, State

APPROXIMATE_ROUTES = ("R4", "R5")
Attempts = dict[str, list[Attempt]]


def refit(state: State, entries: Sequence[Absorbed], run: Run) -> Routed:
    """With no entries this is the queued refit, which answers for the tests that entered by R4 or R5."""
    model, _ = state.curves()
    carried = [_as_refitted(entry) for entry in state.absorbed]
    queued = [new for new, old in zip(carried, state.absorbed, strict=True) if old.route in APPROXIMATE_ROUTES]
    attempts: Attempts = defaultdict(list)
    offered = _eligible(state, [_as_refitted(entry) for entry in entries], attempts, run)
    while offered or not entries:
        answering = offered if entries else queued
        fit = fit_model(model, [*carried, *offered], run, state.fit or state.draws)
        child, outcome = _judge(state, (*carried, *offered), fit, run)
        for entry in answering:
            attempts[entry.test.test_id].append(replace(outcome, route=entry.route))
        if child is not None:
            verdicts = _verdicts(entries or queued, answering, attempts, fit.experiment_weights)
            return Routed(child, verdicts, category_moves(state, child, [entry.test for entry in answering]))
        if not any(entry.route == "R1" for entry in offered):
            break
        offered = [replace(entry, route="R2") if entry.route == "R1" else entry for entry in offered]
    for entry in offered:
        if entry.route == "R2" and not pooling_obstacle(model, entry.test):
            attempts[entry.test.test_id].append(Attempt("R3", False, "Not tried: it is the fit that R2 just failed."))
    return Routed(state, _verdicts(entries or queued, [], attempts, {}))


def _as_refitted(entry: Absorbed) -> Absorbed:
    """A refit takes exactly what reweighting took approximately, and can always leave rows out."""
    route = "R2" if entry.route in APPROXIMATE_ROUTES else entry.route
    unavailable = entry.excision is not None and entry.excision.mode == "unavailable"
    excision = replace(entry.excision, mode="excise") if entry.excision and unavailable else entry.excision
    return replace(entry, route=route, excision=excision, moved=False)


def _eligible(state: State, entries: Sequence[Absorbed], attempts: Attempts, run: Run) -> list[Absorbed]:
    """The entries that a refit can take, each on the first route, from its own on, that is open to it."""
    model, _ = state.curves()
    closed_to_priors = prior_obstacles(model, state.absorbed, entries, run.policy)
    eligible = []
    for entry in entries:
        obstacles: dict[Route, str] = {
            "R1": closed_to_priors.get(entry.test.test_id, ""),
            "R2": "The model lacks this channel." if is_outsider(model, entry.test) else "",
            "R3": pooling_obstacle(model, entry.test),
        }
        for route in (route for route in obstacles if route >= (entry.route or "R2")):
            if not obstacles[route]:
                eligible.append(replace(entry, route=route))
                break
            attempts[entry.test.test_id].append(Attempt(route, False, obstacles[route]))
    return eligible


def _judge(parent: State, absorbed: tuple[Absorbed, ...], fit: Fit, run: Run) -> tuple[State | None, Attempt]:
    """The new state, if the fit converged and predicts held-out rows nearly as well as its parent."""
    if not fit.passed:
        return None, Attempt("R2", False, fit.text, fit.diagnostics)
    run.progress("Checking the refit", 0.0)
    child = State(fit.model, parent.tier, fit.draws, fit.totals, absorbed=absorbed, declared=parent.declared)
    check, child = compare(parent, child, run.policy)
    before, after = check.rmse_before, check.rmse_after
    if not before or after is None:
        return child, Attempt("R2", True, f"{fit.text} Held-out error was not compared.", fit.diagnostics)
    passed = after <= before * (1 + run.policy.rmse_limit)
    change = f"Held-out error changed by {after / before - 1:+.1%} (limit {run.policy.rmse_limit:+.0%})."
    attempt = Attempt("R2", passed, f"{fit.text} {change}", fit.diagnostics | {"rmse_ratio": after / before})
    return child if passed else None, attempt


def _verdicts(
    asked: Sequence[Absorbed], taken: Sequence[Absorbed], attempts: Attempts, weights: dict[str, float]
) -> dict[str, Verdict]:
    absorbed = {entry.test.test_id: entry for entry in taken}
    verdicts = {}
    for test_id in (entry.test.test_id for entry in asked):
        tried, entry = attempts[test_id], absorbed.get(test_id)
        failures = " ".join(f"{attempt.route}: {attempt.text}" for attempt in tried if not attempt.passed)
        findings = (Note("G-CAL-05", f"The test went on to a later route. {failures}"),) if failures else ()
        weight = None if entry is None else float(np.clip(weights.get(test_id, 1.0), 0, 1))
        verdicts[test_id] = Verdict(tuple(tried), entry, weight, findings)
    return verdicts
