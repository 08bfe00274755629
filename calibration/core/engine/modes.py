"""The robust mixture with all of its modes.

A sharp flagged test splits the posterior in two, one part that heeds it and one that ignores it, and no chain
crosses between them often enough to weigh them. So each combination that could matter is sampled by itself. Tempered
runs join it to the others, and the draws of all runs together give each one's mass (multistate bridge sampling).
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp

from calibration.core.base import Array, Mask
from calibration.core.diagnostics import normalise
from calibration.core.engine.evidence import HEEDED, IGNORED, MIXED, Split
from calibration.core.engine.runs import Points, Runner
from calibration.core.engine.sampler import Chains, SamplingError
from calibration.core.weighted import effective_size

# Heeding a wide test barely separates the two parts, and the sampler takes its mixture directly. Wide means that
# it removes at most this share of the prediction's variance, and moves it by at most this many SDs.
WIDE_GAIN, WIDE_SHIFT = 0.6, 2.0
MOST_SHARP_TESTS, MOST_MODES, MOST_RUNS = 10, 32, 120
# A mode is sampled if it could hold this much of the mass, were the prediction's variance this many times larger.
SLIGHT_MASS, BENEFIT_OF_DOUBT = 0.002, 2.0
# Each run must overlap the one before it by this share of effective draws.
OVERLAP = 0.15


@dataclass(frozen=True)
class Mode:
    chains: Chains
    mass: float
    shares: Array  # (flagged tests,) how much of this mode heeds each


@dataclass(frozen=True)
class _Rung:
    coefficients: Array  # (flagged tests, 3)
    chains: Chains
    parts: Array  # (S, flagged tests, 3)
    readings: list[Array]

    def log_density(self, coefficients: Array) -> Array:
        return np.einsum("stp,tp->s", self.parts, coefficients)


def sample_modes(runner: Runner, points: Points) -> list[Mode]:
    splits = runner.density.splits
    if not splits:
        return [Mode(runner.run(runner.density.program, points), 1.0, np.zeros(0))]
    rungs = [_rung(runner, np.eye(3)[[IGNORED] * len(splits)], points.positions)]
    sharp = np.array([_is_sharp(split, reading) for split, reading in zip(splits, rungs[0].readings, strict=True)])
    tops = []
    for heeded in _candidates(splits, rungs[0], sharp):
        target = np.eye(3)[np.where(sharp, np.where(heeded, HEEDED, IGNORED), MIXED)]
        tops.append(_climb(runner, rungs, target, needs_mass=bool(sharp.any())))
    masses = normalise(_log_masses(rungs)[tops]) if len(tops) > 1 else np.ones(1)
    return [Mode(rungs[top].chains, float(mass), _shares(rungs[top])) for top, mass in zip(tops, masses, strict=True)]


def _shares(rung: _Rung) -> Array:
    in_mixture = np.exp(rung.parts[:, :, HEEDED] - rung.parts[:, :, MIXED]).mean(axis=0)
    return rung.coefficients[:, HEEDED] + rung.coefficients[:, MIXED] * in_mixture


def _rung(runner: Runner, coefficients: Array, positions: Array) -> _Rung:
    density = runner.density
    program = density.weighted(coefficients)
    chains = runner.run(program, Points.on(program, positions))
    addresses = {str(i): split.reading for i, split in enumerate(density.splits)}
    addresses["parts"] = np.array([split.parts for split in density.splits])
    *readings, parts = density.read(chains.flat, addresses, runner.rng).values()
    return _Rung(coefficients, chains, parts, readings)


def _is_sharp(split: Split, reading: Array) -> bool:
    spread = np.atleast_2d(np.cov(reading.T))
    inverse = np.linalg.inv(spread + split.covariance)
    pull = inverse @ (split.centre - reading.mean(axis=0))
    return bool(np.linalg.eigvals(spread @ inverse).real.max() > WIDE_GAIN or pull @ spread @ pull > WIDE_SHIFT**2)


def _candidates(splits: list[Split], base: _Rung, sharp: Mask) -> list[Mask]:
    """The sets of sharp tests that could be heeded together, smallest first."""
    if sharp.sum() > MOST_SHARP_TESTS:
        raise SamplingError(f"{sharp.sum()} precise tests are flagged, and one refit weighs {MOST_SHARP_TESTS} at most")
    options = [np.array(each) for each in itertools.product(*[(False, True) if one else (False,) for one in sharp])]
    likely, possible = (
        np.array([_rough_log_mass(splits, base, heeded, doubt) for heeded in options])
        for doubt in (1, BENEFIT_OF_DOUBT)
    )
    kept = np.maximum(likely, possible) > likely.max() + np.log(SLIGHT_MASS)
    if kept.sum() > MOST_MODES:
        raise SamplingError(f"the flagged tests give {kept.sum()} modes, and one refit weighs {MOST_MODES} at most")
    return sorted(itertools.compress(options, kept), key=np.sum)


def _rough_log_mass(splits: list[Split], base: _Rung, heeded: Mask, doubt: float) -> float:
    """The most generous of three guesses: by the draws, by a Normal fitted to them, and by a lognormal."""
    chosen = list(itertools.compress(splits, heeded))
    if not chosen:
        return 0.0
    readings = np.hstack(list(itertools.compress(base.readings, heeded)))
    centre = np.concatenate([split.centre for split in chosen])
    covariance, peak = block_diag(*(split.covariance for split in chosen)), sum(split.peak for split in chosen)

    def by_normal(gaps: Array, bell: Array) -> float:
        both, gap = bell + doubt * np.atleast_2d(np.cov(gaps.T)), gaps.mean(axis=0)
        return peak + 0.5 * (np.linalg.slogdet(bell)[1] - np.linalg.slogdet(both)[1] - gap @ np.linalg.solve(both, gap))

    guesses = [logsumexp(base.parts[:, heeded, HEEDED].sum(axis=1), b=1 / len(readings))]
    guesses.append(by_normal(readings - centre, covariance))
    if (readings * centre > 0).all():
        guesses.append(by_normal(np.log(readings / centre), covariance / np.outer(centre, centre)))
    # Only the generous pass may flatter a mode: in the other, that would crowd out the real ones.
    return float(max(guesses) if doubt > 1 else min(guesses))


def _climb(runner: Runner, rungs: list[_Rung], target: Array, needs_mass: bool) -> int:
    """Add runs from the nearest one to the target, and return the target's place."""
    place = int(np.argmin([np.abs(rung.coefficients - target).sum() for rung in rungs]))
    while not np.array_equal(rungs[place].coefficients, target):
        if len(rungs) == MOST_RUNS:
            raise SamplingError("the flagged tests are too far from the model to weigh its modes")
        last = rungs[place]
        gain = last.log_density(target - last.coefficients)
        step = _longest_step(gain) if needs_mass else 1.0
        coefficients = target if step == 1 else last.coefficients + step * (target - last.coefficients)
        numbered = replace(runner, stage=f"Weighing the flagged tests, run {len(rungs)}")
        rungs.append(_rung(numbered, coefficients, last.chains.flat))
        place = len(rungs) - 1
    return place


def _longest_step(gain: Array) -> float:
    steps = 0.8 ** np.arange(150)
    return float(next((s for s in steps if effective_size(normalise(s * gain)) >= OVERLAP * len(gain)), steps[-1]))


def _log_masses(rungs: list[_Rung]) -> Array:
    """Each run's log normalising constant, up to a common one, by the usual fixed-point iteration."""
    table = np.array([np.concatenate([rung.log_density(each.coefficients) for rung in rungs]) for each in rungs])
    # Starting from each run's mean log density keeps the iteration in range however far apart they are.
    masses = np.array([rung.log_density(rung.coefficients).mean() for rung in rungs])
    for _ in range(2000):
        masses -= masses[0]
        responsibilities = normalise(table - masses[:, None])
        change = np.log(responsibilities.mean(axis=1) * len(rungs))
        masses += change
        if np.abs(change).max() < 1e-4:
            return masses
    raise SamplingError("the masses of the flagged tests' modes did not settle")
