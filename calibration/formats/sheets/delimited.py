"""CSV and its relatives, and tables pasted as text."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from calibration.core.errors import InputError, Problem
from calibration.formats.sheets.choices import Limits
from calibration.formats.sheets.grid import HEADER_SEARCH_ROWS, Grid, is_filled

SEPARATORS = "\t;,|"  # earlier ones seldom stand inside a value, as decimal commas and lists of geos do
QUOTED = re.compile(r'"[^"]*"')
# One code page only: a few accents or a pound sign cannot tell it from the others.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decode(data: bytes, file: str) -> str:
    import chardet

    try:
        return data.decode(
            chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) or 1)["encoding"] or ""
        )
    except (LookupError, UnicodeDecodeError):
        raise InputError(Problem("this is not a table. Save it as CSV UTF-8, XLSX or JSON.", file)) from None


def _separator(sample: list[str]) -> str:
    """Of the marks on most lines, the one that gives most of them the same number of cells."""
    counts = {mark: sum(mark in line for line in sample) for mark in SEPARATORS}
    likely = [mark for mark in SEPARATORS if counts[mark] >= 0.75 * max(counts.values())]
    bare = [QUOTED.sub("", line) for line in sample]

    def regularity(mark: str) -> int:
        return max(Counter(filter(None, (line.count(mark) for line in bare))).values(), default=0)

    return max(likely, key=regularity)


def read_delimited(text: str, file: str, limits: Limits) -> Grid:
    limits.check_shape(text.count("\n"), 0, file)
    lines = text.split("\n")
    sample = list(islice(filter(str.strip, lines), 2 * HEADER_SEARCH_ROWS))
    separator = _separator(sample)
    limits.check_shape(len(lines), max((line.count(separator) + 1 for line in sample), default=0), file)

    # Splitting millions of plain numbers into strings would cost more than reading them, so such lines stay whole.
    quoted = max((index + 1 for index, line in enumerate(lines) if '"' in line), default=0)
    parsed = len(lines) if separator == "|" else quoted
    rows: list[list[str] | str] = []
    numbers = []
    source = io.StringIO("\n".join(lines[:parsed]))
    number = 0
    try:
        for number, row in enumerate(csv.reader(source, delimiter=separator, skipinitialspace=True), 1):
            if is_filled(row):
                rows.append(row)
                numbers.append(number)
    except csv.Error:
        raise InputError(Problem("a quotation mark is opened and never closed.", file, number + 1)) from None
    for plain_number, line in enumerate(lines[parsed:], number + 1):
        if line.strip(f"{separator} \t\xa0"):
            rows.append(line)
            numbers.append(plain_number)
    return Grid(rows, numbers, separator)
