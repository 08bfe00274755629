"""Channels whose level has its prior on a return: a file's own ROI priors, categories (R3) and tests (R1)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array
from calibration.core.experiment import Experiment
from calibration.core.mmm.default import TYPICAL_MEDIA_SHARE
from calibration.core.mmm.flight import lay_flight
from calibration.core.mmm.model import Contrast, Mmm, Observations
from calibration.core.mmm.prediction import contrasts_of, tested_total
from calibration.core.mmm.response import total_contrast
from calibration.core.mmm.specification import RoiLevel, Specification, Variable
from calibration.core.policy import Policy
from calibration.core.roi_prior import RoiPrior, roi_prior
from calibration.core.state import Absorbed
from calibration.core.summary import training_spend

MARGINAL_STEP = 0.01  # of a prior on marginal ROI
CATEGORY_MEAN_SD = 0.8
# The SD of log ROI within a category is lognormal around 0.4. No two channels are quite alike, so it avoids zero.
CATEGORY_SPREAD = {"mu": np.log(0.4), "sigma": 0.5}


@dataclass(frozen=True)
class Level:
    """The channel's amplitudes are scaled together until its contrasts add up to the variable."""

    variable: str
    contrasts: tuple[Contrast, ...]


@dataclass
class Levels:
    by_channel: dict[str, Level] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)  # those that the specification lacks, parents first


def refittable(model: Mmm) -> tuple[Specification, Observations]:
    if model.specification is None or model.observations is None:
        raise TypeError("only a model with its specification and its rows can be fitted")
    return model.specification, model.observations


def levels_of(model: Mmm, absorbed: Sequence[Absorbed], policy: Policy) -> Levels:
    """A test's prior replaces the category's, and the category's replaces the file's own."""
    levels = Levels({own.channel: own_level(model, own) for own in refittable(model)[0].roi_levels})
    outsiders = [entry.test for entry in absorbed if entry.route == "R3" and is_outsider(model, entry.test)]
    priors = prior_tests(absorbed)
    for category in pooled_categories(model, outsiders):
        parents = {"mu": category_key(category), "sigma": f"category_spread[{category}]"}
        centre = _category_centre(model, category)
        levels.variables += [
            _variable(parents["mu"], "normal", mu=centre, sigma=CATEGORY_MEAN_SD),
            _variable(parents["sigma"], "log_normal", **CATEGORY_SPREAD),
        ]
        names = list(dict.fromkeys(outsider_key(test) for test in outsiders if test.category == category))
        for channel in members(model, category):
            if channel not in priors:
                names.append(f"pooled_roas[{channel}]")
                levels.by_channel[channel] = own_level(model, RoiLevel(channel, names[-1]))
        levels.variables += [Variable(name, (1,), "log_normal", parents=parents) for name in names]
    for channel, entries in priors.items():
        prior, name = pooled_prior(model, [entry.test for entry in entries]), tested_key(channel)
        mu, sigma = prior.mu, prior.sigma
        if (vague := entries[0].vague) is not None:
            # A flagged test is alone on its channel. Its own lognormal joins this as the other part of a mixture.
            mu, sigma = np.log(vague.centre[0] / outcome_per_return(model, entries[0].test)), policy.vague_sd
        levels.variables.append(_variable(name, "log_normal", mu=mu, sigma=sigma))
        contrasts = (
            replace(contrast, weights=contrast.weights * pooled.weight / outcome_per_return(model, entry.test))
            for entry, pooled in zip(entries, prior.per_experiment, strict=True)
            for contrast in contrasts_of(model, entry.test)[0]
        )
        levels.by_channel[channel] = Level(name, tuple(contrasts))
    return levels


def own_level(model: Mmm, own: RoiLevel) -> Level:
    channel = model.channel(own.channel)
    whole = total_contrast(model, own.channel)
    marked = np.ones(model.calendar.periods) if own.periods is None else own.periods.astype(float)
    training = model.calendar.training
    divisor = own.divisor or float(channel.spend[:, training].sum(axis=0) @ marked[training])
    if own.quantity == "mroi":
        contrast = replace(whole, high=whole.high * (1 + MARGINAL_STEP * marked), low=whole.high)
        divisor *= MARGINAL_STEP
    else:
        contrast = replace(whole, low=None if marked.all() else whole.high * (1 - marked))
    return Level(own.roi, (replace(contrast, weights=whole.weights / divisor),))


def prior_tests(absorbed: Sequence[Absorbed]) -> dict[str, list[Absorbed]]:
    """The R1 tests of each channel."""
    by_channel: dict[str, list[Absorbed]] = {}
    for entry in absorbed:
        if entry.route == "R1":
            by_channel.setdefault(entry.test.channels[0], []).append(entry)
    return by_channel


def tested_spend(model: Mmm, test: Experiment) -> float:
    """What a one-armed test's return is on: the spend that it withheld, or the size of its change."""
    if is_outsider(model, test):
        return test.arms[0].spend or np.nan
    flight = lay_flight(model, test, test.arms[0])
    return abs(flight.usual - tested_total(test, flight)) * flight.market_share


def outcome_per_return(model: Mmm, test: Experiment) -> float:
    """The test's own quantity over its ROI."""
    return tested_spend(model, test) if test.quantity == "CONTRIBUTION" else 1.0


def pooled_prior(model: Mmm, tests: Sequence[Experiment]) -> RoiPrior:
    spends = np.array([tested_spend(model, test) for test in tests])
    to_outcome = spends / [outcome_per_return(model, test) for test in tests]
    outcomes, errors = np.array([(test.arms[0].estimate, test.arms[0].se) for test in tests]).T * to_outcome
    parameter = "mroi_m" if tests[0].quantity == "MROAS" else "roi_m"
    return roi_prior(outcomes.tolist(), errors.tolist(), spends.tolist(), parameter)


def is_outsider(model: Mmm, test: Experiment) -> bool:
    return not {channel.name for channel in model.channels}.issuperset(test.channels)


def members(model: Mmm, category: str) -> tuple[str, ...]:
    """The category's paid channels."""
    return tuple(c.name for c in model.channels if category and c.category == category and training_spend(model, c) > 0)


def pooled_categories(model: Mmm, outsiders: Sequence[Experiment]) -> list[str]:
    """Those with two members or more, counting tested channels that the model lacks."""
    categories = dict.fromkeys(channel.category for channel in model.channels if members(model, channel.category))
    return [c for c in categories if len(members(model, c)) + sum(test.category == c for test in outsiders) > 1]


def category_key(category: str) -> str:
    return f"category_log_roas[{category}]"


def outsider_key(test: Experiment) -> str:
    return f"unmodelled_roas[{test.category}, {'+'.join(test.channels)}]"


def tested_key(channel: str) -> str:
    return f"tested_roas[{channel}]"


def _category_centre(model: Mmm, category: str) -> float:
    """Where the members' own ROI priors are centred; without any, at media's typical share of the outcome."""
    specification, rows = refittable(model)
    variables = {variable.name: variable for variable in specification.variables}
    own = [variables[level.roi] for level in specification.roi_levels if level.channel in members(model, category)]
    centres = [each.constants["mu"] for each in own if each.distribution == "log_normal" and "mu" in each.constants]
    if centres:
        return float(np.mean([np.mean(centre) for centre in centres]))
    value = rows.scaled * model.outcome_scale[:, None] + rows.offset[:, None]
    if model.value_per_outcome is not None:
        value = value * model.value_per_outcome[:, model.calendar.training]
    spend = sum(training_spend(model, channel) for channel in model.channels)
    return float(np.log(TYPICAL_MEDIA_SHARE * np.abs(value).sum() / spend))


def _variable(name: str, distribution: str, **constants: float | Array) -> Variable:
    return Variable(name, (1,), distribution, {key: np.asarray(value, dtype=float) for key, value in constants.items()})
