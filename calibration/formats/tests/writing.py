"""Tests as rows of our own table, which reads back unchanged, and the template to fill in."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal

from calibration.core.errors import InputError, unknown
from calibration.core.experiment import Experiment
from calibration.core.record import ModelFacts
from calibration.formats.sheets.cells import Cell, text_of
from calibration.formats.sheets.writing import write_table, write_xlsx
from calibration.formats.tests.fields import COLUMNS, FIELDS

# The other columns are only ways of stating these.
STORED_COLUMNS = tuple(
    name for name in COLUMNS if name not in ("ci_low", "ci_high", "ci_level", "p_value", "treatment", "measured_until")
)
TEMPLATE_COLUMNS = (
    *("test_id", "channel", "design", "quantity", "start", "end", "cooldown_days", "geos", "spend", "spend_change"),
    *("estimate", "se", "ci_low", "ci_high", "ci_level", "p_value", "basis", "arm", "control_geos", "geo_share"),
)


def rows_of(test: Experiment) -> list[dict[str, Cell | None]]:
    """One row for each arm. None is an empty cell."""
    shared = {name: getattr(test, name) for name in STORED_COLUMNS if hasattr(test, name)}
    shared |= {"channel": "+".join(test.channels), "control_geos": "|".join(test.control_geos)}
    rows = []
    for arm in test.arms:
        own = {name: getattr(arm, name) for name in STORED_COLUMNS if hasattr(arm, name)}
        own |= {"arm": arm.name, "geos": "|".join(arm.geos)}
        if arm.spend_change_share is not None:
            own["spend_change"] = f"{Decimal(repr(arm.spend_change_share)).scaleb(2):+f}%"
        rows.append({name: (shared | own)[name] for name in STORED_COLUMNS})
    return rows


def changed_rows(test: Experiment, changes: Mapping[str, str]) -> list[dict[str, str]]:
    """The rows as text. A key is a column, or `column@2` for the second arm alone; a blank value clears it."""
    rows = [{name: "" if cell is None else text_of(cell) for name, cell in row.items()} for row in rows_of(test)]
    arms = {str(number): [row] for number, row in enumerate(rows, 1)} | {"": rows}
    for key, value in changes.items():
        name, at, arm = key.partition("@")
        if name not in COLUMNS or arm not in arms:
            raise InputError(unknown("column", name, COLUMNS) if arm in arms else f"The test has no arm {arm}.")
        for row in arms[arm]:
            row[name] = value
            if name in ("ci_low", "p_value") and value and f"se{at}{arm}" not in changes:
                row["se"] = ""  # the new interval replaces the old error, even where it is narrower
    return rows


def write_tests(kind: str, tests: Iterable[tuple[Experiment, str]]) -> bytes:
    """Each test with its status."""
    rows = ([*row.values(), status] for test, status in tests for row in rows_of(test))
    return write_table(kind, (*STORED_COLUMNS, "status"), rows, "Tests")


def write_template(kind: str, facts: ModelFacts) -> bytes:
    """An empty table. A workbook also explains each column; its example is not a row, so it is never imported."""
    if kind != "xlsx":
        return write_table(kind, TEMPLATE_COLUMNS, [])
    example: dict[str, object] = {"test_id": "spring-cut", "design": "geo_randomized", "quantity": "INTERVAL_LIFT"}
    example |= {"channel": "".join(facts.channels[:1]), "geos": "|".join(facts.geos[:2]), "cooldown_days": 14}
    example |= {"spend": 200_000, "spend_change": "-30%", "estimate": -70_000, "se": 27_000}
    if facts.training_dates:
        example |= {"start": facts.training_dates[1] + timedelta(1), "end": facts.training_dates[1] + timedelta(42)}
    allowed = {name: ", ".join(field.choices) for name, field in FIELDS.items()}
    allowed |= {"channel": ", ".join(facts.channels), "geos": ", ".join(facts.geos)[:30_000]}
    guide = [(name, f"{FIELDS[name].label}. {FIELDS[name].help}", example.get(name), allowed[name]) for name in COLUMNS]
    return write_xlsx({"Tests": (TEMPLATE_COLUMNS, []), "Guide": (("Column", "Meaning", "Example", "Values"), guide)})
