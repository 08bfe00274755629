"""What a model file can leave open, and the questions that a reader asks about it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from calibration.core.base import Frozen
from calibration.core.errors import InputError, Problem, unknown
from calibration.formats.models import limits
from calibration.formats.sheets.choices import SheetChoices

CURVE_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
LISTS = ("channels", "controls", "categories")

Name = Annotated[str, Meta(max_length=200)]
Unit = Annotated[str, Meta(max_length=40)]
Order = Annotated[int, Meta(ge=0, le=26)]
Pieces = Annotated[int, Meta(ge=0, le=100)]
Lag = Annotated[int, Meta(ge=0, le=limits.PERIODS + 1)]


class ModelChoices(SheetChoices, frozen=True, forbid_unknown_fields=True):
    outcome: Name = ""  # a spreadsheet's column; for any other file, the name to use
    unit: Unit = ""
    currency: Unit = ""
    family: Literal["", "sales", "brand"] = ""
    dates_mark: Literal["start", "end"] = "start"  # of their period
    categories: tuple[str, ...] = ()  # each as channel:category
    period: Literal["", "day", "week", "month", "quarter", "year"] = ""  # what a curve table's figures are per
    channels: tuple[Name, ...] = ()  # a spreadsheet's spend columns, or the channels of a model known by documents
    controls: tuple[Name, ...] = ()
    date: Name = ""
    geo: Name = ""
    value_per_outcome: Name = ""
    seasonality: Order | None = None
    trend: Pieces | None = None
    max_lag: Lag | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, str]) -> "ModelChoices":
        """From text, as `--set` gives it. A list is joined by vertical bars or, if it has none, by commas."""
        values: dict[str, Any] = {}
        for key, text in settings.items():
            if key not in cls.__struct_fields__:
                raise InputError(unknown("setting", key, cls.__struct_fields__))
            parts = [part.strip() for part in text.split("|" if "|" in text else ",") if part.strip()]
            values[key] = parts if key in LISTS else text.strip()
        return cls.from_values(values)

    @classmethod
    def from_values(cls, values: Mapping[str, object]) -> "ModelChoices":
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(in_plain_words(error)) from None


def in_plain_words(error: msgspec.DecodeError) -> str:
    """Put the place first in one of msgspec's messages, such as "Invalid enum value 'x' - at `$.period`"."""
    message, _, place = str(error).partition(" - at ")
    message = re.sub(r"Invalid enum value (.*)", r"\1 is not one of the choices", message).replace("`", "")
    return f"{place.strip('`$.')}: {message}." if place else f"{message}."


class Columns(Frozen, frozen=True):
    numbers: tuple[str, ...]
    dates: tuple[str, ...]
    texts: tuple[str, ...]
    rows: int


class ColumnsNeeded(InputError):
    """A table of rows becomes a model once its outcome and channels are chosen."""

    def __init__(self, file: str, columns: Columns, suggestion: ModelChoices) -> None:
        self.columns, self.suggestion = columns, suggestion
        outcome, channels = suggestion.outcome or "COLUMN", "|".join(suggestion.channels) or "COLUMN|COLUMN"
        message = (
            f"this is a table of rows. To fit a model to it, set outcome={outcome} and channels={channels}, and "
            f"controls if there are any. Its columns of numbers are: {', '.join(columns.numbers[:60])}."
        )
        super().__init__(Problem(message, file))


class DescriptionNeeded(InputError):
    """A document becomes an opaque model once its outcome and channels are named."""

    def __init__(self, file: str) -> None:
        message = (
            "this is a document, not a model that can be computed with. To keep tests beside it all the same, "
            "set outcome=NAME and channels=NAME|NAME."
        )
        super().__init__(Problem(message, file))
