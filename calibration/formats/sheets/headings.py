"""What a heading or a title says about the figures under it."""

import re

from calibration.formats.sheets.cells import CURRENCY

PERCENT_HEADING = re.compile(r"(?<!\d)(?<!\d )%|percent|pct", re.I)  # but not the level in "95% lower"
MULTIPLE_HEADING = re.compile(
    r"(?<![^\W_])(k|m|mn|mio|tsd|000s?|thousands?|millions?|[kmt]eur|[km]usd)(?![^\W_])", re.I
)
CURRENCY_HEADING = re.compile(rf"(?<![A-Za-z]){CURRENCY}(?![A-Za-z])", re.I)
# Stricter than for a heading, since a title may well mention "the $5m campaign".
MULTIPLE_TITLE = re.compile(
    rf"\b(?:in|en) (?:{CURRENCY} ?)?(?:thousands|millions|milliers|tausend|millionen|tsd|mio|'?000s?)\b"
    rf"|{CURRENCY} ?(?:k|m|mn|'?000s?)\b|(?<![\w.,])(?<!\d )(?:[kmt]€|[kmt]eur\b|[km]usd\b)",
    re.I,
)
IN_FULL = "says thousands or millions. Give the figures in full"


def without_units(heading: str) -> str:
    return CURRENCY_HEADING.sub("", MULTIPLE_HEADING.sub("", heading))
