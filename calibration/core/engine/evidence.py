"""Tests on a tape: those that we absorbed, and those that the file was already fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.core.base import Array, Indices
from calibration.core.engine import distributions, levels
from calibration.core.engine.media import Media
from calibration.core.engine.tape import Node, Value, absolute, join, log, softplus, square, total
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import EmbeddedTest
from calibration.core.mmm.prediction import contrasts_of
from calibration.core.policy import Policy
from calibration.core.state import Absorbed, Vague
from calibration.core.term import Term, term_of

# What a flagged test can add to the log density: the part that heeds it, the part that ignores it, or their mixture.
HEEDED, IGNORED, MIXED = range(3)


@dataclass(frozen=True)
class Split:
    """A flagged test. The log density holds its three parts, times coefficients that the sampler's caller sets."""

    test_id: str
    parts: Indices  # (3,) addresses
    coefficients: Indices  # (3,) addresses
    # As a function of the values at `reading`, heeding over ignoring is roughly exp(peak) times this bell.
    reading: Indices
    centre: Array
    covariance: Array
    peak: float


def add_tests(media: Media, absorbed: Sequence[Absorbed], policy: Policy) -> tuple[dict[str, Node], list[Split]]:
    """Returns each test's prediction, by id, and the flagged tests."""
    predictions, splits = {}, []
    for entry in absorbed:
        if entry.route is None:
            continue
        theta = predictions[entry.test.test_id] = _prediction(media, entry.test)
        if entry.excision is not None and entry.excision.mode == "joint":
            continue  # its rows speak for it
        if entry.route == "R1":
            splits += [] if entry.vague is None else [_split_prior(media, entry.test, entry.vague)]
            continue
        term = term_of(entry.test, policy)
        if entry.vague is None:
            media.tape.add_log_density(_log_likelihood(term, theta))
        else:
            splits.append(_split_term(entry.test, term, theta, entry.vague))
    return predictions, splits


def add_embedded_test(media: Media, test: EmbeddedTest) -> None:
    """As PyMC-Marketing scores a lift test: a step along the saturation curve, in scaled units."""
    if test.x is None or test.delta_x is None or test.delta_y is None or test.sigma is None:
        raise TypeError(f"the figures of the embedded test {test.name} are not known")
    model = media.model
    channel, geo = model.channel(test.channel), model.geos.index(test.geo) if test.geo else 0
    effects = media.saturated(channel, geo, np.array([test.x, test.x + test.delta_x]) / channel.media_scale[geo])
    lift = effects[1] - effects[0]
    observed, sd = test.delta_y / model.outcome_scale[geo], test.sigma / model.outcome_scale[geo]
    if test.likelihood == "gamma":
        media.tape.add_log_density(distributions.gamma_by_moments(abs(observed), absolute(lift), sd))
    else:
        media.tape.add_log_density(distributions.normal(observed, lift, sd))


def _prediction(media: Media, test: Experiment) -> Node:
    if levels.is_outsider(media.model, test):
        return media.graph.value(levels.outsider_key(test)) * levels.outcome_per_return(media.model, test)
    return join(media.tape, [media.effect(arm) for arm in contrasts_of(media.model, test)])


def _log_likelihood(term: Term, theta: Node) -> Value:
    """`Term.log_likelihood`, less its value at the estimate."""
    gap = theta - term.estimate
    distance = sum(square(total(gap, row)) for row in np.linalg.inv(np.linalg.cholesky(term.covariance)))
    return -0.5 * distance if term.df is None else -(term.df + len(term.estimate)) / 2 * log(1 + distance / term.df)


def _log_odds(vague: Vague) -> float:
    return float(np.log(vague.test_weight) - np.log1p(-vague.test_weight))


def _split_term(test: Experiment, term: Term, theta: Node, vague: Vague) -> Split:
    peak = _log_odds(vague) + float(term.log_likelihood(term.estimate[None])[0]) - vague.log_density
    parts, coefficients = _add_parts(_log_likelihood(term, theta) + peak)
    return Split(test.test_id, parts, coefficients, theta.at, term.estimate, term.covariance, peak)


def _split_prior(media: Media, test: Experiment, vague: Vague) -> Split:
    """The level variable has the vague prior, so heeding the test swaps that for the test's lognormal."""
    name, prior = levels.tested_key(test.channels[0]), levels.pooled_prior(media.model, [test])

    def log_ratio(log_roi: Value) -> Value:
        ignoring = distributions.normal(log_roi, **media.graph.variables[name].constants)
        return _log_odds(vague) + distributions.normal(log_roi, prior.mu, prior.sigma) - ignoring

    log_roi = log(media.graph.value(name))
    parts, coefficients = _add_parts(log_ratio(log_roi))
    centre, covariance = np.array([prior.mu]), np.array([[prior.sigma**2]])
    return Split(test.test_id, parts, coefficients, log_roi.at, centre, covariance, float(log_ratio(prior.mu)))


def _add_parts(log_ratio: Node) -> tuple[Indices, Indices]:
    """Each part is relative to the one that ignores the test."""
    tape = log_ratio.tape
    parts, coefficients = join(tape, [log_ratio, 0.0, softplus(log_ratio)]), tape.input(np.eye(3)[MIXED])
    tape.add_log_density(total(parts, coefficients))
    return parts.at, coefficients.at
