"""R4: reweight the draws by the cycle's tests, as far as the weights can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from calibration.core.base import Array, Note
from calibration.core.belief import belief_of
from calibration.core.checks.excision import removal_log_weights, row_weights, window_rows
from calibration.core.diagnostics import Smoothed, normalise, smooth
from calibration.core.mmm.prediction import predict
from calibration.core.options import Run
from calibration.core.policy import Policy
from calibration.core.record import Attempt
from calibration.core.routes.base import Routed, Verdict
from calibration.core.routes.summary_update import summary_update
from calibration.core.routes.target import target_of
from calibration.core.state import Absorbed, State
from calibration.core.term import experiment_share, mix, term_of
from calibration.core.weighted import effective_size


@dataclass(frozen=True)
class Gate:
    smoothed: Smoothed
    passed: bool
    text: str

    def attempt(self, lead_in: str) -> Attempt:
        k = self.smoothed.pareto_k
        diagnostics = {"pareto_k": k if np.isfinite(k) else None, "ess": self.smoothed.ess}
        return Attempt("R4", self.passed, f"{lead_in}: {self.text}", diagnostics)


def gate(log_weights: Array, chains: int, policy: Policy) -> Gate:
    smoothed = smooth(log_weights, chains)
    if smoothed.constant:
        return Gate(smoothed, True, "the weights are all but equal.")
    k_limit = min(1 - 1 / np.log10(len(log_weights)), policy.pareto_k_limit)
    k = f"{smoothed.pareto_k:.2f}" if np.isfinite(smoothed.pareto_k) else "not finite"
    text = (
        f"Pareto k is {k} (limit {k_limit:.2f}), "
        f"with {smoothed.ess:,.0f} effective draws (at least {policy.min_ess:,.0f} needed)."
    )
    return Gate(smoothed, bool(smoothed.pareto_k < k_limit and smoothed.ess >= policy.min_ess), text)


def reweight(state: State, entries: Sequence[Absorbed], run: Run, known: Mapping[str, Array]) -> Routed:
    """Take in the entries. One that cannot be taken leaves no trace, so its rows stay in.

    `known` holds, by test id, the predictions that were made on these draws already.
    """
    routed = _reweight(state, entries, run.policy, known)
    refused = {test_id: verdict for test_id, verdict in routed.verdicts.items() if verdict.absorbed is None}
    if not any(entry.excision for entry in entries if entry.test.test_id in refused):
        return routed
    rest = reweight(state, [entry for entry in entries if entry.test.test_id not in refused], run, known)
    return Routed(rest.state, rest.verdicts | refused)


def _reweight(state: State, entries: Sequence[Absorbed], policy: Policy, known: Mapping[str, Array]) -> Routed:
    model, draws = state.curves()
    base, entries = _excise(state, entries, policy)
    by_id = {entry.test.test_id: entry for entry in entries}
    log_likelihoods, terms, failures = {}, {}, {}
    for test_id, entry in by_id.items():
        theta = known[test_id] if test_id in known else predict(model, draws.values, entry.test)
        log_likelihoods[test_id] = term_of(entry.test, policy).log_likelihood(theta)
        terms[test_id] = mix(log_likelihoods[test_id], entry.vague)
        if failure := _fails_alone(state, entry, theta, log_likelihoods[test_id], base, policy):
            failures[test_id] = failure

    kept = [test_id for test_id in by_id if test_id not in failures]
    mildest_first = sorted(kept, key=lambda test_id: effective_size(normalise(base + terms[test_id])))[::-1]
    products = list(accumulate((terms[test_id] for test_id in mildest_first), np.add, initial=base))
    while not (together := gate(products[-1], draws.chains, policy)).passed and mildest_first:
        products.pop()
        failures[mildest_first.pop()] = together.attempt("Reweighting by it with the cycle's other tests failed")
    log_weights, kept = products[-1], [test_id for test_id in kept if test_id not in failures]

    verdicts = {}
    for test_id in kept:
        share = together.smoothed.weights @ experiment_share(log_likelihoods[test_id], by_id[test_id].vague)
        weight = float(share) if by_id[test_id].vague else 1.0
        verdicts[test_id] = Verdict((together.attempt("Reweighted"),), by_id[test_id], weight)
    state = replace(
        state,
        log_weights=log_weights - log_weights.max() if log_weights.any() else state.log_weights,
        absorbed=(*state.absorbed, *(by_id[test_id] for test_id in kept)),
    )
    for test_id in (test_id for test_id in by_id if test_id in failures):
        state, verdict = summary_update(state, by_id[test_id], policy)
        verdicts[test_id] = replace(
            verdict,
            attempts=(failures[test_id], *verdict.attempts),
            findings=(Note("PSIS_UNRELIABLE", failures[test_id].text), *verdict.findings),
        )
    return Routed(state, verdicts)


def _excise(state: State, entries: Sequence[Absorbed], policy: Policy) -> tuple[Array, list[Absorbed]]:
    """The raw log weights with the flights' rows taken out, and the entries with the mode that this allowed."""
    model, draws = state.curves()
    log_weights = np.zeros(draws.count) if state.log_weights is None else state.log_weights
    left = row_weights(model, state.absorbed)
    settled: list[Absorbed] = []
    for entry in entries:
        window = entry.excision
        if window is not None:
            removed = left * window_rows(model, window)
            removal = removal_log_weights(state, removed)
            if removal is not None and gate(log_weights + removal, draws.chains, policy).passed:
                log_weights, left = log_weights + removal, left - removed
            else:
                window = replace(window, mode="unavailable")
        settled.append(replace(entry, route="R4", excision=window))
    return log_weights, settled


def _fails_alone(
    state: State, entry: Absorbed, theta: Array, log_likelihood: Array, base: Array, policy: Policy
) -> Attempt | None:
    model, draws = state.curves()
    alone = gate(base + mix(log_likelihood, entry.vague), draws.chains, policy)
    if not alone.passed:
        return alone.attempt("Reweighting failed")
    if entry.vague is None:
        return None
    # Smoothing can erase a narrow mode and still pass, so the test's own part must stand by itself.
    belief = belief_of(model, entry.test, theta, smooth(base, draws.chains).weights, policy)
    if target_of(belief, term_of(entry.test, policy), entry.vague).experiment_weight < policy.negligible_mode:
        return None
    own_part = gate(base + log_likelihood, draws.chains, policy)
    return None if own_part.passed else own_part.attempt("Reweighting by the test's own part of the mixture failed")
