"""Robyn's exported model: point estimates of each channel's curve, and the data that it was fitted to."""

import json
import re
from typing import Any

import numpy as np

from calibration.core.base import Array, Moments
from calibration.core.errors import InputError
from calibration.core.mmm.model import Adstock, AdstockKind, Calendar, Channel, Draws, EmbeddedTest, Mmm, Outcome
from calibration.core.state import Imported
from calibration.formats.models import limits
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.folders import Member
from calibration.formats.models.panel import Panel, read_panel
from calibration.formats.models.validation import agrees, validate
from calibration.formats.sheets.reading import read_sheet

ADSTOCKS: dict[str, AdstockKind] = {
    "geometric": "geometric",
    "weibull_cdf": "weibull_cdf",
    "weibull_pdf": "weibull_pdf",
}
INTERVAL_SDS = 1.959964  # Robyn's interval covers 95%
EXPORT = "robyn_write(InputCollect, OutputCollect, select_model = ID)"


def is_robyn(head: bytes) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(InputCollect|ExportedModel|ModelsCollect|Extras)"', head))


def _many(value: Any) -> list[Any]:
    """R writes a single value as an array of one, and nothing as an empty object."""
    return value if isinstance(value, list) else [] if value is None or value == {} else [value]


def _one(value: Any) -> Any:
    return next(iter(_many(value)), None)


def read_robyn(file: Member, data: Member | None, choices: ModelChoices) -> Imported:
    limits.check_bytes(file.size, limits.JSON_BYTES, "the file")
    export = json.loads(file.read())
    if not (export.get("ExportedModel") or {}).get("summary"):
        raise InputError(f"this is the summary of a Robyn run, and has no selected model. Export one with {EXPORT}.")
    inputs, fitted = export["InputCollect"], export["ExportedModel"]
    panel = _rows(export, data, choices)
    calendar = _window(inputs, panel.calendar)
    summary = {row["variable"]: row for row in fitted["summary"]}
    spend_columns = dict(zip(_many(inputs["paid_media_vars"]), _many(inputs["paid_media_spends"]), strict=True))
    spend_columns |= {column: column for column in spend_columns.values()}
    is_revenue = _one(inputs.get("dep_var_type")) != "conversion"
    channels = []
    values: dict[str, Array] = {}
    for name in _many(inputs["all_media"]):
        media, paid = panel.amounts([name])[name], spend_columns.get(name)
        adstock, parameters = _carryover(name, _one(inputs["adstock"]), fitted["hyper_values"], calendar.periods)
        channel = Channel(
            name=name,
            adstock=adstock,
            saturation="hill",
            spend=panel.amounts([paid])[paid] if paid else np.zeros_like(media),
            media=media,
            media_scale=np.ones(1),
            media_unit="spend" if paid == name else "impressions",
            reported_roas=_reported_roas(summary[name], is_revenue),
        )
        slope = _one(fitted["hyper_values"][f"{name}_alphas"])
        parameters |= {"beta": summary[name]["coef"], "slope": slope, "half_saturation": 1.0}
        values |= {channel.key(key): np.full((1, 1), float(value)) for key, value in parameters.items()}
        channels.append(channel)
    model = Mmm(
        outcome=Outcome(_one(inputs["dep_var"]), unit="" if is_revenue else "conversions"),
        currency="",
        calendar=calendar,
        geos=(),
        channels=tuple(channels),
        outcome_scale=np.ones(1),
        embedded_tests=_calibrations(inputs),
    )
    validate(model, Draws(values))
    for channel in channels:
        values[channel.key("half_saturation")][:] = _inflexion(export, model, channel, values, summary[channel.name])
    release = re.search(r"\d+(\.\d+)+", str(_one(inputs.get("version"))))
    remarks = (
        f"Robyn's model {_one(fitted.get('select_model'))}. Contributions worked out here equal its own.",
        "Robyn has no posterior. Each interval is the spread among its clustered candidate models.",
    )
    obstacle = "Robyn fits by ridge regression and a search, which the engine does not repeat."
    return Imported(model, Draws(values), f"Robyn {release[0]}" if release else "Robyn", remarks, (obstacle,))


def _rows(export: dict[str, Any], data: Member | None, choices: ModelChoices) -> Panel:
    date = _one(export["InputCollect"]["date_var"])
    if records := (export.get("Extras") or {}).get("raw_data"):
        return read_panel(read_sheet(json.dumps(records), "Extras.raw_data"), date, None)
    if data is None:
        raise InputError(
            "this export does not hold the data that Robyn was fitted to, which its curves depend on. Upload it in "
            f"one zip with that data as a CSV, or export it again with {EXPORT[:-1]}, add_data = TRUE)."
        )
    return read_panel(read_sheet(data.read(), data.name, expect=[date], choices=choices), date, None)


def _window(inputs: dict[str, Any], calendar: Calendar) -> Calendar:
    start, stop = _one(inputs["rollingWindowStartWhich"]) - 1, _one(inputs["rollingWindowEndWhich"])
    first = _one(inputs.get("window_start"))
    if stop > calendar.periods or first not in (None, str(calendar.first_day(start))):
        raise InputError(
            f"these are not the rows that Robyn was fitted to: its window starts in row {start + 1}, on {first}."
        )
    return Calendar(calendar.first, calendar.period_days, calendar.periods, start, stop)


def _carryover(name: str, kind: str, hyper: dict[str, Any], periods: int) -> tuple[Adstock, dict[str, float]]:
    """Robyn's weights are not normalised, and reach over all the rows."""
    adstock = Adstock(ADSTOCKS[kind.lower()], periods, normalise=False)
    if adstock.kind == "geometric":
        return adstock, {"decay": _one(hyper[f"{name}_thetas"])}
    shape, scale = _one(hyper[f"{name}_shapes"]), _one(hyper[f"{name}_scales"])
    if not shape or not scale:
        return Adstock("none"), {}
    return adstock, {"lag_shape": shape, "lag_scale": round(1 + scale * (periods - 1))}


def _inflexion(
    export: dict[str, Any], model: Mmm, channel: Channel, values: dict[str, Array], summary: dict[str, Any]
) -> float:
    """Robyn does not save it, and its rule changed in 3.12. Take the rule that gives the saved contribution."""
    from calibration.core.mmm.response import effect_rows, lag_weights

    calendar = model.calendar
    carried = np.convolve(channel.media[0], lag_weights(channel, values)[0, 0])[calendar.training]
    if not carried.any():
        return 1.0
    gamma = _one(export["ExportedModel"]["hyper_values"][f"{channel.name}_gammas"])
    # After a refresh, the saved contribution covers only the added dates.
    added = np.datetime64(_one(export["InputCollect"].get("refreshAddedStart")) or calendar.first, "D").item()
    windows = [slice(max(calendar.row_of(added), calendar.training_start), calendar.training_stop), calendar.training]
    totals: dict[float, float] = {}
    for inflexion in (gamma * carried.max(), gamma * carried.max() + (1 - gamma) * carried.min()):
        trial = values | {channel.key("half_saturation"): np.full((1, 1), inflexion)}
        effect = effect_rows(model, trial, channel.name, 0)[0]
        totals |= {float(effect[window].sum()): inflexion for window in windows}
    nearest = min(totals, key=lambda total: abs(total - summary["decompAgg"]))
    if not agrees(np.array(nearest), np.array(summary["decompAgg"])):
        raise InputError(
            f"the data and parameters give {channel.name} a contribution of {nearest:,.0f}, but Robyn saved "
            f"{summary['decompAgg']:,.0f}. Check that the data are exactly the rows that Robyn was given."
        )
    return float(totals[nearest])


def _reported_roas(summary: dict[str, Any], is_revenue: bool) -> Moments | None:
    """The interval is floored at zero, so only its upper half shows the spread. For conversions it is of their cost."""
    mean, upper = summary.get("boot_mean"), summary.get("ci_up")
    if not (isinstance(mean, int | float) and isinstance(upper, int | float) and 0 < mean < upper < np.inf):
        return None
    sd = (upper - mean) / INTERVAL_SDS
    return Moments(mean, sd) if is_revenue else Moments(1 / mean, sd / mean**2)


def _calibrations(inputs: dict[str, Any]) -> tuple[EmbeddedTest, ...]:
    """One for each channel of a test. Robyn names it by its spend, even where the model names it by its exposure."""
    rows = _many(inputs.get("calibration_input"))
    limits.at_most(len(rows), limits.EMBEDDED_TESTS, "tests inside the model")
    pairs = zip(_many(inputs["paid_media_spends"]), _many(inputs["paid_media_vars"]), strict=True)
    names = {spend: exposure for spend, exposure in pairs if exposure in _many(inputs["all_media"])}
    return tuple(
        EmbeddedTest(f"lift test from {row['liftStartDate']} to {row['liftEndDate']}", names.get(channel, channel))
        for row in rows
        for channel in re.findall(r"[^+,;\s]+", row["channel"])
    )
