"""Tell other tools' results apart by their content."""

from calibration.formats.sheets.reading import is_json
from calibration.formats.sheets.records import parse_json
from calibration.formats.sheets.sheet import Sheet
from calibration.formats.tests.answers import Answers
from calibration.formats.tests.foreign import ad_platforms, causal_tools, geo_tools, modelling_tools
from calibration.formats.tests.rows import Table

LONGEST_PRINTOUT = 500_000
# Headings that mark the header row, and the worksheet, of another tool's table.
HEADINGS = ("liftAbs", "delta_y", "att", "point_estimate", "conversions_incremental", "incremental_conversions")

PRINTED = (geo_tools.geolift, geo_tools.geox_printed, causal_tools.causal_impact_printed)
DOCUMENTS = (geo_tools.geox_document, ad_platforms.meta_document, ad_platforms.google_stream)
TABLES = (
    modelling_tools.robyn,
    modelling_tools.lift_table,
    causal_tools.diff_diff,
    causal_tools.causal_impact,
    causal_tools.causalpy,
    geo_tools.geox_table,
    ad_platforms.meta,
    ad_platforms.google,
)


def foreign_text(text: str, name: str, answers: Answers) -> Table | None:
    """A printed summary or a nested document; None for anything that should be read as a table."""
    if is_json(text):
        document = parse_json(text, name)
        return next(filter(None, (read(document, name, answers) for read in DOCUMENTS)), None)
    if len(text) > LONGEST_PRINTOUT:
        return None
    return next(filter(None, (read(text, name, answers) for read in PRINTED)), None)


def foreign_table(sheet: Sheet, answers: Answers) -> Table | None:
    return next(filter(None, (read(sheet, answers) for read in TABLES)), None)
