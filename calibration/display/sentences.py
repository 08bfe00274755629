"""A test restated in one sentence, so that a wrong sign, scale or basis shows before it is stored."""

from calibration.core.experiment import Arm, Experiment
from calibration.core.record import ModelFacts
from calibration.display import numbers

AVERAGED_OVER = {"per_day": "a day", "per_week": "a week", "per_period": "a period"}


def restate(test: Experiment, facts: ModelFacts) -> str:
    sentence = "; ".join(
        f"{_action(test, arm, facts)} for {_duration(test.flight_days)} {_place(arm)} {_result(test, arm, facts)}"
        for arm in test.arms
    )
    cooldown = f", counting {_duration(test.cooldown_days)} of cool-down" if test.cooldown_days else ""
    return f"{sentence[0].upper()}{sentence[1:]}{cooldown}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(days: int) -> str:
    return _counted(days, "day") if days % 7 else _counted(days // 7, "week")


def _place(arm: Arm) -> str:
    if len(arm.geos) > 1:
        return f"in {len(arm.geos)} geos"
    if arm.geos:
        return f"in {arm.geos[0]}"
    return f"in {numbers.percent(arm.geo_share)} of the market" if (arm.geo_share or 1) < 1 else "in the whole market"


def _change(arm: Arm) -> float | None:
    if arm.spend_change_share is not None and arm.spend is not None:
        return arm.spend_change_share * arm.spend
    return arm.spend_change


def _action(test: Experiment, arm: Arm, facts: ModelFacts) -> str:
    currency = test.currency or facts.currency
    channel = " and ".join(test.channels) + (f" ({test.placement})" if test.placement else "")
    if test.quantity in ("CONTRIBUTION", "ROAS"):
        return f"spending {numbers.money(arm.spend, currency)} on {channel}" if arm.spend else f"running {channel}"
    amount, share = _change(arm), arm.spend_change_share
    size = numbers.money(abs(amount), currency) if amount else numbers.percent(abs(share)) if share else ""
    if not size:
        return f"spending a little more on {channel}"
    return f"{'cutting' if (amount or share or 0) < 0 else 'raising'} {channel} by {size}"


def _result(test: Experiment, arm: Arm, facts: ModelFacts) -> str:
    se = arm.se * test.se_widening
    if test.quantity in ("ROAS", "MROAS"):
        kind = "return" if test.quantity == "ROAS" else "marginal return"
        return f"gave a {kind} of {numbers.ratio(arm.estimate)} ± {numbers.ratio(se)}"
    verb = "lost" if arm.estimate < 0 else "brought" if test.quantity == "CONTRIBUTION" else "gained"
    total = arm.estimate * _to_total(test, arm, facts)
    if test.basis == "relative":
        stated = f"{100 * abs(arm.estimate):.3g}% ± {100 * se:.3g}, or {_amount(test, facts, total)}"
    elif test.basis == "total":
        stated = _amount(test, facts, total, se)
    else:
        average = _amount(test, facts, arm.estimate, se)
        stated = f"{average} {AVERAGED_OVER[test.basis]}, or {_amount(test, facts, total)} in all"
    cost = arm.spend if test.quantity == "CONTRIBUTION" else _change(arm)
    return f"{verb} {stated}" + (f", a return of {numbers.ratio(total / cost)}" if cost else "")


def _to_total(test: Experiment, arm: Arm, facts: ModelFacts) -> float:
    days = {"per_day": 1, "per_week": 7, "per_period": facts.period_days}.get(test.basis)
    return test.window_days / days if days else (arm.baseline or 1) if test.basis == "relative" else 1


def _amount(test: Experiment, facts: ModelFacts, value: float, se: float | None = None) -> str:
    error = "" if se is None else f" ± {numbers.number(se)}"
    is_own = test.outcome in ("", facts.outcome.name)
    is_code = len(test.unit) == 3 and test.unit.isupper()
    currency = test.unit if is_code else numbers.outcome_currency(facts) if is_own and not test.unit else ""
    if currency:
        return numbers.money(abs(value), currency) + error
    return f"{numbers.number(abs(value))}{error} {test.unit or test.outcome or facts.outcome.name}"
