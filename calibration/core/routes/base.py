"""The one signature that routes share."""

from collections.abc import Callable, Sequence

from calibration.core.base import Frozen, Note
from calibration.core.options import Run
from calibration.core.record import Attempt, CategoryMove
from calibration.core.state import Absorbed, State


class Verdict(Frozen, frozen=True):
    """What a route did with one test. If it was not absorbed, the pipeline tries the next route."""

    attempts: tuple[Attempt, ...]
    absorbed: Absorbed | None = None
    experiment_weight: float | None = None
    findings: tuple[Note, ...] = ()


class Routed(Frozen, frozen=True):
    """`state` lists the tests that got in; it is the given state if none did."""

    state: State
    verdicts: dict[str, Verdict]  # by test id, for every test offered
    categories: tuple[CategoryMove, ...] = ()


RouteFunction = Callable[[State, Sequence[Absorbed], Run], Routed]
