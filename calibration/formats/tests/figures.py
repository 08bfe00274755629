"""A row's result and spend, checked against each other."""

import math

from calibration.core.experiment import Arm
from calibration.formats.sheets.cells import CURRENCY_SIGNS, Number
from calibration.formats.tests.rows import Row
from calibration.formats.tests.uncertainty import standard_error

AGAINST_NO_SPEND = ("CONTRIBUTION", "ROAS")
RATIOS = ("ROAS", "MROAS")
SPELLED_WITH = {"$": ("USD", "CAD", "AUD", "NZD", "MXN", "SGD", "HKD", "BRL", "ARS", "CLP", "COP"), "¥": ("JPY", "CNY")}
SAME_AMOUNT = 0.005


def quantity_of(row: Row) -> str:
    """The stated quantity, or the one that follows from what the test did."""
    treatment = row.choice("treatment")
    if treatment:
        row.default("quantity", "INTERVAL_LIFT" if treatment == "change" else "CONTRIBUTION")
    if "treatment" not in row.lacking and not row.has("treatment"):
        row.need("quantity")
    quantity = row.choice("quantity")
    if treatment and quantity and (treatment == "change") == (quantity in AGAINST_NO_SPEND):
        row.refuse("quantity", f"a test whose treatment is {treatment} does not measure {quantity}.")
    return quantity


def basis_of(row: Row, quantity: str) -> str:
    stated, estimate = row.choice("basis"), row.figure("estimate")
    if quantity in RATIOS:
        if stated == "relative":
            row.refuse("basis", f"{quantity} is a return on spend, not a share of a baseline.")
        return "total"  # a ratio is the same for one period as for all
    if not estimate:
        return stated or "total"
    if estimate.percent and stated not in ("", "relative"):
        row.refuse("estimate", f"a percentage is a share of the baseline, but basis says {stated}.")
    if stated == "relative" and not estimate.percent and abs(estimate.value) > 1:
        row.refuse("estimate", f"write {estimate.value:g}% for a percentage, or {estimate.value / 100:g} for a share.")
    for name in ("se", "ci_low", "ci_high"):
        if row.has(name) and ("%" in row.text(name)) != estimate.percent and "inf" not in row.text(name).casefold():
            row.refuse(name, "the estimate and its error must both be percentages, or neither.")
    if estimate.percent or stated == "relative":
        row.need("baseline", "A percent lift needs the outcome that it is a share of.")
        return "relative"
    return stated or "total"


def positive(row: Row, name: str, least: float = 0.0) -> float | None:
    value = row.value(name)
    if value is not None and (value <= 0 or value < least):
        row.refuse(name, f"{name} must be at least {least:g}." if least else f"{name} must be above zero.")
        return None
    return value


def share(row: Row, name: str) -> float | None:
    value = row.value(name)
    if value is not None and not 0 < value <= 1:
        row.refuse(name, f"{name} is a share above 0 and at most 1, such as 0.25 or 25%.")
        return None
    return value


def arm_of(row: Row, quantity: str, geos: tuple[str, ...], df: float | None) -> Arm | None:
    row.need("estimate")
    estimate = row.value("estimate")
    se = None if estimate is None else standard_error(row, estimate, df)
    spend, change = _spend(row, quantity), row.figure("spend_change")
    if quantity in AGAINST_NO_SPEND:
        _refuse_partial_change(row, quantity, spend, change)
        change = None
    elif quantity:
        _check_change(row, quantity, spend, change)
    baseline, geo_share = positive(row, "baseline"), share(row, "geo_share")
    if estimate is None or se is None:
        return None
    if row.choice("treatment") == "go_dark" and quantity == "CONTRIBUTION":
        row.note("SIGN_TURNED", f"Going dark changed the outcome by {estimate:,.10g}, so the ads brought the opposite.")
        estimate = -estimate
    return Arm(
        estimate=estimate,
        se=se,
        name=row.name("arm"),
        geos=geos,
        spend=spend,
        spend_change=change.value if change and not change.percent else None,
        spend_change_share=change.value if change and change.percent else None,
        baseline=baseline,
        geo_share=geo_share,
    )


def _spend(row: Row, quantity: str) -> float | None:
    spend = row.figure("spend")
    if spend is None:
        return None
    if spend.percent or spend.value < 0:
        row.refuse("spend", "spend is an amount of zero or more. A cut or a percentage belongs in spend_change.")
    elif spend.value == 0 and quantity in AGAINST_NO_SPEND:
        row.refuse("spend", "spend is what business as usual would have cost, even where the test spent nothing.")
    return spend.value


def _refuse_partial_change(row: Row, quantity: str, spend: float | None, change: Number | None) -> None:
    if not change or change.value == 0:
        return
    if change.percent:
        whole = change.value == -1
    elif row.need("spend", f"With a spend_change, {quantity} needs the usual spend, to show that all of it changed."):
        whole = math.isclose(abs(change.value), spend or 0, rel_tol=SAME_AMOUNT)
    else:
        return
    if not whole:
        fitting = "MROAS" if quantity in RATIOS else "INTERVAL_LIFT"
        row.refuse("spend_change", f"{quantity} compares all the spend with none. A partial change measures {fitting}.")


def _check_change(row: Row, quantity: str, spend: float | None, change: Number | None) -> None:
    if quantity == "INTERVAL_LIFT":
        row.need("spend_change", "A lift needs the change in spend that caused it.")
    if change is None:
        return
    size = change.value
    if size == 0:
        row.refuse("spend_change", "a change of zero can have no effect.")
    elif change.percent:
        if size < -1:
            row.refuse("spend_change", "a cut cannot be more than 100%.")
        elif spend == 0:
            row.refuse("spend_change", "a percentage of no spend is no change. Give the amount.")
    elif spend is not None and -size > spend * (1 + SAME_AMOUNT):
        row.refuse("spend_change", f"a cut of {-size:,.10g} is more than the usual spend of {spend:,.10g}.")
    elif change.currency or "spend_change" in row.on_basis:
        return
    elif abs(size) <= 100 and (spend is None or abs(size) < SAME_AMOUNT * spend):
        meant = size * 100 if abs(size) <= 1 else size
        row.refuse("spend_change", f"is {size:g} a share or an amount? Write {meant:g}%, or add a currency sign.")


def _code(sign: str, likely: str) -> str:
    """Blank for a sign that several currencies share, unless the likely one is among them."""
    if sign.isalpha():
        return sign
    return CURRENCY_SIGNS.get(sign) or (likely if likely in SPELLED_WITH.get(sign[-1], ()) else "")


def currency_of(row: Row, names: tuple[str, ...], field: str, own: str) -> str:
    """What `field` says, or else the signs on the figures `names`. Blank where those signs are the model's."""
    signs = {figure.currency for name in names if (figure := row.figure(name)) and figure.currency}
    stated = row.name(field)
    likely = stated.upper() or own.upper()
    codes = {_code(sign, likely) for sign in signs}
    if "" in codes and own:
        row.need(field, f"The sign {min(signs)} is not that of the model's {own}. Give the currency's code.")
    codes -= {""}
    if len(codes) > 1 or (codes and field == "currency" and stated and stated.upper() not in codes):
        row.refuse(names[0], f"the row mixes currencies: {', '.join(sorted(codes | {likely}))}.")
    return stated or next(iter(codes - {own.upper()}), "")
