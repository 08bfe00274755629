"""A row's standard error: stated, or derived from an interval or a p-value. Where they disagree, the widest."""

import math
from statistics import NormalDist

from calibration.formats.tests.rows import SMALLEST, Row

ROUNDING = 1.02  # sources this close are one figure, rounded differently
STATED = "the stated standard error"


def standard_error(row: Row, estimate: float, df: float | None) -> float | None:
    found = {
        STATED: _stated(row),
        "the interval": _from_interval(row, estimate, df),
    }
    found["the p-value"] = _from_p_value(row, estimate, df, needed=not any(found.values()))
    sources = {source: se for source, se in found.items() if se}
    if not sources:
        if not row.problems and not any(map(row.has, ("ci_low", "ci_high"))):
            unusable = "A p-value of 0 or 1, or of a zero estimate, gives none. " if row.has("p_value") else ""
            row.lacking["se"] = f"{unusable}Give se, or ci_low, ci_high and ci_level, or p_value."
        return None
    widest = max(sources.values())
    if not SMALLEST < widest < 1 / SMALLEST:
        row.refuse("se", f"a standard error of {widest:g} cannot be right. Check the figures that it comes from.")
    source, se = next((source, se) for source, se in sources.items() if se * ROUNDING >= widest)
    if source != STATED:
        row.note("SE_DERIVED", f"The standard error, {_shown(se)}, is derived from {source}.")
    if widest > ROUNDING * min(sources.values()):
        listing = " and ".join(f"{_shown(value)} by {name}" for name, value in sources.items())
        row.note("SE_DISAGREE", f"The standard error is {listing}. The wider, {_shown(se)}, is used.")
    return se


def _shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _upper_quantile(tail: float, df: float | None) -> float:
    if df is None:
        return -NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return -float(stdtrit(df, tail))


def _stated(row: Row) -> float | None:
    se = row.value("se")
    if se is not None and se <= 0:
        row.refuse("se", "the standard error (se) must be above zero.")
        return None
    return se


def _bound(row: Row, name: str, open_end: float) -> float | None:
    is_open = row.text(name).casefold().lstrip("+-") in ("inf", "infinity", "∞")
    return open_end if is_open else row.value(name)


def _from_interval(row: Row, estimate: float, df: float | None) -> float | None:
    if not (row.has("ci_low") or row.has("ci_high")):
        return None
    for name in ("ci_low", "ci_high"):
        row.need(name, "An interval needs both bounds. Write Inf for the open end of a one-sided one.")
    low, high = _bound(row, "ci_low", -math.inf), _bound(row, "ci_high", math.inf)
    level = _level(row)
    if low is None or high is None:
        return None
    if low >= high or (math.isinf(low) and math.isinf(high)):
        row.refuse("ci_low", "the interval needs a lower bound that is below its upper bound.")
    elif not low < estimate < high:
        row.refuse(
            "estimate", f"the estimate, {estimate:,.10g}, is outside its own interval, {low:,.10g} to {high:,.10g}."
        )
    elif level and math.isinf(high - low):
        return min(high - estimate, estimate - low) / _upper_quantile(1 - level, df)
    elif level:
        return (high - low) / 2 / _upper_quantile((1 - level) / 2, df)
    return None


def _level(row: Row) -> float | None:
    row.need("ci_level", "The file does not say how much the interval covers.")
    level = row.value("ci_level")
    if level is None:
        return None
    level = level / 100 if level > 1 else level
    if not 0.5 < level < 1:
        row.refuse("ci_level", "the level is the share between the bounds, above 50% and below 100%, such as 0.9.")
        return None
    return level


def _from_p_value(row: Row, estimate: float, df: float | None, needed: bool) -> float | None:
    if row.text("p_value").startswith("<"):  # only a ceiling on the error, so anything exact is better
        if not needed:
            return None
        row.cells["p_value"] = row.text("p_value").lstrip("<= ")
    p = row.value("p_value")
    if p is None:
        return None
    if not 0 <= p <= 1:
        row.refuse("p_value", "a p-value lies between 0 and 1.")
        return None
    return abs(estimate) / _upper_quantile(p / 2, df) if 1e-300 < p < 1 else None
