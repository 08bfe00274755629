"""Every threshold, and the facts that a lead registers about a model. Both are copied into each record."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from calibration.core.base import Frozen

Share = Annotated[float, Meta(gt=0, lt=1)]
Portion = Annotated[float, Meta(gt=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
AboveOne = Annotated[float, Meta(ge=1, le=1e6)]


def _about(title: str, description: str) -> Meta:
    return Meta(title=title, description=description)


class Policy(Frozen, frozen=True, forbid_unknown_fields=True):
    # Not editable: it defines a marginal ROAS, and stored versions were computed with it.
    marginal_step: ClassVar[float] = 0.01

    z_limit: Annotated[Positive, _about("Conflict limit", "A lone test is flagged beyond this |z|.")] = 2.0
    false_discovery_rate: Annotated[Share, _about("False discovery rate", "q for several tests in a cycle.")] = 0.10
    robust_weight: Annotated[Share, _about("Weight on a flagged test", "The rest goes to the vague part.")] = 0.8
    vague_sd: Annotated[Positive, _about("Width of the vague part", "SD on the log-effect scale.")] = 1.0
    lift_df: Annotated[AboveOne, _about("Degrees of freedom", "For an interval lift that states none.")] = 10.0
    arm_correlation: Annotated[
        float, Meta(ge=0, lt=1), _about("Correlation between arms", "Where the control's SE is not given.")
    ] = 0.5
    carryover_floor: Annotated[Share, _about("Carryover floor", "Least share that a window should capture.")] = 0.8

    overlap: Annotated[
        Literal["excise", "joint"], _about("Flight inside the training dates", "What to do if nobody chooses.")
    ] = "excise"
    tail_mass: Annotated[Share, _about("Adstock tail", "Cumulative weight at which the excision ends.")] = 0.95
    tail_quantile: Annotated[Share, _about("Adstock tail quantile", "Taken over the draws.")] = 0.95

    spend_tolerance: Annotated[Positive, _about("Spend tolerance", "Allowed gap, stated against recorded.")] = 0.10
    extrapolation_limit: Annotated[AboveOne, _about("Extrapolation limit", "Times the highest spend seen.")] = 1.5
    wrong_sign_limit: Annotated[Positive, _about("Wrong-sign limit", "SEs on the wrong side of zero.")] = 2.0
    representative_low: Annotated[Portion, _about("Representative from", "Tested geos against national.")] = 0.8
    representative_high: Annotated[AboveOne, _about("Representative up to", "Tested geos against national.")] = 1.25
    transport_widening: Annotated[AboveOne, _about("Transport widening", "SE factor for a transported test.")] = 1.5

    pareto_k_limit: Annotated[Portion, _about("Pareto k limit", "Reweighting fails from here up.")] = 0.7
    min_ess: Annotated[Positive, _about("Least effective sample size", "For reweighting and refits.")] = 400.0
    negligible_mode: Annotated[Share, _about("Negligible mode", "Below this share a mode needs no gate.")] = 0.01
    point_estimate_sd: Annotated[Positive, _about("SD without draws", "As a share of the prediction.")] = 0.5
    table_limit: Annotated[Positive, _about("Vendor table limit", "SEs from a test before trust is lost.")] = 2.0

    r1_min_ratio: Annotated[Positive, _about("R1 precision", "Least pooled ROI, in its own SDs.")] = 2.0
    rhat_limit: Annotated[AboveOne, _about("R-hat limit", "For each ROAS and each test's prediction.")] = 1.01
    parameter_rhat_limit: Annotated[AboveOne, _about("R-hat limit for parameters", "For any parameter.")] = 1.05
    divergence_limit: Annotated[Share, _about("Divergence limit", "Share of a refit's draws.")] = 0.005
    rmse_limit: Annotated[Positive, _about("Held-out error limit", "Allowed rise in RMSE for a refit.")] = 0.25
    reproduction_shift: Annotated[Positive, _about("Reproduction: mean", "Allowed shift, in posterior SDs.")] = 0.25
    reproduction_spread: Annotated[Positive, _about("Reproduction: SD", "Allowed relative difference.")] = 0.25

    elpd_drop: Annotated[Positive, _about("Post-check: drop", "Fall in elpd that counts as degraded.")] = 4.0
    elpd_drop_ses: Annotated[Positive, _about("Post-check: certainty", "The fall in its own SEs.")] = 2.0
    contrary_move: Annotated[Positive, _about("Contrary move", "SDs that a ROAS may move against its test.")] = 1.0

    pilot_methods: Annotated[
        tuple[Literal["interval_lift", "R5"], ...], _about("Pilot methods", "These always go to review.")
    ] = ("R5",)
    budget_bound: Annotated[Share, _about("Budget bound", "How far a channel's spend may move.")] = 0.3
    evidence_fresh_days: Annotated[int, Meta(ge=1, le=36500), _about("Recent evidence", "Age in days.")] = 365
    allow_own_tests: Annotated[bool, _about("Own tests", "A lead may confirm a test they uploaded.")] = False


class Alias(Frozen, frozen=True):
    """`name`, as tests write it, means the model's `target`."""

    kind: Literal["outcome", "channel", "geo"]
    name: str
    target: str


class Conversion(Frozen, frozen=True):
    """One `name` (an outcome, unit or currency) is worth `factor` of the model's own."""

    kind: Literal["outcome", "currency"]
    name: str
    factor: Positive
    exact: bool = True  # otherwise an assumption: the SE is widened and a lead reviews it


class SplitRule(Frozen, frozen=True):
    channel: str
    placement: str
    share: Portion


class Registry(Frozen, frozen=True, forbid_unknown_fields=True):
    aliases: tuple[Alias, ...] = ()
    conversions: tuple[Conversion, ...] = ()
    split_rules: tuple[SplitRule, ...] = ()
    geo_shares: dict[str, Portion] = {}

    def resolve(self, kind: str, name: str) -> str:
        """The model's own name for `name`, which is itself if no alias is registered."""
        matches = (a.target for a in self.aliases if a.kind == kind and a.name.casefold() == name.casefold())
        return next(matches, name)
