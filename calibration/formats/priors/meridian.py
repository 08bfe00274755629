"""Python that puts an ROI prior into a Meridian model."""

from string import Template

from calibration.core.roi_prior import RoiPrior

_CODE = Template('''\
import dataclasses

import numpy as np
from meridian import backend
from meridian.model import model, prior_distribution


def with_calibrated_prior(model_spec, input_data):
    """Your ModelSpec with one channel's prior replaced. Every other setting and channel is kept."""
    channel, kind = $channel, $kind
    mu, sigma = $mu, $sigma  # mean $mean, SD $sd

    groups = {"m": input_data.media_channel, "rf": input_data.rf_channel}
    names = {group: [str(name) for name in found.values] for group, found in groups.items() if found is not None}
    group = next((group for group in names if channel in names[group]), None)
    if group is None:
        raise ValueError(f"{channel!r} is not among the paid channels: {sum(names.values(), [])}")
    setting = "media_prior_type" if group == "m" else "rf_prior_type"
    if getattr(model_spec, "effective_" + setting) != kind:
        raise ValueError(f"Meridian would ignore this prior. Set {setting}={kind!r}, which holds for all channels.")

    # Start from the priors in force: for a KPI without revenue, Meridian swaps its defaults for others.
    in_force = model.Meridian(input_data=input_data, model_spec=model_spec).model_context.prior_broadcast
    priors = {f"{kind}_{each}": getattr(in_force, f"{kind}_{each}").distribution for each in names}
    field, place, count = f"{kind}_{group}", names[group].index(channel), len(names[group])
    tfd, real, old = backend.tfd, backend.np_float_dtype, priors[field]

    def members(prior, size):
        if isinstance(prior, prior_distribution.IndependentMultivariateDistribution):
            return [one for part in prior.distributions for one in members(part, part.batch_shape[0])]
        if isinstance(prior, tfd.BatchBroadcast):
            return members(prior.distribution, size)
        shape = tuple(prior.batch_shape)
        return [prior[index % shape[0]] if shape else prior for index in range(size)]

    if isinstance(old, tfd.LogNormal):
        loc, scale = (np.broadcast_to(values, count).astype(real) for values in (old.loc, old.scale))
        loc[place], scale[place] = mu, sigma
        priors[field] = tfd.LogNormal(loc, scale, name=field)
    else:
        parts = members(old, count)
        parts[place] = tfd.LogNormal(real(mu), real(sigma))
        priors[field] = prior_distribution.IndependentMultivariateDistribution(parts, name=field)
    return dataclasses.replace(model_spec, prior=dataclasses.replace(model_spec.prior, **priors))


# mmm = model.Meridian(input_data=data, model_spec=with_calibrated_prior(model_spec, data))
''')


def meridian_code(prior: RoiPrior, channel: str) -> str:
    return _CODE.substitute(
        channel=ascii(channel),  # a literal, whatever the name holds
        kind=repr(prior.parameter.removesuffix("_m")),
        mu=repr(prior.mu),
        sigma=repr(prior.sigma),
        mean=f"{prior.roi_mean:.4g}",
        sd=f"{prior.roi_sd:.4g}",
    )
