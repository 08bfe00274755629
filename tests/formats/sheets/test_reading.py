import io
import json
from datetime import date

import numpy as np
import openpyxl
import pytest

from calibration.core.errors import InputError
from calibration.formats.sheets.choices import Ambiguous, Limits, SheetChoices
from calibration.formats.sheets.reading import read_sheet
from tests.formats.sheets.workbooks import workbook

CLEAN = "geo,day,spend\nNA,2026-01-05,1200.5\nKöln,2026-01-26,-30\n"
ROWS = [["geo", "day", "spend"], ["NA", date(2026, 1, 5), 1200.5], ["Köln", date(2026, 1, 26), -30]]
SAVED = {
    "utf-8": CLEAN.encode(),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "an unnamed last column": CLEAN.replace("spend\n", "spend,\n").replace(".5\n", ".5,0\n"),
    "old Mac lines": CLEAN.replace("\n", "\r").encode(),
    "Germany": "Bericht;;\r\n;;\r\nGeo;Day;Spend\r\nNA;05.01.2026;1.200,50 €\r\nKöln;26.01.2026;-30,00 €\r\n".encode(
        "cp1252"
    ),
    "France": "sep=;\ngeo;day;spend\nNA;05/01/2026;1\xa0200,5\n;;\nKöln;26/01/2026;-30\n".encode("cp1252"),
    "US": 'Made,today\n\ngeo,day,spend\nNA,1/5/26,"$1,200.50"\nKöln,1/26/26,($30)\nTotal,,"$1,170.50"\n',
    "Markdown": "```\n| geo | day | spend |\n|---|---|--:|\n| NA | 5 Jan 2026 | 1200.5 |\n| Köln | 46048 | -30 |\n```",
    "records": json.dumps({"rows": [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]}, default=str),
    "columns": '{"geo": ["NA", "Köln"], "day": [1767571200000, 1769385600000], "spend": [1200.5, "-30"]}',
    "workbook": workbook(Notes=[["Read me"]], Data=[["Report"], [], *ROWS]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_every_way_of_saving_gives_the_same_table(saved):
    sheet = read_sheet(SAVED[saved])
    assert sheet.texts("geo") == ["NA", "Köln"]
    assert sheet.dates("day") == [date(2026, 1, 5), date(2026, 1, 26)]
    assert sheet.numbers("spend").tolist() == [1200.5, -30]


def test_a_column_is_known_by_most_of_its_values():
    sheet = read_sheet("a,b,c,d\nNA,2026-01-05,1,\nx,6 Jan 2026,$2,\ny,soon,many,")
    assert [sheet.kind(column) for column in sheet.columns] == ["text", "date", "number", "empty"]


def test_a_date_that_could_be_either_way_round_is_asked_about():
    text = "id,day\na,03/04/2026\nb,05/04/2026"
    with pytest.raises(Ambiguous, match=r"row 2, column day.*3 April 2026.*4 March 2026") as caught:
        read_sheet(text).dates("day")
    assert caught.value.setting == "date_order"
    assert read_sheet(text, choices=SheetChoices(date_order="mdy")).dates("day")[0] == date(2026, 3, 4)


def test_dates_in_both_orders_are_refused():
    with pytest.raises(InputError, match="same order"):
        read_sheet("id,day\na,13/04/2026\nb,04/14/2026").dates("day")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a,b\n1.200,x", 1.2),
        ('a,b\n"1,200",x', 1200),
        ("a;b\n1.200;0,5", 1200),
        ("a;b\n1.200;0.5", 1.2),
        ("a;b\n1.200;05.01.2026", 1200),
        ("a\tb\n1,200\t$3,400", 1200),
    ],
)
def test_other_cells_settle_the_decimal_mark(text, value):
    assert read_sheet(text).numbers("a").tolist() == [value]


def test_an_unsettled_decimal_mark_is_asked_about():
    with pytest.raises(Ambiguous, match="decimal=comma"):
        read_sheet("a;b\n1.200;7").numbers("a")
    assert read_sheet("a;b\n1.200;7", choices=SheetChoices(decimal="comma")).numbers("a").tolist() == [1200]


def test_bad_cells_are_named_as_the_spreadsheet_numbers_them():
    sheet = read_sheet("Title\n\nid,spend\na,1\n\nb,lots\nc,NaN\nd,inf", "plan.csv")
    with pytest.raises(InputError) as caught:
        sheet.numbers("spend")
    assert [(p.file, p.row, p.column) for p in caught.value.problems] == [("plan.csv", n, "spend") for n in (6, 7, 8)]


def test_a_missing_value_takes_the_stand_in():
    assert read_sheet("id,a\nx,\ny,n/a\nz,0").numbers("a", blank=7).tolist() == [7, 7, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,200,5", "more values than the header"),
        ("a,b,\n1,200,5,", "more values than the header"),
        ("a,b,c\n1,2,\n1,200,5,", "more values than the header"),
        ("a,a\n1,2", "two columns"),
        ("c,ab\n1,2", "'a' is missing"),
        ("a;b\n1,5;1\n2.5;1", "mixes decimal"),
        ('[{"a": 1},', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        (bytes(range(256)) * 4, "not a table"),
        (workbook(Data=ROWS)[:-200], "damaged"),
        (workbook(Data=[["a", "b"], ["#DIV/0!", 1]]), "'#DIV/0!' is not a number"),
        (workbook(Data=[["a", "b"], ["=1+1", 1]]), "cell A2 has no value"),
        (workbook(Data=[["a", "b"], [True, 1]]), "not a number"),
        (workbook(First=ROWS, Second=ROWS), "worksheet=Second"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_their_cause(source, message):
    with pytest.raises(InputError, match=message):
        read_sheet(source).numbers("a")


@pytest.mark.parametrize("limits", [Limits(size=20), Limits(rows=1), Limits(columns=2), Limits(cells=5)])
@pytest.mark.parametrize("saved", ["utf-8", "records", "workbook"])
def test_limits(limits, saved):
    with pytest.raises(InputError, match="the limit is"):
        read_sheet(SAVED[saved], limits=limits)


def test_one_far_cell_is_refused_before_the_rectangle_is_allocated():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    buffer = io.BytesIO()
    book.save(buffer)
    with pytest.raises(InputError, match="the limit is"):
        read_sheet(buffer.getvalue())


def test_a_workbook_keeps_its_percent_signs_on_request():
    data = workbook({"A2": "0%"}, Data=[["a", "b"], [-0.3, -0.3]])
    sheet = read_sheet(data, percent_signs=True)
    assert [sheet.number(sheet.cell(0, name), 0, name)[:2] for name in "ab"] == [(-0.3, True), (-0.3, False)]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
def test_wide_tables_of_plain_numbers_are_exact(separator, mark):
    values = np.random.default_rng(1).normal(size=(40, 300))
    names = [f"beta[tv,{place}]" for place in range(300)]
    lines = [separator.join(f'"{name}"' for name in names)]
    lines += [separator.join(map(repr, row)).replace(".", mark) for row in values.tolist()]
    np.testing.assert_array_equal(read_sheet("\n".join(lines)).matrix(names[::-1]), values[:, ::-1])


@pytest.mark.parametrize("money", ["1200,5", "£1200,5", "1\xa0200,5\xa0€"])
@pytest.mark.parametrize("geos", ["Málaga León Ávila", "Île-de-France Orléans", "Århus Tromsø Växjö", "Köln"])
def test_western_files_keep_their_accents_and_signs(geos, money):
    sheet = read_sheet("\r\n".join(["geo;spend", *(f"{geo};{money}" for geo in geos.split())]).encode("cp1252"))
    assert (sheet.texts("geo"), set(sheet.numbers("spend"))) == (geos.split(), {1200.5})


@pytest.mark.parametrize(("money", "encoding"), [("1 200 zł", "cp1250"), ("1 200 €", "cp1251"), ("1200円", "cp932")])
def test_another_code_page_cannot_change_a_figure(money, encoding):
    with pytest.raises(InputError, match=r"not a number|not a table"):
        read_sheet(f"geo;spend\nnorth;{money}".encode(encoding)).numbers("spend")


@pytest.mark.parametrize(
    "title", ["All figures in thousands", "Results ($000)", "Umsatz in TEUR", "Ventes en k€", "£m"]
)
def test_a_title_that_scales_the_figures_is_refused(title):
    with pytest.raises(InputError, match=r"row 2: this line says thousands or millions"):
        read_sheet(f"Report\n{title}\nid,spend,lift\na,61,70")


@pytest.mark.parametrize(
    "title", ["The $5m launch", "Budget 300 k€", "Millions of reasons", "Spend in USD", "US market"]
)
def test_a_title_may_mention_an_amount(title):
    assert read_sheet(f"{title}\nid,spend,lift,n\na,61,70,1").numbers("spend").tolist() == [61]


@pytest.mark.parametrize("cell", ["tv;search", '"tv;search"'])
def test_a_semicolon_in_every_row_is_not_taken_for_the_separator(cell):
    sheet = read_sheet("channel,spend\n" + f"{cell},5\n" * 4)
    assert sheet.texts("channel") == ["tv;search"] * 4
