"""A model saved by PyMC-Marketing, 0.19 or 1.x, read without PyMC."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.model import MEDIA_MULTIPLIER, ROW_LOG_LIKELIHOOD, Channel, Draws, Mmm, Outcome
from calibration.core.mmm.specification import Specification
from calibration.core.state import Imported
from calibration.formats.models.graph import Inexpressible, Operand, assemble
from calibration.formats.models.hdf5 import Labelled, Netcdf, attribute
from calibration.formats.models.pymc.agreement import baseline_agrees, check_contributions
from calibration.formats.models.pymc.baseline import PATH_NUMBERS, added_effects, read_observations
from calibration.formats.models.pymc.curves import adstock_of, library_class, saturation_of
from calibration.formats.models.pymc.inputs import Inputs, outcome_name, read_inputs
from calibration.formats.models.pymc.lift_tests import embedded_tests
from calibration.formats.models.pymc.priors import Priors, View
from calibration.formats.models.pymc.saved import GEO, SavedModel
from calibration.formats.models.validation import validate

MULTIPLIER = "media_temporal_latent_multiplier"


def read_pymc(path: Path) -> Imported:
    with h5py.File(path, "r", locking=False) as file:
        if not (attribute(file, "model_type") or "").startswith("MMM") or "saturation" not in file.attrs:
            raise InputError(
                "this NetCDF file is not a PyMC-Marketing MMM: it lacks the model's settings. "
                "Save the model itself, with mmm.save('model.nc')."
            )
        return _read(SavedModel(Netcdf(file)))


def _read(saved: SavedModel) -> Imported:
    if saved.text("link") not in ("", "identity"):
        raise InputError(
            f"the model has a {saved.text('link')} link, so its channels multiply rather than add, and a test cannot "
            "be predicted from one channel's curve. Upload its channel totals or response curves as a table instead."
        )
    effects = added_effects(saved)
    release = saved.posterior.attribute("pymc_marketing_version") or ""
    inputs = read_inputs(saved, scales_media=saturation_of(saved.setting("saturation"))[0] != "log")
    priors = Priors(saved)
    channels, outputs = _channels(priors, inputs, is_before_1=saved.is_classic or release.startswith("0."))
    try:
        observations, baseline = read_observations(priors, inputs)
    except Inexpressible as reason:
        observations, baseline = None, {}
        priors.obstacles.append(str(reason))
    variables, values = assemble(outputs | baseline, saved.draw_count)
    if saved.setting("time_varying_media"):
        priors.obstacles.append("Media effects vary over time as a Gaussian process, which the engine cannot refit.")
        values[MEDIA_MULTIPLIER] = _multiplier(saved)
    tests = embedded_tests(saved)
    if any(test.likelihood == "unknown" for test in tests):
        priors.obstacles.append("The model was calibrated by terms that a refit could not carry, and would drop.")
    model = Mmm(
        outcome=Outcome(outcome_name(saved)),
        currency="",
        calendar=saved.calendar,
        geos=saved.geos,
        channels=channels,
        outcome_scale=inputs.outcome_scale,
        observations=observations,
        embedded_tests=tests,
    )
    draws = Draws(values, saved.chains)
    validate(model, draws)
    remarks = [check_contributions(saved, model, draws, is_required=inputs.is_rebuilt), *_remarks(model, effects)]
    if observations is not None and not baseline_agrees(saved, model, draws):
        model = replace(model, observations=None)
        priors.obstacles.append("The baseline that we read does not add up to the file's own fitted values.")
    if model.observations is None:
        values |= _row_log_likelihood(saved)
    if not priors.obstacles:
        model = replace(model, specification=Specification(variables))
    source = f"PyMC-Marketing {release}".strip()
    return Imported(model, draws, source, tuple(remarks), tuple(dict.fromkeys(priors.obstacles)))


def _channels(priors: Priors, inputs: Inputs, is_before_1: bool) -> tuple[tuple[Channel, ...], dict[str, Operand]]:
    saved = priors.saved
    adstock_setting, saturation_setting = saved.setting("adstock"), saved.setting("saturation")
    adstock, from_adstock = adstock_of(adstock_setting, is_before_1)
    saturation, from_saturation = saturation_of(saturation_setting)
    channels = []
    outputs: dict[str, Operand] = {}
    for index, name in enumerate(saved.channels):
        media, spend = inputs.media[:, :, index].copy(), inputs.spend[:, :, index].copy()
        channel = Channel(
            name=name,
            adstock=adstock,
            saturation=saturation,
            spend=spend,
            media=media,
            media_scale=inputs.media_scale[:, index].copy(),
            adstock_first=saved.setting("adstock_first") is not False,
            media_unit="spend" if np.array_equal(media, spend) else "impressions",
        )
        curve = from_adstock(**_parameters(priors, adstock_setting, index))
        curve |= from_saturation(**_parameters(priors, saturation_setting, index))
        outputs |= {channel.key(parameter): operand for parameter, operand in curve.items()}
        channels.append(channel)
    return tuple(channels), outputs


def _parameters(priors: Priors, setting: dict[str, Any], channel: int) -> dict[str, Operand]:
    """A transformation's parameters, under the library's names."""
    dims = (*priors.saved.geo_dims, "channel")
    names = {parameter: f"{setting['prefix']}_{parameter}" for parameter in setting.get("priors", {})}
    return {
        parameter: priors.parameter(name, setting["priors"][parameter], View(channel), dims)
        for parameter, name in names.items()
    }


def _multiplier(saved: SavedModel) -> Array:
    if MULTIPLIER in saved.posterior and "channel" in saved.posterior.dims(MULTIPLIER):
        raise InputError(
            "each channel's effect varies over time in its own way, which cannot be calibrated here. "
            "Upload the model's channel totals instead."
        )
    return np.ascontiguousarray(saved.arrange(saved.draws(MULTIPLIER), "draw", GEO, "date"))


def _row_log_likelihood(saved: SavedModel) -> dict[str, Array]:
    group = saved.file.group("log_likelihood")
    if "y" not in group or saved.draw_count * saved.geo_count * saved.calendar.periods > PATH_NUMBERS:
        return {}
    values, dims = saved.read(group, "y")
    pooled = Labelled(values.reshape(-1, *values.shape[2:]), dims[1:])
    return {ROW_LOG_LIKELIHOOD: np.ascontiguousarray(saved.arrange(pooled, "draw", GEO, "date"))}


def _remarks(model: Mmm, effects: list[dict[str, Any]]) -> list[str]:
    remarks = []
    if as_spend := [channel.name for channel in model.channels if channel.media_unit == "spend"]:
        remarks.append(
            f"The file does not say what {', '.join(as_spend)} are measured in; they are read as spend. "
            "If any holds impressions, call mmm.set_cost_per_unit(...) and save the model again."
        )
    remarks += [
        f"The media of the added effect '{effect['prefix']}' are part of the baseline here, and cannot be calibrated."
        for effect in effects
        if library_class(effect) == "MediaMuEffect"
    ]
    return remarks
