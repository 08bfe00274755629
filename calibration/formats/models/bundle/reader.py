"""The model bundle: plain files that any tool can write."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from calibration.core.errors import InputError
from calibration.core.mmm.default import default_channel, default_model
from calibration.core.mmm.model import Calendar, Channel, Mmm, ReportedChannel, ReportedModel
from calibration.core.state import Imported
from calibration.formats.models import reported
from calibration.formats.models.bundle.draws_table import read_draws
from calibration.formats.models.bundle.exact import read_exact
from calibration.formats.models.bundle.manifest import (
    CURVES,
    DATA,
    DRAWS,
    EXACT,
    MANIFEST,
    TOTALS,
    Manifest,
    fault,
    read_manifest,
)
from calibration.formats.models.choices import CURVE_DAYS, ModelChoices
from calibration.formats.models.folders import Folder
from calibration.formats.models.panel import Panel, read_panel
from calibration.formats.sheets.reading import read_sheet
from calibration.formats.sheets.sheet import Sheet

SOURCE = "Model bundle"
NO_BASELINE = (
    "The bundle holds the channels' draws but not the model that produced them. "
    "Without draws.csv, and with an outcome column in data.csv, it would be fitted here."
)


def read_bundle(folder: Folder, choices: ModelChoices) -> Imported:
    if EXACT in folder:
        return read_exact(folder)
    manifest = read_manifest(folder[MANIFEST])
    if (data := _table(folder, DATA, choices, ("date", "geo", *(entry.name for entry in manifest.entries)))) is None:
        return _without_rows(folder, manifest, choices)
    panel = read_panel(data, "date", data.find("geo"))
    if manifest.period not in ("day", "week"):
        raise fault("period must be day or week.")
    if (step := panel.calendar.period_days) != CURVE_DAYS[manifest.period]:
        message = f"the dates are {step} days apart, but {MANIFEST} gives the period as a {manifest.period}."
        raise InputError(data.problem(message, column="date"))
    channels = _channels(manifest, panel)
    if (draws := _table(folder, DRAWS, choices, ("chain", "draw"))) is not None:
        return _with_draws(manifest, panel, channels, draws)
    return _to_fit(manifest, panel, channels)


def _table(folder: Folder, name: str, choices: ModelChoices, expect: Collection[str]) -> Sheet | None:
    member = folder.get(name) or folder.get(name.replace(".csv", ".xlsx"))
    return None if member is None else read_sheet(member.read(), member.name, expect=expect, choices=choices)


def _channels(manifest: Manifest, panel: Panel) -> list[Channel]:
    entries = manifest.entries
    if not entries:
        raise fault("channels is empty.")
    paid = [entry.name for entry in entries if not entry.media or panel.sheet.find(entry.name)]
    amounts = panel.amounts(paid) | panel.amounts([entry.media for entry in entries if entry.media])
    channels = []
    for entry in entries:
        spend = amounts[entry.name] if entry.name in paid else np.zeros(panel.rows.shape)
        usual = default_channel(entry.name, spend, panel.calendar.period_days, entry.category)
        channel = replace(
            usual,
            adstock=entry.adstock.adstock(usual.adstock.length) if entry.adstock else usual.adstock,
            saturation=entry.saturation.kind if entry.saturation else usual.saturation,
            adstock_first=entry.adstock_first,
        )
        channels.append(
            replace(channel, media=amounts[entry.media], media_unit="impressions") if entry.media else channel
        )
    return channels


def _trained(manifest: Manifest, calendar: Calendar) -> Calendar:
    if manifest.training_dates is None:
        return calendar
    first, last = map(calendar.row_of, manifest.training_dates)
    if not calendar.training_start <= first <= last < calendar.training_stop:
        raise fault("training_dates must be in order and lie within {} to {}.".format(*calendar.training_dates))
    return replace(calendar, training_start=first, training_stop=last + 1)


def _with_draws(manifest: Manifest, panel: Panel, channels: list[Channel], table: Sheet) -> Imported:
    for entry in manifest.entries:
        if not (
            entry.adstock and entry.saturation and (entry.adstock.kind == "none" or entry.adstock.max_lag is not None)
        ):
            raise fault(f"{entry.name} has draws, so it must state its adstock, with max_lag, and its saturation.")
    model = Mmm(
        outcome=manifest.named_outcome,
        currency=manifest.currency,
        calendar=_trained(manifest, panel.calendar),
        geos=panel.geos,
        channels=tuple(channels),
        outcome_scale=np.ones(len(panel.rows)),
    )
    draws, log_weights = read_draws(table, model)
    return Imported(model, draws, SOURCE, obstacles=(NO_BASELINE,), log_weights=log_weights)


def _to_fit(manifest: Manifest, panel: Panel, channels: list[Channel]) -> Imported:
    outcome = manifest.named_outcome
    if not panel.sheet.find(outcome.name):
        message = f"there is no {DRAWS}, so the model must be fitted, but the outcome '{outcome.name}' has no column."
        raise InputError(panel.sheet.problem(message))
    observed, calendar = panel.outcome(outcome.name)
    calendar, controls = _trained(manifest, calendar), panel.numbers(manifest.controls)
    panel.check_fittable(calendar, channels, controls)
    model = default_model(
        outcome=outcome,
        currency=manifest.currency,
        calendar=calendar,
        geos=panel.geos,
        observed=observed,
        channels=channels,
        controls=controls,
        seasonality=manifest.seasonality,
        trend=int(manifest.trend),
        common_shocks=manifest.common_shocks,
        priors=manifest.stated_priors(),
    )
    return Imported(model, None, SOURCE)


def _without_rows(folder: Folder, manifest: Manifest, choices: ModelChoices) -> Imported:
    if DRAWS in folder or any(entry.adstock or entry.saturation for entry in manifest.entries):
        raise InputError(f"the bundle describes curves, but {DATA} is missing.")
    tables = [_table(folder, name, choices, reported.EXPECTED) for name in (CURVES, TOTALS)]
    if (table := next((table for table in tables if table is not None), None)) is None:
        channels = tuple(ReportedChannel(entry.name) for entry in manifest.entries)
        documents = [member for name, member in folder.items() if name != MANIFEST]
        return reported.opaque_model(manifest.named_outcome, manifest.currency, channels, documents)
    imported = reported.read_reported(table, replace(choices, period=choices.period or manifest.period or ""))
    assert isinstance(imported.model, ReportedModel)
    model = replace(imported.model, outcome=manifest.named_outcome, currency=manifest.currency)
    return replace(imported, model=model)
