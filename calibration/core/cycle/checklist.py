"""The four things that a lead should rule out before trusting a surprising result, computed."""

from collections.abc import Mapping, Sequence

from calibration.core.checks.base import amount
from calibration.core.checks.conflict import concurrent
from calibration.core.checks.double_counting import share_geos
from calibration.core.checks.estimand import TRANSPORTED
from calibration.core.codes import explain
from calibration.core.cycle.case import Case
from calibration.core.cycle.sensitivity import Weighting
from calibration.core.experiment import Experiment
from calibration.core.policy import Policy
from calibration.core.record import ChecklistItem, Sensitivity

ESTIMAND_DOUBTS = ("TRANSPORTED", "SPEND_MISMATCH", "PARTIAL_HOLDOUT", "WRONG_SIGN", "EARLIER_CARRYOVER")
NAMED_AT_MOST = 5


def checklist(
    case: Case,
    others: Sequence[Experiment],
    carryover: float | None,
    sensitivity: Mapping[Weighting, Sensitivity],
    policy: Policy,
) -> tuple[ChecklistItem, ...]:
    return _estimand(case), _spillover(case.test, others), _carryover(carryover, policy), _sensitivity(sensitivity)


def _estimand(case: Case) -> ChecklistItem:
    doubts = [explain(note.code).title.lower() for note in case.notes if note.code in ESTIMAND_DOUBTS]
    highest = max((rung.rung for rung in case.rungs), default=0)
    text = "All seven fields match, are converted exactly, or are re-evaluated at the test's own spend and window."
    if doubts or highest >= TRANSPORTED:
        text = f"Look at: {'; '.join(dict.fromkeys(doubts))}."
    return ChecklistItem("estimand", "The test and the model measure the same thing", not doubts, text)


def _spillover(test: Experiment, others: Sequence[Experiment]) -> ChecklistItem:
    risks = []
    if both := sorted(set(test.geos) & set(test.control_geos)):
        risks.append(f"{', '.join(both)} is both tested and a control")
    for other in others:
        if other.test_id == test.test_id or not concurrent(test, other):
            continue
        if set(other.geos) & set(test.control_geos):
            risks.append(f"{other.test_id} changed spend in its control geos")
        elif share_geos(test, other):
            risks.append(f"{other.test_id} ran in the same geos")
        elif set(other.control_geos) & set(test.control_geos):
            risks.append(f"{other.test_id} used the same controls")
    more = f", and {len(risks) - NAMED_AT_MOST} more" if len(risks) > NAMED_AT_MOST else ""
    text = f"At the same time: {'; '.join(risks[:NAMED_AT_MOST])}{more}."
    if not risks:
        text = "No other test in this version ran in its geos or its controls at the same time."
    return ChecklistItem("spillover", "Nothing else disturbed the test", not risks, text)


def _carryover(share: float | None, policy: Policy) -> ChecklistItem:
    title = "The window was long enough for the carryover"
    if share is None:
        return ChecklistItem("carryover", title, False, "The model predicts no effect, so this cannot be computed.")
    text = f"The window captures {share:.0%} of the flight's effect; the floor is {policy.carryover_floor:.0%}."
    return ChecklistItem("carryover", title, share >= policy.carryover_floor, text)


def _sensitivity(results: Mapping[Weighting, Sensitivity]) -> ChecklistItem:
    shown = {name: result.roas or result.prediction for name, result in results.items()}
    ignored, robust, full = shown["ignored"], shown["robust"], shown["full"]
    text = (
        f"{'ROAS' if results['full'].roas else 'The prediction'} is {amount(ignored.mean)} with the test ignored, "
        f"{amount(robust.mean)} through the mixture and {amount(full.mean)} at full weight."
    )
    clear = abs(full.mean - robust.mean) <= (ignored.sd or full.sd) / 2
    return ChecklistItem("sensitivity", "The result does not hang on the test's weight", clear, text)
