"""A version's response to spend, tabulated once, so that budget questions never need its draws."""

import numpy as np

from calibration.core.base import Array, Frozen, Indices
from calibration.core.mmm.model import Mmm, ReportedModel
from calibration.core.money import is_money
from calibration.core.state import State
from calibration.core.summary import draw_weights, training_spend
from calibration.core.weighted import covariance_map, mean_and_covariance, representatives

YEAR_DAYS = 365
# Multiples of the recorded spend, closest together where budgets usually move.
LEVELS = np.array([0, 0.08, 0.25, 0.5, 0.7, 0.85, 1, 1.15, 1.3, 1.5, 1.8, 2.2, 2.65, 3])
TABLE_DRAWS = 400
# A large model's curves are traced on fewer draws; each draw's own totals then carry them to the rest.
FEWEST_TRACED = 32
TRACED_CELLS = 200_000


class ChannelResponse(Frozen, frozen=True):
    """Outcome a year against spend a year."""

    name: str
    spend: float
    knots: Array  # (M,) rising
    response: Array  # (draws, M); equally weighted, and joint across channels
    smooth: bool = True  # a vendor's table is read in straight lines instead

    def basis(self, spend: Array) -> Array:
        """(len(spend), M) weights on the knots: a cubic spline, or straight lines."""
        knots, count = self.knots / self.knots[-1], len(self.knots)
        points = np.asarray(spend) / self.knots[-1]
        if not self.smooth:
            return np.column_stack([np.interp(points, knots, row) for row in np.eye(count)])
        at_knots = _spline_terms(knots, knots)
        system = np.vstack([at_knots, np.hstack([at_knots[:, count:].T, np.zeros((3, 3))])])
        return _spline_terms(points, knots) @ np.linalg.inv(system)[:, :count]

    def at(self, spend: Array) -> Array:
        """(draws, len(spend))."""
        return self.response @ self.basis(spend).T


class ResponseTable(Frozen, frozen=True):
    outcome: str
    unit: str
    currency: str
    is_money: bool
    channels: tuple[ChannelResponse, ...]  # those with spend and a curve

    @property
    def draws(self) -> int:
        return len(self.channels[0].response) if self.channels else 0


def response_table(state: State) -> ResponseTable:
    model = state.model
    channels = _traced_channels(state, model) if isinstance(model, Mmm) else _tabulated_channels(model)
    valued = isinstance(model, Mmm) and model.value_per_outcome is not None
    money = valued or is_money(model.outcome, model.currency)
    unit = model.currency if money else model.outcome.unit or model.outcome.name
    return ResponseTable(model.outcome.name, unit, model.currency, money, channels)


def _spline_terms(points: Array, knots: Array) -> Array:
    """In the root of spend, so that a curve that rises steeply from zero does not make the spline ring."""
    roots = np.sqrt(np.maximum(points, 0))
    return np.column_stack([np.abs(roots[:, None] - np.sqrt(knots)) ** 3, np.ones(len(points)), roots, points])


def _tabulated_channels(model: ReportedModel) -> tuple[ChannelResponse, ...]:
    if not model.curve_days:
        return ()
    yearly = YEAR_DAYS / model.curve_days
    return tuple(
        ChannelResponse(c.name, c.spend * yearly, c.curve_spend * yearly, c.curve_response[None] * yearly, False)
        for c in model.channels
        if c.spend and c.curve_spend is not None and c.curve_response is not None
    )


def _traced_channels(state: State, model: Mmm) -> tuple[ChannelResponse, ...]:
    # Pages read tables and must not pay for loading the kernels.
    from calibration.core.mmm.prediction import select_draws
    from calibration.core.mmm.response import evaluate, total_contrast

    assert state.draws is not None and state.totals is not None
    calendar = model.calendar
    periods = calendar.training_stop - calendar.training_start
    yearly = YEAR_DAYS / (periods * calendar.period_days)
    weights = draw_weights(state)
    kept = representatives(weights, TABLE_DRAWS)
    affordable = max(FEWEST_TRACED, TRACED_CELLS // (model.geo_count * periods * len(model.channels)))
    traced = kept[np.linspace(0, len(kept) - 1, min(affordable, len(kept))).astype(np.int64)]

    channels = []
    for channel, totals, thinned in zip(model.channels, state.totals, _thin(state.totals, kept, weights), strict=True):
        spend = training_spend(model, channel) * yearly
        if spend <= 0:
            continue
        values = select_draws(model, state.draws.values, (channel.name,), traced)
        curves = np.zeros((len(traced), len(LEVELS)))
        for column, level in enumerate(LEVELS[1:], start=1):
            curves[:, column] = evaluate(model, values, total_contrast(model, channel.name, high=level)).sum(axis=1)
        response = _carry_to_draws(curves, totals.T[traced], thinned.T)
        channels.append(ChannelResponse(channel.name, spend, LEVELS * spend, response * yearly))
    return tuple(channels)


def _thin(totals: Array, kept: Indices, weights: Array) -> Array:
    """The `kept` draws of `totals` (C, 2, S), moved to the mean and covariance of them all.

    Thinning alone would make two versions look different, and could change which test is worth most.
    """
    columns = totals.reshape(-1, len(weights)).T
    scale = np.abs(columns).mean(axis=0) + np.finfo(float).tiny
    scaled = columns / scale
    mean, covariance = mean_and_covariance(scaled, weights)
    own_mean, own_covariance = mean_and_covariance(scaled[kept], np.full(len(kept), 1 / len(kept)))
    moved = mean + (scaled[kept] - own_mean) @ covariance_map(own_covariance, covariance).T
    return (moved * scale).T.reshape(len(totals), 2, len(kept))


def _carry_to_draws(curves: Array, traced_totals: Array, totals: Array) -> Array:
    """Curves for the draws with these totals: a regression on them, plus the nearest traced draw's residual."""
    centre, scale = traced_totals.mean(axis=0), np.abs(traced_totals).mean(axis=0) + np.finfo(float).tiny
    scores = (traced_totals - centre) / scale
    slopes = np.linalg.lstsq(scores, curves - curves.mean(axis=0), rcond=1e-8)[0]
    unexplained = curves - scores @ slopes
    residuals = unexplained[np.linspace(0, len(curves) - 1, len(totals)).round().astype(np.int64)]
    return (totals - centre) / scale @ slopes + residuals + (unexplained.mean(axis=0) - residuals.mean(axis=0))
