"""A table with a header. Spellings that one cell leaves open are settled by the other cells, or else asked about."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError, Problem, unknown
from calibration.formats.sheets.cells import Cell, Number, date_readings, is_missing, key_of, number_readings, text_of
from calibration.formats.sheets.choices import Ambiguous, SheetChoices
from calibration.formats.sheets.grid import Grid

MOST_PROBLEMS = 20
EVIDENCE_CELLS = 100_000
SAMPLE_CELLS = 2_000
DECIMAL_MARKS = {"point": ".", "comma": ","}


class Sheet:
    """Rows are indexed from 0. A column may be named in any case or spacing. Bad cells raise InputError."""

    def __init__(self, name: str, header: Sequence[str], body: Grid, choices: SheetChoices) -> None:
        self.name = name
        self.columns = tuple(filter(None, header))
        self.row_numbers = body.numbers
        self._body, self._choices = body, choices
        self._places: dict[str, list[int]] = {}
        for place, title in enumerate(header):
            self._places.setdefault(title, []).append(place)
        self._by_key = {key_of(title): title for title in reversed(self.columns)}
        self._marks: dict[str, set[str]] = {}
        self._name_places: set[int] = set()

    def __len__(self) -> int:
        return len(self._body.rows)

    def find(self, *names: str) -> str | None:
        """The first of `names` that the table has, as the table spells it. "" is the first unnamed column."""
        found = (name if name in self._places else self._by_key.get(key_of(name)) for name in names)
        return next((title for title in found if title is not None), None)

    def set_name_columns(self, columns: Iterable[str]) -> None:
        """An id such as 1.1, or geos such as 501,502, say nothing about how the table spells its numbers."""
        self._name_places = {self._place(column) for column in columns}
        self.__dict__.pop("_mark", None)

    def problem(self, message: str, index: int | None = None, column: str = "") -> Problem:
        return Problem(message, self.name, None if index is None else self.row_numbers[index], column)

    def cell(self, index: int, column: str) -> Cell:
        row, place = self._body.cells(index), self._place(column)
        return row[place] if place < len(row) else ""

    def cells(self, column: str) -> list[Cell]:
        place = self._place(column)
        rows = (row.split(self._body.origin, place + 1) if isinstance(row, str) else row for row in self._body.rows)
        return [row[place] if place < len(row) else "" for row in rows]

    def texts(self, column: str) -> list[str]:
        return list(map(text_of, self.cells(column)))

    def kind(self, column: str) -> Literal["number", "date", "text", "empty"]:
        """What most of the column's first values look like."""
        cells = list(islice((cell for cell in self.cells(column) if not is_missing(cell)), 50))
        if not cells:
            return "empty"
        if 2 * sum(bool(date_readings(cell, serials=False)) for cell in cells) > len(cells):
            return "date"
        return "number" if 2 * sum(bool(number_readings(cell)) for cell in cells) > len(cells) else "text"

    def number(self, cell: Cell, index: int | None, column: str) -> Number | None:
        """One of the column's cells as a number; None if it is blank, NA or the like."""
        if is_missing(cell):
            return None
        readings = number_readings(cell)
        if not readings:
            raise InputError(self.problem(f"'{text_of(cell)[:60]}' is not a number.", index, column))
        if len(readings) == 1 and len(self._column_marks(column)) > 1:
            message = f"the column mixes decimal points and decimal commas, so '{cell}' may be mistyped."
            raise InputError(self.problem(message, index, column))
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if mark := self._decimal_mark(column):
            return readings[mark]
        options = {word: f"it is {readings[mark].value:g}" for word, mark in DECIMAL_MARKS.items()}
        raise Ambiguous(self.problem(f"'{cell}' can be read in two ways.", index, column), "decimal", options)

    def day(self, cell: Cell, index: int | None, column: str) -> date | None:
        """One of the column's cells as a date; None if it is blank."""
        if is_missing(cell):
            return None
        readings = date_readings(cell)
        if not readings:
            raise InputError(self.problem(f"'{text_of(cell)[:60]}' is not a date, like 2026-01-31.", index, column))
        if len(readings) == 2 and readings["dmy"] == readings["mdy"]:
            return readings["dmy"]
        orders = {self._choices.date_order} if self._choices.date_order else self._date_evidence
        if len(orders) == 1 and (order := next(iter(orders))) in readings:
            return readings[order]
        if len(readings) == 1 and not orders:
            return next(iter(readings.values()))
        if len(readings) == 1 or len(orders) > 1:
            message = f"'{cell}' does not have day and month in the same order as the other dates."
            raise InputError(self.problem(message, index, column))
        options = {order: f"it is {day.day} {day:%B %Y}" for order, day in readings.items()}
        raise Ambiguous(
            self.problem(f"the date '{cell}' can be read in two ways.", index, column), "date_order", options
        )

    def numbers(self, column: str, blank: float | None = None) -> Array:
        """Finite numbers. A missing value becomes `blank`, which may be NaN; without it, it is an error."""
        return self.matrix([column], blank)[:, 0]

    def matrix(self, columns: Sequence[str], blank: float | None = None) -> Array:
        """(rows, columns), as `numbers` gives each. Much quicker than one column at a time."""
        places = [self._place(column) for column in columns]
        if (plain := self._plain_lines(places)) is not None:
            return plain
        values = np.empty((len(self), len(columns)))
        rows = [self._body.cells(index) for index in range(len(self))]
        for position, (column, place) in enumerate(zip(columns, places, strict=True)):
            values[:, position] = self._numbers([row[place] if place < len(row) else "" for row in rows], column, blank)
        return values

    def dates(self, column: str) -> list[date]:
        return self._convert(self.cells(column), column, self.day, None)

    def _place(self, column: str) -> int:
        title = self.find(column)
        if title is None:
            hint = unknown("column", column, self.columns).removeprefix(f"unknown column '{column}'.")
            raise InputError(self.problem(f"the column '{column}' is missing.{hint.replace('Choose from', 'Found')}"))
        if title and len(self._places[title]) > 1:
            raise InputError(self.problem("two columns have this name.", column=title))
        return self._places[title][0]

    def _plain_lines(self, places: list[int]) -> Array | None:
        lines: Any = self._body.rows
        separator, mark = self._body.origin, self._mark
        if not places or not isinstance(lines[0], str) or mark in (None, separator):
            return None
        if mark == ",":  # a point may group thousands, so it is made unreadable
            lines = (line.replace(".", "?").replace(",", ".") for line in lines)
        try:
            values = np.loadtxt(lines, delimiter=separator, usecols=places, ndmin=2, comments=None)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _numbers(self, cells: list[Cell], column: str, blank: float | None) -> Array | list[float]:
        # Nearly every column is plain numbers under one decimal mark, which NumPy converts in one call.
        mark = self._mark
        try:
            if mark == ",":
                text = "\n".join(map(str, cells))
                values = np.array([np.nan] if "." in text else text.replace(",", ".").split("\n"), dtype=float)
            else:
                typed = all(type(cell) in (int, float) for cell in cells)
                values = np.array(cells if mark or typed else [np.nan], dtype=float)
            if len(values) == len(cells) and np.isfinite(values).all():
                return values
        except (ValueError, TypeError, OverflowError):
            pass
        stand_in = None if blank is None else Number(blank)
        return [number.value for number in self._convert(cells, column, self.number, stand_in)]

    def _convert(self, cells: list[Cell], column: str, read: Callable[[Cell, int, str], Any], blank: Any) -> list[Any]:
        known: dict[Cell, Any] = {}
        problems: list[Problem] = []
        for index, cell in enumerate(cells):
            if cell in known:
                continue
            try:
                if (value := read(cell, index, column) or blank) is None:
                    found = f" It says '{text_of(cell)}'." if text_of(cell) else ""
                    raise InputError(self.problem(f"a value is missing.{found}", index, column))
                known[cell] = value
            except Ambiguous:
                raise
            except InputError as error:
                problems += error.problems
                if len(problems) >= MOST_PROBLEMS:
                    break
        if problems:
            raise InputError(*problems)
        return [known[cell] for cell in cells]

    def _decimal_mark(self, column: str) -> str | None:
        marks = self._column_marks(column)
        return next(iter(marks)) if len(marks) == 1 and not self._choices.decimal else self._mark

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark of the table as a whole, if it was chosen or anything shows it."""
        if self._choices.decimal:
            return DECIMAL_MARKS[self._choices.decimal]
        cells = list(islice(self._text_cells(), SAMPLE_CELLS))
        if marks := _evidence(cells, number_readings):
            return marks.pop() if len(marks) == 1 else None
        if self._body.origin in (",", "json"):
            return "."
        # Money has no third decimal, so the mark in "$1,200" or "1.200 €" groups thousands.
        money = [
            found for found in map(number_readings, cells) if len(set(found.values())) == 2 and found["."].currency
        ]
        if money:
            return max(money[0], key=lambda mark: abs(money[0][mark].value))
        dotted = any(cell.count(".") == 2 and date_readings(cell) for cell in cells)
        return "," if self._body.origin == ";" and dotted else None

    @cached_property
    def _date_evidence(self) -> set[str]:
        return _evidence((cell for cell in self._text_cells() if "/" in cell or "-" in cell[1:3]), date_readings)

    def _text_cells(self) -> Iterable[str]:
        rows = map(self._body.cells, range(len(self)))
        cells = (cell for row in rows for place, cell in enumerate(row) if place not in self._name_places)
        return (cell for cell in islice(cells, 20 * EVIDENCE_CELLS) if isinstance(cell, str))

    def _column_marks(self, column: str) -> set[str]:
        if column not in self._marks:
            cells = self.cells(column)[:EVIDENCE_CELLS] if self.find(column) else []
            self._marks[column] = _evidence(cells, number_readings)
        return self._marks[column]


def _evidence(cells: Iterable[Cell], readings: Callable[[Cell], dict[str, Any]]) -> set[str]:
    """The conventions under which alone some cell makes sense."""
    return {next(iter(found)) for found in map(readings, set(cells)) if len(found) == 1}
