"""A model from a table of rows alone, under our default specification."""

import re
from collections import Counter

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.default import DAYS_PER_YEAR, default_channel, default_model
from calibration.core.mmm.model import Adstock, Calendar, Outcome
from calibration.core.state import Imported
from calibration.formats.models import limits
from calibration.formats.models.choices import Columns, ColumnsNeeded, ModelChoices
from calibration.formats.models.panel import Panel, read_panel
from calibration.formats.models.reported import DATE
from calibration.formats.sheets.cells import is_missing
from calibration.formats.sheets.sheet import Sheet

SOURCE = "Spreadsheet"
GEO = ("geo", "region", "market", "dma", "state", "country", "city", "location", "geo_id")
OUTCOME = ("revenue", "sales", "conversions", "orders", "kpi", "y", "target", "outcome", "umsatz")
SPEND_NAME = re.compile(r"spend|cost|invest|budget|_s$", re.IGNORECASE)
CONTROL_NAME = re.compile(r"control|holiday|promo|price|discount|competitor|temperature|event", re.IGNORECASE)
SEASONAL_ORDER = 3
TREND_PIECES_PER_YEAR = 2
MOST_LEVELS = 30  # of a control that holds words


def is_dated(sheet: Sheet) -> bool:
    return bool(_date_column(sheet, _columns(sheet)))


def _columns(sheet: Sheet) -> Columns:
    limits.at_most(len(sheet.columns), limits.SHEET_COLUMNS, "columns")
    kinds = {column: sheet.kind(column) for column in sheet.columns}
    numbers, dates, texts = (tuple(c for c in kinds if kinds[c] == kind) for kind in ("number", "date", "text"))
    return Columns(numbers, dates, texts, len(sheet))


def _date_column(sheet: Sheet, columns: Columns) -> str:
    return next(iter(columns.dates), sheet.find(*DATE) or "")


def _geo_column(sheet: Sheet, date: str) -> str:
    """Only where dates repeat: on national rows, a column called `market` is something else."""
    return sheet.find(*GEO) or "" if len(set(sheet.texts(date))) < len(sheet) else ""


def _question(sheet: Sheet, choices: ModelChoices) -> ColumnsNeeded:
    """The suggestion only fills in the form: nothing is fitted until someone has chosen."""
    columns = _columns(sheet)
    date = choices.date or _date_column(sheet, columns)
    channels = tuple(filter(SPEND_NAME.search, columns.numbers))
    outcome = choices.outcome or sheet.find(*OUTCOME) or ""
    others = [column for column in (*columns.numbers, *columns.texts) if column not in (*channels, outcome)]
    suggestion = replace(
        choices,
        date=date,
        geo=choices.geo or _geo_column(sheet, date),
        outcome=outcome,
        channels=choices.channels or channels,
        controls=choices.controls or tuple(filter(CONTROL_NAME.search, others)),
        value_per_outcome=choices.value_per_outcome or sheet.find("revenue_per_kpi", "revenue_per_conversion") or "",
    )
    return ColumnsNeeded(sheet.name, columns, suggestion)


def read_spreadsheet(sheet: Sheet, choices: ModelChoices) -> Imported:
    if not (choices.outcome and choices.channels):
        raise _question(sheet, choices)
    chosen = [choices.outcome, *choices.channels, *choices.controls, *filter(None, [choices.value_per_outcome])]
    for column, count in Counter(sheet.find(column) or column for column in chosen).items():
        if count > 1:
            raise InputError(sheet.problem("it is chosen twice. A column can play only one part.", column=column))
    date = choices.date or _date_column(sheet, _columns(sheet))
    panel = read_panel(sheet, date, choices.geo or _geo_column(sheet, date))
    observed, calendar = panel.outcome(choices.outcome)
    spend = panel.amounts(choices.channels)
    channels = [default_channel(sheet.find(name) or name, spend[name], calendar.period_days) for name in spend]
    if choices.max_lag is not None:
        channels = [replace(channel, adstock=Adstock("geometric", choices.max_lag + 1)) for channel in channels]
    controls = _controls(panel, choices.controls)
    panel.check_fittable(calendar, channels, controls)
    seasonality, trend = _flexibility(calendar, choices)
    value = choices.value_per_outcome
    model = default_model(
        outcome=Outcome("revenue", choices.currency)
        if value
        else Outcome(sheet.find(choices.outcome) or "", choices.unit),
        currency=choices.currency,
        calendar=calendar,
        geos=panel.geos,
        observed=observed,
        channels=channels,
        controls=controls,
        seasonality=seasonality,
        trend=trend,
        common_shocks=True,
        value_per_outcome=panel.amounts([value])[value] if value else None,
    )
    remarks = [
        f"The baseline has {seasonality} yearly waves, a trend in {trend} straight pieces, and "
        + (f"these controls: {', '.join(controls)}." if controls else "no controls.")
    ]
    if value:
        remarks.append(f"The model explains {choices.outcome}. Figures are in revenue, by {value}.")
    if len(panel.geos) > 1:
        remarks.append("The geos share an effect in each period, so returns are learnt mostly from how they differ.")
    if blanks := int(np.isnan(observed).sum()):
        remarks.append(
            f"{blanks:,} rows have no outcome. Their spend counts towards carryover, and they are not fitted."
        )
    return Imported(model, None, SOURCE, tuple(remarks))


def _flexibility(calendar: Calendar, choices: ModelChoices) -> tuple[int, int]:
    """Seasons can be told from a trend only once they have come round again."""
    years = (calendar.training_stop - calendar.training_start) * calendar.period_days / DAYS_PER_YEAR
    seasonality = SEASONAL_ORDER if years >= 1.5 else 1 if years >= 0.9 else 0
    trend = max(1, round(TREND_PIECES_PER_YEAR * years))
    return (
        seasonality if choices.seasonality is None else choices.seasonality,
        trend if choices.trend is None else choices.trend,
    )


def _controls(panel: Panel, columns: tuple[str, ...]) -> dict[str, Array]:
    """A column of words, such as the names of events, gives one control for each word but the commonest."""
    controls: dict[str, Array] = {}
    for column in columns:
        if panel.sheet.kind(column) != "text":
            controls |= panel.numbers([column])
            continue
        words = np.array(["" if is_missing(text) else text for text in panel.sheet.texts(column)], dtype=object)
        levels = [word for word, _ in Counter(words).most_common()]
        if not 1 < len(levels) <= MOST_LEVELS:
            message = f"a control of words needs 2 to {MOST_LEVELS} different ones, and this has {len(levels)}."
            raise InputError(panel.sheet.problem(message, column=column))
        controls |= {f"{column}: {word or 'blank'}": (words == word)[panel.rows].astype(float) for word in levels[1:]}
    return controls
