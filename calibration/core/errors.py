"""Bad input, told to the user in their own terms."""

import difflib
from collections.abc import Iterable

from calibration.core.base import Frozen


class Problem(Frozen, frozen=True):
    message: str
    file: str = ""
    row: int | None = None  # as the user's spreadsheet numbers it
    column: str = ""

    def __str__(self) -> str:
        place = [self.file, f"row {self.row}" if self.row else "", f"column {self.column}" if self.column else ""]
        where = ", ".join(part for part in place if part)
        return f"{where}: {self.message}" if where else self.message


class InputError(Exception):
    """The request cannot be met as given. Nothing is stored."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(problem) if isinstance(problem, str) else problem for problem in problems)
        super().__init__("\n".join(map(str, self.problems)))


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, with the nearest match or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if near := difflib.get_close_matches(name.casefold(), choices, n=1):
        return f"unknown {kind} '{name}'. Did you mean '{choices[near[0]]}'?"
    shown = list(choices.values())[:12]
    listing = ", ".join(shown) + (", …" if len(choices) > len(shown) else "")
    return f"unknown {kind} '{name}'." + (f" Choose from: {listing}." if shown else "")
