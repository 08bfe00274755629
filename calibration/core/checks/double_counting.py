"""Check 0, first half: one flight is one piece of evidence, however many times it was analysed or uploaded."""

from math import isclose

from calibration.core.experiment import Experiment
from calibration.core.mmm.model import EmbeddedTest, Mmm
from calibration.core.state import State

# Figures retyped from a report keep about three digits.
RETYPING_TOLERANCE = 0.005


def _close(one: float, other: float) -> bool:
    return isclose(abs(one), abs(other), rel_tol=RETYPING_TOLERANCE)


def share_geos(one: Experiment, other: Experiment) -> bool:
    folded = [{geo.casefold() for geo in test.geos} for test in (one, other)]
    return not folded[0] or not folded[1] or bool(folded[0] & folded[1])


def same_flight(one: Experiment, other: Experiment) -> bool:
    """Whether two aligned tests read the same spend in the same place on the same days."""
    return (
        bool(set(one.channels) & set(other.channels))
        and one.placement.casefold() == other.placement.casefold()
        and one.outcome.casefold() == other.outcome.casefold()
        and one.start <= other.end
        and other.start <= one.end
        and share_geos(one, other)
    )


def absorbed_copy(test: Experiment, state: State) -> str:
    """The name under which the model holds this very result; blank if it does not."""
    for entry in state.absorbed:
        if same_flight(test, entry.test) and _same_result(test, entry.test):
            return entry.test.test_id
    embedded = state.model.embedded_tests if isinstance(state.model, Mmm) else ()
    return next((f"{each.name}, in the model's file" for each in embedded if _is_embedded(test, each)), "")


def unmatched_embedded(test: Experiment, state: State) -> bool:
    """Whether the model's file holds a test that may be this one, with too little kept to tell."""
    embedded = state.model.embedded_tests if isinstance(state.model, Mmm) else ()
    return any(each.sigma is None and (not each.channel or each.channel in test.channels) for each in embedded)


def _same_result(one: Experiment, other: Experiment) -> bool:
    def scope(test: Experiment) -> tuple[object, ...]:
        return set(test.channels), test.start, test.end, test.cooldown_days, test.quantity, set(test.geos)

    estimates = [sorted(arm.estimate for arm in test.arms) for test in (one, other)]
    return scope(one) == scope(other) and len(one.arms) == len(other.arms) and all(map(_close, *estimates))


def _is_embedded(test: Experiment, embedded: EmbeddedTest) -> bool:
    """A lift table has no dates, so match what does not depend on the window: the lift in SEs, and its return."""
    if test.channels != (embedded.channel,) or not (embedded.delta_y and embedded.sigma and embedded.delta_x):
        return False
    for arm in test.arms:
        change = arm.spend_change or (arm.spend_change_share or 1.0) * (arm.spend or 0.0)
        test_return = arm.estimate if test.quantity in ("ROAS", "MROAS") else arm.estimate / change if change else None
        same_precision = _close(arm.estimate / arm.se, embedded.delta_y / embedded.sigma)
        same_size = _close(arm.estimate, embedded.delta_y) or _close(
            embedded.delta_y / embedded.delta_x, test_return or embedded.delta_y / embedded.delta_x
        )
        in_place = not embedded.geo or not arm.geos or embedded.geo in arm.geos
        if same_precision and same_size and in_place:
            return True
    return False
