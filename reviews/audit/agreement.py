"""Whether a record that was run again says what the stored one says."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

from calibration.core.base import Frozen, Moments
from calibration.core.policy import Policy
from calibration.core.record import ChannelFigures, CycleRecord, Figure, ImportRecord, TestResult

ROUNDING = 1e-6  # relative; another processor may add the same numbers in another order
SAMPLED_ROUTES = {"R1", "R2", "R3"}
WEIGHT_TOLERANCE = 0.1  # four standard errors of a share that is estimated from 400 effective draws

Value = str | float | bool | None


class Difference(Frozen, frozen=True):
    subject: str
    stored: Value
    replayed: Value
    sampling_error: bool = False  # no larger than a second run of the sampler explains


class Agreement(Frozen, frozen=True):
    verdict: Literal["identical", "within_sampling_error", "differs"]
    compared: int
    differences: tuple[Difference, ...]


def compare_cycles(stored: CycleRecord, replayed: CycleRecord, start_fitted: bool = False) -> list[Difference]:
    """Decisions and all that comes from the parent must be equal. Only a sampler's results may vary.

    `start_fitted` says that the model which the cycle started from was itself fitted again.
    """
    sampled = start_fitted or any(test.route in SAMPLED_ROUTES for test in stored.tests) or not stored.tests
    allowance = stored.policy if sampled else None
    pairs = [
        Difference("tests", _listed(stored.tests), _listed(replayed.tests)),
        Difference("conflict procedure", stored.conflict.procedure, replayed.conflict.procedure),
        Difference("tests counted for conflict", stored.conflict.m, replayed.conflict.m),
        Difference("reasons for review", _reasons(stored), _reasons(replayed)),
        Difference("post-check", stored.post_check.status, replayed.post_check.status),
        *_channels(stored.channels_after, replayed.channels_after, allowance),
    ]
    again = {test.test_id: test for test in replayed.tests}
    for test in stored.tests:
        if test.test_id in again:
            pairs += _test(test, again[test.test_id], allowance, start_fitted)
    return pairs


def compare_imports(stored: ImportRecord, replayed: ImportRecord, fitted: bool) -> list[Difference]:
    """`fitted` says that the draws came from our sampler and not from the file."""
    channels = _channels(stored.channels, replayed.channels, stored.policy if fitted else None)
    return [Difference("tier", stored.tier, replayed.tier), *channels]


def judge(pairs: list[Difference]) -> Agreement:
    """`pairs` are all that was compared, equal or not."""
    differences = tuple(pair for pair in pairs if not _equal(pair.stored, pair.replayed))
    if not differences:
        return Agreement("identical", len(pairs), ())
    explained = all(difference.sampling_error for difference in differences)
    return Agreement("within_sampling_error" if explained else "differs", len(pairs), differences)


def _equal(stored: Value, replayed: Value) -> bool:
    if isinstance(stored, float) and isinstance(replayed, float):
        return math.isclose(stored, replayed, rel_tol=ROUNDING, abs_tol=1e-12)
    return stored == replayed


def _listed(tests: tuple[TestResult, ...]) -> str:
    return ", ".join(test.test_id for test in tests)


def _reasons(record: CycleRecord) -> str:
    return ", ".join(sorted(f"{reason.code} {reason.test_id}".strip() for reason in record.reasons))


def _test(
    stored: TestResult, replayed: TestResult, allowance: Policy | None, start_fitted: bool
) -> Iterator[Difference]:
    name = f"test {stored.test_id}"
    for field in ("disposition", "route", "flagged", "robust"):
        yield Difference(f"{name}: {field}", getattr(stored, field), getattr(replayed, field))
    # Both follow from the prediction, which is held to its own allowance below.
    yield Difference(f"{name}: z", stored.z, replayed.z, start_fitted)
    yield Difference(f"{name}: p", stored.p, replayed.p, start_fitted)
    yield Difference(f"{name}: excision", _excision(stored), _excision(replayed))
    old, new = stored.experiment_weight, replayed.experiment_weight
    close = allowance is not None and old is not None and new is not None and abs(old - new) <= WEIGHT_TOLERANCE
    yield Difference(f"{name}: weight", old, new, close)
    yield from _figure(
        f"{name}: prediction before", stored.before, replayed.before, allowance if start_fitted else None
    )
    yield from _figure(f"{name}: prediction after", stored.after, replayed.after, allowance)


def _excision(test: TestResult) -> str | None:
    if (window := test.excision) is None:
        return None
    return f"{window.mode}, {window.start} to {window.end}, {'|'.join(window.geos) or 'all geos'}"


def _channels(
    stored: Mapping[str, ChannelFigures], replayed: Mapping[str, ChannelFigures], allowance: Policy | None
) -> Iterator[Difference]:
    yield Difference("channels", ", ".join(sorted(stored)), ", ".join(sorted(replayed)))
    for name, old in stored.items():
        if new := replayed.get(name):
            yield Difference(f"{name}: spend", old.spend, new.spend)
            yield from _figure(f"{name}: contribution", old.contribution, new.contribution, allowance)
            yield from _figure(f"{name}: ROAS", old.roas, new.roas, allowance)
            yield from _figure(f"{name}: marginal ROAS", old.mroas, new.mroas, allowance)


def _figure(
    subject: str, stored: Figure | Moments | None, replayed: Figure | Moments | None, allowance: Policy | None
) -> Iterator[Difference]:
    """With an allowance, two runs may differ as much as a reproduced model may differ from its file."""
    if stored is None or replayed is None:
        yield Difference(subject, stored.mean if stored else None, replayed.mean if replayed else None)
        return
    mean_close = sd_close = False
    if allowance and stored.sd and replayed.sd:
        mean_close = abs(replayed.mean - stored.mean) <= allowance.reproduction_shift * stored.sd
        sd_close = abs(replayed.sd / stored.sd - 1) <= allowance.reproduction_spread
    yield Difference(f"{subject}, mean", stored.mean, replayed.mean, mean_close)
    yield Difference(f"{subject}, SD", stored.sd, replayed.sd, sd_close)
