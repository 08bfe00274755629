"""model.json, which describes a bundle."""

import json
from datetime import date
from typing import Literal

import msgspec

from calibration.core.base import Frozen
from calibration.core.errors import InputError, Problem, unknown
from calibration.core.mmm.default import Prior
from calibration.core.mmm.model import Adstock, AdstockKind, Outcome, SaturationKind
from calibration.core.mmm.specification import ARGUMENTS
from calibration.formats.models import limits
from calibration.formats.models.choices import Lag, Order, Pieces, in_plain_words
from calibration.formats.models.folders import Member
from calibration.formats.models.graph import OPERATIONS

MANIFEST, DATA, DRAWS, CURVES, TOTALS = "model.json", "data.csv", "draws.csv", "curves.csv", "totals.csv"
EXACT = "version.msgpack"
FORMAT = 1

DISTRIBUTIONS = [name for name in ARGUMENTS if name not in OPERATIONS or name == "fixed"]
ANY_SIGN = ("mu", "low", "high", "value")


class AdstockEntry(Frozen, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    kind: AdstockKind
    max_lag: Lag | None = None
    normalise: bool = True
    lead: Lag = 0
    span: Lag = 0  # binomial only; 0 is max_lag + 1

    def adstock(self, usual_length: int) -> Adstock:
        length = 1 if self.kind == "none" else usual_length if self.max_lag is None else self.max_lag + 1
        span = self.span or length if self.kind == "binomial" else 0
        return Adstock(self.kind, length, self.normalise, self.lead, span)


class SaturationEntry(Frozen, frozen=True, forbid_unknown_fields=True):
    kind: SaturationKind


class ChannelEntry(Frozen, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    adstock: AdstockEntry | None = None
    saturation: SaturationEntry | None = None
    adstock_first: bool = True
    media: str = ""  # the column of impressions that the curve reads, if it does not read spend
    category: str = ""


class Manifest(Frozen, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    format: int
    period: Literal["day", "week", "month", "quarter", "year"] | None = None
    outcome: Outcome | str
    currency: str = ""
    channels: tuple[ChannelEntry | str, ...] = ()
    training_dates: tuple[date, date] | None = None
    controls: tuple[str, ...] = ()
    seasonality: Order = 0
    trend: bool | Pieces = False
    common_shocks: bool = False
    priors: dict[str, dict[str, str | float]] = {}
    name: str = ""  # this and the next are for people
    description: str = ""

    @property
    def entries(self) -> list[ChannelEntry]:
        return [ChannelEntry(entry) if isinstance(entry, str) else entry for entry in self.channels]

    @property
    def named_outcome(self) -> Outcome:
        return Outcome(self.outcome) if isinstance(self.outcome, str) else self.outcome

    def stated_priors(self) -> dict[str, Prior]:
        return {name: _prior(name, entry) for name, entry in self.priors.items()}


def fault(message: str) -> InputError:
    return InputError(Problem(message, MANIFEST))


def _without_nulls(entries: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in entries.items() if value is not None}


def read_manifest(member: Member) -> Manifest:
    limits.check_bytes(member.size, limits.JSON_BYTES, MANIFEST)
    try:
        manifest = msgspec.convert(json.loads(member.read(), object_hook=_without_nulls), Manifest, strict=False)
    except msgspec.ValidationError as error:
        raise fault(in_plain_words(error)) from None
    except ValueError as error:
        raise fault(f"this is not valid JSON ({error}).") from None
    if manifest.format != FORMAT:
        raise fault(f"format {manifest.format} is unknown. This release reads format {FORMAT}.")
    limits.check_size(channels=len(manifest.channels))
    return manifest


def _prior(name: str, entry: dict[str, str | float]) -> Prior:
    distribution = str(entry.get("distribution", ""))
    if distribution not in DISTRIBUTIONS:
        raise fault(f"priors.{name}: {unknown('distribution', distribution, DISTRIBUTIONS)}")
    needed = ARGUMENTS[distribution]
    arguments = {"low": -float("inf"), "high": float("inf")} if distribution == "truncated_normal" else {}
    arguments |= {key: value for key, value in entry.items() if isinstance(value, float)}
    if set(arguments) != set(needed) or set(entry) - {"distribution", *needed}:
        raise fault(f"priors.{name}: a {distribution} takes the numbers {', '.join(needed)}.")
    for key, value in arguments.items():
        if value <= 0 and key not in ANY_SIGN:
            raise fault(f"priors.{name}: {key} must be above zero.")
    if arguments.get("low", 0) >= arguments.get("high", float("inf")):
        raise fault(f"priors.{name}: low must be below high.")
    _check_support(name, distribution, arguments)
    return Prior(distribution, arguments)


def _check_support(name: str, distribution: str, arguments: dict[str, float]) -> None:
    """A prior must not reach values at which its curve is undefined."""
    parameter = name.partition("[")[0]
    if parameter in ("intercept", "controls", "seasonality", "trend", "peak", "midpoint"):
        return
    is_signed = distribution in ("normal", "laplace", "student_t")
    lowest = arguments.get("value", arguments.get("low", -1.0 if is_signed else 0.0))
    highest = arguments.get("value", arguments.get("high", 1.0 if distribution == "beta" else float("inf")))
    if lowest < 0 or (parameter == "decay" and highest > 1):
        allowed = "from 0 to 1" if parameter == "decay" else "above zero"
        raise fault(f"priors.{name}: {parameter} lies {allowed}, but this {distribution} reaches beyond that.")
