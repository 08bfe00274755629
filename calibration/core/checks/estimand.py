"""Check 1: restate a test in the model's own names and units, recording the rung that each field needed."""

from dataclasses import dataclass

from msgspec.structs import replace

from calibration.core.base import Note
from calibration.core.checks.base import Finding, attach
from calibration.core.experiment import Arm, Experiment
from calibration.core.options import Adjustment
from calibration.core.policy import Policy, Registry
from calibration.core.record import ModelFacts, Rung

SAME, CONVERTED, RE_EVALUATED, TRANSPORTED, NOT_ALIGNABLE = range(5)
RETURNS = ("ROAS", "MROAS")
QUANTITIES = {
    "CONTRIBUTION": "The whole effect of the flight's spend",
    "ROAS": "The whole effect, divided by the flight's spend",
    "INTERVAL_LIFT": "The signed effect of the change in spend",
    "MROAS": "The effect of a change in spend, divided by that change",
}


@dataclass(frozen=True)
class Step:
    """One field's rung, and the factor that takes the test's figures to the model's."""

    rung: int
    text: str
    factor: float = 1.0
    assumed: bool = False


@dataclass(frozen=True)
class Alignment:
    test: Experiment
    rungs: tuple[Rung, ...]
    finding: Finding


def model_name(kind: str, name: str, known: tuple[str, ...], registry: Registry) -> str:
    """The model's spelling of a name or its alias. A national model has no geos, yet two spellings are one place."""
    if name in known:
        return name
    by_fold = {each.casefold(): each for each in known}
    meant = registry.resolve(kind, name)
    return by_fold.get(name.casefold()) or by_fold.get(meant.casefold(), name if known else meant)


def align(test: Experiment, facts: ModelFacts, adjustment: Adjustment, policy: Policy, registry: Registry) -> Alignment:
    renamed = _renamed(test, facts, adjustment, registry)
    outcome = _outcome(test, facts, registry)
    unit, currency = _units(test, facts, registry, outcome)
    basis = _basis(test, facts)
    holdout = test.quantity in ("CONTRIBUTION", "ROAS")
    steps = {
        "quantity": Step(
            max(basis.rung, CONVERTED if test.quantity in RETURNS else SAME),
            f"{QUANTITIES[test.quantity]}. {basis.text}".strip(),
        ),
        "outcome": outcome,
        "channel": Step(SAME if renamed.channels == test.channels else CONVERTED, " + ".join(renamed.channels)),
        "counterfactual": Step(SAME, "No spend") if holdout else Step(RE_EVALUATED, "Spend as usual"),
        "spend level": _spend_level(test, currency),
        "horizon": Step(RE_EVALUATED, f"{test.flight_days} days of flight and {test.cooldown_days} of cool-down"),
        "unit": unit,
    }
    rungs = tuple(Rung(field, step.rung, step.text) for field, step in steps.items())
    if blocked := [step.text for step in steps.values() if step.rung == NOT_ALIGNABLE]:
        return Alignment(renamed, rungs, attach("G-EST-02", " ".join(blocked)))

    transported = [step.text for step in steps.values() if step.rung == TRANSPORTED]
    widening = test.se_widening * adjustment.se_widening * (policy.transport_widening if transported else 1.0)
    aligned = _converted(renamed, facts, outcome.factor * unit.factor, currency.factor, basis.factor, widening)
    labels = [step.text for step in (basis, outcome, unit, currency) if step.rung == CONVERTED or step.assumed]
    if widening != 1:
        labels.append(f"The SE is widened {widening:g} times.")
    notes = [Note("G-EST-02", " ".join(labels + transported))] if labels or transported else []
    notes += [Note("TRANSPORTED", text) for text in transported]
    text = notes[0].text if notes else "The test and the model measure the same thing."
    return Alignment(aligned, rungs, Finding("labelled" if notes else "passed", text, tuple(notes)))


def widened(test: Experiment, factor: float) -> Experiment:
    arms = tuple(replace(arm, se=arm.se * factor) for arm in test.arms)
    return replace(test, arms=arms, control_se=test.control_se and test.control_se * factor)


def _renamed(test: Experiment, facts: ModelFacts, adjustment: Adjustment, registry: Registry) -> Experiment:
    def names(kind: str, given: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(model_name(kind, name, known, registry) for name in given))

    return replace(
        test,
        channels=names("channel", adjustment.channels or test.channels, facts.channels),
        arms=tuple(replace(arm, geos=names("geo", arm.geos, facts.geos)) for arm in test.arms),
        control_geos=names("geo", test.control_geos, facts.geos),
    )


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def _registered(kind: str, name: str, target: str, registry: Registry) -> Step | None:
    for conversion in registry.conversions:
        if conversion.kind == kind and _same(conversion.name, name):
            text = f"One {name} is {'' if conversion.exact else 'taken as '}{conversion.factor:g} {target}."
            return Step(CONVERTED if conversion.exact else TRANSPORTED, text, conversion.factor)
    return None


def _outcome(test: Experiment, facts: ModelFacts, registry: Registry) -> Step:
    own = facts.outcome.name
    if not test.outcome:
        return Step(SAME, f"The outcome is assumed to be the model's {own}.", assumed=True)
    if _same(test.outcome, own):
        return Step(SAME, own)
    if _same(registry.resolve("outcome", test.outcome), own):
        return Step(CONVERTED, f"'{test.outcome}' is a registered alias of {own}.")
    return _registered("outcome", test.outcome, own, registry) or Step(
        NOT_ALIGNABLE,
        f"The test measured '{test.outcome}', and the model {own}. Register an alias or a value per unit.",
    )


def _units(test: Experiment, facts: ModelFacts, registry: Registry, outcome: Step) -> tuple[Step, Step]:
    """The outcome's unit and the spend's currency."""
    own = facts.outcome.unit
    currency = _currency(test.currency, facts, registry)
    if outcome.factor != 1 and not _registered("currency", test.unit, own, registry):
        return Step(SAME, "Converted with the outcome"), currency
    if not test.unit:
        return Step(SAME, f"The unit is assumed to be the model's{' ' + own if own else ''}.", assumed=True), currency
    if _same(test.unit, own):
        return Step(SAME, own), currency
    if exchange := _registered("currency", test.unit, own or facts.currency, registry):
        # A result in another currency was paid for in it too, unless the test says otherwise.
        assumed = Step(CONVERTED, f"Spend is assumed to be in {test.unit} too.", exchange.factor)
        return exchange, currency if test.currency else assumed
    if valued := _registered("outcome", test.unit, own or facts.outcome.name, registry):
        return valued, currency
    if not own:
        return Step(SAME, f"The model names no unit, so it is assumed to be {test.unit}.", assumed=True), currency
    missing = f"The test is in {test.unit}, and the model in {own}. Register a rate between them."
    return Step(NOT_ALIGNABLE, missing), currency


def _currency(name: str, facts: ModelFacts, registry: Registry) -> Step:
    if not name or _same(name, facts.currency):
        return Step(SAME, "")
    if exchange := _registered("currency", name, facts.currency or "of the model's currency", registry):
        return exchange
    if not facts.currency:
        return Step(SAME, f"The model names no currency, so it is assumed to be {name}.", assumed=True)
    return Step(NOT_ALIGNABLE, f"The test's spend is in {name}, and the model's in {facts.currency}. Register a rate.")


def _spend_level(test: Experiment, currency: Step) -> Step:
    if currency.rung > RE_EVALUATED:
        return currency
    if all(arm.spend is None for arm in test.arms):
        return Step(SAME, "The spend in the model's rows")
    return Step(RE_EVALUATED, f"The spend that the test states. {currency.text}".strip())


def _basis(test: Experiment, facts: ModelFacts) -> Step:
    if test.basis == "relative":
        if test.quantity in RETURNS or any(arm.baseline is None for arm in test.arms):
            return Step(NOT_ALIGNABLE, "A percent lift needs the baseline that it is a percent of, and is no ROAS.")
        return Step(CONVERTED, "The percent lift is multiplied by the stated baseline.")
    if test.basis == "total" or test.quantity in RETURNS:
        return Step(SAME, "")
    days = {"per_day": 1, "per_week": 7, "per_period": facts.period_days}[test.basis]
    if days is None:
        return Step(NOT_ALIGNABLE, "The result is per period, and the model has no period.")
    periods = test.window_days / days
    return Step(CONVERTED, f"The average and its SE are multiplied by {periods:.4g} periods.", periods)


def _converted(
    test: Experiment, facts: ModelFacts, value: float, exchange: float, periods: float, widening: float
) -> Experiment:
    scale = value * periods / (exchange if test.quantity in RETURNS else 1.0)

    def arm_scale(arm: Arm) -> float:
        return scale * (arm.baseline or 0.0) if test.basis == "relative" else scale

    arms = tuple(
        replace(
            arm,
            estimate=arm.estimate * arm_scale(arm),
            se=arm.se * arm_scale(arm),
            spend=arm.spend and arm.spend * exchange,
            spend_change=arm.spend_change and arm.spend_change * exchange,
            baseline=arm.baseline and arm.baseline * value,
        )
        for arm in test.arms
    )
    totals = replace(
        test,
        arms=arms,
        control_se=test.control_se and test.control_se * min(map(arm_scale, test.arms)),
        basis="total",
        outcome=facts.outcome.name,
        unit=facts.outcome.unit,
        currency=facts.currency,
        se_widening=1.0,
    )
    return widened(totals, widening)
