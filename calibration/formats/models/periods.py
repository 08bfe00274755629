"""A model's dates as a calendar."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from calibration.core.errors import InputError
from calibration.core.mmm.model import Calendar

MONTH_LENGTHS = (*range(28, 32), *range(89, 93))  # and those of quarters
MONTHLY = (
    "the rows are months or quarters, which differ in length, and only evenly spaced rows can be calibrated. "
    "Use weekly or daily rows, or upload the model's response curves or channel totals."
)


class UnevenDates(InputError):
    def __init__(self, day: date, message: str) -> None:
        self.day = day
        super().__init__(message)


def calendar_of(days: Sequence[date], training: slice = slice(None)) -> Calendar:
    """The calendar of rising, evenly spaced dates, each the first day of its period."""
    if len(days) < 2:
        raise InputError("a model needs at least two dates.")
    steps = [(later - earlier).days for earlier, later in pairwise(days)]
    step = Counter(steps).most_common(1)[0][0]
    if len(set(steps)) > 1 and all(gap in MONTH_LENGTHS for gap in steps):
        raise InputError(MONTHLY)
    for earlier, later in pairwise(days):
        if later <= earlier:
            raise InputError(f"the dates must rise, but {later} follows {earlier}.")
        if (later - earlier).days != step:
            expected = earlier + timedelta(days=step)
            message = f"the rows are {step} days apart, but {later} follows {earlier}. Expected {expected}."
            raise UnevenDates(later, message)
    start, stop, _ = training.indices(len(days))
    return Calendar(days[0], step, len(days), start, stop)
