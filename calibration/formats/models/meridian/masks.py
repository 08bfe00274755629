"""Which weeks count: calibration windows and holdouts, saved either as arrays or as ranges of dates."""

from collections.abc import Iterable, Sequence

import numpy as np

from calibration.core.base import Mask
from calibration.core.mmm.model import Calendar
from calibration.formats.models.meridian.schema import Message, array_of, day_of


def _weeks(intervals: Iterable[Message], calendar: Calendar) -> Mask:
    """An interval stops short of its end date."""
    weeks = np.zeros(calendar.periods, dtype=bool)
    for interval in intervals:
        start, stop = (max(calendar.row_of(day_of(day)), 0) for day in (interval.start, interval.end))
        weeks[start:stop] = True
    return weeks


def _by_name(ranges: Message, names: Sequence[str], calendar: Calendar) -> dict[str, Mask]:
    if ranges.HasField("common") and not ranges.HasField("resolved"):
        return dict.fromkeys(names, _weeks(ranges.common.intervals, calendar))
    found: dict[str, Mask] = {}
    for entry in ranges.resolved.entries or ranges.own.entries:
        weeks = _weeks(entry.intervals, calendar)
        found |= {name: weeks | found.get(name, False) for name in entry.names}
    return found


def calibration_windows(spec: Message, kind: str, channels: Sequence[str], calendar: Calendar) -> dict[str, Mask]:
    """The weeks that each channel's ROI prior is about, for the channels where that is not all of them."""
    if spec.HasField(f"window_mask_{kind}"):
        marked = array_of(getattr(spec, f"window_mask_{kind}")).reshape(calendar.periods, len(channels)) != 0
        windows = dict(zip(channels, marked.T.copy(), strict=True))
    else:
        windows = _by_name(getattr(spec, f"window_{kind}"), channels, calendar)
    return {name: weeks for name, weeks in windows.items() if not weeks.all()}


def holdout(spec: Message, geos: Sequence[str], calendar: Calendar) -> Mask | None:
    if spec.HasField("holdout_mask"):
        held = array_of(spec.holdout_mask).reshape(len(geos), -1) != 0
    else:
        weeks = _by_name(spec.holdout, geos, calendar)
        held = np.array([weeks.get(geo, np.zeros(calendar.periods, dtype=bool))[calendar.training] for geo in geos])
    return held if held.any() else None
