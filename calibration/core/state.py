"""What a version is, numerically, and what a reader hands over to become one."""

from datetime import date
from typing import Literal

from calibration.core.base import Array, Frozen, Route, Tier
from calibration.core.experiment import Experiment
from calibration.core.mmm.model import Draws, Mmm, Model


class Excision(Frozen, frozen=True):
    mode: Literal["excise", "joint", "unavailable"]
    start: date
    end: date
    lag: int
    geos: tuple[str, ...]  # empty is all
    control_geos: tuple[str, ...] = ()


class Vague(Frozen, frozen=True):
    """The robust mixture of a flagged test, fixed when the test first enters."""

    test_weight: float
    log_density: float  # log v
    centre: tuple[float, ...]  # theta_0 for each arm


class Absorbed(Frozen, frozen=True):
    """A test inside a model, in the model's own names and units, and how it got there."""

    test: Experiment
    route: Route | None  # None: the upload declared it inside already, so a refit adds no term for it
    vague: Vague | None = None
    excision: Excision | None = None
    moved: bool = False  # it moved the draws (a summary update or R5), so `State.fitted` lacks it until a refit


class Imported(Frozen, frozen=True):
    model: Model
    draws: Draws | None  # None for a reported model, and for rows that are still to be fitted
    source: str  # the tool and release that wrote the file
    remarks: tuple[str, ...] = ()  # what was assumed or left unread
    obstacles: tuple[str, ...] = ()  # why the model has no specification that the engine could refit
    log_weights: Array | None = None  # the rest is carried by a bundle of one of our own versions
    absorbed: tuple[Absorbed, ...] = ()
    per_channel: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    fitted: Draws | None = None
    refit_pending: bool = False
    distrusted: tuple[str, ...] = ()


class State(Frozen, frozen=True):
    model: Model
    tier: Tier
    draws: Draws | None
    totals: Array | None = None  # (C, 2, S): each draw's contribution, and the gain from the marginal step
    log_weights: Array | None = None  # raw, the product of all reweighting since the last real fit
    fitted: Draws | None = None  # that fit's draws, kept once a summary update or R5 has moved `draws`
    absorbed: tuple[Absorbed, ...] = ()
    declared: tuple[str, ...] = ()  # ids of tests that an upload said it holds, and whose figures we never saw
    per_channel: tuple[str, ...] = ()  # channels whose draws no longer go with the rest
    refit_pending: bool = False
    distrusted: tuple[str, ...] = ()  # Tier C channels whose table a test contradicted
    cache: dict[str, Array] = {}  # saves work in the next cycle (a warm start, pointwise elpd); may be dropped

    @property
    def absorbed_ids(self) -> tuple[str, ...]:
        return (*self.declared, *(entry.test.test_id for entry in self.absorbed))

    @property
    def fit(self) -> Draws | None:
        """The draws that still go with the rows, if we have them."""
        return self.fitted or (None if self.per_channel else self.draws)

    @property
    def has_joint_draws(self) -> bool:
        return self.draws is not None and self.draws.count > 1

    def curves(self) -> tuple[Mmm, Draws]:
        """The model and its draws, for code that only Tiers A and B reach."""
        if not isinstance(self.model, Mmm) or self.draws is None:
            raise TypeError(f"a Tier {self.tier} model has no curves")
        return self.model, self.draws
