"""How large a model may be. Each limit is far above real use, and is checked before anything that size is made."""

from calibration.core.errors import InputError

MEGABYTE = 1_000_000

UPLOAD_BYTES = 2_000 * MEGABYTE
UNPACKED_BYTES = 2_000 * MEGABYTE
JSON_BYTES = 100 * MEGABYTE
DOCUMENT_BYTES = 50 * MEGABYTE
ZIP_MEMBERS = 1_000
GEOS = 5_000
PERIODS = 4_000
CHANNELS = 200
SHEET_COLUMNS = 1_000
ROWS = 2_000_000  # geos times periods
MEDIA_VALUES = 20_000_000  # rows times channels
DRAWS = 100_000
NUMBERS = 150_000_000  # all that is read from one file
EMBEDDED_TESTS = 10_000
PRIOR_DEPTH = 12
NAME_LENGTH = 200


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is over the limit of {limit:,}.")


def check_bytes(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{what} is {size / MEGABYTE:,.0f} MB, over the limit of {limit // MEGABYTE:,} MB.")


def check_size(*, geos: int = 1, periods: int = 1, channels: int = 1, draws: int = 1) -> None:
    at_most(geos, GEOS, "geos")
    at_most(periods, PERIODS, "periods")
    at_most(channels, CHANNELS, "channels")
    at_most(draws, DRAWS, "draws")
    at_most(geos * periods, ROWS, "rows (geos times periods)")
    at_most(geos * periods * channels, MEDIA_VALUES, "media values (rows times channels)")
