"""From an uploaded model to a first version: its tier is derived from what it holds, never claimed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Tier
from calibration.core.checks.accuracy import can_score, with_scores
from calibration.core.checks.estimand import align
from calibration.core.errors import InputError
from calibration.core.experiment import Experiment
from calibration.core.fit_plot import fit_plot
from calibration.core.mmm.model import Draws, Mmm, ReportedModel
from calibration.core.mmm.response import channel_totals
from calibration.core.options import Adjustment, Run
from calibration.core.record import ImportRecord
from calibration.core.state import Absorbed, Imported, State
from calibration.core.summary import channel_figures, facts_of

NEXT_TIER: dict[Tier, str] = {
    "A": "",
    "B": "Tier A needs the model's priors, training rows and draws, in a form that our refit reproduces.",
    "C": "Tier B needs each channel's adstock and saturation parameters, best with their draws.",
    "D": "Tier C needs each channel's response curve; Tier B its adstock and saturation parameters.",
    "X": "Tier D needs each channel's spend and contribution; Tier C its response curve.",
}


@dataclass(frozen=True)
class _Standing:
    tier: Tier
    reason: str
    draws: Draws | None = None
    diagnostics: dict[str, float | None] = field(default_factory=dict)


def admit(imported: Imported, run: Run, contains: Sequence[Experiment | str] = ()) -> tuple[State, ImportRecord]:
    """`contains` are the tests that the upload says are inside already: whole, or by id where we lack them."""
    model = imported.model
    standing = _curves_standing(imported, model, run) if isinstance(model, Mmm) else _reported_standing(model)
    state = State(
        model=model,
        tier=standing.tier,
        draws=standing.draws,
        log_weights=imported.log_weights,
        fitted=imported.fitted,
        absorbed=imported.absorbed,
        declared=imported.declared,
        per_channel=imported.per_channel,
        refit_pending=imported.refit_pending,
        distrusted=imported.distrusted,
    )
    state = _declare(state, contains, run)
    if isinstance(model, Mmm) and state.draws is not None:
        run.progress("Summing up the channels", 0.0)
        state = replace(state, totals=_finite_totals(model, state.draws, run))
    if can_score(state):
        run.progress("Scoring the fit", 0.0)
        state = with_scores(state)
    return state, ImportRecord(
        source=imported.source,
        facts=facts_of(state),
        tier=state.tier,
        tier_reason=standing.reason,
        next_tier=NEXT_TIER[state.tier],
        remarks=imported.remarks,
        diagnostics=standing.diagnostics,
        fit=fit_plot(state),
        channels=channel_figures(state, run.policy),
        policy=run.policy,
        seed=run.seed,
    )


def _reported_standing(model: ReportedModel) -> _Standing:
    if any(channel.curve_spend is not None for channel in model.channels):
        return _Standing("C", "The file holds tables of response against spend, but not the curves' parameters.")
    if any(channel.contribution is not None for channel in model.channels):
        return _Standing("D", "The file holds only each channel's totals.")
    return _Standing("X", "The upload holds nothing that we can compute with.")


def _curves_standing(imported: Imported, model: Mmm, run: Run) -> _Standing:
    draws = imported.draws
    if draws is not None and draws.count == 1:
        return _Standing("B", "The file holds the curves' parameters as point estimates, without draws.", draws)
    if draws is not None and (imported.obstacles or model.specification is None):
        why = " ".join(imported.obstacles) or "It does not hold the priors and outcome rows that a refit needs."
        return _Standing("B", f"The file holds joint draws of the curves, but we cannot refit it. {why}", draws)

    from calibration.core.engine.fitting import fit_model, reproduce

    if draws is None:
        fit = fit_model(model, imported.absorbed, run)
        if not fit.passed:
            raise InputError(f"The model could not be fitted reliably, so it was not stored. {fit.text}")
        return _Standing("A", f"We fitted it to the uploaded rows. {fit.text}", fit.draws, fit.diagnostics)
    # Tests that only moved the draws are not in the fit that a refit must reproduce.
    in_fit = [entry for entry in imported.absorbed if not (imported.fitted and entry.moved)]
    check = reproduce(model, imported.fitted or draws, in_fit, run, imported.log_weights)
    if check.passed:
        return _Standing("A", check.text, draws, check.diagnostics)
    return _Standing("B", check.text, draws, check.diagnostics)


def _declare(state: State, contains: Sequence[Experiment | str], run: Run) -> State:
    facts = facts_of(state)
    for test in contains:
        if (test if isinstance(test, str) else test.test_id) in state.absorbed_ids:
            continue
        if isinstance(test, str):
            state = replace(state, declared=(*state.declared, test))
        else:
            aligned = align(test, facts, Adjustment(), run.policy, run.registry).test
            state = replace(state, absorbed=(*state.absorbed, Absorbed(aligned, None)))
    return state


def _finite_totals(model: Mmm, draws: Draws, run: Run) -> Array:
    totals = channel_totals(model, draws.values, run.policy.marginal_step)
    for channel, values in zip(model.channels, totals, strict=True):
        if not np.isfinite(values).all():
            raise InputError(f"Some draws give {channel.name} a contribution that is not a number.")
    return totals
