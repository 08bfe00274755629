"""Rows of cells as a file holds them, before a header is known."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from calibration.formats.sheets.cells import Cell, key_of

HEADER_SEARCH_ROWS = 30


@dataclass(frozen=True)
class Grid:
    rows: Sequence[Sequence[Cell] | str]  # none is empty; a str is a line that is split only when needed
    numbers: Sequence[int]  # as the user's spreadsheet numbers the rows
    origin: str  # the separator, "xlsx" or "json"

    def cells(self, index: int) -> Sequence[Cell]:
        row = self.rows[index]
        return row.split(self.origin) if isinstance(row, str) else row

    def header_score(self, index: int, expect: Collection[str]) -> tuple[int, int]:
        """A header names the expected columns, and has more distinct words than a title or a row of data."""
        words = {key_of(cell) for cell in self.cells(index)[:200] if isinstance(cell, str) and _is_word(cell)}
        expected = len(words & set(map(key_of, expect)))
        return expected if len(words) > 1 else 0, len(words)

    def header_index(self, expect: Collection[str]) -> int:
        if self.origin == "json":
            return 0
        return max(range(min(len(self.rows), HEADER_SEARCH_ROWS)), key=lambda index: self.header_score(index, expect))


def _is_word(text: str) -> bool:
    return any(character.isalpha() and character not in "eE" for character in text[:40])


def is_filled(row: Sequence[Cell]) -> bool:
    """False for an empty row, and for the rule under a Markdown table's header."""
    return any(not isinstance(cell, str) or cell.strip().strip("-:") for cell in row)
