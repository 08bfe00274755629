"""Which tests may be handed to another tool, in the model's own units, and what each says about a return."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from calibration.core.base import Frozen
from calibration.core.checks.admissibility import admissibility
from calibration.core.checks.double_counting import same_flight
from calibration.core.checks.estimand import align
from calibration.core.checks.granularity import market_share
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.flight import FlightError, SpendNeededError, lay_flight
from calibration.core.mmm.model import Mmm, Model
from calibration.core.options import Adjustment
from calibration.core.policy import Policy, Registry
from calibration.core.record import ModelFacts

WHOLE_SPEND = ("CONTRIBUTION", "ROAS")
RATIOS = ("ROAS", "MROAS")


class Candidate(Frozen, frozen=True):
    test: Experiment
    adjustment: Adjustment = Adjustment()  # a lead's changes, where the test is in production
    absorbed: bool = False
    rejected: bool = False


class LeftOut(Frozen, frozen=True):
    test_id: str
    channels: tuple[str, ...]
    why: str


class Unusable(Exception):
    """Why a test cannot go into an export."""


class Movement(Frozen, frozen=True):
    """One arm as a step along the response curve, in totals. A holdout is a step down to no spend."""

    spend: float
    change: float
    lift: float
    se: float

    @property
    def is_whole(self) -> bool:
        """Whether the step is between the channel's spend and none."""
        return self.spend == 0 or math.isclose(self.change, -self.spend, rel_tol=0.005)


def usable_tests(
    candidates: Iterable[Candidate],
    facts: ModelFacts,
    policy: Policy,
    registry: Registry,
    load_model: Callable[[], Model],
) -> tuple[list[Experiment], list[LeftOut]]:
    """Admissible tests, aligned, with spend, and one for each flight. The model is read only where spend lacks."""
    ranked, left_out = [], []
    for position, candidate in enumerate(candidates):
        alignment = align(candidate.test, facts, candidate.adjustment, policy, registry)
        test = alignment.test
        try:
            if candidate.rejected:
                raise Unusable("A lead rejected it.")
            for finding in (admissibility(test, facts), alignment.finding):
                if finding.stops:
                    raise Unusable(finding.text)
            if test.placement or test.placement_share:
                raise Unusable("It tested one placement, and the other tool knows only the whole channel.")
            arms = tuple(replace(arm, geo_share=market_share(arm, candidate.adjustment, registry)) for arm in test.arms)
            test = _with_spend(replace(test, arms=arms), load_model)
        except Unusable as why:
            left_out.append(LeftOut(test.test_id, test.channels, str(why)))
            continue
        noise = min(step.se / abs(step.change) if step.change else math.inf for step in movements(test, policy))
        ranked.append(((not candidate.absorbed, test.evidence_class, noise, position), test))

    kept: dict[int, Experiment] = {}
    by_month: dict[tuple[str, int], list[Experiment]] = defaultdict(list)  # spares comparing every pair
    for (*_, position), test in sorted(ranked, key=lambda pair: pair[0]):
        spanned = range(test.start.toordinal() // 30, test.end.toordinal() // 30 + 1)
        months = [by_month[name, month] for name in test.channels for month in spanned]
        if twin := next((other for month in months for other in month if same_flight(test, other)), None):
            left_out.append(
                LeftOut(test.test_id, test.channels, f"It reads the same flight as {twin.test_id}, which is used.")
            )
        else:
            kept[position] = test
            for month in months:
                month.append(test)
    return [kept[position] for position in sorted(kept)], left_out


def obstacle(test: Experiment, facts: ModelFacts, policy: Policy, registry: Registry) -> str:
    """Why a cycle would not apply the test, as far as that shows without the model's draws; else blank."""
    alignment = align(test, facts, Adjustment(), policy, registry)
    if (admission := admissibility(test, facts)).stops:
        return f"It will be set aside. {admission.text}"
    if alignment.finding.stops:
        return f"It will only be attached. {alignment.finding.text}"
    is_national = facts.period_days and not facts.geos
    if is_national and any(market_share(arm, Adjustment(), registry) is None for arm in test.arms):
        return "It will only be attached. The model is national, so it needs the tested geos' share of the market."
    return ""


def spend_needed(
    test: Experiment, facts: ModelFacts, policy: Policy, registry: Registry, load_model: Callable[[], Model]
) -> str:
    """Why the model's rows cannot stand in for the spend that the test leaves out; blank if they can."""
    test = align(test, facts, Adjustment(), policy, registry).test
    arms = [arm for arm in test.arms if arm.spend is None and set(arm.geos) <= set(facts.geos)]
    known = set(test.channels) <= set(facts.channels) and not admissibility(test, facts).stops
    if not (arms and known and isinstance(model := load_model(), Mmm)):
        return ""
    try:
        for arm in arms:
            lay_flight(model, test, arm)
    except FlightError as error:
        return f"{str(error).capitalize()}." if isinstance(error, SpendNeededError) else ""
    return ""


def _with_spend(test: Experiment, load_model: Callable[[], Model]) -> Experiment:
    def filled(arm: Arm) -> Arm:
        if arm.spend is not None:
            return arm
        model = load_model()
        if not isinstance(model, Mmm) or not set(test.channels) <= {channel.name for channel in model.channels}:
            raise Unusable("It states no spend, and the model has none on record.")
        if not set(arm.geos) <= set(model.geos or arm.geos) or (not model.geos and arm.geo_share is None):
            raise Unusable("It states no spend, and the model has none on record for its geos.")
        try:
            flight = lay_flight(model, test, arm)
        except FlightError as error:
            raise Unusable(f"{str(error).capitalize()}.") from None
        return replace(arm, spend=flight.usual * flight.test_share if flight.paid else 0.0)

    return replace(test, arms=tuple(map(filled, test.arms)))


def movements(test: Experiment, policy: Policy) -> list[Movement]:
    """For each arm of a usable test."""
    steps = []
    for arm in test.arms:
        spend = arm.spend or 0.0
        if test.quantity in WHOLE_SPEND:
            change, scale = -spend, -spend if test.quantity in RATIOS else -1.0
        else:
            change = arm.spend_change or (arm.spend_change_share or policy.marginal_step) * spend
            scale = change if test.quantity in RATIOS else 1.0
        steps.append(Movement(spend, change, arm.estimate * scale, arm.se * abs(scale)))
    return steps


def return_of(test: Experiment, parameter: str, policy: Policy) -> tuple[float, float, float]:
    """The outcome gained, its SE and the spend behind it. A cut counts with both signs turned."""
    if len(test.channels) > 1:
        raise Unusable("It measured several channels together.")
    steps = movements(test, policy)
    if not all(step.change for step in steps):
        raise Unusable("The channel has no spend, and so no return on it.")
    fitting = [step for step in steps if step.is_whole == (parameter == "roi_m")]
    if not fitting:
        raise Unusable(
            "It changed only part of the spend, so it informs the marginal ROI."
            if parameter == "roi_m"
            else "It compared all the spend with none, so it informs the ROI."
        )
    signs = [math.copysign(1, step.change) for step in fitting]
    gained = sum(sign * step.lift for sign, step in zip(signs, fitting, strict=True))
    return gained, _joint_error(test, fitting, signs, policy), sum(abs(step.change) for step in fitting)


def _joint_error(test: Experiment, steps: Sequence[Movement], signs: Sequence[float], policy: Policy) -> float:
    """Arms share a control, so their errors add with the covariance that the test's likelihood gives them."""
    shared = None if test.quantity in RATIOS else test.control_se
    variance = sum(step.se**2 for step in steps)
    for first, one in enumerate(steps):
        for second, other in enumerate(steps[:first]):
            covariance = policy.arm_correlation * one.se * other.se if shared is None else shared**2
            variance += 2 * signs[first] * signs[second] * covariance
    return math.sqrt(variance)
