import csv
import io
from datetime import date

import openpyxl
import pytest

from calibration.formats.sheets.reading import read_sheet
from calibration.formats.sheets.writing import write_table

NAMES = ["=1+1", "+SUM(A1)", "-2+3", "@A1", 'a "b", c\nd', "Köln", "NA", "#N/A"]
ROWS = [[name, -1.5, date(2026, 1, 5)] for name in NAMES]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_what_is_written_reads_back(kind):
    sheet = read_sheet(write_table(kind, ["name", "value", "day"], ROWS))
    assert sheet.texts("name") == NAMES
    assert set(sheet.numbers("value")) == {-1.5}
    assert set(sheet.dates("day")) == {date(2026, 1, 5)}


def test_no_text_in_a_csv_starts_like_a_formula():
    rows = list(csv.reader(io.StringIO(write_table("csv", ["=name", "value", "day"], ROWS).decode("utf-8-sig"))))
    assert not any(row[0][0] in "=+-@" for row in rows)
    assert rows[1][1] == "-1.5"


def test_text_in_a_workbook_is_stored_as_text():
    sheet = openpyxl.load_workbook(io.BytesIO(write_table("xlsx", ["name"], [*ROWS, ["bell\a"]]))).active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
