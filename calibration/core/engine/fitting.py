"""Fitting a model with its tests, and the check that our fit reproduces an imported one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce

import numpy as np

from calibration.core.base import Array
from calibration.core.diagnostics import mean_ess, smooth
from calibration.core.engine.convergence import Convergence, assess
from calibration.core.engine.density import Density, build_density
from calibration.core.engine.joint import with_shared_effects
from calibration.core.engine.modes import Mode, sample_modes
from calibration.core.engine.runs import CHAINS, LEAST_DRAWS, Points, Runner, reference_points, thinned
from calibration.core.engine.sampler import Effort, SamplingError
from calibration.core.mmm.model import Draws, Mmm
from calibration.core.mmm.response import channel_totals
from calibration.core.options import Run
from calibration.core.state import Absorbed
from calibration.core.weighted import moments

Values = Mapping[str, Array]

# Without draws to start from, short runs find the posterior: the first its place, the second its shape.
PILOTS = (Effort(tune=100, draws=50, max_depth=6), Effort(tune=60, draws=100, max_depth=6))
FIRST_TRY = Effort(tune=100, draws=750, target_accept=0.83, max_depth=8)
# Spare draws cost a small model next to nothing. Past this many curve points, they are what a refit waits for.
LARGE_MODEL, FIRST_TRY_IF_LARGE = 5_000, replace(FIRST_TRY, draws=500)
# On a round posterior, half of NUTS's own path costs half as much and keeps most of the tails' effective draws.
BRISK_TRY = replace(FIRST_TRY_IF_LARGE, tune=60, max_depth=3)
LARGEST_MODEL = 5_000_000
SECOND_TRY = Effort(tune=400, draws=1500, target_accept=0.97)
MONTE_CARLO_SES = 2.0


@dataclass(frozen=True)
class Fit:
    model: Mmm  # with the shared effects of any jointly modelled test
    draws: Draws  # empty if the sampler could not run
    passed: bool
    text: str
    diagnostics: dict[str, float | None] = field(default_factory=dict)
    totals: Array | None = None  # as `State.totals`
    experiment_weights: dict[str, float] = field(default_factory=dict)  # of the flagged tests


@dataclass(frozen=True)
class Reproduction:
    passed: bool
    text: str
    diagnostics: dict[str, float | None]


def fit_model(model: Mmm, absorbed: Sequence[Absorbed], run: Run, start: Draws | None = None) -> Fit:
    """Sample the posterior. `start` is draws of a similar one, such as the parent's, and only saves time."""
    size = sum(channel.media.size for channel in model.channels)
    if size > LARGEST_MODEL:
        text = f"Its geos, periods and channels multiply to {size:,}, and the engine fits {LARGEST_MODEL:,} at most."
        return Fit(model, Draws({}), False, text)
    model = with_shared_effects(model, absorbed)
    rng = np.random.default_rng(run.seed)

    def around(values: Values) -> tuple[Density, Points]:
        density = build_density(model, absorbed, run.policy, {name: thinned(draws) for name, draws in values.items()})
        return density, reference_points(density, rng)

    try:
        with np.errstate(all="ignore"):
            density, points = around(start.values if start and start.count >= LEAST_DRAWS else {})
            for effort in PILOTS if not density.informed else PILOTS[1:] if points.are_far else ():
                chains = Runner(density, effort, rng, run.progress, "Finding the posterior").run(
                    density.program, points
                )
                density, points = around(density.read(chains.flat, density.outputs, rng))
            efforts = [FIRST_TRY_IF_LARGE if size > LARGE_MODEL else FIRST_TRY]
            if size > LARGE_MODEL and start and not density.splits and points.are_round:
                efforts.insert(0, BRISK_TRY)
            for tries, effort in enumerate(efforts, 1):
                fit = _try(model, Runner(density, effort, rng, run.progress, "Sampling"), points, run)
                if fit.passed:
                    return replace(fit, diagnostics=fit.diagnostics | {"tries": tries})
            density, points = around(fit.draws.values)
            runner = Runner(density, SECOND_TRY, rng, run.progress, "Sampling again, with more care")
            fit = _try(model, runner, points, run)
    except (SamplingError, np.linalg.LinAlgError) as error:
        return Fit(model, Draws({}), False, f"The sampler could not run: {error}.")
    text = f"{fit.text} This was the last, longer try."
    return replace(fit, text=text, diagnostics=fit.diagnostics | {"tries": len(efforts) + 1})


def _try(model: Mmm, runner: Runner, points: Points, run: Run) -> Fit:
    density, rng = runner.density, runner.rng
    modes = sample_modes(runner, points)
    masses = np.array([mode.mass for mode in modes])
    # Every chain takes each mode's share of its draws from that mode's own chain, so no draw is used twice.
    length = runner.effort.draws
    labels = np.searchsorted(np.cumsum(masses)[:-1], (np.arange(length * CHAINS) + 0.5) / (length * CHAINS))
    labels = rng.permuted(labels.reshape(length, CHAINS).T, axis=1).ravel()
    values: dict[str, Array] = {}
    totals = np.empty((len(model.channels), 2, len(labels)))
    assessments = []
    for label, mode in enumerate(modes):
        if (chosen := labels == label).any():
            own_values, own_totals, assessment = _read_mode(model, density, mode, run, rng)
            for name, draws in own_values.items():
                values.setdefault(name, draws)[chosen] = draws[chosen]
            totals[:, :, chosen] = own_totals[:, :, chosen]
            assessments += [assessment] if mode.mass >= min(run.policy.negligible_mode, masses.max()) else []

    worst = reduce(Convergence.worst_with, assessments)
    faults = worst.faults(run.policy)
    figures = asdict(worst) | {"draws": len(labels), "modes": len(modes)}
    shares = masses @ np.array([mode.shares for mode in modes])
    return Fit(
        model=model,
        draws=Draws(values, CHAINS),
        passed=not faults,
        text=f"The chains did not converge: {'; '.join(faults)}." if faults else _converged(worst),
        diagnostics={name: figure if np.isfinite(figure) else None for name, figure in figures.items()},
        totals=totals,
        experiment_weights={split.test_id: float(share) for split, share in zip(density.splits, shares, strict=True)},
    )


def _read_mode(
    model: Mmm, density: Density, mode: Mode, run: Run, rng: np.random.Generator
) -> tuple[dict[str, Array], Array, Convergence]:
    predictions = np.concatenate([np.zeros(0, dtype=np.int64), *density.predictions.values()])
    values = density.read(mode.chains.flat, density.outputs | {"": predictions}, rng)
    theta = values.pop("")
    totals = channel_totals(model, values, run.policy.marginal_step)
    return values, totals, assess(np.hstack([totals[:, 0].T, theta]), values, mode.chains.diverged)


def _converged(worst: Convergence) -> str:
    return (
        f"The chains converged: r-hat at most {worst.rhat:.3f}, at least {min(worst.bulk_ess, worst.tail_ess):,.0f} "
        f"effective draws, and {worst.divergences:.1%} divergences."
    )


def reproduce(
    model: Mmm, draws: Draws, absorbed: Sequence[Absorbed], run: Run, log_weights: Array | None = None
) -> Reproduction:
    """Does a refit with no new test give each channel the contribution that the draws give it?"""
    fit, policy = fit_model(model, absorbed, run, draws), run.policy
    if not fit.passed or fit.totals is None:
        return Reproduction(False, f"Our engine could not refit the model reliably. {fit.text}", fit.diagnostics)
    smoothed = smooth(np.zeros(draws.count) if log_weights is None else log_weights, draws.chains)
    theirs = channel_totals(model, draws.values, policy.marginal_step)[:, 0]
    differences, shifts, changes = [], [0.0], [0.0]
    for channel, given, ours in zip(model.channels, theirs, fit.totals[:, 0], strict=True):
        stated = moments(given, smoothed.weights)
        if np.allclose(np.concatenate([given, ours]), stated.mean, rtol=1e-9, atol=0):
            continue  # the channel has no media, or nothing to estimate
        sd = max(stated.sd, 1e-12 * abs(stated.mean), np.finfo(float).tiny)
        sizes = min(_effective(given, draws.chains), smoothed.ess), _effective(ours, CHAINS)
        allowed = policy.reproduction_shift + MONTE_CARLO_SES * np.sqrt(1 / sizes[0] + 1 / sizes[1])
        shifts.append(abs(float(ours.mean()) - stated.mean) / sd)
        changes.append(abs(float(ours.std()) / sd - 1))
        if not (shifts[-1] <= allowed and changes[-1] <= policy.reproduction_spread):
            differences.append(
                f"{channel.name} contributes {_amount(stated.mean)} ± {_amount(stated.sd)} in the file and "
                f"{_amount(ours.mean())} ± {_amount(ours.std())} in the refit"
            )
    diagnostics = fit.diagnostics | {"largest_shift": max(shifts), "largest_sd_change": max(changes)}
    if differences:
        return Reproduction(False, f"A refit with no new test differs: {'; '.join(differences)}.", diagnostics)
    text = (
        f"A refit with no new test reproduces it: every channel's contribution is within {max(shifts):.2f} SD of the "
        f"file's, and its SD within {max(changes):.0%}."
    )
    return Reproduction(True, text, diagnostics)


def _effective(draws: Array, chains: int) -> float:
    """A file whose own chains hardly moved gets no more allowance than a hundred draws would."""
    size = float(mean_ess(draws.reshape(chains, -1)))
    return size if size > 100 else 100.0


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
