"""The data that a Meridian model was fitted to, as arrays shaped (G, T) over all weeks, lead-in included."""

from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.model import Calendar
from calibration.formats.models import limits
from calibration.formats.models.meridian.schema import Message, day_of, parse
from calibration.formats.models.periods import calendar_of

# The ending of each kind of channel's variables, and the name under which the file lists those channels.
KINDS = {"m": "media", "rf": "reach", "om": "organic_media", "orf": "organic_reach"}


@dataclass(frozen=True)
class Inputs:
    calendar: Calendar
    geos: tuple[str, ...]
    channels: dict[str, list[str]]  # by kind
    population: Array  # (G,)
    kpi: Array
    revenue_per_kpi: Array | None
    media: dict[str, Array]  # impressions or reach
    frequency: dict[str, Array]
    spend: dict[str, Array]
    controls: dict[str, Array]
    treatments: dict[str, Array]
    spread_channels: tuple[str, ...]  # whose spend the file gives only as a total

    @property
    def per_capita_kpi(self) -> Array:
        return self.kpi[:, self.calendar.training] / self.population[:, None]

    @property
    def outcome_scale(self) -> Array:
        return self.per_capita_kpi.std() * self.population

    @property
    def value_per_kpi(self) -> Array:
        """Over the training weeks."""
        return (np.ones_like(self.kpi) if self.revenue_per_kpi is None else self.revenue_per_kpi)[
            :, self.calendar.training
        ]

    @property
    def total_outcome(self) -> float:
        return float((self.kpi[:, self.calendar.training] * self.value_per_kpi).sum())

    def media_scale(self, channel: str) -> Array:
        per_capita = self.media[channel] / self.population[:, None]
        if not per_capita.any():
            raise InputError(f"the channel {channel} has no media at all.")
        return np.median(per_capita[per_capita != 0]) * self.population


def read_inputs(data: Message, geos: list[str]) -> Inputs:
    """`geos` is in the posterior's order."""
    metadata = data.metadata
    times = {axis.name: axis.dates for axis in metadata.times}
    listed = {group.name: list(group.channels) for group in metadata.channels}
    channels = {kind: listed.get(title, []) for kind, title in KINDS.items()}
    names = [name for group in channels.values() for name in group]
    shape = (len(geos), len(times["media_time"]))
    limits.check_size(geos=shape[0], periods=shape[1], channels=len(names))
    limits.check_size(geos=shape[0], periods=shape[1], channels=len(metadata.controls) + len(metadata.treatments))
    limits.at_most(len(data.points), shape[0] * shape[1] + len(KINDS), "data points")
    days = list(map(day_of, times["media_time"]))
    calendar = calendar_of(days, slice(len(days) - len(times["time"]), None))

    def blank(keys: list[str]) -> dict[str, Array]:
        return {key: np.zeros(shape) for key in keys}

    media, spend, frequency = blank(names), blank(names), blank(channels["rf"] + channels["orf"])
    controls, treatments = blank(metadata.controls), blank(metadata.treatments)
    population, kpi, value = np.zeros(len(geos)), np.zeros(shape), np.full(shape, np.nan)
    places, seen = {name: place for place, name in enumerate(geos)}, np.zeros(shape, dtype=bool)
    totals: dict[str, float] = {}
    for content in data.points:
        point = parse("Point", content)
        if not point.HasField("geo"):
            totals |= {entry.name: entry.spend for entry in (*point.media, *point.reach)}
            continue
        cell = places[point.geo.name], calendar.row_of(day_of(point.interval.start))
        seen[cell] = True
        population[cell[0]] = point.geo.population or point.geo.whole_population
        kpi[cell] = point.kpi.revenue.value or point.kpi.non_revenue.value
        if point.kpi.non_revenue.HasField("revenue_per_kpi"):
            value[cell] = point.kpi.non_revenue.revenue_per_kpi
        for entry in point.media:
            media[entry.name][cell], spend[entry.name][cell] = entry.metric.value, entry.spend
        for entry in point.reach:
            media[entry.name][cell], spend[entry.name][cell] = entry.reach, entry.spend
            frequency[entry.name][cell] = entry.frequency
        for columns, entries in ((controls, point.controls), (treatments, point.treatments)):
            for entry in entries:
                columns[entry.name][cell] = entry.value
    if not seen.all() or not (population > 0).all():
        raise InputError("the file lacks the data, or the population, of some geos or weeks.")
    for name, total in totals.items():
        volume = (media[name] * frequency.get(name, 1))[:, calendar.training]
        spend[name][:, calendar.training] = total * volume / volume.sum()
    revenue_per_kpi = None if np.isnan(value).all() else _with_lead_in(value, calendar)
    return Inputs(
        calendar,
        (*geos,),
        channels,
        population,
        kpi,
        revenue_per_kpi,
        media,
        frequency,
        spend,
        controls,
        treatments,
        (*totals,),
    )


def _with_lead_in(value: Array, calendar: Calendar) -> Array:
    """Lead-in weeks have no revenue per KPI, and take that of the first week that has."""
    return np.pad(np.nan_to_num(value[:, calendar.training]), ((0, 0), (calendar.training_start, 0)), mode="edge")
