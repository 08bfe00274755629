"""Check 4 over a whole cycle."""

from collections.abc import Mapping, Sequence

from calibration.core.base import Array
from calibration.core.belief import Belief
from calibration.core.checks import conflict
from calibration.core.checks.base import Finding, noted
from calibration.core.cycle.case import Case
from calibration.core.policy import Policy
from calibration.core.record import Conflict
from calibration.core.term import term_of, vague_part


def flag_conflicts(
    cases: Sequence[Case], weights: Array, after_excision: Mapping[str, Belief], procedure: str, policy: Policy
) -> Conflict:
    """Score the cases that have a prediction, and give the flagged ones their mixture."""
    scored = [(case, case.belief) for case in cases if case.belief is not None]
    summary = conflict.describe([case.test for case, _ in scored], policy, procedure)
    rule = f"by {summary.procedure} over {summary.m} tests" if summary.m > 1 else f"at a limit of {policy.z_limit:g}"

    def score(case: Case, belief: Belief) -> tuple[float, float]:
        return conflict.score(term_of(case.test, policy), belief.mean, belief.covariance)

    scores = [score(case, belief) for case, belief in scored]
    unmuted = [score(case, after_excision.get(case.test.test_id, belief)) for case, belief in scored]
    flags, unmuted_flags = (conflict.flags(each, policy, procedure) for each in (scores, unmuted))
    for index, (case, belief) in enumerate(scored):
        case.z, case.p = scores[index]
        case.flagged = bool(flags[index]) or case.adjustment.flagged
        chance = "p < 0.001" if case.p < 0.001 else f"p = {case.p:.2g}"
        gap = f"The result is {_distance(case, case.z)} the model's prediction ({chance})"
        if flags[index]:
            case.enter("4", noted("failed", "G-CAL-01", f"{gap}, which is flagged {rule}."))
        elif case.flagged:
            case.enter("4", noted("failed", "G-CAL-01", f"{gap}. It keeps the flag of its first run."))
        else:
            case.enter("4", Finding("passed", f"{gap}, which is not flagged {rule}."))
        if case.flagged and not case.adjustment.full_weight:
            case.vague = vague_part(belief.theta, weights, policy)

        if case.test.test_id in after_excision:
            case.z_after_excision = unmuted[index][0]
            text = f"Without the flight's rows, the result is {_distance(case, case.z_after_excision)} the prediction"
            if unmuted_flags[index] and not case.flagged:
                case.enter("4", noted("failed", "MUTED_CONFLICT", f"{text}, which would be flagged."))
            else:
                case.enter("4", Finding("passed", f"{text}."))
        elif case.excision is not None:
            case.enter("4", Finding("labelled", "Training on the flight mutes z, and z without it was not computed."))
    return summary


def _distance(case: Case, z: float) -> str:
    side = "from" if len(case.test.arms) > 1 else "above" if z > 0 else "below"
    return f"{abs(z):.1f} standard errors {side}"
