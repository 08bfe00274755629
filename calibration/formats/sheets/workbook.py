"""XLSX workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from datetime import date
from decimal import Decimal
from typing import Any

from calibration.core.errors import InputError, Problem, unknown
from calibration.formats.sheets.cells import Cell
from calibration.formats.sheets.choices import Ambiguous, Limits
from calibration.formats.sheets.grid import Grid, is_filled

_FAR_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="(?=[A-Z]{3}|[A-Z]+\d{4})([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_PERCENT_FORMAT = re.compile(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%')


def read_workbook(
    data: bytes, file: str, limits: Limits, worksheet: str, expect: Collection[str], percent_signs: bool
) -> Grid:
    import python_calamine as calamine

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_before_loading(archive, file, limits)
            styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        if worksheet and worksheet not in names:
            raise InputError(Problem(unknown("worksheet", worksheet, names), file))
        grids = {}
        for name in [worksheet] if worksheet else names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            limits.check_shape(sheet.height, sheet.width, file)
            grids[name] = _grid(sheet.to_python(skip_empty_area=False, preserve_errors=True))
    except (zipfile.BadZipFile, zlib.error, calamine.CalamineError, RuntimeError, EOFError):
        raise InputError(Problem("this workbook is damaged or cut short. Save it again as XLSX.", file)) from None
    chosen = _choose({name: grid for name, grid in grids.items() if grid.rows}, file, expect)
    if percent_signs and _PERCENT_FORMAT.search(styles):
        return _with_percent_signs(grids[chosen], data, chosen)
    return grids[chosen]


def _check_before_loading(archive: zipfile.ZipFile, file: str, limits: Limits) -> None:
    """The library allocates the whole rectangle up to the farthest cell, and reads a formula with no value as blank."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(Problem("this is not a table. Save it as CSV, XLSX or JSON.", file))
    limits.check_size(sum(member.file_size for member in archive.infolist()), file)
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        xml = archive.read(name)
        if b"</f>" in xml and (formula := _UNCALCULATED.search(xml)):
            message = f"the formula in cell {formula[1].decode()} has no value. Open the workbook and save it again."
            raise InputError(Problem(message, file))
        rows, letters = 0, {b"A"}
        for cell in _FAR_CELL.finditer(xml):
            rows = max(rows, int(cell[2]))
            letters.add(cell[1])
        columns = max(sum((letter - 64) * 26**place for place, letter in enumerate(ref[::-1])) for ref in letters)
        limits.check_shape(rows, columns, file)


def _cell(value: Any) -> Cell:
    """An error such as #DIV/0! keeps its text, so that it is refused where a number is needed."""
    return value if isinstance(value, str | float | int | date) else str(getattr(value, "value", value))


def _grid(rows: list[list[Any]]) -> Grid:
    filled = {number: list(map(_cell, row)) for number, row in enumerate(rows, 1) if is_filled(row)}
    return Grid(list(filled.values()), list(filled), "xlsx")


def _choose(grids: dict[str, Grid], file: str, expect: Collection[str]) -> str:
    if not grids:
        raise InputError(Problem("the workbook is empty.", file))
    scores = {name: grid.header_score(grid.header_index(expect), expect) for name, grid in grids.items()}
    most = max(expected for expected, _ in scores.values())
    ranks = {name: (2 * expected > most, words > 1) for name, (expected, words) in scores.items()}
    best = [name for name in grids if ranks[name] == max(ranks.values())]
    if len(best) > 1:
        options = {name: f"{len(grids[name].rows):,} rows" for name in best}
        raise Ambiguous(Problem("several worksheets hold a table.", file), "worksheet", options)
    return best[0]


def _with_percent_signs(grid: Grid, data: bytes, worksheet: str) -> Grid:
    """Excel stores -30% as -0.3, and only the cell's format tells it from an amount."""
    import openpyxl

    rows = {number: list(grid.cells(index)) for index, number in enumerate(grid.numbers)}
    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[worksheet]
    for row in sheet.iter_rows(max_row=grid.numbers[-1], max_col=len(grid.rows[0])):
        for cell in row:
            if type(cell.value) in (int, float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
                rows[cell.row][cell.column - 1] = f"{Decimal(repr(cell.value)).scaleb(2):.12f}%"
    return Grid(list(rows.values()), grid.numbers, grid.origin)
