"""What a cell holds, and the spellings of numbers and dates. Nothing here looks beyond one cell."""

import math
import re
import unicodedata
from datetime import date, datetime, timedelta
from functools import cache
from typing import NamedTuple

Cell = str | float | int | bool | date

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "–", "—"})  # for numbers and dates, never for names
CURRENCY_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "US$": "USD", "$US": "USD", "R$": "BRL"}

CURRENCY = r"(?:\$US|[A-Z]{0,2}\$|[€£¥₹₩]|USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{CURRENCY})? ?(?P<open>\()?(?P<inner_sign>[-+]?) ?(?P<inside>{CURRENCY})? ?"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d{{1,3}})?"
    rf"(?P<trailing_sign>-?) ?(?P<percent>%)? ?(?P<after>{CURRENCY})? ?(?(open)\)) ?(?P<outside>{CURRENCY})?",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{mark}]\d*)?")
    for mark, group in ((".", ","), (",", "."))
}
_PLAIN_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
_LONGEST_VALUE = 80

_TIME = re.compile(r"[T ,]+\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)? ?(?:[AP]M)? ?(?:Z|UTC|[-+]\d{2}:?\d{0,2})?$", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|((?:19|20)\d{2})(\d{2})(\d{2})")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")
_DAY, _MONTH, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er)?", r"(?P<month>[^\W\d_]+)", r"(?P<year>\d{4}|\d{2})"
_WEEKDAY = r"(?:[^\W\d_]+\.?,? )?"
_NAMED_MONTH = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-./ ]*{_MONTH}[-./, ]*{_YEAR}"),
    re.compile(rf"{_WEEKDAY}{_MONTH}[-./ ]*{_DAY}[-./, ]+{_YEAR}"),
)
_SERIAL_ZERO = date(1899, 12, 30)
_SERIALS = (30_000, 75_000)  # 1982 to 2105
_EPOCH_MILLISECONDS = (4e11, 4e12)  # how pandas writes a date to JSON


class Number(NamedTuple):
    value: float  # a percentage is already divided by 100
    percent: bool = False
    currency: str = ""  # the sign or code as written


def text_of(cell: Cell) -> str:
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell).strip().strip("\0")
        return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text  # undoes the writer's guard
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return (cell.date() if isinstance(cell, datetime) else cell).isoformat() if isinstance(cell, date) else str(cell)


def key_of(name: str) -> str:
    """A name without its case, spacing or punctuation, so that `Test ID` is `test_id`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() in MISSING


def _plain(cell: Cell) -> str:
    text = text_of(cell)
    if len(text) > _LONGEST_VALUE:
        return ""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN_SIGNS).split())


def number_readings(cell: Cell) -> dict[str, Number]:
    """The cell's value under each decimal mark that can spell it: none for text, two for `12` and for `1.234`."""
    if isinstance(cell, bool | date):
        return {}
    if not isinstance(cell, str):
        return dict.fromkeys(".,", Number(float(cell))) if abs(cell) < 1e300 else {}
    match = _NUMBER.fullmatch(_plain(cell))
    if not match:
        return {}
    signs = match["sign"] + match["inner_sign"] + match["trailing_sign"] + (match["open"] or "")
    if len(signs) > 1:
        return {}
    factor = -1 if signs in ("-", "(") else 1
    currency = match["before"] or match["inside"] or match["after"] or match["outside"] or ""
    readings = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            exponent = int((match["exponent"] or "e0")[1:]) - (2 if match["percent"] else 0)
            if math.isfinite(value := factor * float(f"{digits}e{exponent}")):
                readings[mark] = Number(value, bool(match["percent"]), currency)
    return readings


@cache
def _month_numbers() -> dict[str, int]:
    from babel.dates import get_month_names

    names = {"sept": 9, "mrz": 3}
    for locale in ("pt", "nl", "it", "es", "fr", "de", "en"):
        for spelled in (get_month_names("wide", locale=locale), get_month_names("abbreviated", locale=locale)):
            names |= {key_of(name): number for number, name in spelled.items()}
    return names


def _either_order(year: str, month: str | int, day: str) -> dict[str, date]:
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    try:
        return dict.fromkeys(("dmy", "mdy"), date(century + int(year), int(month), int(day)))
    except ValueError:
        return {}


def date_readings(cell: Cell, serials: bool = True) -> dict[str, date]:
    """The cell's date under each order, `dmy` and `mdy`, that can spell it."""
    text = _TIME.sub("", _plain(cell))
    if match := _YEAR_FIRST.fullmatch(text):
        return _either_order(*filter(None, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        first, separator, second, year = match.groups()
        if separator == ".":  # nobody writes the month first with dots
            return _either_order(year, second, first)
        found = {"dmy": _either_order(year, second, first), "mdy": _either_order(year, first, second)}
        return {order: days[order] for order, days in found.items() if days}
    if serials and re.fullmatch(r"\d+(\.\d+)?", text, re.ASCII):
        if _SERIALS[0] < float(text) < _SERIALS[1]:
            return dict.fromkeys(("dmy", "mdy"), _SERIAL_ZERO + timedelta(days=int(float(text))))
        if _EPOCH_MILLISECONDS[0] < float(text) < _EPOCH_MILLISECONDS[1]:
            return dict.fromkeys(("dmy", "mdy"), date(1970, 1, 1) + timedelta(milliseconds=float(text)))
    for pattern in _NAMED_MONTH:
        if (match := pattern.fullmatch(text)) and (month := _month_numbers().get(key_of(match["month"]))):
            return _either_order(match["year"], month, match["day"])
    return {}
