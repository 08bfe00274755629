"""A marketing mix model as data. Axes: C channels, G geos, T periods, S draws; `g` is 1 (shared) or G."""

from datetime import date, timedelta
from typing import Literal

from calibration.core.base import Array, Frozen, Mask, Moments
from calibration.core.mmm.specification import Specification

AdstockKind = Literal["none", "geometric", "delayed", "binomial", "weibull_pdf", "weibull_cdf"]
SaturationKind = Literal["linear", "hill", "michaelis_menten", "logistic", "sigmoid", "root", "log"]

# The weight of lag l, before normalising.
ADSTOCK_PARAMETERS: dict[AdstockKind, tuple[str, ...]] = {
    "none": (),
    "geometric": ("decay",),  # decay^l
    "delayed": ("decay", "peak"),  # decay^((l - peak)^2)
    "binomial": ("decay",),  # (1 - l/span)^(1/decay - 1)
    "weibull_pdf": ("lag_scale", "lag_shape"),  # the density at l + 1, rescaled to run from 0 to 1
    "weibull_cdf": ("lag_scale", "lag_shape"),  # exp(-sum of (j/lag_scale)^lag_shape for j <= l)
}
# The curve at scaled media x. Every curve is zero at zero and is multiplied by the amplitude `beta`.
SATURATION_PARAMETERS: dict[SaturationKind, tuple[str, ...]] = {
    "linear": (),
    "hill": ("half_saturation", "slope"),  # x^slope / (x^slope + half_saturation^slope)
    "michaelis_menten": ("half_saturation",),  # x / (x + half_saturation)
    "logistic": ("rate",),  # tanh(rate x / 2)
    "sigmoid": ("rate", "midpoint"),  # expit(rate (x - midpoint)) - expit(-rate midpoint)
    "root": ("exponent",),  # x^exponent
    "log": (),  # ln(1 + x)
}
AMPLITUDE = "beta"

# Keys of `Draws.values` that belong to no channel.
NOISE_SD = "noise_sd"  # (S, g), in scaled outcome
NOISE_DF = "noise_df"  # (S, g), Student-t noise only
MEDIA_MULTIPLIER = "media_multiplier"  # (S, g, T), time-varying media only
ROW_LOG_LIKELIHOOD = "row_log_likelihood"  # (S, G, training periods), where a file supplies it


class Adstock(Frozen, frozen=True):
    kind: AdstockKind
    length: int = 1  # the number of weights, lags 0 to length - 1
    normalise: bool = True
    lead: int = 0  # out[t] = sum of w[l] x[t - l + lead]
    span: int = 0  # binomial only


class Channel(Frozen, frozen=True):
    name: str
    adstock: Adstock
    saturation: SaturationKind
    spend: Array  # (G, T) money; zero for an organic channel
    media: Array  # (G, T) what the curve reads: spend, impressions or reach
    media_scale: Array  # (G,) scaled media is media / media_scale
    adstock_first: bool = True
    frequency: Array | None = None  # (G, T); if given, the effect is adstock(scaled reach * saturation(frequency))
    media_unit: Literal["spend", "impressions", "reach"] = "spend"
    category: str = ""
    reported_roas: Moments | None = None  # the file's own spread, for a model without draws
    tested_spread: float | None = None  # likewise: the SD over the mean that its last test left a prediction with

    @property
    def parameters(self) -> tuple[str, ...]:
        return (AMPLITUDE, *ADSTOCK_PARAMETERS[self.adstock.kind], *SATURATION_PARAMETERS[self.saturation])

    def key(self, parameter: str) -> str:
        """Where a curve parameter's draws, shaped (S, g), are in `Draws.values`."""
        return f"{parameter}[{self.name}]"


class Calendar(Frozen, frozen=True):
    """Evenly spaced rows. Those outside `training` carry media only, for carryover."""

    first: date  # the first day of row 0
    period_days: int
    periods: int
    training_start: int
    training_stop: int

    @property
    def training(self) -> slice:
        return slice(self.training_start, self.training_stop)

    @property
    def training_dates(self) -> tuple[date, date]:
        return self.first_day(self.training_start), self.last_day(self.training_stop - 1)

    def first_day(self, row: int) -> date:
        return self.first + timedelta(days=row * self.period_days)

    def last_day(self, row: int) -> date:
        return self.first_day(row + 1) - timedelta(days=1)

    def row_of(self, day: date) -> int:
        """The row that holds `day`; it may lie outside the data."""
        return (day - self.first).days // self.period_days


class Outcome(Frozen, frozen=True):
    name: str
    unit: str = ""  # blank where the file does not say
    family: Literal["sales", "brand"] = "sales"


class BaselineTerm(Frozen, frozen=True):
    """A linear part of the scaled outcome. Its coefficients are `Draws.values[name]`, shaped (S, g, K)."""

    name: str
    design: Array  # (g, training periods, K)
    labels: tuple[str, ...]


class Observations(Frozen, frozen=True):
    """The rows that the model was fitted to, over the training periods."""

    scaled: Array  # (G, training periods); the outcome is scaled * outcome_scale + offset
    offset: Array  # (G,)
    baseline: tuple[BaselineTerm, ...]
    noise: Literal["normal", "student_t", "truncated_normal"] = "normal"
    lower: float | None = None  # truncation bounds, scaled
    upper: float | None = None
    row_weights: Array | None = None  # (G, training periods); zero for a missing row
    holdout: Mask | None = None  # (G, training periods); rows kept out of the fit


class EmbeddedTest(Frozen, frozen=True):
    """A lift test that the file was already fitted to. Values are per period, unscaled, without carryover."""

    name: str
    channel: str = ""  # blank, like the figures, where the file does not keep it
    geo: str = ""
    x: float | None = None
    delta_x: float | None = None
    delta_y: float | None = None
    sigma: float | None = None
    likelihood: Literal["normal", "gamma", "unknown"] = "unknown"


class Mmm(Frozen, frozen=True, tag="mmm"):
    """A model with curves (Tiers A and B). A channel adds beta * curve * outcome_scale * value_per_outcome."""

    outcome: Outcome
    currency: str
    calendar: Calendar
    geos: tuple[str, ...]  # empty for a national model, whose G is 1
    channels: tuple[Channel, ...]
    outcome_scale: Array  # (G,)
    value_per_outcome: Array | None = None  # (G, T) revenue per KPI
    observations: Observations | None = None
    specification: Specification | None = None
    embedded_tests: tuple[EmbeddedTest, ...] = ()

    @property
    def geo_count(self) -> int:
        return len(self.geos) or 1

    def channel(self, name: str) -> Channel:
        return next(channel for channel in self.channels if channel.name == name)


class ReportedChannel(Frozen, frozen=True):
    name: str
    spend: float | None = None
    contribution: float | None = None
    contribution_sd: float | None = None
    curve_spend: Array | None = None  # rising; both axes are per `curve_days` days
    curve_response: Array | None = None


class Document(Frozen, frozen=True):
    name: str
    content: bytes


class ReportedModel(Frozen, frozen=True, tag="reported"):
    """A model known only by its outputs: curve tables (Tier C), totals (D) or nothing computable (X)."""

    outcome: Outcome
    currency: str
    channels: tuple[ReportedChannel, ...] = ()
    curve_days: int | None = None
    documents: tuple[Document, ...] = ()  # all that there is of an opaque model


Model = Mmm | ReportedModel


class Draws(Frozen, frozen=True):
    """Joint draws, chain after chain on the first axis. Point estimates are one draw."""

    values: dict[str, Array]
    chains: int = 1

    @property
    def count(self) -> int:
        return len(next(iter(self.values.values())))


class Contrast(Frozen, frozen=True):
    """One channel's effect under one media path against another: the sum of weights * beta * (F(high) - F(low)).

    The paths are scaled media over P consecutive periods, with zero before and after them.
    """

    channel: str
    geos: tuple[int, ...]
    first_row: int  # of the paths, in the model's calendar; it may lie outside the data
    high: Array  # (geos, P)
    low: Array | None  # (geos, P); None is no media at all
    weights: Array  # (geos, P) from scaled outcome to the quantity asked for; zero outside the window
    frequency: Array | None = None  # (geos, P)
