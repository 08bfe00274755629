from datetime import date, datetime

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.formats.sheets.cells import date_readings, number_readings

MARKS = {"en_US": ".", "de_DE": ",", "fr_FR": ",", "de_CH": ".", "en_IN": ".", "nl_NL": ","}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(1200)", -1200),
        ("($1,200.50)", -1200.5),
        ("$ (1,200.50)", -1200.5),
        ("-1.200,50 €", -1200.5),
        ("1\u202f200,5", 1200.5),
        ("−30 %", -0.3),
        ("+5.4%", 0.054),
        ("1,5E+06", 1.5e6),
        ("1.234.567", 1234567),
        ("0,125", 0.125),
        ("１２", 12),
        ("EUR 12", 12),
        ("61000-", -61000),
    ],
)
def test_a_spelling_with_one_meaning(text, value):
    assert {number.value for number in number_readings(text).values()} == {value}


@pytest.mark.parametrize("text", ["about 40", "1,2,3", "12k", "inf", "--5", "(-5)", "(5", "1e999", "#DIV/0!", True])
def test_what_is_not_a_number(text):
    assert number_readings(text) == {}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.decimals(-(10**8), 10**8, places=2), st.sampled_from(sorted(MARKS)))
def test_numbers_as_each_country_writes_them(value, locale):
    for text in (
        format_decimal(value, locale=locale),
        format_currency(value, "EUR", locale=locale),
        format_currency(value, "USD", locale=locale, format_type="accounting"),
    ):
        assert number_readings(text)[MARKS[locale]].value == float(value), text


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.dates(date(2001, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["en_US", "en_GB", "de_DE", "fr_FR"]),
    st.sampled_from(["short", "medium", "long", "full"]),
)
def test_dates_as_each_country_writes_them(day, locale, length):
    text = format_date(day, length, locale)
    assert date_readings(text)["mdy" if locale == "en_US" else "dmy"] == day, text


@pytest.mark.parametrize(
    "cell", [datetime(2026, 1, 5, 9), "2026-01-05T08:00:00+0000", "20260105", 46027, 1767571200000, "5-Jan-26"]
)
def test_dates_as_programs_write_them(cell):
    assert set(date_readings(cell).values()) == {date(2026, 1, 5)}


@pytest.mark.parametrize("text", ["2026-02-30", "13/13/2026", "Jan 2026", "week 5", "12"])
def test_what_is_not_a_date(text):
    assert date_readings(text) == {}
