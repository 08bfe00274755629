"""Checks 0 to 3: which of a cycle's tests may move the model, and what the model predicts for them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Note
from calibration.core.belief import Belief, assumed_spread, belief_of
from calibration.core.checks import double_counting
from calibration.core.checks.admissibility import admissibility, mapping, reads_category
from calibration.core.checks.base import Finding, attach, noted, set_aside
from calibration.core.checks.estimand import NOT_ALIGNABLE, RE_EVALUATED, align
from calibration.core.checks.granularity import granularity, market_share
from calibration.core.checks.plausibility import plausibility
from calibration.core.cycle.case import Case
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import FlightError, lay_flight
from calibration.core.mmm.model import ReportedModel
from calibration.core.mmm.prediction import arm_contrasts, by_geo
from calibration.core.options import Adjustment, CycleOptions, Run
from calibration.core.policy import Policy
from calibration.core.record import ModelFacts, Rung
from calibration.core.routes.attach import NotComparableError, contradiction, table_prediction
from calibration.core.state import Absorbed, State
from calibration.core.summary import facts_of


def screen(state: State, weights: Array, tests: Sequence[Experiment], options: CycleOptions, run: Run) -> list[Case]:
    _refuse_absorbed_ids(state, tests)
    facts = facts_of(state)
    cases = []
    for done, test in enumerate(tests):
        run.progress("Checking the tests", done / len(tests))
        cases.append(_screen_one(state, weights, facts, test, options.adjustment(test.test_id), run))
    copies = [(case.test.test_id, note) for case in cases for note in case.notes if note.code == "ALREADY_ABSORBED"]
    if len(copies) == len(cases):
        raise InputError(*(f"Test {test_id}: {note.text}" for test_id, note in copies))
    _keep_one_reading(with_declared_figures(state, cases), [case for case in cases if not case.stopped])
    return cases


def with_declared_figures(state: State, cases: Sequence[Case]) -> State:
    """Keep the figures of tests known so far only by id, so that a copy under another id is caught."""
    met = {case.test.test_id: Absorbed(case.test, None) for case in cases if case.test.test_id in state.declared}
    unmet = tuple(test_id for test_id in state.declared if test_id not in met)
    return replace(state, declared=unmet, absorbed=(*met.values(), *state.absorbed))


def _refuse_absorbed_ids(state: State, tests: Sequence[Experiment]) -> None:
    if not tests:
        raise InputError("There are no tests to calibrate.")
    held = {entry.test.test_id for entry in state.absorbed}
    if absorbed := [test.test_id for test in tests if test.test_id in held]:
        raise InputError(
            *(f"Test {test_id} is inside the model already, and cannot count twice." for test_id in absorbed)
        )


def _screen_one(
    state: State, weights: Array, facts: ModelFacts, stated: Experiment, adjustment: Adjustment, run: Run
) -> Case:
    alignment = align(stated, facts, adjustment, run.policy, run.registry)
    case = Case(alignment.test, adjustment, alignment.rungs, notes=list(stated.notes))
    if adjustment.leave_out:
        case.notes.append(Note("LEFT_OUT", "A lead left this test out."))
        case.stopped = "set_aside"
        return case
    case.enter("0", _already_absorbed(case.test, state))
    if case.stopped:
        return case
    case.enter("1", alignment.finding)
    case.enter("2", admissibility(case.test, facts))
    if case.stopped:
        return case
    case.enter("2a", mapping(case.test, state, facts))
    if isinstance(state.model, ReportedModel):
        _hold_against_table(case, state.model, run)
    if case.stopped or reads_category(case.test, facts):
        return case
    case.test, finding = granularity(case.test, state.curves()[0], adjustment, run.policy, run.registry)
    case.enter("3", finding)
    if not case.stopped:
        predict_case(case, state, weights, run.policy)
    if case.belief is not None:
        _label_prediction(case, state, run.policy)
    return case


def _already_absorbed(test: Experiment, state: State) -> Finding:
    if test.test_id in state.declared:
        return set_aside("ALREADY_ABSORBED", "The model's upload said that it holds this test already.")
    if name := double_counting.absorbed_copy(test, state):
        return set_aside("ALREADY_ABSORBED", f"The model holds this result already, as {name}. Withdraw this copy.")
    if double_counting.unmatched_embedded(test, state):
        return noted(
            "labelled",
            "SAME_FLIGHT",
            "The model was fitted to a lift test whose figures its file does not keep. Check that it is not this one.",
        )
    return Finding("passed", "The model does not hold this result.")


def predict_case(case: Case, state: State, weights: Array, policy: Policy) -> None:
    """Fill in the model's prediction, or attach a test that does not say enough for one."""
    model, draws = state.curves()
    test = case.test
    try:
        case.flights = tuple(lay_flight(model, test, arm) for arm in test.arms)
        contrasts = [arm_contrasts(model, test, flight) for flight in case.flights]
    except FlightError as missing:
        case.enter("1", attach("G-EST-02", f"The model cannot predict it: {missing}."))
        _set_rung(case, "spend level", NOT_ALIGNABLE, str(missing).capitalize())
        return
    arms = [by_geo(model, draws.values, arm) for arm in contrasts]
    theta = np.column_stack([arm.sum(axis=1) for arm in arms])
    case.belief = belief_of(model, test, theta, weights, policy)
    sizes = np.zeros(model.geo_count)
    for flight, arm in zip(case.flights, arms, strict=True):
        sizes[list(flight.geos)] += np.abs(weights @ arm)
    if test.geos and model.geos and sizes.any():
        case.geo_weights = {geo: float(sizes[model.geos.index(geo)] / sizes.sum()) for geo in test.geos}


def _label_prediction(case: Case, state: State, policy: Policy) -> None:
    model, draws = state.curves()
    if notes := plausibility(case.test, case.flights, model, policy):
        case.enter("1", Finding("labelled", " ".join(note.text for note in notes), tuple(notes)))
    if case.test.geos or case.test.placement_share:
        _set_rung(case, "channel", RE_EVALUATED, f"{' + '.join(case.test.channels)}, in the tested part")
    if len(case.test.arms) > 1 and case.test.control_se is None:
        text = f"The arms share a control whose SE is not given, so they are correlated {policy.arm_correlation:g}."
        case.notes.append(Note("CORRELATION_ASSUMED", text))
    if draws.count == 1:
        share, source = assumed_spread(model, case.test, policy)
        case.notes.append(Note("SD_ASSUMED", f"The prediction's SD is taken as {share:.0%} of it, from {source}."))


def _set_rung(case: Case, field: str, rung: int, text: str) -> None:
    case.rungs = tuple(Rung(field, rung, text) if each.field == field else each for each in case.rungs)


def _hold_against_table(case: Case, model: ReportedModel, run: Run) -> None:
    if not any(channel.curve_spend is not None for channel in model.channels):
        return
    arms = [replace(arm, geo_share=market_share(arm, case.adjustment, run.registry)) for arm in case.test.arms]
    try:
        predicted = [table_prediction(model, case.test, arm, run.policy) for arm in arms]
    except NotComparableError as why:
        case.enter("2a", Finding("not_run", f"It was not compared with the table: {why}."))
        return
    case.belief = Belief(np.array([predicted]), np.array(predicted), np.zeros((len(arms), len(arms))))
    if note := contradiction(case.test, predicted, run.policy):
        case.enter("2a", Finding("failed", note.text, (note,)))


def _keep_one_reading(state: State, cases: list[Case]) -> None:
    """Of several readings of one flight: the one absorbed, else the best class, else the most precise."""

    def rank(case: Case) -> tuple[str, float]:
        sizes = [arm.estimate for arm in case.test.arms] if case.belief is None else case.belief.mean
        return case.test.evidence_class, -sum(
            (size / arm.se) ** 2 for size, arm in zip(sizes, case.test.arms, strict=True)
        )

    applied = [entry.test for entry in state.absorbed]
    for case in sorted(cases, key=rank):
        if rival := next((test for test in applied if double_counting.same_flight(case.test, test)), None):
            case.enter(
                "0", attach("SAME_FLIGHT", f"It reads the same flight as {rival.test_id}, which counts instead.")
            )
        else:
            applied.append(case.test)
