"""What a job is asked to do, and what its version keeps so that the work can be done again. No Django."""

from calibration.core.base import Frozen
from calibration.core.experiment import Experiment
from calibration.core.options import CycleOptions
from calibration.core.record import ChannelFigures


class Upload(Frozen, frozen=True):
    imported: str  # the hash of what the reader made of the file
    label: str = ""
    contains: tuple[str, ...] = ()  # ids of the tests that the uploader says are inside


class Order(Frozen, frozen=True):
    seed: int
    test_ids: tuple[str, ...] = ()
    options: CycleOptions = CycleOptions()
    upload: Upload | None = None
    head: str = ""  # the hash that a verification should find


class Inputs(Frozen, frozen=True, kw_only=True):
    """With the record's policy, registry and options, all that a replay needs."""

    seed: int
    libraries: dict[str, str]
    upload: Upload | None = None
    contains: tuple[Experiment | str, ...] = ()  # as given to the admission
    start: str | None = None  # the hash of the state that the cycle or refit started from
    tests: tuple[Experiment, ...] = ()  # as given to the cycle


class Summary(Frozen, frozen=True, kw_only=True):
    """The figures of a version that lists and the production endpoint show."""

    channels: dict[str, ChannelFigures]
    absorbed_tests: tuple[str, ...] = ()
    refit_pending: bool = False
    tier_reason: str = ""  # these two are those of the import that the version descends from
    next_tier: str = ""
