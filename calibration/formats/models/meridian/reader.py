"""A model saved by Meridian's save_meridian, read without TensorFlow or JAX."""

import numpy as np
from google.protobuf.message import DecodeError
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.errors import InputError
from calibration.core.mmm.model import AMPLITUDE, Adstock, AdstockKind, Channel, Draws, Mmm, Outcome, SaturationKind
from calibration.core.mmm.response import evaluate, total_contrast
from calibration.core.mmm.specification import RoiLevel, Specification
from calibration.core.state import Imported
from calibration.formats.models.graph import Node, Operand, assemble
from calibration.formats.models.meridian import masks
from calibration.formats.models.meridian.baseline import COMPARED_DRAWS, over_geos, read_observations
from calibration.formats.models.meridian.inputs import Inputs, read_inputs
from calibration.formats.models.meridian.posterior import Posterior
from calibration.formats.models.meridian.priors import Distribution, Priors
from calibration.formats.models.meridian.schema import MODEL_TYPE, Message, parse
from calibration.formats.models.validation import agrees, validate

ADSTOCKS: dict[str, AdstockKind] = {"geometric": "geometric", "binomial": "binomial"}
SATURATIONS: dict[str, SaturationKind] = {"hill": "hill", "none": "linear"}
PARAMETERS = {"decay": "alpha", "half_saturation": "ec", "slope": "slope"}
PAID_PRIORS = {0: "roi", 1: "roi", 2: "mroi", 3: "beta", 4: "contribution"}
ORGANIC_PRIORS = {0: "contribution", 1: "beta", 2: "contribution"}
PAID_KINDS = ("m", "rf")
NORMAL_EFFECTS = 1
MARGINAL_STEP = 0.01
DEFAULT_ROI = (0.2, 0.9)
TOTAL_SHARE_MEAN, TOTAL_SHARE_SD = 0.4, 0.2


def read_meridian(content: bytes) -> Imported:
    try:
        kernel = parse("Kernel", content)
        if not kernel.model.type_url.endswith(MODEL_TYPE):
            raise InputError("this file holds no Meridian model. Save one with save_meridian(mmm, './model.binpb').")
        return _read(kernel.data, parse("Model", kernel.model.value))
    except DecodeError:
        raise InputError("this is not a whole Meridian model: the file is cut short, or is of another kind.") from None


def _read(data: Message, saved: Message) -> Imported:
    spec = saved.spec
    if spec.changepoints or spec.nonnegative_baseline:
        raise InputError("the model uses changepoints or force_nonnegative_aggregate_baseline, which are not read.")
    posterior = Posterior(saved.inference.posterior)
    inputs = read_inputs(data, posterior.labels("geo"))
    is_revenue = data.metadata.kpi_type == "revenue" or inputs.revenue_per_kpi is not None
    priors = Priors(saved.priors, posterior)
    if not is_revenue:
        _use_total_share_prior(spec, inputs, priors)
    channels, levels, outputs, amplitudes = _channels(spec, inputs, priors)
    observations, baseline = read_observations(spec, inputs, priors)
    variables, values = assemble(outputs | baseline, posterior.count)
    model = Mmm(
        outcome=Outcome("revenue", data.metadata.currency) if is_revenue else Outcome("kpi"),
        currency=data.metadata.currency,
        calendar=inputs.calendar,
        geos=inputs.geos if len(inputs.geos) > 1 else (),
        channels=tuple(channels),
        outcome_scale=inputs.outcome_scale,
        value_per_outcome=inputs.revenue_per_kpi,
        observations=observations,
    )
    draws = Draws(values | amplitudes, posterior.chains)
    validate(model, draws)
    for level in levels:
        _check_return(model, draws.values, level, priors)
    if not priors.obstacles:
        model = replace(model, specification=Specification(variables, tuple(levels)))
    remarks = _remarks(spec, inputs, priors, levels)
    return Imported(model, draws, f"Meridian {saved.version}".strip(), remarks, tuple(dict.fromkeys(priors.obstacles)))


def _prior_type(spec: Message, kind: str) -> str:
    """The name of the variable that carries the prior on a kind of channel's level."""
    stated = getattr(spec, f"prior_type_{kind}")
    return PAID_PRIORS[stated or spec.paid_prior_type] if kind in PAID_KINDS else ORGANIC_PRIORS[stated]


def _use_total_share_prior(spec: Message, inputs: Inputs, priors: Priors) -> None:
    """Without revenue, Meridian saves its default ROI prior but fits one on all paid media's share of the KPI."""
    kinds = [kind for kind in PAID_KINDS if inputs.channels[kind]]
    if all(
        _prior_type(spec, k) == "roi" and priors.distribution(f"roi_{k}").is_log_normal(*DEFAULT_ROI) for k in kinds
    ):
        spend = np.array([values.sum() for values in inputs.spend.values()])
        mean = TOTAL_SHARE_MEAN * inputs.total_outcome / spend.sum()
        variance = np.log1p((TOTAL_SHARE_SD * inputs.total_outcome / np.linalg.norm(spend) / mean) ** 2)
        prior = Distribution("LogNormal", {"loc": np.log(mean) - variance / 2, "scale": np.sqrt(variance)})
        priors.replaced |= {f"roi_{kind}": prior for kind in kinds}


def _channel(spec: Message, inputs: Inputs, name: str) -> Channel:
    adstock = {pair.key: pair.value for pair in spec.adstocks.pairs}.get(name, spec.adstock or "geometric")
    saturation = {pair.key: pair.value for pair in spec.saturations.pairs}.get(name, spec.saturation or "hill")
    if adstock not in ADSTOCKS or saturation not in SATURATIONS:
        raise InputError(f"{name} has the adstock '{adstock}' and the saturation '{saturation}'; one is unknown here.")
    length = min(spec.max_lag + 1, inputs.calendar.periods) if spec.HasField("max_lag") else inputs.calendar.periods
    frequency = inputs.frequency.get(name)
    return Channel(
        name=name,
        adstock=Adstock(ADSTOCKS[adstock], length, span=length if adstock == "binomial" else 0),
        saturation=SATURATIONS[saturation],
        spend=inputs.spend[name],
        media=inputs.media[name],
        media_scale=inputs.media_scale(name),
        adstock_first=frequency is None and not spec.hill_before_adstock,
        frequency=frequency,
        media_unit="impressions" if frequency is None else "reach",
    )


def _channels(
    spec: Message, inputs: Inputs, priors: Priors
) -> tuple[list[Channel], list[RoiLevel], dict[str, Operand], dict[str, Array]]:
    """The channels, their priors on returns, their variables, and the draws of amplitudes that are not variables."""
    channels, levels, outputs, amplitudes = [], [], {}, {}
    is_national = len(inputs.geos) == 1
    log_scale = not is_national and spec.effects_distribution != NORMAL_EFFECTS
    for kind, names in inputs.channels.items():
        prior_type = _prior_type(spec, kind)
        windows = masks.calibration_windows(spec, kind, names, inputs.calendar) if prior_type == "roi" and names else {}
        for index, name in enumerate(names):
            channels.append(channel := _channel(spec, inputs, name))
            for parameter in channel.parameters[1:]:
                outputs[channel.key(parameter)] = priors.element(f"{PARAMETERS[parameter]}_{kind}", name, index)
            level = priors.element(f"{prior_type}_{kind}", name, index)
            spread = 0.0 if is_national else priors.element(f"eta_{kind}", name, index)
            amplitude = priors.posterior.draws(f"beta_g{kind}", name)
            if prior_type == "beta":
                distribution = "log_normal" if log_scale else "normal"
                outputs[channel.key(AMPLITUDE)] = (
                    level if is_national else over_geos(distribution, level, spread, amplitude)
                )
                continue
            amplitudes[channel.key(AMPLITUDE)] = amplitude
            outputs[channel.key(prior_type)] = level
            is_spread = isinstance(spread, Node) or np.any(spread)
            outputs |= {channel.key("geo_spread"): spread} if is_spread else {}
            levels.append(
                RoiLevel(
                    channel=name,
                    roi=channel.key(prior_type),
                    quantity="mroi" if prior_type == "mroi" else "roi",
                    spread=channel.key("geo_spread") if is_spread else None,
                    log_scale=log_scale,
                    periods=windows.get(name),
                    divisor=inputs.total_outcome if prior_type == "contribution" else None,
                )
            )
    return channels, levels, outputs, amplitudes


def _check_return(model: Mmm, values: dict[str, Array], level: RoiLevel, priors: Priors) -> None:
    """Meridian samples each channel's return, so its own draws of it check our whole reading of the channel."""
    channel, is_marginal = model.channel(level.channel), level.quantity == "mroi"
    if channel.saturation == "linear" and (is_marginal or level.periods is not None):
        # Meridian saturates the counterfactual of such a prior even so, which makes it a prior on something else.
        priors.obstacles.append(f"The prior on {channel.name} is on part of its return, though it does not saturate.")
        return
    contrast = total_contrast(model, channel.name, *((1 + MARGINAL_STEP, 1.0) if is_marginal else ()))
    spend = channel.spend * (MARGINAL_STEP if is_marginal else 1)
    if level.periods is not None:
        contrast, spend = replace(contrast, low=contrast.high * ~level.periods), spend * level.periods
    compared = {key: draws[:COMPARED_DRAWS] for key, draws in values.items()}
    ours = evaluate(model, compared, contrast).sum(axis=1) / (level.divisor or spend.sum())
    if not agrees(ours, theirs := compared[level.roi][:, 0]):
        rounded = "Meridian rounds reach to whole numbers when it saves, so give reach in people."
        cause = "The model uses a setting that is unknown here." if channel.frequency is None else rounded
        raise InputError(
            f"the file's data and draws give {channel.name} a return of {ours.mean():.4g}, "
            f"but Meridian saved {theirs.mean():.4g}. {cause}"
        )


def _remarks(spec: Message, inputs: Inputs, priors: Priors, levels: list[RoiLevel]) -> tuple[str, ...]:
    remarks = ["Returns worked out here equal those that Meridian saved in the file."] if levels else []
    if inputs.revenue_per_kpi is not None:
        remarks.append("The model explains a KPI. Figures are in revenue, by the file's revenue per KPI.")
    if inputs.spread_channels:
        names = ", ".join(inputs.spread_channels)
        remarks.append(f"The file gives only the total spend of {names}. It is spread in step with impressions.")
    if windowed := [level.channel for level in levels if level.periods is not None]:
        remarks.append(
            f"The ROI prior on {', '.join(windowed)} is about chosen weeks, so it probably comes from a test. "
            "Declare that test as already inside the model, or it could be counted twice."
        )
    elif not priors.replaced and any(
        _prior_type(spec, kind) == "roi" and not priors.distribution(f"roi_{kind}").is_log_normal(*DEFAULT_ROI)
        for kind in PAID_KINDS
        if inputs.channels[kind]
    ):
        remarks.append("The ROI priors are not Meridian's defaults. If any comes from a test, declare it as inside.")
    return tuple(remarks)
