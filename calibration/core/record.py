"""The calibration record. It holds all that a page shows, so that no page needs the draws."""

from datetime import date
from typing import Literal

from calibration.core.base import Frozen, Moments, Note, Route, Tier
from calibration.core.experiment import EvidenceClass, Quantity
from calibration.core.mmm.model import EmbeddedTest, Outcome
from calibration.core.options import CycleOptions
from calibration.core.policy import Policy, Registry
from calibration.core.state import Excision

CheckId = Literal["0", "1", "2", "2a", "3", "4", "5", "6"]
Status = Literal["passed", "failed", "labelled", "not_run"]
Disposition = Literal["applied", "attached", "set_aside"]

CHECK_NAMES: dict[CheckId, str] = {
    "0": "Double counting",
    "1": "Estimand",
    "2": "Admissibility",
    "2a": "Mapping",
    "3": "Granularity",
    "4": "Conflict",
    "5": "Route diagnostics",
    "6": "Post-check",
}


class Figure(Frozen, frozen=True):
    """A posterior summary with its 90% interval. A point estimate has only a mean."""

    mean: float
    sd: float | None = None
    low: float | None = None
    high: float | None = None


class Series(Frozen, frozen=True):
    x: tuple[float, ...]
    y: tuple[float, ...]


class ChannelFigures(Frozen, frozen=True):
    """Totals over the training dates. A figure is None where the model cannot give it, as an organic ROAS."""

    spend: float | None
    contribution: Figure | None
    roas: Figure | None
    mroas: Figure | None
    dependence: Literal["joint", "per_channel"] = "joint"
    trusted: bool = True


class Reason(Frozen, frozen=True):
    """Why a version waits for a lead."""

    code: str
    text: str
    test_id: str = ""


class CheckEntry(Frozen, frozen=True):
    check: CheckId
    status: Status
    text: str


class Rung(Frozen, frozen=True):
    """How one estimand field was aligned: 0 same, 1 converted, 2 re-evaluated, 3 transported, 4 not alignable."""

    field: str
    rung: int
    text: str


class Attempt(Frozen, frozen=True):
    route: Route
    passed: bool
    text: str
    diagnostics: dict[str, float | None] = {}  # None where a figure is not finite


class ChecklistItem(Frozen, frozen=True):
    key: Literal["estimand", "spillover", "carryover", "sensitivity"]
    title: str
    clear: bool
    text: str


class Sensitivity(Frozen, frozen=True):
    """The prediction, and the tested channels' ROAS, if this test alone entered at one weight."""

    prediction: Moments
    roas: Moments | None


class ResponseCurve(Frozen, frozen=True):
    """The tested channels' effect over the test's window against the flight's total spend."""

    spend: tuple[float, ...]
    before: tuple[Figure, ...]
    after: tuple[Figure, ...]
    usual_spend: float
    tested_spend: tuple[float, ...]  # for each arm; zero for a holdout


class ArmResult(Frozen, frozen=True):
    """In the test's quantity and the model's unit, as a total over the window, with the SE widened."""

    name: str
    estimate: float
    se: float
    before: Moments | None = None
    after: Moments | None = None
    spend: float | None = None
    spend_change: float | None = None
    before_density: Series | None = None
    after_density: Series | None = None


class TestResult(Frozen, frozen=True, kw_only=True):
    __test__ = False  # not a case for pytest to collect

    test_id: str
    channels: tuple[str, ...]
    evidence_class: EvidenceClass
    quantity: Quantity
    start: date
    end: date
    cooldown_days: int
    geos: tuple[str, ...]
    disposition: Disposition
    route: Route | None = None  # None for a test that was set aside
    z: float | None = None
    p: float | None = None
    flagged: bool = False
    z_after_excision: float | None = None
    robust: bool = False  # it entered through the mixture
    experiment_weight: float | None = None  # 1 at full weight; None if the test did not enter
    before: Moments | None = None  # those of the first arm
    after: Moments | None = None
    excision: Excision | None = None
    notes: tuple[str, ...] = ()  # the codes of `findings`
    findings: tuple[Note, ...] = ()
    arms: tuple[ArmResult, ...] = ()
    checks: tuple[CheckEntry, ...] = ()  # one for each of CHECK_NAMES
    rungs: tuple[Rung, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    geo_weights: dict[str, float] = {}
    carryover_share: float | None = None
    checklist: tuple[ChecklistItem, ...] = ()
    sensitivity: dict[Literal["ignored", "robust", "full"], Sensitivity] = {}
    curve: ResponseCurve | None = None


class Conflict(Frozen, frozen=True):
    procedure: Literal["single", "BH", "BY"]
    m: int
    suggest_by: bool = False
    bh_line: tuple[float, ...] = ()  # the largest p that is flagged at each rank
    by_line: tuple[float, ...] = ()


class PostCheck(Frozen, frozen=True):
    status: Status
    text: str
    method: Literal["holdout", "psis_loo"] | None = None
    rows: int = 0
    elpd_change: float | None = None
    elpd_change_se: float | None = None
    rmse_before: float | None = None
    rmse_after: float | None = None


class CategoryMove(Frozen, frozen=True):
    """How R3 moved a category's typical ROAS; its members are in the record's channel figures."""

    category: str
    members: tuple[str, ...]
    before: Moments
    after: Moments


class CycleRecord(Frozen, frozen=True, kw_only=True):
    conflict: Conflict
    tests: tuple[TestResult, ...]
    reasons: tuple[Reason, ...]  # with none, the version is published at once
    post_check: PostCheck
    channels_before: dict[str, ChannelFigures]
    channels_after: dict[str, ChannelFigures]
    categories: tuple[CategoryMove, ...] = ()
    options: CycleOptions
    policy: Policy
    registry: Registry
    seed: int


class ModelFacts(Frozen, frozen=True, kw_only=True):
    """What a model is, in a form small enough to keep beside every version."""

    outcome: Outcome
    currency: str
    channels: tuple[str, ...]
    geos: tuple[str, ...] = ()
    period_days: int | None = None
    training_dates: tuple[date, date] | None = None
    draws: int = 0
    curves: dict[str, str] = {}  # each channel's adstock and saturation, in words
    categories: dict[str, str] = {}  # by channel
    embedded_tests: tuple[EmbeddedTest, ...] = ()
    in_impressions: tuple[str, ...] = ()  # channels whose curve reads impressions, not spend


class FitPlot(Frozen, frozen=True):
    """The outcome, summed over geos, and the model's account of it."""

    dates: tuple[date, ...]
    actual: tuple[float, ...]
    fitted: tuple[Figure, ...]
    r_squared: float


class ImportRecord(Frozen, frozen=True, kw_only=True):
    source: str
    facts: ModelFacts
    tier: Tier
    tier_reason: str
    next_tier: str  # what would raise it; blank on Tier A
    remarks: tuple[str, ...] = ()
    diagnostics: dict[str, float | None] = {}  # of the fit, or of the reproduction check
    fit: FitPlot | None = None
    channels: dict[str, ChannelFigures]
    policy: Policy
    seed: int
