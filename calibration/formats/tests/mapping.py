"""Which of a sheet's columns hold which of our fields."""

import difflib
import hashlib
from collections.abc import Mapping
from string import digits

from calibration.core.errors import InputError, unknown
from calibration.formats.sheets.cells import key_of
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.fields import COLUMNS, FIELDS


def signature(sheet: Sheet) -> str:
    """The same for every sheet with these headings, in any order or case."""
    return hashlib.sha256("\n".join(sorted(map(key_of, sheet.columns))).encode()).hexdigest()


def own_columns(sheet: Sheet) -> dict[str, str]:
    return {name: column for name in COLUMNS if (column := sheet.find(name))}


def unread(sheet: Sheet, columns: Mapping[str, str]) -> tuple[str, ...]:
    """A remark that names the columns which are left aside, if there are any."""
    names = [column for column in sheet.columns if column not in columns.values()]
    return (f"Not read: {', '.join(names[:20])}.",) if names else ()


def suggestions(sheet: Sheet) -> dict[str, str]:
    """For each field that the sheet lacks by name, a spare column that may hold it."""
    own = own_columns(sheet)
    spare = {key_of(column): column for column in sheet.columns if column not in own.values()}
    lacking = [name for name in COLUMNS if name not in own]
    found = {}
    for name in lacking:
        if key := next((key for key in FIELDS[name].lookalikes.split() if key in spare), None):
            found[name] = spare.pop(key)
    for name in sorted(set(lacking) - set(found), key=lambda name: (-len(name), name)):
        stems = [word for word in (key_of(name), *FIELDS[name].lookalikes.split()) if len(word) > 3]
        longer = [key for key in spare if key.lstrip(digits).startswith(tuple(stems))]  # "Spend (EUR)", "90% CI low"
        if keys := longer or difflib.get_close_matches(key_of(name), spare, n=1, cutoff=0.85):
            found[name] = spare.pop(keys[0])
    return found


def mapped_columns(sheet: Sheet, chosen: Mapping[str, str]) -> dict[str, str]:
    """Our own headings, with the user's choices over them. A blank choice leaves the field unread."""
    columns: dict[str, str] = {}
    for name, heading in chosen.items():
        if not heading:
            continue
        if not (column := sheet.find(heading)):
            raise InputError(sheet.problem(unknown("column", heading, sheet.columns)))
        if column in columns.values() and FIELDS[name].kind == "number":
            raise InputError(sheet.problem("this column is chosen for two figures.", column=column))
        columns[name] = column
    own = own_columns(sheet).items()
    return {name: column for name, column in own if name not in chosen and column not in columns.values()} | columns
