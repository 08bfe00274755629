"""Tables out, as CSV or XLSX. Text stays text: a spreadsheet never takes it for a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain

from calibration.core.errors import InputError, unknown

Rows = Iterable[Sequence[object]]

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PERCENTAGE = re.compile(r"[-+]\d+(\.\d+)?%")


def write_table(kind: str, header: Sequence[str], rows: Rows, title: str = "Table") -> bytes:
    """`kind` is a key of CONTENT_TYPES. Values are text, numbers, dates or None."""
    if kind not in CONTENT_TYPES:
        raise InputError(unknown("file type", kind, CONTENT_TYPES))
    return write_csv(header, rows) if kind == "csv" else write_xlsx({title: (header, rows)})


def write_csv(header: Sequence[str], rows: Rows) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_guarded, row) for row in chain([header], rows))
    text = buffer.getvalue()
    # Excel needs the byte-order mark to read accents, and R trips over it, so it is written only when needed.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _guarded(value: object) -> object:
    is_formula = isinstance(value, str) and value.startswith(FORMULA_STARTS) and not PERCENTAGE.fullmatch(value)
    return f"'{value}" if is_formula else value


def write_xlsx(worksheets: Mapping[str, tuple[Sequence[str], Rows]]) -> bytes:
    """One worksheet for each title, with its header and rows. Titles are ours, never a user's."""
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)

    def stored(value: object, font: Font | None = None) -> object:
        if isinstance(value, datetime) and value.tzinfo:  # Excel has no time zones
            value = value.isoformat(timespec="seconds")
        if not isinstance(value, str):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"
        if font:
            cell.font = font
        return cell

    for title, (header, rows) in worksheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for place, name in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(place)].width = max(14, len(name) + 3)
        sheet.append([stored(name, Font(bold=True)) for name in header])
        for row in rows:
            sheet.append([stored(value) for value in row])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
