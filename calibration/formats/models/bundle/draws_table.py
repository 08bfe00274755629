"""draws.csv: a row for each draw, and a column for each parameter in natural units."""

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.errors import InputError, Problem, unknown
from calibration.core.mmm.model import ROW_LOG_LIKELIHOOD, Channel, Draws, Mmm
from calibration.formats.models import limits
from calibration.formats.models.validation import RANGES
from calibration.formats.sheets.sheet import MOST_PROBLEMS, Sheet

LOG_WEIGHT, LOG_LIKELIHOOD = "log_weight", "log_likelihood"


def column_name(parameter: str, *labels: object) -> str:
    return f"{parameter}[{','.join(map(str, labels))}]"


def geo_cells(model: Mmm) -> list[tuple[str, ...]]:
    """What names each geo in a row or a column's title: nothing, on a national model."""
    return [(geo,) for geo in model.geos] if model.geos else [()]


def _spelling(column: str) -> str:
    return ",".join(part.strip() for part in column.split(",")).casefold().replace(" ", "_")


def read_draws(sheet: Sheet, model: Mmm) -> tuple[Draws, Array | None]:
    """The draws, chain after chain, and their log weights if they have any."""
    limits.check_size(draws=len(sheet))
    columns = _columns(sheet, model)
    order, chains = _order(sheet)
    matrix = sheet.matrix([column for group in columns.values() for column in group])
    values, start = {}, 0
    for key, group in columns.items():
        block = matrix[:, start : start + len(group)]
        _check_range(sheet, key, group, block)
        values[key] = block[order]
        start += len(group)
    if ROW_LOG_LIKELIHOOD in values:
        values[ROW_LOG_LIKELIHOOD] = values[ROW_LOG_LIKELIHOOD].reshape(len(sheet), model.geo_count, -1)
    log_weights = sheet.numbers(LOG_WEIGHT)[order] if sheet.find(LOG_WEIGHT) else None
    return Draws(values, chains), log_weights


def _columns(sheet: Sheet, model: Mmm) -> dict[str, list[str]]:
    """For each key of the draws, its one shared column or its column in each geo."""
    titles: dict[str, str] = {}
    for column in sheet.columns:
        if (twin := titles.setdefault(_spelling(column), column)) != column:
            raise InputError(sheet.problem(f"it cannot be told apart from the column {twin}.", column=column))
    wanted = {
        channel.key(parameter): _wanted(titles, model, channel, parameter)
        for channel in model.channels
        for parameter in channel.parameters
    }
    if any(title.startswith(f"{LOG_LIKELIHOOD}[") for title in titles):
        rows = range(model.calendar.training_start, model.calendar.training_stop)
        days = [model.calendar.first_day(row) for row in rows]
        wanted[ROW_LOG_LIKELIHOOD] = [
            column_name(LOG_LIKELIHOOD, day, *geo) for geo in geo_cells(model) for day in days
        ]
    names = {_spelling(name): name for group in wanted.values() for name in group}
    parameters = {name.partition("[")[0] for name in names}
    strays = [title for key, title in titles.items() if key not in names and key.partition("[")[0] in parameters]
    missing = [name for key, name in names.items() if key not in titles]
    problems = [_stray(sheet, column, missing) for column in strays[:MOST_PROBLEMS]]
    if problems or missing:
        raise InputError(*problems or [sheet.problem(f"the column '{name}' is missing.") for name in missing[:5]])
    return {key: [titles[_spelling(name)] for name in group] for key, group in wanted.items()}


def _wanted(titles: dict[str, str], model: Mmm, channel: Channel, parameter: str) -> list[str]:
    per_geo = [column_name(parameter, channel.name, geo) for geo in model.geos]
    return per_geo if any(_spelling(name) in titles for name in per_geo) else [channel.key(parameter)]


def _stray(sheet: Sheet, column: str, missing: list[str]) -> Problem:
    if missing:
        return sheet.problem(unknown("column", column, missing[:1000]), column=column)
    message = "it is for a channel, geo or curve that the bundle lacks, or is given both shared and for each geo."
    return sheet.problem(message, column=column)


def _order(sheet: Sheet) -> tuple[Indices, int]:
    chain = sheet.numbers("chain") if sheet.find("chain") else np.zeros(len(sheet))
    draw = sheet.numbers("draw") if sheet.find("draw") else np.arange(len(sheet), dtype=float)
    order = np.lexsort((draw, chain))
    for place in np.flatnonzero((np.diff(chain[order]) == 0) & (np.diff(draw[order]) == 0))[:1]:
        first, again = order[place : place + 2]
        raise InputError(sheet.problem(f"this draw is also in row {sheet.row_numbers[first]}.", int(again), "draw"))
    lengths = np.unique(chain, return_counts=True)[1]
    if lengths.min() != lengths.max():
        message = f"the chains differ in length, from {lengths.min():,} to {lengths.max():,}. Is the file cut short?"
        raise InputError(sheet.problem(message, column="chain"))
    return order, len(lengths)


def _check_range(sheet: Sheet, key: str, columns: list[str], block: Array) -> None:
    if allowed := RANGES.get(key.partition("[")[0]):
        problems = [
            sheet.problem(f"{block[row, place]:g} is not {allowed[0]}.", int(row), columns[place])
            for row, place in np.argwhere(~allowed[1](block))[:MOST_PROBLEMS]
        ]
        if problems:
            raise InputError(*problems)
