"""All of a Meridian model but its media: knots, geo levels, controls, other treatments and noise."""

from collections.abc import Iterator

import numpy as np

from calibration.core.base import Array
from calibration.core.mmm.model import NOISE_SD, BaselineTerm, Observations
from calibration.formats.models import limits
from calibration.formats.models.graph import UNKNOWN, Node, Operand
from calibration.formats.models.meridian import masks
from calibration.formats.models.meridian.inputs import Inputs
from calibration.formats.models.meridian.priors import Priors
from calibration.formats.models.meridian.schema import Message, array_of
from calibration.formats.models.validation import agrees

Part = tuple[BaselineTerm, Operand]  # a term and its coefficients
COEFFICIENT_PRIOR = 1
BASELINE_AT_MAX = 2
COMPARED_DRAWS = 8


def read_observations(spec: Message, inputs: Inputs, priors: Priors) -> tuple[Observations, dict[str, Operand]]:
    parts = [_knots(priors), *_geo_levels(inputs, priors), *_columns(spec, inputs, priors)]
    per_capita = inputs.per_capita_kpi
    held_out = masks.holdout(spec, inputs.geos, inputs.calendar)
    if held_out is None and spec.HasField("holdout"):
        priors.obstacles.append("The file does not say which rows its random holdout left out.")
    observations = Observations(
        scaled=(per_capita - per_capita.mean()) / per_capita.std(),
        offset=per_capita.mean() * inputs.population,
        baseline=tuple(term for term, _ in parts),
        holdout=held_out,
    )
    outputs = {term.name: coefficients for term, coefficients in parts}
    return observations, outputs | {NOISE_SD: priors.whole("sigma", priors.posterior.draws("sigma"))}


def _knots(priors: Priors) -> Part:
    """Knots that Meridian chose itself are not saved, so all are found where the time effect meets their values."""
    knots, path = priors.posterior.draws("knot_values"), priors.posterior.draws("mu_t")
    count, periods = knots.shape[1], path.shape[1]
    limits.at_most(count, periods, "knots")
    locations = []
    for knot in range(count):
        distance = np.abs(path[:COMPARED_DRAWS] - knots[:COMPARED_DRAWS, [knot]]).max(axis=0)
        meeting = np.flatnonzero(distance <= distance.min() + 1e-7)
        locations.append(meeting[-1] if knot == 0 else meeting[0])  # the effect is flat beyond the outer knots
    design = np.stack([np.interp(np.arange(periods), locations, unit) for unit in np.eye(count)], axis=1)
    if not agrees(knots[:COMPARED_DRAWS] @ design.T, path[:COMPARED_DRAWS]):
        priors.obstacles.append("The time effect is not a line between knots.")
        term = BaselineTerm("time", np.eye(periods)[None], tuple(map(str, range(periods))))
        return term, Node(UNKNOWN, (1, periods), draws=path[:, None])
    term = BaselineTerm("knots", design[None], tuple(f"period_{row + 1}" for row in locations))
    return term, priors.whole("knot_values", knots[:, None])


def _geo_levels(inputs: Inputs, priors: Priors) -> Iterator[Part]:
    """The baseline geo has no level of its own, so its column is zero."""
    if len(inputs.geos) == 1:
        return
    levels = priors.posterior.draws("tau_g")
    baseline = int(np.abs(levels).sum(axis=0).argmin())
    design = np.ones((*inputs.per_capita_kpi.shape, 1))
    design[baseline] = 0

    def pick(values: Array) -> Array:
        return np.insert(values, baseline, values[0])[:, None] if values.size > 1 else values.ravel()[0]

    name = "tau_g_excl_baseline"
    yield (
        BaselineTerm("geo_level", design, ("level",)),
        priors.build(name, priors.distribution(name), levels[..., None], pick),
    )


def _columns(spec: Message, inputs: Inputs, priors: Priors) -> Iterator[Part]:
    """A term for each control and treatment, since each may have a prior of another kind."""
    for kind, title, columns in (("c", "control", inputs.controls), ("n", "treatment", inputs.treatments)):
        for index, (name, recorded) in enumerate(columns.items()):
            values = recorded[:, inputs.calendar.training]
            if _is_per_capita(spec, kind, name, index):
                values = values / inputs.population[:, None]
            standard = (values - values.mean()) / (values.std() or 1)
            term = BaselineTerm(f"{title}[{name}]", standard[..., None], (name,))
            if kind == "c" or spec.prior_type_n == COEFFICIENT_PRIOR:
                yield term, _hierarchy(priors, kind, name, index)
                continue
            above_baseline = (values - _treatment_baseline(spec, name, index, values)) / (values.std() or 1)
            gains = (above_baseline * inputs.value_per_kpi).sum(axis=1) * inputs.outcome_scale
            yield from _contribution_parts(priors, term, index, gains / inputs.total_outcome)


def _is_per_capita(spec: Message, kind: str, name: str, index: int) -> bool:
    if spec.HasField(f"per_capita_mask_{kind}"):
        return bool(array_of(getattr(spec, f"per_capita_mask_{kind}"))[index])
    return name in getattr(spec, f"per_capita_{kind}")


def _treatment_baseline(spec: Message, name: str, index: int, values: Array) -> float:
    named = {entry.key: entry.value for entry in spec.named_baselines}
    stated = spec.baselines[index] if spec.baselines else named.get(name)
    if stated is not None and stated.HasField("value"):
        return stated.value
    return values.max() if stated is not None and stated.function == BASELINE_AT_MAX else values.min()


def over_geos(distribution: str, centre: Operand, spread: Operand, draws: Array) -> Operand:
    """Coefficients drawn around a centre. With a spread fixed at zero, every geo has the centre itself."""
    if isinstance(spread, Node) or np.any(spread):
        return Node(distribution, draws.shape[1:], {"mu": centre, "sigma": spread}, draws=draws)
    operation = "exp" if distribution == "log_normal" else "fixed"
    return Node(operation, draws[:, :1].shape[1:], {"value": centre}, draws=draws[:, :1])


def _hierarchy(priors: Priors, kind: str, name: str, index: int) -> Operand:
    centre = priors.element(f"gamma_{kind}", name, index, (1, 1))
    draws = priors.posterior.draws(f"gamma_g{kind}", name)[..., None]
    if draws.shape[1] == 1:
        return centre
    return over_geos("normal", centre, priors.element(f"xi_{kind}", name, index, (1, 1)), draws)


def _contribution_parts(priors: Priors, term: BaselineTerm, index: int, gains: Array) -> Iterator[Part]:
    """A prior on a treatment's share of the outcome, where `gains` is that share for a coefficient of 1 in each geo.

    The share fixes the coefficients' weighted mean. Each geo's deviation raises its own and lowers that mean again.
    """
    name, geos = term.labels[0], len(gains)
    draws = priors.posterior.draws("gamma_gn", name)
    share = priors.element("contribution_n", name, index, (1, 1))
    mean = draws @ gains / gains.sum()
    is_as_saved = agrees(mean * gains.sum(), priors.posterior.draws("contribution_n", name)[:, 0])
    if not is_as_saved or term.design.size * geos > limits.MEDIA_VALUES:
        priors.obstacles.append(f"The contribution prior on {name} cannot be refitted in this form or at this size.")
        yield term, Node(UNKNOWN, (geos, 1), draws=draws[..., None])
        return
    yield term, share / gains.sum()
    spread = priors.element("xi_n", name, index, (1, 1)) if geos > 1 else 0.0
    if isinstance(spread, Node) or np.any(spread):
        design = term.design * (np.eye(geos) - gains / gains.sum())[:, None, :]
        deviations = BaselineTerm(f"deviation[{name}]", design, tuple(priors.posterior.labels("geo")))
        yield deviations, over_geos("normal", 0.0, spread, (draws - mean[:, None])[:, None, :])
