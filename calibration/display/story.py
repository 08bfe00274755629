"""A calibration told in sentences: what the test found, what the model expected, and what changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from calibration.core.base import Moments
from calibration.core.record import ArmResult, ChannelFigures, CycleRecord, ModelFacts, TestResult
from calibration.display import labels
from calibration.display.numbers import (
    MINUS,
    change,
    money,
    outcome_currency,
    percent,
    ratio,
    relative_change,
    significant,
)

NEGLIGIBLE_WEIGHT = 0.1
NEGLIGIBLE_MOVE = 0.005
SMALL_MOVE = 0.05
NAMES_TOLD = 3

Channels = dict[str, ChannelFigures]


@dataclass(frozen=True)
class Scale:
    """How the figures of one test are written: as a return per unit of spend, as money, or as a count."""

    test: TestResult
    facts: ModelFacts

    @property
    def is_ratio(self) -> bool:
        return self.test.quantity in ("ROAS", "MROAS")

    @property
    def axis_title(self) -> str:
        unit = return_unit(self.facts) if self.is_ratio else outcome_unit(self.facts)
        return f"{labels.QUANTITIES[self.test.quantity]} ({unit})"

    def value(self, value: float) -> str:
        return ratio(value) if self.is_ratio else money(significant(value), outcome_currency(self.facts))

    def error(self, sd: float) -> str:
        return f"±\N{NO-BREAK SPACE}{ratio(sd) if self.is_ratio else money(significant(sd, 2))}" if sd else ""

    def spread(self, mean: float, sd: float) -> str:
        # A browser would otherwise end a line between the minus and a currency sign.
        value = self.value(mean).replace(MINUS, f"{MINUS}\N{WORD JOINER}")
        return f"{value}\N{NO-BREAK SPACE}{self.error(sd)}".strip()

    def moments(self, moments: Moments | None) -> str:
        return self.spread(moments.mean, moments.sd) if moments else "–"


def outcome_unit(facts: ModelFacts) -> str:
    return outcome_currency(facts) or facts.outcome.unit or facts.outcome.name


def return_unit(facts: ModelFacts) -> str:
    return f"{facts.outcome.name} per {money(1, facts.currency) if facts.currency else 'unit'} spent"


def surprise(arm: ArmResult) -> float:
    return abs(arm.estimate - arm.before.mean) / math.hypot(arm.se, arm.before.sd) if arm.before else 0.0


def telling_arm(test: TestResult) -> ArmResult | None:
    """The arm that is furthest from the model stands for the test."""
    return max(test.arms, key=surprise, default=None)


def is_nearly_ignored(test: TestResult) -> bool:
    return test.robust and test.experiment_weight is not None and test.experiment_weight < NEGLIGIBLE_WEIGHT


def contradicts_table(test: TestResult) -> bool:
    return "TABLE_CONTRADICTED" in test.notes


def tally(tests: Sequence[TestResult]) -> str:
    """How a cycle's tests stand to the model. One that was never checked for conflict is not said to agree."""
    total, checked = len(tests), sum(test.z is not None for test in tests)
    if contradicting := sum(map(contradicts_table, tests)):
        return f"Of {total} tests, {contradicting} contradict{'s' * (contradicting == 1)} the model’s table."
    if not checked:
        return f"None of the {total} tests could be checked for conflict with the model."
    flagged = sum(test.flagged for test in tests)
    conflict = f"{flagged or 'none'} conflict{'s' * (flagged < 2)} with the model"
    unchecked = f" and {total - checked} could not be checked" if checked < total else ""
    return f"Of {total} tests, {conflict}{unchecked}."


def finding(test: TestResult, facts: ModelFacts) -> str:
    arm, scale = telling_arm(test), Scale(test, facts)
    if arm is None:
        return f"The test {test.test_id} was not compared with the model."
    subject = f"The test {test.test_id}" + (f", in its arm {arm.name}," if len(test.arms) > 1 and arm.name else "")
    channel = " and ".join(test.channels)
    counted = "" if outcome_currency(facts) else f" in {facts.outcome.name}"
    expected = scale.moments(arm.before)
    if scale.is_ratio:
        name = "ROAS" if test.quantity == "ROAS" else "marginal ROAS"
        found = f"a {name} of {scale.spread(arm.estimate, arm.se)} for {channel}"
    elif test.quantity == "CONTRIBUTION":
        found = f"that {channel} brought in {scale.spread(arm.estimate, arm.se)}{counted}"
    else:
        verb = "lost" if arm.estimate < 0 else "gained"
        found = f"that {_action(arm, channel, facts)} {verb} {scale.spread(abs(arm.estimate), arm.se)}{counted}"
        if arm.before:
            noun = "loss" if arm.before.mean < 0 else "gain"
            expected = f"a {noun} of {scale.spread(abs(arm.before.mean), arm.before.sd)}"
    return f"{subject} found {found}" + (f"; the model expected {expected}." if arm.before else ".")


def _action(arm: ArmResult, channel: str, facts: ModelFacts) -> str:
    if not arm.spend_change:
        return f"changing the spend on {channel}"
    amount = money(significant(abs(arm.spend_change)), facts.currency)
    return f"{'cutting' if arm.spend_change < 0 else 'raising'} {channel} by {amount}"


def moves(before: Channels, after: Channels) -> dict[str, float]:
    """The relative change in each channel's return, largest first. One without spend is judged by contribution."""
    found = {}
    for name in (name for name in after if name in before):
        old, new = before[name], after[name]
        moved = relative_change(old.roas or old.contribution, new.roas if old.roas else new.contribution)
        if moved is not None:
            found[name] = moved
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def consequence(before: Channels, after: Channels, opening: str, first: tuple[str, ...] = ()) -> str:
    """`opening` is the subject and its auxiliary, as in "Confirming would". The `first` channels lead."""
    added, dropped = [name for name in after if name not in before], [name for name in before if name not in after]
    effects = [f"{verb} {listed(names)}" for verb, names in (("add", added), ("drop", dropped)) if names]
    if moved := {name: share for name, share in moves(before, after).items() if abs(share) >= NEGLIGIBLE_MOVE}:
        unmoved = [name for name in first if name not in moved and name in before and name in after]
        if unmoved and (roas := after[unmoved[0]].roas):
            effects.append(f"leave the ROAS of {unmoved[0]} at {ratio(roas.mean)}")
        effects.append(_movement(before, after, moved, first))
    return f"{opening} {' and '.join(effects) or 'leave the ROAS of every channel as it is'}."


def _movement(before: Channels, after: Channels, moved: dict[str, float], first: tuple[str, ...]) -> str:
    leading, *others = sorted(moved, key=lambda name: name not in first)
    large = [name for name in others if abs(moved[name]) >= SMALL_MOVE]
    told = [leading, *large[:1]] if leading in first or not first else [leading]
    parts = []
    for name in told:
        old, new = before[name].roas, after[name].roas
        if old and new:
            parts.append(f"the ROAS of {name} from {ratio(old.mean)} to {ratio(new.mean)} ({change(moved[name])})")
        else:
            parts.append(f"the contribution of {name} by {change(moved[name])}")
    untold = sum(name not in told for name in large)
    rest = f", and {untold} more channel{'s' * (untold > 1)} by {percent(SMALL_MOVE)} or more" if untold else ""
    return f"move {' and '.join(parts)}{rest}"


def listed(names: Sequence[str]) -> str:
    rest = len(names) - NAMES_TOLD
    return ", ".join(names[:NAMES_TOLD]) + (f" and {rest} more" if rest > 0 else "")


def changes_little(record: CycleRecord) -> bool:
    return all(abs(share) < SMALL_MOVE for share in moves(record.channels_before, record.channels_after).values())
