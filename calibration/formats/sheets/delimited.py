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
SURE_ENOUGH = 0.2  # below this, a guess at any but the Western code page is as often wrong as right
QUOTED = re.compile(r'"[^"]*"')


def decode(data: bytes, file: str) -> str:
    import chardet

    try:
        found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)
        text = data.decode(found["encoding"] or "")
    except (LookupError, UnicodeDecodeError):
        raise InputError(Problem("this is not a table. Save it as CSV, XLSX or JSON.", file)) from None
    if found["confidence"] < SURE_ENOUGH and text != data.decode("cp1252", "replace"):
        message = "its accented letters or signs can be read in several ways. Save it as CSV UTF-8 or as XLSX."
        raise InputError(Problem(message, file))
    return text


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
