"""Numbers, money and dates as people read them. A missing figure is a dash."""

import math
from datetime import date, datetime
from functools import lru_cache

from babel.numbers import get_currency_symbol

from calibration.core.money import is_money
from calibration.core.record import Figure, ModelFacts

MISSING = "–"
MINUS = "−"
MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def number(value: float | None) -> str:
    """Three significant digits, but never fewer than the whole part has."""
    if value is None or not _is_number(value):
        return MISSING
    if value == round(value):
        return _fixed(value, 0)
    return _fixed(value, min(max(2 - math.floor(math.log10(abs(value))), 0), 6))


def ratio(value: float | None) -> str:
    """Two decimals, or more where a small return, such as orders per dollar, would read as zero."""
    if value is None or not _is_number(value):
        return MISSING
    if 0 < abs(value) < 0.01 or abs(value) >= 1000:
        return number(value)
    return _fixed(value, 3 if 0 < abs(value) < 0.1 else 2)


@lru_cache
def currency_sign(currency: str) -> str:
    sign = get_currency_symbol(currency.upper(), "en_US") if currency else ""
    return f"{sign}\N{NO-BREAK SPACE}" if sign[-1:].isalpha() else sign


def _priced(digits: str, currency: str) -> str:
    return (MINUS if digits.startswith(MINUS) else "") + currency_sign(currency) + digits.removeprefix(MINUS)


def money(value: float | None, currency: str = "") -> str:
    if value is None or not _is_number(value):
        return MISSING
    has_cents = currency and 0.1 <= abs(value) < 100 and value != round(value)
    return _priced(_fixed(value, 2) if has_cents else number(value), currency)


def money_short(value: float | None, currency: str = "") -> str:
    if value is None or not _is_number(value):
        return MISSING
    rounded = significant(value)
    for size, suffix in MAGNITUDES:
        if abs(rounded) >= size:
            return _priced(f"{rounded / size:,g}{suffix}".replace("-", MINUS), currency)
    return money(rounded, currency)


def stake(amount: float, currency: str, counted_in: str = "") -> str:
    """Money at stake, or the outcome at stake if that is a count."""
    if amount < 1:
        return MISSING
    return f"{money_short(round(amount))} {counted_in}" if counted_in else money_short(round(amount), currency)


def percent(share: float | None) -> str:
    if share is None or not _is_number(share):
        return MISSING
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    near_an_end = 0 < abs(share) < 0.01 or 0.99 < share < 1
    return _fixed(100 * share, 1 if near_an_end else 0) + "%"


def change(share: float | None) -> str:
    if share is None or not _is_number(share):
        return MISSING
    points = round(100 * share)
    return ("+" if points > 0 else "") + _fixed(points, 0) + "%"


def relative_change(before: Figure | None, after: Figure | None) -> float | None:
    return (after.mean - before.mean) / abs(before.mean) if before and after and before.mean else None


def p_value(p: float | None) -> str:
    if p is None or not _is_number(p):
        return MISSING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def score(z: float | None) -> str:
    return _fixed(z, 2) if z is not None and _is_number(z) else MISSING


def interval(figure: Figure | None) -> str:
    if not figure or figure.low is None or figure.high is None:
        return ""
    ends = (figure.low, figure.high)
    is_ordinary = 0.1 <= max(map(abs, ends)) < 1000
    return " to ".join(_fixed(end, 2) if is_ordinary else number(end) for end in ends)


def day(value: date | None) -> str:
    return f"{value.day} {value:%b %Y}" if value else MISSING


def moment(value: datetime | None) -> str:
    return f"{day(value)}, {value:%H:%M %Z}" if value else MISSING


def outcome_currency(facts: ModelFacts) -> str:
    """The currency if the outcome is money, and blank if it is a count or the file does not say."""
    return facts.currency if is_money(facts.outcome, facts.currency) else ""
