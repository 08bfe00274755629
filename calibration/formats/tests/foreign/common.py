"""What the readers of other tools' results share."""

from collections.abc import Mapping, Sequence
from typing import Any

from calibration.core.errors import InputError, Problem, unknown
from calibration.formats.sheets.cells import key_of
from calibration.formats.sheets.choices import Ambiguous, Limits
from calibration.formats.sheets.reading import sheet_of
from calibration.formats.sheets.records import read_records
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import METRIC, Answers
from calibration.formats.tests.rows import Row

NUMBER = r"[-+−]?(?:Inf|inf|\d[\d.]*(?:[eE][-+]?\d+)?)"


def sheet_from(records: Sequence[Mapping[str, Any]], name: str, answers: Answers) -> Sheet:
    """Figures found in a printed summary or a nested document, as a table."""
    return sheet_of(read_records(list(records), name, Limits()), name, (), answers.choices)


def ask_what_was_done(row: Row) -> None:
    """A lift of treated minus control is negative when going dark hurts, so its meaning depends on the treatment."""
    quantity = row.choice("quantity")
    if not quantity or (quantity == "CONTRIBUTION" and (row.value("estimate") or 0) < 0):
        row.need("treatment", "The sign of the lift depends on it.")


def as_contribution(row: Row) -> None:
    """The tool reports what the ads brought, so there is no sign to turn, even where the test went dark."""
    row.default("quantity", "CONTRIBUTION")
    if row.choice("treatment") == "go_dark":
        row.cells["treatment"] = "holdback"


def ask_for_geos(row: Row) -> None:
    """`markets` is the tool's own list, which gives way to the user's: the model may name its geos otherwise."""
    row.default("geos", row.text("markets"))
    if not row.has("geo_share"):
        row.need("geos", "The file does not name the tested geos. Join names with |, or write all.")


def ask_for_last_day(row: Row) -> None:
    if row.has("measured_until"):
        row.need("end", f"The analysis ends on {row.text('measured_until')[:10]}, which may include a cool-down.")


def choose_metric(offered: dict[str, str], name: str, answers: Answers) -> str:
    """One of the results that an ad platform reports for a study. `offered` describes each."""
    if answers.metric:
        if answers.metric not in offered:
            raise InputError(Problem(unknown(METRIC, answers.metric, offered), name))
        return answers.metric
    if len(offered) > 1:
        raise Ambiguous(
            Problem("the file reports several results. Which is the model's outcome?", name), METRIC, offered
        )
    return next(iter(offered))


def rows_labelled(sheet: Sheet, label: str) -> list[int]:
    """The rows whose index says `label`."""
    index = sheet.find("metric", "")
    index = sheet.columns[0] if index is None else index
    return [position for position, text in enumerate(sheet.texts(index)) if key_of(text) == key_of(label)]
