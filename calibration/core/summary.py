"""A version in figures: what pages, the API and records show in place of the draws."""

import numpy as np

from calibration.core.base import Array
from calibration.core.diagnostics import smooth
from calibration.core.mmm.model import Channel, Mmm, ReportedChannel
from calibration.core.policy import Policy
from calibration.core.record import ChannelFigures, Figure, ModelFacts
from calibration.core.state import State
from calibration.core.weighted import moments, quantile

INTERVAL = [0.05, 0.95]
INTERVAL_SDS = 1.6448536269514722


def draw_weights(state: State) -> Array:
    """The weight of each draw: equal after a fit, Pareto-smoothed after reweighting."""
    count, chains = (state.draws.count, state.draws.chains) if state.draws else (1, 1)
    if state.log_weights is None:
        return np.full(count, 1 / count)
    return smooth(state.log_weights, chains).weights


def figure(values: Array, weights: Array) -> Figure:
    if len(values) == 1:
        return Figure(float(values[0]))
    spread = moments(values, weights)
    low, high = quantile(values, weights, INTERVAL)
    return Figure(spread.mean, spread.sd, float(low), float(high))


def figures(values: Array) -> tuple[Figure, ...]:
    """One for each column of equally weighted draws, (S, K)."""
    if len(values) == 1:
        return tuple(map(Figure, values[0].tolist()))
    columns = (values.mean(axis=0), values.std(axis=0), *np.quantile(values, INTERVAL, axis=0))
    return tuple(Figure(*row) for row in np.column_stack(columns).tolist())


def training_spend(model: Mmm, channel: Channel) -> float:
    return float(channel.spend[:, model.calendar.training].sum())


def reported_spread(channel: Channel) -> float | None:
    """The SD that a file without draws gives for a channel, as a share of its mean."""
    reported = channel.reported_roas
    return abs(reported.sd / reported.mean) if reported and reported.mean and reported.sd else None


def channel_figures(state: State, policy: Policy) -> dict[str, ChannelFigures]:
    model = state.model
    if not isinstance(model, Mmm):
        return {c.name: _reported(c, policy, trusted=c.name not in state.distrusted) for c in model.channels}
    if state.totals is None:
        raise ValueError("a model with curves needs its totals")
    weights = draw_weights(state)

    def summarise(channel: Channel, values: Array) -> Figure:
        spread = reported_spread(channel)
        if len(values) == 1 and spread is not None:
            return _one_signed_figure(float(values[0]), spread)
        return figure(values, weights)

    by_channel = {}
    for channel, (contribution, gain) in zip(model.channels, state.totals, strict=True):
        spend = training_spend(model, channel)
        by_channel[channel.name] = ChannelFigures(
            spend=spend,
            contribution=summarise(channel, contribution),
            roas=summarise(channel, contribution / spend) if spend else None,
            mroas=summarise(channel, gain / (spend * policy.marginal_step)) if spend else None,
            dependence="per_channel" if channel.name in state.per_channel else "joint",
        )
    return by_channel


def _one_signed_figure(mean: float, spread: float) -> Figure:
    """A lognormal with this mean and relative SD, so that the interval of a wide estimate stays on its side of zero."""
    sigma = np.sqrt(np.log1p(spread**2))
    low, high = sorted(float(mean * np.exp(side * INTERVAL_SDS * sigma - sigma**2 / 2)) for side in (-1, 1))
    return Figure(mean, spread * abs(mean), low, high)


def _reported_figure(mean: float, sd: float | None) -> Figure:
    if sd is None:
        return Figure(mean)
    return _one_signed_figure(mean, sd / abs(mean)) if mean else Figure(0.0, sd, -INTERVAL_SDS * sd, INTERVAL_SDS * sd)


def _reported(channel: ReportedChannel, policy: Policy, trusted: bool) -> ChannelFigures:
    spend, total, sd = channel.spend, channel.contribution, channel.contribution_sd
    contribution = roas = mroas = None
    if total is not None:
        contribution = _reported_figure(total, sd)
        roas = _reported_figure(total / spend, sd and sd / spend) if spend else None
    if spend and channel.curve_spend is not None and channel.curve_response is not None:
        step = spend * policy.marginal_step
        start = min(spend, channel.curve_spend[-1] - step)  # at the table's end, take the last slope
        low, high = np.interp([start, start + step], channel.curve_spend, channel.curve_response)
        mroas = Figure(float((high - low) / step))
    return ChannelFigures(spend, contribution, roas, mroas, dependence="per_channel", trusted=trusted)


def facts_of(state: State) -> ModelFacts:
    model = state.model
    channels = tuple(channel.name for channel in model.channels)
    if not isinstance(model, Mmm):
        return ModelFacts(
            outcome=model.outcome, currency=model.currency, channels=channels, period_days=model.curve_days
        )
    return ModelFacts(
        outcome=model.outcome,
        currency=model.currency,
        channels=channels,
        geos=model.geos,
        period_days=model.calendar.period_days,
        training_dates=model.calendar.training_dates,
        draws=state.draws.count if state.draws else 0,
        curves={channel.name: _curve_in_words(channel) for channel in model.channels},
        categories={channel.name: channel.category for channel in model.channels if channel.category},
        embedded_tests=model.embedded_tests,
        in_impressions=tuple(
            channel.name
            for channel in model.channels
            if channel.media_unit == "impressions" and not np.array_equal(channel.media, channel.spend)
        ),
    )


CURVE_NAMES = {
    "none": "no",
    "weibull_pdf": "Weibull density",
    "weibull_cdf": "Weibull survival",
    "linear": "no",
    "hill": "Hill",
    "michaelis_menten": "Michaelis-Menten",
}


def _curve_in_words(channel: Channel) -> str:
    adstock = channel.adstock
    carryover = f"{CURVE_NAMES.get(adstock.kind, adstock.kind)} carryover"
    if adstock.kind != "none":
        carryover += f" over {adstock.length} periods"
    saturation = f"{CURVE_NAMES.get(channel.saturation, channel.saturation)} saturation"
    if channel.frequency is not None:
        return f"reach times {saturation} of frequency, then {carryover}"
    return f"{carryover}, then {saturation}" if channel.adstock_first else f"{saturation}, then {carryover}"
