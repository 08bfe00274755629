"""A version as a bundle: plain files for any tool, and beside them the exact state for importing it again."""

import zipfile
from collections.abc import Iterator
from typing import IO, Any

import msgspec
import numpy as np

from calibration.core.mmm.model import MEDIA_MULTIPLIER, Channel, Draws, Mmm, Model, ReportedModel
from calibration.core.state import Imported, State
from calibration.formats.models.bundle import manifest
from calibration.formats.models.bundle.draws_table import LOG_WEIGHT, column_name, geo_cells
from calibration.formats.models.bundle.exact import write_exact
from calibration.formats.models.bundle.manifest import AdstockEntry, ChannelEntry, Manifest, SaturationEntry
from calibration.formats.models.choices import CURVE_DAYS
from calibration.formats.models.natural_units import has_natural_units, natural_parameters
from calibration.formats.sheets.writing import write_csv

PLAIN_DRAW_VALUES = 2_000_000  # more would make a table that no spreadsheet opens
PERIODS: dict[int, Any] = {days: name for name, days in CURVE_DAYS.items()}


def write_bundle(state: State, source: str, description: str, stream: IO[bytes]) -> None:
    """The same version always gives the same bytes."""
    model = state.model
    plain = {manifest.MANIFEST: _manifest(model, description)}
    plain |= dict(_curve_files(model, state) if isinstance(model, Mmm) else _reported_files(model))
    carried = {field: getattr(state, field) for field in Imported.__struct_fields__ if hasattr(state, field)}
    files = plain | {manifest.EXACT: write_exact(Imported(source=source, **carried), plain)}
    if isinstance(model, ReportedModel):
        files |= {f"documents/{_file_name(each.name, n)}": each.content for n, each in enumerate(model.documents, 1)}
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            # Draws are as good as random, so packing them costs time and saves nothing.
            packing = zipfile.ZIP_STORED if name == manifest.EXACT else zipfile.ZIP_DEFLATED
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, packing, compresslevel=1)


def _file_name(name: str, number: int) -> str:
    return f"{number} " + "".join(letter if letter.isalnum() or letter in " .-" else "_" for letter in name)


def _manifest(model: Model, description: str) -> bytes:
    days = model.calendar.period_days if isinstance(model, Mmm) else model.curve_days
    described = Manifest(
        format=manifest.FORMAT,
        period=PERIODS.get(days or 0),
        outcome=model.outcome,
        currency=model.currency,
        channels=tuple(_entry(each) if isinstance(each, Channel) else each.name for each in model.channels),
        training_dates=model.calendar.training_dates if isinstance(model, Mmm) else None,
        description=description,
    )
    return msgspec.json.format(msgspec.json.encode(described))


def _media_column(channel: Channel) -> str:
    return "" if channel.media_unit == "spend" else f"{channel.name} {channel.media_unit}"


def _entry(channel: Channel) -> ChannelEntry:
    adstock = channel.adstock
    return ChannelEntry(
        name=channel.name,
        adstock=AdstockEntry(adstock.kind, adstock.length - 1, adstock.normalise, adstock.lead, adstock.span),
        saturation=SaturationEntry(channel.saturation),
        adstock_first=channel.adstock_first,
        media=_media_column(channel),
        category=channel.category,
    )


def _curve_files(model: Mmm, state: State) -> Iterator[tuple[str, bytes]]:
    columns = {channel.name: channel.spend for channel in model.channels}
    columns |= {_media_column(channel): channel.media for channel in model.channels if _media_column(channel)}
    table, days = np.stack(list(columns.values()), axis=-1), range(model.calendar.periods)
    rows = (
        (model.calendar.first_day(row), *place, *table[geo, row].tolist())
        for geo, place in enumerate(geo_cells(model))
        for row in days
    )
    yield manifest.DATA, write_csv(["date", "geo", *columns] if model.geos else ["date", *columns], rows)
    if state.draws is not None and _fits_a_table(model, state.draws):
        yield manifest.DRAWS, _draws_table(model, state)


def _fits_a_table(model: Mmm, draws: Draws) -> bool:
    """Whether the plain files alone would give the same figures, at a size worth writing."""
    values = draws.count * model.geo_count * sum(len(channel.parameters) for channel in model.channels)
    is_plain = all(channel.frequency is None and has_natural_units(channel) for channel in model.channels)
    is_weighed = model.value_per_outcome is not None or MEDIA_MULTIPLIER in draws.values
    return is_plain and not is_weighed and values <= PLAIN_DRAW_VALUES


def _draws_table(model: Mmm, state: State) -> bytes:
    _, draws = state.curves()
    header, blocks = ["chain", "draw"], []
    if state.log_weights is not None:
        header.append(LOG_WEIGHT)
        blocks.append(np.maximum(state.log_weights - state.log_weights.max(), -1e6)[:, None])
    for channel in model.channels:
        for parameter, values in natural_parameters(model, draws, channel).items():
            per_geo = [column_name(parameter, channel.name, geo) for geo in model.geos]
            header += per_geo if values.shape[1] > 1 else [channel.key(parameter)]
            blocks.append(values)
    length = draws.count // draws.chains
    return write_csv(header, ((*divmod(n, length), *row) for n, row in enumerate(np.hstack(blocks).tolist())))


def _reported_files(model: ReportedModel) -> Iterator[tuple[str, bytes]]:
    points = [
        (channel.name, spend, response, channel.spend)
        for channel in model.channels
        if channel.curve_spend is not None and channel.curve_response is not None
        for spend, response in zip(channel.curve_spend.tolist(), channel.curve_response.tolist(), strict=True)
    ]
    totals = [
        (c.name, c.spend, c.contribution, c.contribution_sd) for c in model.channels if c.contribution is not None
    ]
    if points:
        yield manifest.CURVES, write_csv(("channel", "spend", "response", "current_spend"), points)
    elif totals:
        yield manifest.TOTALS, write_csv(("channel", "spend", "contribution", "contribution_sd"), totals)
