"""Models known only by what they report: tables of response curves, channel totals, or documents."""

from collections.abc import Sequence

import numpy as np

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.model import Document, Outcome, ReportedChannel, ReportedModel
from calibration.core.state import Imported
from calibration.formats.models import limits
from calibration.formats.models.choices import CURVE_DAYS, ModelChoices
from calibration.formats.models.folders import Member
from calibration.formats.models.panel import names_in
from calibration.formats.sheets.cells import is_missing, key_of
from calibration.formats.sheets.headings import IN_FULL, MULTIPLE_HEADING, PERCENT_HEADING, without_units
from calibration.formats.sheets.reading import TOTAL_LABELS
from calibration.formats.sheets.sheet import Sheet

PERIOD_WORDS = {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter", "annual": "year"}


def _per_period(*names: str) -> tuple[str, ...]:
    prefixed = [f"{word} {name}" for name in names for word in PERIOD_WORDS]
    return (*names, *prefixed, *(f"{name} per {period}" for name in names for period in CURVE_DAYS))


CHANNEL = ("channel", "channel_name", "media_channel", "media", "tactic")
SPEND = _per_period("spend", "total_spend", "cost", "investment")
NAMED_OUTCOMES = ("revenue", "sales", "conversions", "profit")
RESPONSE = _per_period(
    "response",
    "contribution",
    "incremental_outcome",
    *(f"incremental_{name}" for name in NAMED_OUTCOMES),
    *NAMED_OUTCOMES,
)
RESPONSE_SD = ("contribution_sd", "response_sd", "contribution_se")
ROAS, ROAS_SD = ("roas", "roi", "iroas"), ("roas_sd", "roi_sd", "roas_se", "roi_se")
CURRENT, CURRENT_SPEND = ("current", "is_current"), ("current_spend",)
DATE = ("date", "week", "day", "month", "time", "ds", "date_week", "week_start", "week_ending")
PARTS = (*DATE, "year", "quarter", "geo", "region", "market", "country", "product", "campaign")
EXPECTED = (*CHANNEL, *SPEND, *RESPONSE, *ROAS)
ALL_CHANNELS = TOTAL_LABELS | {"all", "allchannels", "allmedia", "totalmedia"}
YES = frozenset({"1", "true", "yes", "y", "x", "current"})
LONG_ROWS = (
    "if this is what each channel brought in, call it contribution. "
    "To fit a model instead, give each channel's spend a column of its own."
)
CURVE_DIP = 0.1  # of a curve's height; rounding and gentle wear-out stay within it
ROAS_ROUNDING = 0.05  # a stated ROAS may differ by this much, or this share, from contribution over spend


def _figures(sheet: Sheet, *names: str) -> str:
    """The column of that name, whatever unit its heading adds. `Contribution %` is a share, and so is not one."""
    columns = {
        key_of(without_units(column)): column
        for column in reversed(sheet.columns)
        if not PERCENT_HEADING.search(column) or key_of(column) in ROAS
    }
    return next((columns[key] for key in map(key_of, names) if key in columns), "")


def _numbers(sheet: Sheet, column: str) -> Array:
    """A return may be written as a percentage. An amount may not."""
    is_return = key_of(column).startswith(ROAS)
    if MULTIPLE_HEADING.search(column) and not is_return:
        raise InputError(sheet.problem(f"the heading {IN_FULL}, under a plain heading.", column=column))
    for index, text in enumerate(sheet.texts(column)):
        if "%" in text and not is_return:
            raise InputError(sheet.problem(f"'{text}' is a share. Give the amount.", index, column))
        if PERCENT_HEADING.search(column) and not is_missing(text) and "%" not in text:
            raise InputError(sheet.problem("the heading says percent. Write a return as 1.5 or 150%.", index, column))
    return sheet.numbers(column, blank=np.nan)


def is_reported(sheet: Sheet) -> bool:
    if sheet.find(*CHANNEL):
        return bool(_figures(sheet, *RESPONSE, *ROAS) or sheet.find(*RESPONSE))
    is_dated = sheet.find(*DATE) or any(sheet.kind(column) == "date" for column in sheet.columns[:10])
    is_wide = len(sheet.columns) > 1 and _figures(sheet, *SPEND) == sheet.columns[0]
    return is_wide and not is_dated and not _figures(sheet, *RESPONSE, *ROAS)


def read_reported(sheet: Sheet, choices: ModelChoices) -> Imported:
    if not is_reported(sheet):
        raise InputError(sheet.problem("expected the columns channel, spend and response (or contribution, or roas)."))
    groups = _rows_by_channel(sheet) if sheet.find(*CHANNEL) else {}
    response = key_of(without_units(_figures(sheet, *RESPONSE)))
    outcome = Outcome(next((name for name in NAMED_OUTCOMES if name in response), "outcome"))
    parts = _parts(sheet) if groups else []
    if parts and response in NAMED_OUTCOMES:
        raise InputError(sheet.problem(LONG_ROWS, column=_figures(sheet, *RESPONSE)))
    if groups and (parts or all(len(rows) == 1 for rows in groups.values())):
        remarks = (f"Each channel's rows were added up over {' and '.join(parts)}.",) if parts else ()
        return Imported(ReportedModel(outcome, "", _totals(sheet, groups)), None, "Channel totals", remarks)
    channels = _long_curves(sheet, groups) if groups else _wide_curves(sheet)
    period = choices.period or _stated_period(sheet)
    remark = (
        f"Spend and response are read as amounts per {period}."
        if period
        else "The table does not say what period its figures are for. Set one, or tests cannot be compared with it."
    )
    return Imported(ReportedModel(outcome, "", channels, CURVE_DAYS.get(period)), None, "Response curves", (remark,))


def opaque_model(
    outcome: Outcome, currency: str, channels: tuple[ReportedChannel, ...], files: Sequence[Member]
) -> Imported:
    limits.check_bytes(sum(file.size for file in files), limits.DOCUMENT_BYTES, "the documentation")
    documents = tuple(Document(file.name, file.read()) for file in files)
    remarks = tuple(f"{file.name} is kept with the model, and comes back in its bundle." for file in files)
    return Imported(ReportedModel(outcome, currency, channels, documents=documents), None, "Documents", remarks)


def _rows_by_channel(sheet: Sheet) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names_in(sheet, sheet.find(*CHANNEL) or "")):
        if key_of(name) not in ALL_CHANNELS:
            groups.setdefault(name, []).append(index)
    if not groups:
        raise InputError(sheet.problem("the table has only a total. Give a row to each channel."))
    limits.check_size(channels=len(groups))
    return groups


def _parts(sheet: Sheet) -> list[str]:
    """The columns that split a channel's total into parts. A curve's points must never be added up as if they did."""
    found = dict.fromkeys(filter(None, map(sheet.find, PARTS)))
    parts = [column for column in found if len(set(sheet.texts(column))) > 1]
    first: dict[tuple[str, ...], int] = {}
    columns = [sheet.find(*CHANNEL) or "", *parts]
    for index, key in enumerate(zip(*map(sheet.texts, columns), strict=True) if parts else ()):
        if first.setdefault(key, index) != index:
            message = (
                f"{', '.join(key)} is also in row {sheet.row_numbers[first[key]]}. Give one curve for each channel"
            )
            raise InputError(sheet.problem(f"{message}, or one total for each {' and '.join(columns)}.", index))
    return parts


def _optional(sheet: Sheet, names: Sequence[str], is_signed: bool = False) -> Array:
    """A column that may be absent or have blanks, which are NaN."""
    column = _figures(sheet, *names)
    values = _numbers(sheet, column) if column else np.full(len(sheet), np.nan)
    if column and not is_signed and (values < 0).any():
        raise InputError(sheet.problem("this cannot be negative.", int(np.argmax(values < 0)), column))
    return values


def _responses(sheet: Sheet, spend: Array) -> Array:
    stated, roas = _optional(sheet, RESPONSE, is_signed=True), _optional(sheet, ROAS, is_signed=True)
    implied = roas * spend
    for index in np.flatnonzero(np.abs(stated - implied) > ROAS_ROUNDING * np.maximum(spend, np.abs(stated)))[:1]:
        if spend[index]:
            message = f"{roas[index]:g} is not the contribution over the spend, {stated[index] / spend[index]:.3g}."
            raise InputError(sheet.problem(message, int(index), _figures(sheet, *ROAS)))
    responses = np.where(np.isnan(stated), implied, stated)
    for index in np.flatnonzero(np.isnan(responses))[:1]:
        message = "a channel needs a contribution (an amount, not a share), or a ROAS and its spend."
        raise InputError(sheet.problem(message, int(index), _figures(sheet, *RESPONSE, *ROAS)))
    return responses


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _totals(sheet: Sheet, groups: dict[str, list[int]]) -> tuple[ReportedChannel, ...]:
    spend = _optional(sheet, SPEND)
    response, sd = _responses(sheet, spend), _optional(sheet, RESPONSE_SD)
    sd = np.where(np.isnan(sd), _optional(sheet, ROAS_SD) * spend, sd)
    return tuple(
        # The SD of a sum of rows cannot be had from theirs.
        ReportedChannel(
            name,
            _known(spend[rows].sum()),
            float(response[rows].sum()),
            _known(sd[rows[0]]) if len(rows) == 1 else None,
        )
        for name, rows in groups.items()
    )


def _spend_levels(sheet: Sheet) -> Array:
    sheet.numbers(_figures(sheet, *SPEND) or "spend")  # refuses a missing column or value by name
    return _optional(sheet, SPEND)


def _long_curves(sheet: Sheet, groups: dict[str, list[int]]) -> tuple[ReportedChannel, ...]:
    spend = _spend_levels(sheet)
    response, current = _responses(sheet, spend), _optional(sheet, CURRENT_SPEND)
    if marks := sheet.find(*CURRENT):
        current = np.where([text.casefold() in YES for text in sheet.texts(marks)], spend, current)
    return tuple(_curve(sheet, name, rows, spend, response, current) for name, rows in groups.items())


def _wide_curves(sheet: Sheet) -> tuple[ReportedChannel, ...]:
    limits.check_size(channels=len(sheet.columns) - 1)
    spend, channels = _spend_levels(sheet), []
    for name in sheet.columns[1:]:
        if key_of(name) in ALL_CHANNELS:
            continue
        response = sheet.numbers(name, blank=np.nan)
        rows = np.flatnonzero(~np.isnan(response)).tolist()
        channels.append(_curve(sheet, name, rows, spend, response, np.full(len(sheet), np.nan)))
    return tuple(channels)


def _curve(sheet: Sheet, name: str, rows: list[int], spend: Array, response: Array, current: Array) -> ReportedChannel:
    column = _figures(sheet, *SPEND)
    rows = sorted(rows, key=lambda index: spend[index])
    if len(rows) < 2:
        raise InputError(sheet.problem(f"the curve of {name} needs two or more points.", rows[0] if rows else None))
    for place in np.flatnonzero(np.diff(spend[rows]) == 0)[:1]:
        message = f"{name} has this spend in row {sheet.row_numbers[rows[place]]} too. Keep one curve per channel."
        raise InputError(sheet.problem(message, rows[place + 1], column))
    levels, responses = spend[rows], response[rows]
    for place in np.flatnonzero(np.maximum.accumulate(responses) - responses > CURVE_DIP * np.abs(responses).max())[:1]:
        message = f"the response of {name} falls as spend rises. If the rows are parts of a total, add them up."
        raise InputError(sheet.problem(message, rows[place]))
    today = np.unique(current[rows][~np.isnan(current[rows])])
    if len(today) > 1 or (len(today) and not levels[0] <= today[0] <= levels[-1]):
        raise InputError(sheet.problem(f"{name} must have one current spend, and it must lie on its curve."))
    if not len(today):
        return ReportedChannel(name, curve_spend=levels, curve_response=responses)
    return ReportedChannel(
        name, float(today[0]), float(np.interp(today[0], levels, responses)), None, levels, responses
    )


def _stated_period(sheet: Sheet) -> str:
    """From a `period` column, or from the name of the spend's column."""
    if column := sheet.find("period"):
        stated = {PERIOD_WORDS.get(key, key) for key in map(key_of, sheet.texts(column))}
        if len(stated) > 1 or not stated <= CURVE_DAYS.keys():
            raise InputError(
                sheet.problem(f"every row must give the same one of {', '.join(CURVE_DAYS)}.", column=column)
            )
        return stated.pop()
    title = key_of(_figures(sheet, *SPEND))
    return next((period for word, period in PERIOD_WORDS.items() if word in title or period in title), "")
