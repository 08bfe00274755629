"""Any table that people save or paste, told apart by content."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from calibration.core.errors import InputError, Problem
from calibration.formats.sheets.cells import Cell, key_of, number_readings, text_of
from calibration.formats.sheets.choices import Limits, SheetChoices
from calibration.formats.sheets.delimited import decode, read_delimited
from calibration.formats.sheets.grid import Grid
from calibration.formats.sheets.headings import IN_FULL, MULTIPLE_TITLE
from calibration.formats.sheets.records import parse_json, read_records
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.sheets.workbook import read_workbook

ZIP_MAGIC = b"PK\x03\x04"
OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
TOTAL_LABELS = frozenset({"total", "totals", "grandtotal", "sum", "summe", "gesamt", "gesamtergebnis", "totalgénéral"})


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', text))


def name_of(source: Path | bytes | str, given: str) -> str:
    return given or (source.name if isinstance(source, Path) else "")


def load(source: Path | bytes | str, name: str, limits: Limits) -> bytes | str:
    """A workbook's bytes, or any other table's text."""
    if isinstance(source, Path):
        try:
            limits.check_size(source.stat().st_size, name)
            source = source.read_bytes()
        except OSError as error:
            raise InputError(Problem(f"cannot be opened: {error.strerror}.", name)) from None
    limits.check_size(len(source), name)
    if isinstance(source, str):
        return _tidied(source)
    if source.startswith(OLD_EXCEL_MAGIC):
        raise InputError(Problem("this is an old or password-protected workbook. Save it as plain XLSX.", name))
    return source if source.startswith(ZIP_MAGIC) else _tidied(decode(source, name))


def _tidied(text: str) -> str:
    """With one kind of line end, and without the code fence that comes with text copied from a chat."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("\ufeff")
    return re.sub(r"(?m)^```.*$", "", text) if "```" in text[:100] else text


def read_sheet(
    source: Path | bytes | str,
    name: str = "",
    *,
    expect: Collection[str] = (),
    choices: SheetChoices = SheetChoices(),  # noqa: B008
    limits: Limits = Limits(),  # noqa: B008
    percent_signs: bool = False,
) -> Sheet:
    """Read a file, its bytes or pasted text.

    `expect` lists likely column names, which help to find the header and the worksheet. With `percent_signs`, a
    workbook's percentages can be told from other numbers, at the cost of a second, slower reading.
    """
    name = name_of(source, name)
    content = load(source, name, limits)
    if isinstance(content, bytes):
        grid = read_workbook(content, name, limits, choices.worksheet, expect, percent_signs)
    elif is_json(content):
        grid = read_records(parse_json(content, name), name, limits)
    else:
        grid = read_delimited(content, name, limits)
    return sheet_of(grid, name, expect, choices)


def sheet_of(grid: Grid, name: str, expect: Collection[str], choices: SheetChoices) -> Sheet:
    if not grid.rows:
        raise InputError(Problem("the file is empty.", name))
    start = grid.header_index(expect)
    header = [text_of(cell) for cell in grid.cells(start)]
    stop = len(grid.rows)
    if stop - start > 2 and _is_total(grid.cells(stop - 1)):
        stop -= 1
    body = Grid(grid.rows[start + 1 : stop], grid.numbers[start + 1 : stop], grid.origin)
    if not body.rows:
        raise InputError(Problem("the table has no rows under its header.", name))
    if grid.origin not in ("xlsx", "json"):
        _refuse_long_rows(body, header, name)
    for index in range(start):
        if any(MULTIPLE_TITLE.search(text_of(cell)) for cell in grid.cells(index)):
            raise InputError(Problem(f"this line {IN_FULL}, and remove it.", name, grid.numbers[index]))
    return Sheet(name, header, body, choices)


def _is_total(row: Sequence[Cell]) -> bool:
    words = [cell for cell in row if text_of(cell) and not number_readings(cell)]
    return len(words) == 1 and key_of(text_of(row[0])) in TOTAL_LABELS


def _refuse_long_rows(body: Grid, header: list[str], name: str) -> None:
    """An unquoted separator inside a value would shift every later value into the wrong column."""
    named = max((place for place, title in enumerate(header, 1) if title), default=0)
    lengths = [row.count(body.origin) + 1 if isinstance(row, str) else len(row) for row in body.rows]
    usual = max(len(header), min(lengths))  # every row may end in a spare separator
    for index, length in enumerate(lengths):
        if length > usual or (length > len(header) and any(map(text_of, body.cells(index)[named:]))):
            message = f"the row has more values than the header has names. Quote any value that holds {body.origin!r}."
            raise InputError(Problem(message, name, body.numbers[index]))
