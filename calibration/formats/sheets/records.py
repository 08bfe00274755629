"""JSON as a table: a list of objects, one object, an object of columns, or one object on each line."""

import json
from typing import Any

from calibration.core.errors import InputError, Problem
from calibration.formats.sheets.cells import Cell
from calibration.formats.sheets.choices import Limits
from calibration.formats.sheets.grid import Grid

DEEPEST = 12


def parse_json(text: str, file: str) -> Any:
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return json.loads("[" + ",".join(filter(str.strip, text.split("\n"))) + "]")
    except json.JSONDecodeError as error:
        raise InputError(Problem(f"this is not valid JSON: {error.msg} on line {error.lineno}.", file)) from None
    except (RecursionError, ValueError):
        raise InputError(Problem("this JSON is nested too deeply, or holds too long a number.", file)) from None


def read_records(document: Any, file: str, limits: Limits) -> Grid:
    items = _items(document)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(Problem("this JSON is not a list of objects, one for each row.", file))
    limits.check_shape(len(items), 0, file)
    flat = [_flatten(item, "", file) for item in items]
    columns = list(dict.fromkeys(name for item in flat for name in item))
    limits.check_shape(len(flat), len(columns), file)
    rows = [[item.get(name, "") for name in columns] for item in flat]
    return Grid([columns, *rows], range(len(rows) + 1), "json")


def _items(document: Any) -> Any:
    if not isinstance(document, dict) or not document:
        return document
    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return [{"": label} | {name: column[label] for name, column in document.items()} for label in values[0]]
    return [document]


def _flatten(item: dict[str, Any], prefix: str, file: str, depth: int = 0) -> dict[str, Cell]:
    """Nested names are joined by dots, and the members of a list by vertical bars."""
    if depth > DEEPEST:
        raise InputError(Problem(f"this JSON is nested more than {DEEPEST} levels deep.", file))
    cells: dict[str, Cell] = {}
    for name, value in item.items():
        if isinstance(value, dict):
            cells |= _flatten(value, f"{prefix}{name}.", file, depth + 1)
        elif isinstance(value, list):
            cells[prefix + name] = "|".join(map(str, value))
        else:
            cells[prefix + name] = "" if value is None or value != value else value
    return cells
