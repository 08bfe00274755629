"""A test's flight laid on the model's calendar: the media path at any total spend in the flight."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.experiment import Arm, Experiment
from calibration.core.mmm.model import Calendar, Channel, Mmm

NEAREST_ROWS = 4
# Rows that hold less than this share of the usual spend are a holdout's leakage, not the shape of its spend.
DARK_SHARE = 0.1
# A launch's stated spend may pass what the rows hold by this share, through rounding.
ROUNDING = 0.01
DARK_ROWS = "the rows are dark over the flight, so the test must state its usual spend"


class FlightError(Exception):
    """The test does not say enough to lay its flight on the model. The message says what is missing."""


class SpendNeededError(FlightError):
    """The rows cannot show the flight's usual spend."""


@dataclass(frozen=True)
class Path:
    """One channel's media, unscaled and shaped (geos, P): `around + total * shape`."""

    channel: Channel
    around: Array
    shape: Array  # for each unit of the flight's total
    spend_shape: Array  # likewise, in money
    around_spend: Array
    frequency: Array | None


@dataclass(frozen=True)
class Flight:
    """Totals are the model's own: a region's spend is scaled up to the nation, and a placement's to its channel."""

    geos: tuple[int, ...]
    rows: Indices  # (P,) in the model's calendar; they may lie outside the data
    in_flight: Array  # (P,) the share of each row's days
    in_window: Array
    paths: tuple[Path, ...]
    usual: float  # business as usual; 1 for channels without spend, whose totals are multiples of the rows
    change: float | None  # as stated
    recorded: float | None  # what the rows hold; None if the flight is not wholly inside them
    paid: bool
    market_share: float  # of the tested geos, on a national model; else 1
    placement_share: float
    assumes_spend_around: bool

    @property
    def test_share(self) -> float:
        """The test's own spend over the model's."""
        return self.market_share * self.placement_share


def row_shares(calendar: Calendar, rows: Indices, start: date, end: date) -> Array:
    """The share of each row's days that lies from `start` to `end`."""
    days = calendar.period_days
    first, stop = (start - calendar.first).days, (end - calendar.first).days + 1
    return np.clip(np.minimum((rows + 1) * days, stop) - np.maximum(rows * days, first), 0, None) / days


def geo_indices(model: Mmm, names: tuple[str, ...]) -> tuple[int, ...]:
    """Where the named geos are. No names, or any on a national model, mean all."""
    if not names or not model.geos:
        return tuple(range(model.geo_count))
    return tuple(model.geos.index(name) for name in dict.fromkeys(names))


def lay_flight(model: Mmm, test: Experiment, arm: Arm) -> Flight:
    calendar = model.calendar
    channels = [model.channel(name) for name in test.channels]
    geos = geo_indices(model, arm.geos)
    rows = np.arange(
        calendar.row_of(test.start) - max(c.adstock.length - 1 - c.adstock.lead for c in channels),
        calendar.row_of(test.window_end) + max(c.adstock.lead for c in channels) + 1,
    )
    in_flight = row_shares(calendar, rows, test.start, test.end)
    grid = _Grid(model, list(geos), rows, in_flight)
    paid = any(channel.spend.any() for channel in channels)
    market_share = (arm.geo_share or 1.0) if not model.geos else 1.0
    placement_share = test.placement_share or 1.0

    held, level, dark = grid.spending(channels) if grid.holds_flight else (0.0, 0.0, False)
    # What a dark flight's part rows hold was all spent on their other days.
    recorded = (level if dark else held) if grid.holds_flight else None
    if paid:
        if dark and arm.spend is None and not (arm.spend_change or arm.spend_change_share):
            raise SpendNeededError(DARK_ROWS)
        usual, change = _totals(test, arm, recorded, market_share, placement_share)
        # What a deep cut leaves in the rows is still the recorded shape.
        left = usual + (change or 0.0) * market_share
        lit = level > DARK_SHARE * (left if 0 < left < usual else usual)
        shapes = grid.recorded_shapes(channels, held) if lit else grid.even_shapes(channels)
    else:
        usual, change, lit = 1.0, arm.spend_change_share, grid.holds_flight and not arm.spend_change
        shapes = grid.recorded_shapes(channels, 1.0)
    if not lit and not all(channel.spend.any() for channel in channels):
        raise FlightError("a channel without spend can be predicted only from the model's own rows, by a share")
    if not any(shape.any() for shape, _ in shapes):
        raise FlightError("the rows hold no media for the flight")

    paths = tuple(grid.path(channel, *shape, usual, lit) for channel, shape in zip(channels, shapes, strict=True))
    return Flight(
        geos=geos,
        rows=rows,
        in_flight=in_flight,
        in_window=row_shares(calendar, rows, test.start, test.window_end),
        paths=paths,
        usual=usual,
        change=change,
        recorded=recorded,
        paid=paid,
        market_share=market_share,
        placement_share=placement_share,
        assumes_spend_around=bool(grid.assumed.any()),
    )


def _totals(
    test: Experiment, arm: Arm, recorded: float | None, market_share: float, placement_share: float
) -> tuple[float, float | None]:
    """The flight's usual total and the stated change in it."""
    amount = None if arm.spend_change is None else arm.spend_change / market_share
    share = None if arm.spend_change_share is None else arm.spend_change_share * placement_share
    if arm.spend is not None:
        usual = arm.spend / (market_share * placement_share)
    elif recorded is None:
        raise SpendNeededError("the flight lies outside the model's rows, so the test must state its usual spend")
    elif share is not None and share <= -1:
        raise SpendNeededError("the rows cannot show a holdout's usual spend, so the test must state it")
    else:
        # The rows are what was really spent, and the nation's rows hold only the tested region's change.
        usual = recorded / (1 + share * market_share) if share else recorded - (arm.spend_change or 0.0)
        usual = 0.0 if -ROUNDING * recorded <= usual < 0 else usual
    change = amount if share is None else share * usual
    if usual < 0:
        raise SpendNeededError("the stated change is more than the rows hold, so the test must state its spend")
    if usual == 0 and not (change and test.quantity in ("INTERVAL_LIFT", "MROAS")):
        raise SpendNeededError(DARK_ROWS)
    if change is not None and change < -usual * placement_share * (1 + 1e-6):
        raise FlightError("the stated cut is larger than the usual spend")
    return usual, change if change is None else max(change, -usual)


def _rows_with_spend(model: Mmm) -> range:
    """Some files record spend outside the training dates too, and others only media."""
    calendar = model.calendar
    before = any(channel.spend[:, : calendar.training_start].any() for channel in model.channels)
    after = any(channel.spend[:, calendar.training_stop :].any() for channel in model.channels)
    return range(0 if before else calendar.training_start, calendar.periods if after else calendar.training_stop)


class _Grid:
    """The tested geos over the rows that matter to a flight."""

    def __init__(self, model: Mmm, geos: list[int], rows: Indices, in_flight: Array) -> None:
        self.calendar, self.geos, self.rows, self.in_flight = model.calendar, geos, rows, in_flight
        self.inside = (rows >= 0) & (rows < model.calendar.periods)
        flight_rows = rows[in_flight > 0]
        self.with_spend = _rows_with_spend(model)
        self.holds_flight = int(flight_rows[0]) in self.with_spend and int(flight_rows[-1]) in self.with_spend
        self.assumed = ~self.inside & ((rows >= 0) | (flight_rows[0] < 0))

    def take(self, cells: Array) -> Array:
        return cells[np.ix_(np.array(self.geos), np.clip(self.rows, 0, self.calendar.periods - 1))] * self.inside

    def spending(self, channels: list[Channel]) -> tuple[float, float, bool]:
        """The flight's total by days, its total at the rate of its fullest rows, and whether those are dark."""
        spend = np.sum([channel.spend[self.geos].sum(axis=0) for channel in channels], axis=0)
        flown, fullest = self.in_flight > 0, self.rows[self.in_flight == self.in_flight.max()]
        rate = float(spend[fullest].mean())
        beside = [spend[row] for row in (int(fullest[0]) - 1, int(fullest[-1]) + 1) if row in self.with_spend]
        held = float(spend[self.rows[flown]] @ self.in_flight[flown])
        return held, rate * float(self.in_flight.sum()), bool(rate <= DARK_SHARE * min(beside, default=0.0))

    def recorded_shapes(self, channels: list[Channel], total: float) -> list[tuple[Array, Array]]:
        share = self.in_flight / total
        return [(self.take(channel.media) * share, self.take(channel.spend) * share) for channel in channels]

    def even_shapes(self, channels: list[Channel]) -> list[tuple[Array, Array]]:
        """Evenly over time, and over channels and geos by their recorded spend."""
        spent = np.array([channel.spend[self.geos, self.calendar.training].sum(axis=1) for channel in channels])
        if not spent.any():
            # Never bought here: the geos' sizes are the best guide left.
            spent = np.array([channel.media_scale[self.geos] * channel.spend.any() for channel in channels])
        over_time = self.in_flight / self.in_flight.sum()
        spend_shapes = [np.outer(by_geo, over_time) for by_geo in spent / spent.sum()]
        return [(self._media_per_spend(c) * shape, shape) for c, shape in zip(channels, spend_shapes, strict=True)]

    def _media_per_spend(self, channel: Channel) -> Array:
        media, spend = (cells[:, self.calendar.training].sum(axis=1) for cells in (channel.media, channel.spend))
        overall = np.full(len(spend), media.sum() / spend.sum() if spend.any() else 0.0)
        return np.divide(media, spend, out=overall, where=spend > 0)[self.geos, None]

    def path(self, channel: Channel, shape: Array, spend_shape: Array, usual: float, lit: bool) -> Path:
        kept = 1 - self.in_flight if lit or not self.holds_flight else self.in_flight < 1
        running = np.where(
            self.rows < 0,
            channel.media[self.geos, :NEAREST_ROWS].any(),
            channel.media[self.geos, -NEAREST_ROWS:].any(),
        )
        beyond = self.assumed * running * (1 - self.in_flight) * usual / self.in_flight.sum()

        def around(recorded: Array, in_flight: Array) -> Array:
            return self.take(recorded) * kept + in_flight.sum(axis=1, keepdims=True) * beyond

        return Path(
            channel=channel,
            around=around(channel.media, shape),
            shape=shape,
            spend_shape=spend_shape,
            around_spend=around(channel.spend, spend_shape),
            frequency=self._frequency(channel),
        )

    def _frequency(self, channel: Channel) -> Array | None:
        """As recorded where anyone was reached, and otherwise the channel's average."""
        if channel.frequency is None:
            return None
        typical = float((channel.frequency * channel.media).sum() / (channel.media.sum() or 1.0))
        return np.where(self.take(channel.media) > 0, self.take(channel.frequency), typical)
