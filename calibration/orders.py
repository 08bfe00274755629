"""What a job is asked to do, and what its version keeps so that the work can be done again. No Django."""

from calibration.core.base import Frozen
from calibration.core.experiment import Experiment
from calibration.core.options import CycleOptions
from calibration.core.policy import Policy, Registry
from calibration.core.record import ChannelFigures


class Upload(Frozen, frozen=True):
    imported: str  # the hash of what the reader made of the file
    label: str = ""
    contains: tuple[str, ...] = ()  # ids of the tests that the uploader says are inside
    lists: tuple[str, ...] = ()  # and of those that the file itself lists
    held: bool = False  # it is not among the history's files yet: see `storage.hold`


class Order(Frozen, frozen=True):
    test_ids: tuple[str, ...] = ()
    only_waiting: bool = False  # pass over those that another cycle takes before this one starts
    options: CycleOptions = CycleOptions()
    upload: Upload | None = None
    members: tuple[int, ...] | None = None  # the users that a new model is restricted to
    head: str = ""  # the hash that a verification should find


class Inputs(Frozen, frozen=True, kw_only=True):
    """All that a replay needs."""

    seed: int
    libraries: dict[str, str]
    policy: Policy
    registry: Registry
    options: CycleOptions
    upload: Upload | None = None
    contains: tuple[Experiment | str, ...] = ()  # as given to the admission
    start: str  # the hash of the parent's state, or of the upload as it was admitted
    tests: tuple[Experiment, ...] = ()  # as given to the cycle


class Summary(Frozen, frozen=True, kw_only=True):
    """The figures of a version that lists and the production endpoint show."""

    channels: dict[str, ChannelFigures]
    absorbed_tests: tuple[str, ...] = ()
    refit_pending: bool = False
    tier_reason: str = ""  # these two are those of the import that the version descends from
    next_tier: str = ""
    admitted_in: int | None = None  # that import's number; None if it is this version
