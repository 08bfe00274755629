"""R1: which tests can become the prior on their channel's level."""

from collections.abc import Sequence

from calibration.core.engine import levels
from calibration.core.engine.graph import is_positive
from calibration.core.errors import InputError
from calibration.core.mmm.flight import lay_flight
from calibration.core.mmm.model import AMPLITUDE, Mmm
from calibration.core.policy import Policy
from calibration.core.state import Absorbed


def prior_obstacles(
    model: Mmm, carried: Sequence[Absorbed], entries: Sequence[Absorbed], policy: Policy
) -> dict[str, str]:
    """Why R1 cannot take a test that asks for it, by id. A channel's tests are pooled, with those that it has."""
    obstacles = {}
    pools = levels.prior_tests(carried)
    # Sound tests go first, so that a flagged one never keeps them out.
    for entry in sorted((entry for entry in entries if entry.route == "R1"), key=lambda entry: entry.vague is not None):
        pool = pools.setdefault(entry.test.channels[0], [])
        if obstacle := _own_obstacle(model, entry) or _pool_obstacle(entry, pool):
            obstacles[entry.test.test_id] = obstacle
        else:
            pool.append(entry)
    for pool in pools.values():
        new = [entry.test.test_id for entry in pool if not any(entry is old for old in carried)]
        if new and (obstacle := _precision_obstacle(model, pool, policy)):
            obstacles |= dict.fromkeys(new, obstacle)
    return obstacles


def _own_obstacle(model: Mmm, entry: Absorbed) -> str:
    test = entry.test
    if levels.is_outsider(model, test):
        return "The model lacks this channel."
    if test.quantity == "INTERVAL_LIFT":
        return "A prior on ROI cannot take an interval lift."
    if len(test.channels) > 1 or len(test.arms) > 1:
        return "A prior on ROI takes a test of one channel with one arm."
    if entry.excision is not None and entry.excision.mode == "joint":
        return "A jointly modelled test enters through its rows, and a prior would count it again."
    if not lay_flight(model, test, test.arms[0]).paid or not levels.tested_spend(model, test) > 0:
        return "A channel without spend has no ROI."
    variables = {variable.name: variable for variable in levels.refittable(model)[0].variables}
    key = model.channel(test.channels[0]).key(AMPLITUDE)
    if key in variables and variables[key].shape != (1,) and not is_positive(variables, key):
        return "The channel's effect may have either sign in each geo, so it has no one level to put a prior on."
    return ""


def _pool_obstacle(entry: Absorbed, pool: Sequence[Absorbed]) -> str:
    if not pool:
        return ""
    if entry.vague is not None or pool[0].vague is not None:
        return "A flagged test cannot share a prior with another, which would then be doubted with it."
    if (entry.test.quantity == "MROAS") != (pool[0].test.quantity == "MROAS"):
        return "The channel's level has one prior, on ROI or on marginal ROI, and another test has set the other."
    return ""


def _precision_obstacle(model: Mmm, pool: Sequence[Absorbed], policy: Policy) -> str:
    try:
        prior = levels.pooled_prior(model, [entry.test for entry in pool])
    except InputError as error:
        return str(error)
    if prior.roi_mean >= policy.r1_min_ratio * prior.roi_sd:
        return ""
    return (
        f"The pooled return, {prior.roi_mean:.3g} ± {prior.roi_sd:.3g}, is under {policy.r1_min_ratio:g} times its "
        "SD, and a lognormal would make it look surely positive."
    )
