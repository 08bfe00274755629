"""What a proposed test is expected to show and to teach, from the draws as they are."""

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtr, ndtri

from calibration.core.errors import InputError, unknown
from calibration.core.mmm.flight import FlightError, geo_indices, lay_flight
from calibration.core.mmm.model import Mmm
from calibration.core.mmm.prediction import carryover_share, predict
from calibration.core.planning.design import Design, Forecast, Narrowing
from calibration.core.planning.foresight import Foresight
from calibration.core.planning.response import YEAR_DAYS
from calibration.core.policy import Policy, Registry
from calibration.core.state import State
from calibration.core.summary import INTERVAL_SDS, draw_weights, figure, training_spend
from calibration.core.weighted import effective_size, moments

WANTED_POWER = 0.8
MOST_BANDS = 64
DRAWS_PER_BAND = 30  # with fewer, noise in a band's mean would pass for knowledge
FURTHEST_YEARS = 20


def forecast(state: State, design: Design, policy: Policy, registry: Registry) -> Forecast:
    model = state.model
    if not isinstance(model, Mmm) or state.draws is None or state.totals is None:
        raise InputError(
            f"a Tier {state.tier} model has no carryover or curves of its own, so it cannot predict a test."
        )
    design = _completed(model, design, registry)
    test, values, weights = design.as_test(), state.draws.values, draw_weights(state)
    try:
        lift = predict(model, values, test)[:, 0]
    except FlightError as error:
        raise InputError(f"{error}.") from error

    narrowing = {}
    if len(lift) > 1:
        bands = int(np.clip(effective_size(weights) / DRAWS_PER_BAND, 4, MOST_BANDS))
        foresight = Foresight(lift, weights, design.se, policy.lift_df, bands)
        contribution, gain = state.totals[[c.name for c in model.channels].index(design.channel)]
        spend = training_spend(model, model.channel(design.channel))
        targets = {"lift": lift, "roas": contribution / spend, "mroas": gain / (spend * policy.marginal_step)}
        narrowing = {
            name: Narrowing(moments(draws, weights).sd, foresight.expected_sd(draws)) for name, draws in targets.items()
        }
    result = Forecast(
        design=design,
        lift=figure(lift, weights),
        power=float(weights @ ndtr(np.sign(design.change) * lift / design.se - INTERVAL_SDS)),
        detectable_lift=float(design.se * (INTERVAL_SDS + ndtri(WANTED_POWER))),
        carryover_share=carryover_share(model, values, weights, test),
        narrowing=narrowing,
    )
    return replace(result, remarks=_remarks(model, result, policy))


def _completed(model: Mmm, design: Design, registry: Registry) -> Design:
    """The design in the model's own names, with the share and spend that it left out."""
    paid = [channel.name for channel in model.channels if training_spend(model, channel) > 0]
    channel = _known("channel", design.channel, paid, registry)
    if abs(design.change) < 1e-4:
        raise InputError("a test must change spend: give a cut such as -30%, or a rise.")
    if abs(design.start.year - model.calendar.first.year) > FURTHEST_YEARS:
        raise InputError(f"the start, {design.start}, is over {FURTHEST_YEARS} years from the model's dates.")

    geos, share = tuple(dict.fromkeys(design.geos)), design.geo_share
    if model.geos:
        geos, share = tuple(dict.fromkeys(_known("geo", geo, list(model.geos), registry) for geo in geos)), None
    elif geos and share is None:
        registered = {name.casefold(): portion for name, portion in registry.geo_shares.items()}
        shares = [registered.get(registry.resolve("geo", geo).casefold(), 0.0) for geo in geos]
        if not all(shares):
            raise InputError("this model is national, so a test in some geos needs their share of the market.")
        share = min(sum(shares), 1.0)
    elif share is not None and share < 1 and not geos:
        raise InputError("name the geos that have this share of the market.")

    calendar = model.calendar
    year = model.channel(channel).spend[:, calendar.training][:, -(YEAR_DAYS // calendar.period_days) :]
    daily = float(year[list(geo_indices(model, geos))].sum(axis=0).mean()) / calendar.period_days
    spend = design.spend or daily * 7 * design.weeks * (share or 1.0)
    if not spend:
        raise InputError(f"nothing was spent on '{channel}' there in the model's last year, so give the usual spend.")
    return replace(design, channel=channel, geos=geos, geo_share=share, spend=spend)


def _known(kind: str, name: str, known: list[str], registry: Registry) -> str:
    wanted = registry.resolve(kind, name)
    matches = [wanted] if wanted in known else [each for each in known if each.casefold() == wanted.casefold()]
    if not matches:
        raise InputError(unknown("paid channel" if kind == "channel" else kind, name, known))
    return matches[0]


def _remarks(model: Mmm, result: Forecast, policy: Policy) -> tuple[str, ...]:
    design, test = result.design, result.design.as_test()
    flight = lay_flight(model, test, test.arms[0])
    highest = model.channel(design.channel).spend[list(flight.geos)].sum(axis=0).max()
    tested = flight.usual * max(1, 1 + design.change) / flight.in_flight.sum()
    remarks = []
    if result.power < WANTED_POWER:
        remarks.append(f"Power is under {WANTED_POWER:.0%}. A larger change, a longer flight or more geos raise it.")
    if result.carryover_share is not None and result.carryover_share < policy.carryover_floor:
        remarks.append(
            f"The window captures less than {policy.carryover_floor:.0%} of the effect. Lengthen the cool-down."
        )
    if tested > policy.extrapolation_limit * highest:
        remarks.append(f"Spend would be over {policy.extrapolation_limit:g} times the most that the model has seen.")
    if design.start <= model.calendar.training_dates[1]:
        remarks.append("The flight starts before the training dates end. The narrowing does not allow for excision.")
    if not result.narrowing:
        remarks.append("The model has no posterior draws: power is for its point estimate, and narrowing is unknown.")
    return tuple(remarks)
