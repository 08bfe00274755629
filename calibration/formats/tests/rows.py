"""One row of test results under our column names, whichever tool wrote it. It gathers its own faults."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from calibration.core.base import Frozen, Note
from calibration.core.errors import InputError, Problem, unknown
from calibration.formats.sheets.cells import Cell, Number, is_missing, key_of, number_readings, text_of
from calibration.formats.sheets.choices import Ambiguous
from calibration.formats.sheets.headings import CURRENCY_HEADING, IN_FULL, MULTIPLE_HEADING, PERCENT_HEADING
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.fields import FIELDS, SYNONYMS

LONGEST_NAME = 200
SMALLEST = 1e-18  # of any figure but zero; its inverse is the largest

AMOUNTS = ("estimate", "se", "ci_low", "ci_high", "spend", "spend_change", "baseline")
TOTALS = ("spend", "spend_change", "baseline")  # which have no third decimal

Value = TypeVar("Value")


class Question(Frozen, frozen=True):
    """Something that these rows lack."""

    field: str
    why: str
    rows: tuple[int, ...]
    of_all_rows: bool  # otherwise one answer for the whole table would also fill rows that are rightly blank


class Row:
    def __init__(self, sheet: Sheet, index: int, columns: dict[str, str]) -> None:
        self.sheet, self.index, self.columns = sheet, index, columns
        self.number = sheet.row_numbers[index]
        self.cells: dict[str, Cell] = {name: sheet.cell(index, column) for name, column in columns.items()}
        self.alone = True  # the only row of its file
        self.on_basis: set[str] = set()  # spend figures that are averages like the estimate, not totals
        self.of_lift_table = False  # PyMC-Marketing's, whose rows are for one geo and one period of the flight
        self._supplied: set[str] = set()
        self.notes: list[Note] = []
        self.problems: list[Problem] = []
        self.lacking: dict[str, str] = {}  # field: why it is needed

    def has(self, name: str) -> bool:
        cell = self.cells.get(name, "")
        is_name = name in FIELDS and FIELDS[name].kind == "text"  # a geo may be called NA
        return bool(text_of(cell)) and (is_name or not is_missing(cell))

    def default(self, name: str, value: Cell | None) -> None:
        if value is not None and not self.has(name):
            self.cells[name] = value

    def supply(self, name: str, text: str) -> None:
        """Take a value that the user typed, who need not write numbers as the file does."""
        self.cells[name] = text
        self._supplied.add(name)
        readings = sorted({abs(number.value) for number in number_readings(text).values()})
        if name in TOTALS and len(readings) == 2 and abs(self.value(name) or 0) == readings[0]:
            self.refuse(name, f"is '{text}' {readings[1]:.0f} or {readings[0]:g}? Write it without a thousands mark.")

    def is_supplied(self, name: str) -> bool:
        return name in self._supplied

    def need(self, name: str, why: str = "") -> bool:
        """Whether the row has the field; if not, it is asked for."""
        if not self.has(name):
            self.lacking.setdefault(name, why)
        return self.has(name)

    def refuse(self, name: str, message: str) -> None:
        problem = self.sheet.problem(message, self.index, self.columns.get(name) or name)
        if problem not in self.problems:
            self.problems.append(problem)

    def note(self, code: str, text: str) -> None:
        self.notes.append(Note(code, text))

    @property
    def sound(self) -> bool:
        return not self.problems and not self.lacking

    def text(self, name: str) -> str:
        return text_of(self.cells.get(name, ""))

    def name(self, field: str) -> str:
        text = " ".join(self.text(field).split())
        if len(text) > LONGEST_NAME or not text.isprintable():
            self.refuse(field, f"a name has at most {LONGEST_NAME} characters, and no control characters.")
        return text

    def figure(self, name: str) -> Number | None:
        number = self._read(name, self.sheet.number)
        if number and name != "p_value" and not (number.value == 0 or SMALLEST < abs(number.value) < 1 / SMALLEST):
            self.refuse(name, f"{number.value:g} is too large or too small to be a real figure.")
            return None
        return number and self._under_heading(name, number)

    def _under_heading(self, name: str, number: Number) -> Number:
        """A heading such as `Spend (€k)` says more about a figure than its cell does."""
        heading = self.columns.get(name, "")
        if name not in AMOUNTS or heading in ("", name) or self.cells[name] != self.sheet.cell(self.index, heading):
            return number
        if PERCENT_HEADING.search(heading) and not number.percent:
            self.refuse(
                name, "the heading says percent. Write the values with a % sign, so that they cannot be misread."
            )
        if MULTIPLE_HEADING.search(heading):
            self.refuse(name, f"the heading {IN_FULL}, under a plain heading.")
        currency = CURRENCY_HEADING.search(heading)
        return number._replace(currency=number.currency or currency[0].upper()) if currency else number

    def value(self, name: str) -> float | None:
        number = self.figure(name)
        return number.value if number else None

    def day(self, name: str) -> date | None:
        day = self._read(name, self.sheet.day)
        if day and not 1980 <= day.year <= 2100:
            self.refuse(name, f"the year {day.year} looks mistyped.")
            return None
        return day

    def choice(self, name: str) -> str:
        """One of the field's choices, or blank."""
        if not self.has(name):
            return ""
        choices, key = FIELDS[name].choices, key_of(self.text(name))
        chosen = next((choice for choice in choices if key_of(choice) == key), SYNONYMS.get(key, ""))
        if chosen not in choices:
            self.refuse(name, unknown(name, self.text(name), choices))
            return ""
        return chosen

    def _read(self, name: str, read: Callable[[Cell, int, str], Value | None]) -> Value | None:
        try:
            return read(self.cells.get(name, ""), self.index, self.columns.get(name) or name)
        except Ambiguous:
            raise
        except InputError as error:
            self.refuse(name, error.problems[0].message)
            return None


def _as_it_stands(row: Row) -> None:
    """Our own table needs no translation."""


@dataclass(frozen=True)
class Table:
    """A recognised file: where its fields are, and what turns each row into our terms."""

    title: str
    sheet: Sheet
    columns: dict[str, str]  # our name: the file's heading
    translate: Callable[[Row], None] = _as_it_stands
    indices: Sequence[int] | None = None  # the rows that hold results, if not all do
    remarks: tuple[str, ...] = ()
    takes_scale: bool = False
    has_ids: bool = False  # otherwise ids are made from channel and date

    def rows(self, answers: Answers) -> list[Row]:
        names = (column for name, column in self.columns.items() if name in FIELDS and FIELDS[name].kind == "text")
        self.sheet.set_name_columns(names)
        indices = range(len(self.sheet)) if self.indices is None else self.indices
        rows = [Row(self.sheet, index, self.columns) for index in indices]
        if strays := answers.by_row.keys() - {row.number for row in rows}:
            raise InputError(self.sheet.problem(f"a value is set for row {min(strays)}, which holds no test."))
        if not self.takes_scale and any("scale" in given for given in (answers.everywhere, *answers.by_row.values())):
            raise InputError(self.sheet.problem("only a diff-diff aggregation takes a scale, and this is not one."))
        for name, value in answers.everywhere.items():
            if all(row.has(name) for row in rows) and any(row.text(name) != value for row in rows):
                message = (
                    f"every row has its own {name}, so '{value}' would be ignored. To replace one, set {name}@ROW."
                )
                raise InputError(self.sheet.problem(message))
        for position, row in enumerate(rows):
            row.alone = len(rows) == 1
            fillers = {name: text for name, text in answers.fillers(position, len(rows)).items() if not row.has(name)}
            for name, text in (fillers | answers.by_row.get(row.number, {})).items():
                row.supply(name, text)
            self.translate(row)
        return rows


def locate(sheet: Sheet, **headings: str | tuple[str, ...]) -> dict[str, str]:
    """The columns that the sheet has, of ours (a user may add any to a tool's file) and of the tool's `headings`.

    A field with no headings is left unread.
    """
    wanted = {name: (name,) for name in FIELDS} | {
        name: (heading,) if isinstance(heading, str) else heading for name, heading in headings.items()
    }
    return {name: column for name, names in wanted.items() if (column := sheet.find(*names)) is not None}
