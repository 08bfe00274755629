"""Signs that a test was typed in wrongly, or asks about spend that the model knows nothing of."""

from collections.abc import Iterator, Sequence

from calibration.core.base import Note
from calibration.core.checks.base import amount, day
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.flight import Flight
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.prediction import tested_total
from calibration.core.policy import Policy


def helpful_sign(test: Experiment, arm: Arm) -> int:
    """The sign that the result has when ads help."""
    return -1 if test.quantity == "INTERVAL_LIFT" and arm.is_cut else 1


def plausibility(test: Experiment, flights: Sequence[Flight], model: Mmm, policy: Policy) -> list[Note]:
    notes = [
        note for arm, flight in zip(test.arms, flights, strict=True) for note in _arm(test, arm, flight, model, policy)
    ]
    if test.start < model.calendar.training_dates[0]:
        notes.append(Note("BEFORE_DATA", f"The flight starts on {day(test.start)}, before the training dates."))
    if any(flight.assumes_spend_around for flight in flights):
        assumed = "Beyond the model's rows, spend is taken to run at the flight's level, or at zero if they end dark."
        notes.append(Note("SPEND_ASSUMED", assumed))
    return list(dict.fromkeys(notes))


def _arm(test: Experiment, arm: Arm, flight: Flight, model: Mmm, policy: Policy) -> Iterator[Note]:
    if arm.estimate * helpful_sign(test, arm) < -policy.wrong_sign_limit * arm.se:
        expected = "positive" if helpful_sign(test, arm) > 0 else "negative"
        yield Note("WRONG_SIGN", f"The result is {amount(arm.estimate)} ± {amount(arm.se)}; we expected it {expected}.")
    if not flight.paid:
        return
    tested = tested_total(test, flight)

    def near(value: float, total: float) -> bool:
        return abs(value - total) <= policy.spend_tolerance * (total or flight.usual)

    if test.quantity in ("CONTRIBUTION", "ROAS") and flight.change and not near(flight.usual + flight.change, tested):
        yield Note(
            "PARTIAL_HOLDOUT",
            f"{test.quantity} compares spend with none, but spend changed by {flight.change / flight.usual:+.0%}. "
            "The effect of such a change is an INTERVAL_LIFT.",
        )
    recorded = flight.recorded
    comparable = arm.spend is not None and flight.market_share == 1
    if comparable and recorded is not None and not (near(recorded, flight.usual) or near(recorded, tested)):
        yield Note(
            "SPEND_MISMATCH",
            f"The model's rows hold {amount(recorded)} for the flight. The test implies {amount(flight.usual)} "
            f"as usual, and {amount(tested)} as tested.",
        )
    for path in flight.paths:
        seen = float(path.channel.spend[list(flight.geos)].sum(axis=0).max())
        spend = path.around_spend + max(flight.usual, tested) * path.spend_shape
        peak = float(spend.sum(axis=0)[flight.in_flight > 0].max())
        if peak > policy.extrapolation_limit * seen:
            yield Note(
                "EXTRAPOLATION",
                f"The test runs {path.channel.name} at {amount(peak)} a period; the model saw {amount(seen)} at most.",
            )
