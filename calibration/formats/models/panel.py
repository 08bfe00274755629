"""A table with a row for each period and geo, as arrays shaped (G, T)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Indices
from calibration.core.errors import InputError
from calibration.core.mmm.model import Calendar, Channel
from calibration.formats.models import limits
from calibration.formats.models.periods import MONTHLY, UnevenDates, calendar_of
from calibration.formats.sheets.cells import Cell, date_readings
from calibration.formats.sheets.sheet import MOST_PROBLEMS, Sheet

FEWEST_PERIODS = 20


@dataclass(frozen=True)
class Panel:
    sheet: Sheet
    calendar: Calendar
    geos: tuple[str, ...]
    rows: Indices  # (G, T) where each cell is in the sheet

    def numbers(self, columns: Sequence[str], blank: float | None = None) -> dict[str, Array]:
        limits.check_size(geos=len(self.rows), periods=self.calendar.periods, channels=len(columns))
        matrix = self.sheet.matrix(columns, blank)
        return {column: matrix[self.rows, place] for place, column in enumerate(columns)}

    def amounts(self, columns: Sequence[str]) -> dict[str, Array]:
        """Spend or media, which are never negative."""
        found = self.numbers(columns)
        problems = [
            self.sheet.problem(f"{values[geo, row]:g} is negative.", int(self.rows[geo, row]), column)
            for column, values in found.items()
            for geo, row in np.argwhere(values < 0)[:MOST_PROBLEMS]
        ]
        if problems:
            raise InputError(*problems[:MOST_PROBLEMS])
        return found

    def outcome(self, column: str) -> tuple[Array, Calendar]:
        """The outcome, NaN where it is blank, and the calendar that trains from its first value to its last."""
        observed = self.numbers([column], blank=np.nan)[column]
        for geo in np.flatnonzero(~(observed > 0).any(axis=1))[:1]:
            place = f" in {self.geos[geo]}" if self.geos else ""
            raise InputError(self.sheet.problem(f"the outcome is never above zero{place}.", column=column))
        filled = np.flatnonzero(~np.isnan(observed).all(axis=0))
        if len(filled) < FEWEST_PERIODS:
            message = f"a fit needs at least {FEWEST_PERIODS} periods with an outcome, and there are {len(filled)}."
            raise InputError(self.sheet.problem(message, column=column))
        if np.nanmin(observed) == np.nanmax(observed):
            raise InputError(self.sheet.problem("the outcome never changes.", column=column))
        return observed, replace(self.calendar, training_start=int(filled[0]), training_stop=int(filled[-1]) + 1)

    def check_fittable(self, calendar: Calendar, channels: Sequence[Channel], controls: Mapping[str, Array]) -> None:
        problems = [
            self.sheet.problem("it is zero throughout, so nothing can be learnt about it.", column=channel.name)
            for channel in channels
            if not channel.media[:, calendar.training].any()
        ]
        problems += [
            self.sheet.problem("it never changes over time, so it cannot be a control.", column=name)
            for name, values in controls.items()
            if not np.ptp(values[:, calendar.training], axis=1).any()
        ]
        if not problems and not any(channel.spend[:, calendar.training].any() for channel in channels):
            problems.append(self.sheet.problem("no channel has any spend."))
        if problems:
            raise InputError(*problems)


def names_in(sheet: Sheet, column: str) -> list[str]:
    """Names that differ only in case or spacing are one name, in its commonest spelling."""
    texts = sheet.texts(column)
    if "" in texts:
        raise InputError(sheet.problem("the name is missing.", texts.index(""), column))
    usual: dict[str, str] = {}
    spelled = {
        text: usual.setdefault("".join(text.casefold().split()), text) for text, _ in Counter(texts).most_common()
    }
    return [spelled[text] for text in texts]


def _is_month(cell: Cell) -> bool:
    """Whether it lacks only a day to be a date."""
    return not date_readings(cell) and any(date_readings(form.format(cell)) for form in ("{}-01", "01/{}"))


def read_panel(sheet: Sheet, date_column: str, geo_column: str | None) -> Panel:
    """The rows may come in any order, but each geo needs each date exactly once."""
    if all(map(_is_month, sheet.cells(date_column))):
        raise InputError(sheet.problem(MONTHLY, column=date_column))
    dates = sheet.dates(date_column)
    names = names_in(sheet, geo_column) if geo_column else [""] * len(sheet)
    days = {day: place for place, day in enumerate(sorted(set(dates)))}
    geos = {name: place for place, name in enumerate(dict.fromkeys(names))}
    try:
        limits.check_size(geos=len(geos), periods=len(days))
        calendar = calendar_of(list(days))
    except InputError as error:
        index = dates.index(error.day) if isinstance(error, UnevenDates) else None
        raise InputError(sheet.problem(str(error), index, date_column)) from None
    rows = np.full((len(geos), len(days)), -1)
    for index, (name, day) in enumerate(zip(names, dates, strict=True)):
        if (earlier := rows[geos[name], days[day]]) >= 0:
            advice = f" for {name}." if geo_column else ". If the rows are for several geos, name the geo column."
            message = f"{day} is also in row {sheet.row_numbers[earlier]}{advice}"
            raise InputError(sheet.problem(message, index, date_column))
        rows[geos[name], days[day]] = index
    if (rows < 0).any():
        # The geo with the fewest rows is the likeliest to be a misspelling of another.
        geo = int((rows < 0).sum(axis=1).argmax())
        message = f"{list(geos)[geo]} has no row for {list(days)[int(rows[geo].argmin())]}. Every geo needs every date."
        raise InputError(sheet.problem(message, int(rows[geo].max()), geo_column or ""))
    return Panel(sheet, calendar, tuple(geos) if geo_column else (), rows)
