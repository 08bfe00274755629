"""A prior's inputs as people type them: lists of numbers, and a saved diff-diff aggregation."""

from pathlib import Path

from calibration.core.errors import InputError
from calibration.core.roi_prior import Aggregation
from calibration.formats.sheets.cells import number_readings
from calibration.formats.sheets.reading import read_sheet
from calibration.formats.tests.reading import LIMITS


def typed_numbers(name: str, text: str) -> list[float]:
    """One number for each test, separated by | or ;, with a decimal point."""
    values = []
    for part in filter(str.strip, text.replace(";", "|").split("|")):
        if not (number := number_readings(part).get(".")) or number.percent:
            raise InputError(f"{name}: '{part.strip()[:40]}' is not a number like 1200.5. Separate several with |.")
        values.append(number.value)
    return values


def read_aggregation(source: Path | bytes | str, name: str = "", estimator: str = "") -> Aggregation:
    """The file does not name its estimator."""
    sheet = read_sheet(source, name, expect=("level", "att", "se"), limits=LIMITS)
    levels = {level.casefold() for level in sheet.texts("level")}
    if len(levels) > 1:
        raise InputError(sheet.problem("the rows are of several levels, which restate one result.", column="level"))
    counts = sheet.numbers("n", blank=0).tolist() if sheet.find("n") else []
    att, se = (tuple(sheet.numbers(column).tolist()) for column in ("att", "se"))
    return Aggregation(levels.pop(), att, se, tuple(counts), estimator)
