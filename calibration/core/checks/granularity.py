"""Check 3: map the part of the market, and of the channel, that a test covers onto the model's own grain."""

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Note
from calibration.core.checks.base import Finding, attach
from calibration.core.checks.estimand import widened
from calibration.core.errors import unknown
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.flight import row_shares
from calibration.core.mmm.model import Mmm
from calibration.core.options import Adjustment
from calibration.core.policy import Policy, Registry

CODE = "G-CAL-03"


class _UnmappedError(Exception):
    """What the mapping lacks."""


def granularity(
    test: Experiment, model: Mmm, adjustment: Adjustment, policy: Policy, registry: Registry
) -> tuple[Experiment, Finding]:
    """The test with its shares filled in."""
    try:
        mapped, notes = _map_placement(test, adjustment, registry)
        if model.geos:
            notes += _map_geos(mapped, model)
        elif any(arm.geos or arm.geo_share for arm in test.arms) or adjustment.geo_share:
            mapped, market_notes = _map_market(mapped, model, adjustment, policy, registry)
            notes += market_notes
    except _UnmappedError as missing:
        finding = attach(CODE, str(missing))
        review = (Note("PLACEMENT_UNMAPPED", finding.text),) if test.placement else ()
        return test, replace(finding, notes=finding.notes + review)
    if not notes:
        return mapped, Finding("passed", "The test covers the whole channel in the whole market.")
    return mapped, Finding("labelled", " ".join(note.text for note in notes if note.code == CODE), tuple(notes))


def market_share(arm: Arm, adjustment: Adjustment, registry: Registry) -> float | None:
    """The tested geos' share of the market; None if nobody has given it."""
    if share := adjustment.geo_share or arm.geo_share:
        return share
    table = {geo.casefold(): share for geo, share in registry.geo_shares.items()}
    shares = [table.get(registry.resolve("geo", geo).casefold()) for geo in arm.geos]
    if not shares:
        return 1.0
    return None if None in shares else min(sum(filter(None, shares)), 1.0)


def _map_placement(test: Experiment, adjustment: Adjustment, registry: Registry) -> tuple[Experiment, list[Note]]:
    registered = (
        rule.share
        for rule in registry.split_rules
        if (rule.channel,) == test.channels and rule.placement.casefold() == test.placement.casefold()
    )
    share = adjustment.placement_share or test.placement_share or next(registered, None)
    channel = " + ".join(test.channels)
    if share is None:
        if test.placement:
            raise _UnmappedError(f"Nothing says what share of {channel} '{test.placement}' is. Register a split rule.")
        return test, []
    text = f"'{test.placement or 'The placement'}' is read as {share:.0%} of the spend on {channel}."
    return replace(test, placement_share=share), [Note(CODE, text), Note("PLACEMENT_MAPPED", text)]


def _map_geos(test: Experiment, model: Mmm) -> list[Note]:
    for geo in (*(geo for arm in test.arms for geo in arm.geos), *test.control_geos):
        if geo not in model.geos:
            raise _UnmappedError(f"The test names an {unknown('geo', geo, model.geos)}")
    if any(not arm.geos and (arm.geo_share or 1) < 1 for arm in test.arms):
        raise _UnmappedError("The test covers part of the market, and a geo model needs those geos by name.")
    if not test.geos:
        return []
    return [Note(CODE, f"The test is scored on the coefficients of {len(test.geos)} of {len(model.geos)} geos.")]


def _map_market(
    test: Experiment, model: Mmm, adjustment: Adjustment, policy: Policy, registry: Registry
) -> tuple[Experiment, list[Note]]:
    arms = tuple(replace(arm, geo_share=market_share(arm, adjustment, registry)) for arm in test.arms)
    if any(arm.geo_share is None for arm in arms):
        raise _UnmappedError(
            "The model is national, so it needs the tested geos' share of the market: "
            "give geo_share, or register the geos' shares."
        )
    mapped = replace(test, arms=arms)
    shares = " and ".join(dict.fromkeys(f"{arm.geo_share:.1%}" for arm in arms))
    notes = [Note(CODE, f"The tested geos stand for the nation at {shares} of the market.")]
    doubts = " ".join(dict.fromkeys(doubt for arm in arms for doubt in _doubts(mapped, arm, model, policy)))
    if not doubts:
        return mapped, notes
    if not adjustment.accept_unrepresentative:
        raise _UnmappedError(f"{doubts} Run it again to ask a lead to accept it all the same.")
    accepted = f"{doubts} A lead accepted it, and the SE is widened {policy.transport_widening:g} times."
    return widened(mapped, policy.transport_widening), [*notes, Note("TRANSPORTED", accepted)]


def _doubts(test: Experiment, arm: Arm, model: Mmm, policy: Policy) -> list[str]:
    """Why these geos may not be a small copy of the nation."""
    share = arm.geo_share or 1.0
    if share == 1:
        return []
    if arm.spend is None:
        return ["Without the tested geos' spend, we cannot tell whether they are representative."]
    training = model.calendar.training
    spend = sum(model.channel(name).spend[0, training] for name in test.channels) * (test.placement_share or 1.0)
    national = _national(model, np.asarray(spend), test, test.flight_days)
    # The nation's rows may or may not show the test's own change.
    holdout = -arm.spend if test.quantity in ("CONTRIBUTION", "ROAS") else 0.0
    change = arm.spend_change or (arm.spend_change_share or 0.0) * arm.spend or holdout
    stated = {"spend": (arm.spend, [national, national - change] if _in_rows(model, test) else [national])}
    if arm.baseline is not None and (rows := model.observations) is not None:
        outcome = rows.scaled[0] * model.outcome_scale[0] + rows.offset[0]
        if model.value_per_outcome is not None:
            outcome = outcome * model.value_per_outcome[0, training]
        stated["outcome"] = (arm.baseline, [_national(model, outcome, test, test.window_days)])

    doubts = []
    low, high = policy.representative_low, policy.representative_high
    for name, (regional, nationals) in stated.items():
        ratios = [regional / share / each if each > 0 else np.inf for each in nationals]
        if not any(low <= ratio <= high for ratio in ratios):
            doubts.append(
                f"For their share, the tested geos' {name} is {ratios[0]:.2f} times the nation's; "
                f"representative is {low:g} to {high:g}."
            )
    return doubts


def _in_rows(model: Mmm, test: Experiment) -> bool:
    first, last = model.calendar.training_dates
    return first <= test.start and test.end <= last


def _national(model: Mmm, series: np.ndarray, test: Experiment, days: int) -> float:
    """The series' total over `days` from the test's start, or at its last year's average where rows are lacking."""
    calendar = model.calendar
    if _in_rows(model, test):
        rows = np.arange(calendar.training_start, calendar.training_stop)
        weights = row_shares(calendar, rows, test.start, test.end if days == test.flight_days else test.window_end)
        return float(np.average(series, weights=weights)) * days / calendar.period_days
    return float(series[-(365 // calendar.period_days) :].mean()) * days / calendar.period_days
