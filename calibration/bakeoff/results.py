"""What the bake-off measures, and the file that it appends to, which lets a stopped run go on."""

from pathlib import Path

import msgspec

from calibration.core.base import Frozen
from calibration.core.errors import InputError
from calibration.core.record import Figure


class Estimate(Frozen, frozen=True):
    truth: float
    figure: Figure

    @property
    def error(self) -> float:
        return self.figure.mean - self.truth

    @property
    def covers(self) -> bool:
        low, high = self.figure.low, self.figure.high
        return low is not None and high is not None and low <= self.truth <= high


class Trial(Frozen, frozen=True, kw_only=True, omit_defaults=True):
    """One test taken into one model by one method. Estimates are of the tested channel."""

    design: str
    method: str
    roas: Estimate
    mroas: Estimate | None = None
    lift: Estimate | None = None  # what the test measured, in its first arm
    route: str | None = None  # the one that took it, after any fallback
    flagged: bool = False
    experiment_weight: float | None = None
    post_check: str = "not_run"
    codes: tuple[str, ...] = ()  # of its findings and reasons for review
    ranks: dict[str, float] = {}  # the share of the draws below each true value
    forecast_sd: dict[str, float] = {}  # what the planner expected to be left


class Replication(Frozen, frozen=True, kw_only=True, omit_defaults=True):
    study: str
    seed: int
    number: int
    trials: tuple[Trial, ...] = ()
    flags: dict[str, tuple[bool, ...]] = {}  # for each procedure, one for each sound test of a cycle
    failure: str = ""  # why the product refused the brand


def read_results(path: Path) -> list[Replication]:
    try:
        return msgspec.json.Decoder(Replication).decode_lines(_whole_lines(path))
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a file of bake-off results: {error}") from error


def append_result(path: Path, result: Replication) -> None:
    kept = len(_whole_lines(path))
    with path.open("ab") as file:
        file.truncate(kept)
        file.write(msgspec.json.encode(result) + b"\n")


def _whole_lines(path: Path) -> bytes:
    """All but a last result that a stopped run left half written."""
    content = path.read_bytes() if path.exists() else b""
    whole = content[: content.rfind(b"\n") + 1]
    opening = b'{"study":'
    return whole if opening.startswith(content[len(whole) :][: len(opening)]) else content + b"\n"
