"""Tests whose flights the model trained on: their windows, and the conflict that the training hides."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Note
from calibration.core.belief import Belief, belief_of
from calibration.core.checks.base import Finding, day, noted
from calibration.core.checks.excision import (
    excision_window,
    joint_obstacle,
    removal_log_weights,
    row_weights,
    rows_in_mode,
    window_rows,
)
from calibration.core.cycle.case import REFIT_ROUTES, Case
from calibration.core.mmm.prediction import predict
from calibration.core.options import CycleOptions, Run
from calibration.core.routes.reweight import gate
from calibration.core.state import Absorbed, State

# A z needs far fewer effective draws than a published version does.
ESS_FOR_Z = 100.0


def plan_window(case: Case, state: State, weights: Array, options: CycleOptions, run: Run) -> None:
    window = excision_window(state, weights, case.test, run.policy)
    if window is not None and (case.adjustment.overlap or options.overlap or run.policy.overlap) == "joint":
        if obstacle := joint_obstacle(state.curves()[0], case.test, case.route in REFIT_ROUTES):
            case.notes.append(Note("JOINT_UNAVAILABLE", f"The flight is excised, not modelled jointly: {obstacle}."))
        else:
            window = replace(window, mode="joint", end=case.test.window_end, control_geos=case.test.control_geos)
    case.excision = window


def guard_joint_rows(cases: Sequence[Case], state: State, weights: Array, run: Run) -> None:
    """A jointly modelled test counts only through its rows, so it is lost with them."""
    model, _ = state.curves()
    entering = [case for case in cases if case.route != "R6"]
    lacking = entering
    while lacking:
        gone = row_weights(model, (*state.absorbed, *(case.entry for case in entering))) == 0
        lacking = [case for case in entering if rows_in_mode(model, [case.entry], "joint")[gone].any()]
        for case in lacking:
            leave_joint(case, state, weights, run, "some of its rows are excised or held out")
    needed = rows_in_mode(model, state.absorbed, "joint")
    for case in entering:
        if rows_in_mode(model, [case.entry], "excise")[needed].any():
            text = "Its excision takes out rows through which an earlier, jointly modelled test counts."
            case.enter("0", noted("failed", "JOINT_ROWS_EXCISED", text))


def leave_joint(case: Case, state: State, weights: Array, run: Run, why: str) -> None:
    if case.excision is not None and case.excision.mode == "joint":
        case.excision = excision_window(state, weights, case.test, run.policy)
        case.notes.append(Note("JOINT_UNAVAILABLE", f"The flight is excised, not modelled jointly: {why}."))


def window_finding(case: Case, options: CycleOptions) -> Finding:
    window = case.excision
    if case.belief is None:
        return Finding("passed", "The model lacks the channel, so no rows are taken out.")
    if window is None:
        return Finding("passed", "The model did not train on the flight.")
    where = f"from {day(window.start)} to {day(window.end)}" + (f" in {len(window.geos)} geos" if window.geos else "")
    if window.mode == "joint":
        return noted("labelled", "G-CAL-02", f"The rows {where} stay, with the control geos', in place of the summary.")
    if window.mode == "unavailable":
        text = f"The model trained on the rows {where}, and without a refit they cannot be taken out."
        return Finding("failed", text, (Note("G-CAL-02", text), Note("EXCISION_UNAVAILABLE", text)))
    default = "" if case.adjustment.overlap or options.overlap else ", by default"
    return noted("labelled", "G-CAL-02", f"The rows {where} are taken out{default}; {window.lag} periods are the tail.")


def beliefs_after_excision(cases: Sequence[Case], state: State, run: Run, may_refit: bool) -> dict[str, Belief]:
    """What the parent would have predicted without the flights' rows, where that can be found."""
    model, draws = state.curves()
    base = np.zeros(draws.count) if state.log_weights is None else state.log_weights
    left = row_weights(model, state.absorbed)
    beliefs, beyond_weights = {}, []
    for case in cases:
        if case.excision is None or case.belief is None:
            continue
        window = replace(case.excision, mode="excise", control_geos=())
        removal = removal_log_weights(state, left * window_rows(model, window))
        verdict = (
            None if removal is None else gate(base + removal, draws.chains, replace(run.policy, min_ess=ESS_FOR_Z))
        )
        if verdict is not None and verdict.passed:
            weights = verdict.smoothed.weights
            beliefs[case.test.test_id] = belief_of(model, case.test, case.belief.theta, weights, run.policy)
        elif may_refit and case.route in REFIT_ROUTES:
            beyond_weights.append(Absorbed(case.test, None, None, window))
    if beyond_weights:
        from calibration.core.engine.fitting import fit_model

        fit = fit_model(model, (*state.absorbed, *beyond_weights), run, state.fit)
        equal = np.full(fit.draws.count, 1 / fit.draws.count)
        for test in (entry.test for entry in beyond_weights if fit.passed):
            beliefs[test.test_id] = belief_of(model, test, predict(model, fit.draws.values, test), equal, run.policy)
    return beliefs
