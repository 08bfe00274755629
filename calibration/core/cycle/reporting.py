"""From a cycle's cases to the entries of its record."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.belief import Belief, belief_of
from calibration.core.codes import explain
from calibration.core.cycle.case import Case
from calibration.core.cycle.checklist import checklist
from calibration.core.cycle.plots import density, response_curve
from calibration.core.cycle.sensitivity import sensitivity
from calibration.core.experiment import Experiment
from calibration.core.mmm.prediction import carryover_share, predict
from calibration.core.policy import Policy
from calibration.core.record import CHECK_NAMES, ArmResult, CheckEntry, Reason, TestResult
from calibration.core.state import State


@dataclass(frozen=True)
class Side:
    """The parent or the child of a cycle, with its draws' weights."""

    state: State
    weights: Array


def reasons_of(cases: Sequence[Case]) -> tuple[Reason, ...]:
    """A test that was set aside changes nothing, so nothing about it holds the version."""
    notes = ((case, note) for case in cases if case.stopped != "set_aside" for note in case.notes)
    return tuple(
        dict.fromkeys(Reason(n.code, n.text, case.test.test_id) for case, n in notes if explain(n.code).review)
    )


def result_of(case: Case, others: Sequence[Experiment], parent: Side, child: Side | None, policy: Policy) -> TestResult:
    """`child` is None in a dry run."""
    test, before = case.test, case.belief
    after = _belief_after(case, parent, child, policy)
    arms = tuple(_arm_result(case, index, parent, child, after) for index in range(len(test.arms)))
    findings = tuple(dict.fromkeys(case.notes))
    why_not = f"Not run: the test was {case.stopped.replace('_', ' ')} before it." if case.stopped else "Not run."
    through_rows = case.excision is not None and case.excision.mode == "joint"
    result = TestResult(
        test_id=test.test_id,
        channels=test.channels,
        evidence_class=test.evidence_class,
        quantity=test.quantity,
        start=test.start,
        end=test.end,
        cooldown_days=test.cooldown_days,
        geos=test.geos,
        disposition=case.stopped or "applied",
        route=None if case.stopped == "set_aside" else "R6" if case.stopped else case.route,
        z=case.z,
        p=case.p,
        flagged=case.flagged,
        z_after_excision=case.z_after_excision,
        robust=not (case.stopped or through_rows) and (case.absorbed or case).vague is not None,
        experiment_weight=case.experiment_weight,
        before=arms[0].before,
        after=arms[0].after,
        excision=case.excision,
        notes=tuple(dict.fromkeys(note.code for note in findings)),
        findings=findings,
        arms=arms,
        checks=tuple(case.checks.get(check) or CheckEntry(check, "not_run", why_not) for check in CHECK_NAMES),
        rungs=case.rungs,
        attempts=tuple(case.attempts),
        geo_weights=case.geo_weights,
    )
    if before is None or not case.flights:
        return result
    model, draws = parent.state.curves()
    carryover = carryover_share(model, draws.values, parent.weights, test)
    weightings = sensitivity(parent.state, parent.weights, test, before, policy)
    return replace(
        result,
        carryover_share=carryover,
        sensitivity=weightings,
        checklist=checklist(case, others, carryover, weightings, policy),
        curve=response_curve(test, case.flights, [(side.state, side.weights) for side in (parent, child) if side]),
    )


def _belief_after(case: Case, parent: Side, child: Side | None, policy: Policy) -> Belief | None:
    if child is None or case.belief is None:
        return None
    if not case.flights:
        return case.belief
    model, draws = child.state.curves()
    theta = case.belief.theta if draws is parent.state.draws else predict(model, draws.values, case.test)
    return belief_of(model, case.test, theta, child.weights, policy)


def _arm_result(case: Case, index: int, parent: Side, child: Side | None, after: Belief | None) -> ArmResult:
    arm, before = case.test.arms[index], case.belief
    spend, change = arm.spend, arm.spend_change
    if case.flights and (flight := case.flights[index]).paid:
        spend, change = flight.usual * flight.test_share, flight.change and flight.change * flight.market_share
    return ArmResult(
        name=arm.name,
        estimate=arm.estimate,
        se=arm.se,
        before=before.moments(index) if before else None,
        after=after.moments(index) if after else None,
        spend=spend,
        spend_change=change,
        before_density=density(before, index, parent.weights) if before else None,
        after_density=density(after, index, child.weights) if after and child else None,
    )
