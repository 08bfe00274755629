"""One test on its way through a cycle. The stages fill it in, and the record is written from it."""

from dataclasses import dataclass, field
from typing import Literal

from calibration.core.base import Note, Route
from calibration.core.belief import Belief
from calibration.core.checks.base import Finding
from calibration.core.experiment import Experiment
from calibration.core.mmm.flight import Flight
from calibration.core.options import Adjustment
from calibration.core.record import Attempt, CheckEntry, CheckId, Rung
from calibration.core.state import Absorbed, Excision, Vague

REFIT_ROUTES = ("R1", "R2", "R3")


@dataclass
class Case:
    test: Experiment  # aligned, as far as it could be
    adjustment: Adjustment = field(default_factory=Adjustment)
    rungs: tuple[Rung, ...] = ()
    checks: dict[CheckId, CheckEntry] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    stopped: Literal["attached", "set_aside"] | None = None

    flights: tuple[Flight, ...] = ()
    belief: Belief | None = None  # None if the model cannot predict the test
    geo_weights: dict[str, float] = field(default_factory=dict)
    excision: Excision | None = None
    z: float | None = None
    p: float | None = None
    z_after_excision: float | None = None
    flagged: bool = False
    vague: Vague | None = None

    route: Route = "R6"  # the one to try next, and in the end the one that took the test
    attempts: list[Attempt] = field(default_factory=list)
    absorbed: Absorbed | None = None
    experiment_weight: float | None = None

    @property
    def entry(self) -> Absorbed:
        return Absorbed(self.test, self.route, self.vague, self.excision)

    def has_note(self, code: str) -> bool:
        return any(note.code == code for note in self.notes)

    def enter(self, check: CheckId, finding: Finding) -> None:
        """Record a finding. A check with several keeps every text, and the worst status."""
        status, text = finding.status, finding.text
        if (earlier := self.checks.get(check)) is not None:
            status = max(earlier.status, status, key=("passed", "not_run", "labelled", "failed").index)
            text = f"{earlier.text} {text}"
        self.checks[check] = CheckEntry(check, status, text)
        self.notes += finding.notes
        if finding.stops:
            self.stopped = finding.stops
