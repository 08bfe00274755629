"""The calibration inputs of Robyn and PyMC-Marketing. CausalPy writes the latter's table too."""

from functools import partial

from calibration.formats.sheets.cells import key_of
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.foreign.common import as_contribution
from calibration.formats.tests.mapping import unread
from calibration.formats.tests.rows import Row, Table, locate


def robyn(sheet: Sheet, answers: Answers) -> Table | None:
    if not (sheet.find("liftAbs") and sheet.find("liftStartDate")):
        return None
    columns = locate(
        sheet,
        start="liftStartDate",
        end="liftEndDate",
        estimate="liftAbs",
        outcome="metric",
        confidence="confidence",
        scope="calibration_scope",
    )
    return Table("Robyn calibration_input", sheet, columns, _from_robyn, remarks=unread(sheet, columns))


def _from_robyn(row: Row) -> None:
    as_contribution(row)
    if row.value("spend") == 0:  # how Robyn marks an organic channel
        del row.cells["spend"]
    confidence = row.value("confidence")
    if confidence is not None and not 0 < confidence <= 1:
        row.refuse("confidence", "Robyn's confidence is 1 − p, above 0 and at most 1.")
    elif confidence is not None and not any(map(row.has, ("se", "ci_low", "p_value"))):
        row.cells["p_value"] = 1 - confidence
        row.note("READ_AS", f"Robyn's confidence of {confidence:g} is read as 1 − p, with p two-sided.")
    scope = key_of(row.text("scope"))
    if scope == "total":
        row.note(
            "EARLIER_CARRYOVER",
            "Robyn's scope is total, so the lift includes carryover from spend before the flight. "
            "The model's prediction does not, and will tend to be lower.",
        )
    elif scope not in ("immediate", ""):
        row.refuse("scope", "the scope is immediate or total.")


def lift_table(sheet: Sheet, answers: Answers) -> Table | None:
    if not (sheet.find("delta_x") and sheet.find("delta_y")):
        return None
    geo = ("geos", "geo", "region", "country", "market", "dma", "state", "city", "location")
    columns = locate(sheet, x="x", delta_x="delta_x", estimate="delta_y", se="sigma", geos=geo, label=geo)
    # CausalPy repeats one spend on each geo's row, and does not record whether it averaged or summed the lift.
    spends = list(
        zip(*(sheet.texts(columns[name]) for name in ("channel", "x", "delta_x") if name in columns), strict=True)
    )
    undecided = bool(sheet.find("geo")) and len(set(spends)) < max(2, len(spends))
    title = "PyMC-Marketing or CausalPy lift table" if undecided else "PyMC-Marketing lift table"
    remarks = ("x and delta_x are read as spend, on the same basis as delta_y.", *unread(sheet, columns))
    return Table(title, sheet, columns, partial(_from_lift_table, undecided=undecided), remarks=remarks)


def _from_lift_table(row: Row, undecided: bool) -> None:
    row.default("quantity", "INTERVAL_LIFT")
    row.of_lift_table = True
    if undecided:
        row.need("basis", "PyMC-Marketing's figures are for one period, but CausalPy may have summed them.")
    else:
        row.default("basis", "per_period")
    for source, target in (("x", "spend"), ("delta_x", "spend_change")):
        if not row.has(target) and row.value(source) is not None:
            row.cells[target], row.columns = row.cells[source], row.columns | {target: row.columns[source]}
            row.on_basis.add(target)
