"""Budget questions about stored versions. They read response tables, never draws."""

from collections.abc import Mapping
from functools import lru_cache

from calibration import selectors, storage
from calibration.core.planning.budget import BudgetImpact, Limit, budget_impact
from calibration.core.planning.response import ResponseTable
from calibration.core.planning.value import Ranking, rank_tests
from calibration.core.policy import Policy
from calibration.models import MarketingModel, Version


def versions_to_compare(model: MarketingModel, before: int | None, after: int | None) -> tuple[Version, Version]:
    """By default production, against the version that it came from."""
    second = selectors.version_numbered(model, after)
    first = (second.parent or second) if before is None else selectors.version_numbered(model, before)
    return first, second


def compare_budgets(
    model: MarketingModel,
    before: Version,
    after: Version,
    bound: float | None = None,
    limits: Mapping[str, Limit] | None = None,
) -> BudgetImpact:
    bound = model.policy.budget_bound if bound is None else bound
    return _impact((before.response_hash, after.response_hash), bound, tuple((limits or {}).items()))


@lru_cache(maxsize=256)
def _impact(table_hashes: tuple[str, str], bound: float, limits: tuple[tuple[str, Limit], ...]) -> BudgetImpact:
    before, after = (storage.load(table_hash, ResponseTable) for table_hash in table_hashes)
    return budget_impact(before, after, bound, dict(limits))


def ranked_tests(model: MarketingModel, version: Version) -> Ranking:
    return _ranking(version.response_hash, model.policy)


@lru_cache(maxsize=256)
def _ranking(table_hash: str, policy: Policy) -> Ranking:
    return rank_tests(storage.load(table_hash, ResponseTable), policy)
