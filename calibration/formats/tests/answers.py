"""What the user supplies beside a file.

`spend=5000` fills the rows that lack it, `spend=5000|3000` gives each row its own, `spend@3=5000` sets row 3, and
`column.spend=Cost` says which column holds it.
"""

from collections.abc import Mapping

from calibration.core.errors import InputError, unknown
from calibration.formats.sheets.cells import key_of, text_of
from calibration.formats.sheets.choices import SETTINGS, SheetChoices
from calibration.formats.tests.fields import COLUMNS, FIELD_BY_KEY, FIELDS

COLUMN_PREFIX = "column."
METRIC = "metric"


class Answers:
    def __init__(self, settings: Mapping[str, str]) -> None:
        given = {key.strip(): text_of(value) for key, value in settings.items()}
        self.choices = SheetChoices.from_settings(given)
        self.metric = given.get(METRIC, "")
        self.columns: dict[str, str] = {}  # a blank heading means that no column holds the field
        self.everywhere: dict[str, str] = {}
        self.by_row: dict[int, dict[str, str]] = {}
        for key, value in given.items():
            name, _, row = key.partition("@")
            if key.startswith(COLUMN_PREFIX):
                self.columns[_field(key.removeprefix(COLUMN_PREFIX), COLUMNS)] = value
            elif key in (*SETTINGS, METRIC) or not value:
                continue
            elif not row:
                self.everywhere[_field(name, tuple(FIELDS))] = value
            elif row.isascii() and row.isdigit() and len(row) < 9:
                self.by_row.setdefault(int(row), {})[_field(name, tuple(FIELDS))] = value
            else:
                raise InputError(f"'{key}' does not end in a row number, as spend@3 does.")

    def fillers(self, position: int, rows: int) -> dict[str, str]:
        """The table-wide answers for one of `rows` rows."""
        values = {}
        for name, value in self.everywhere.items():
            listed = value.split("|") if FIELDS[name].kind in ("number", "date") else [value]
            if len(listed) not in (1, rows):
                raise InputError(f"{name} has {len(listed)} values for {rows} rows. Give one value, or one for each.")
            values[name] = listed[position % len(listed)]
        return values


def _field(name: str, allowed: tuple[str, ...]) -> str:
    if (field := FIELD_BY_KEY.get(key_of(name), "")) not in allowed:
        raise InputError(unknown("setting", name, (*allowed, *SETTINGS, METRIC)))
    return field
