"""What a table can leave open, how the user settles it, and how large a table may be."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from calibration.core.base import Frozen
from calibration.core.errors import InputError, Problem

SETTINGS = ("date_order", "decimal", "worksheet")


class SheetChoices(Frozen, frozen=True):
    date_order: Literal["", "dmy", "mdy"] = ""
    decimal: Literal["", "point", "comma"] = ""
    worksheet: str = ""

    @classmethod
    def from_settings(cls, settings: Mapping[str, str]) -> "SheetChoices":
        """Take the keys named in SETTINGS and leave the others."""
        try:
            return msgspec.convert({key: settings[key] for key in SETTINGS if key in settings}, cls)
        except msgspec.ValidationError:
            raise InputError("date_order is dmy or mdy, and decimal is point or comma.") from None


class Ambiguous(InputError):
    """The table can be read in several ways. `options` maps each value of `setting` to what it would mean."""

    def __init__(self, place: Problem, setting: str, options: dict[str, str]) -> None:
        self.question, self.setting, self.options = place, setting, options
        answers = " or ".join(f"{setting}={value} ({meaning})" for value, meaning in options.items())
        super().__init__(msgspec.structs.replace(place, message=f"{place.message} Set {answers}."))


class Limits(Frozen, frozen=True):
    size: int = 1_000_000_000  # bytes, and for a workbook also unpacked
    rows: int = 2_000_000
    columns: int = 50_000
    cells: int = 100_000_000

    def check_size(self, size: int, file: str) -> None:
        if size > self.size:
            message = f"the table takes {size / 1e6:,.0f} MB, and the limit is {self.size / 1e6:,.0f} MB."
            raise InputError(Problem(message, file))

    def check_shape(self, rows: int, columns: int, file: str) -> None:
        counts = {"rows": (rows, self.rows), "columns": (columns, self.columns), "cells": (rows * columns, self.cells)}
        for what, (count, limit) in counts.items():
            if count > limit:
                raise InputError(Problem(f"the table has {count:,} {what}, and the limit is {limit:,}.", file))
