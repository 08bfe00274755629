"""A record arranged for reading: the tests that need attention first, and each channel's change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from calibration.core.base import Moments
from calibration.core.record import CHECK_NAMES, ChannelFigures, CycleRecord, ModelFacts, Reason, TestResult
from calibration.display import labels, story
from calibration.display.charts import Chart
from calibration.display.numbers import MISSING, outcome_currency, relative_change
from calibration.display.plots import evidence, versions

TESTS_LISTED = 6
WEIGHTINGS = {"ignored": "Test ignored", "robust": "Robust", "full": "Full weight"}


@dataclass(frozen=True)
class TestReport:
    __test__ = False  # not a case for pytest to collect

    result: TestResult
    facts: ModelFacts
    reasons: Sequence[Reason]

    @property
    def comparison(self) -> list[tuple[str, str, str]]:
        """What the test found and what the model expected, each as a label, a figure and its error."""
        arm, scale = story.telling_arm(self.result), story.Scale(self.result, self.facts)
        sides = {"Test found": arm and Moments(arm.estimate, arm.se), "Model expected": arm and arm.before}
        return [
            (label, scale.value(side.mean), scale.error(side.sd)) if side else (label, MISSING, "")
            for label, side in sides.items()
        ]

    @property
    def needs_attention(self) -> bool:
        return self.result.flagged or bool(self.reasons)

    @property
    def is_nearly_ignored(self) -> bool:
        return story.is_nearly_ignored(self.result)

    @property
    def contradicts_table(self) -> bool:
        return story.contradicts_table(self.result)

    @property
    def finding(self) -> str:
        return story.finding(self.result, self.facts)

    @property
    def quantity(self) -> str:
        return labels.QUANTITIES[self.result.quantity]

    @property
    def design(self) -> str:
        return f"{labels.EVIDENCE_CLASSES[self.result.evidence_class]} (class {self.result.evidence_class})"

    @cached_property
    def weightings(self) -> list[dict[str, object]]:
        test, scale = self.result, story.Scale(self.result, self.facts)
        used = "ignored" if test.disposition != "applied" else "robust" if test.robust else "full"
        found = {str(key): value for key, value in test.sensitivity.items()}
        return [
            {"name": name, "used": key == used, "value": scale.moments(found[key].prediction), "roas": found[key].roas}
            for key, name in WEIGHTINGS.items()
            if key in found
        ]

    @property
    def checks(self) -> list[tuple[str, object]]:
        return [(CHECK_NAMES[entry.check], entry) for entry in self.result.checks]

    @property
    def obstacle(self) -> str:
        """Why the test does not change the model, if it does not."""
        test = self.result
        if test.disposition == "applied":
            return ""
        failed = [entry.text for entry in test.checks if entry.status == "failed" and entry.check != "4"]
        others = [attempt.text for attempt in test.attempts] or [note.text for note in test.findings]
        return " ".join(failed or others[-1:]) or "It is kept beside the model."

    @property
    def check_tally(self) -> str:
        statuses = [entry.status for entry in self.result.checks]
        words = {"failed": "failed", "labelled": "with a note", "not_run": "not run", "passed": "passed"}
        return ", ".join(f"{statuses.count(status)} {word}" for status, word in words.items() if status in statuses)

    @property
    def rungs(self) -> list[tuple[str, object]]:
        return [(labels.RUNGS[rung.rung], rung) for rung in self.result.rungs]

    @cached_property
    def conflict_plots(self) -> list[Chart]:
        return [plot for arm in self.result.arms if (plot := evidence.conflict_plot(self.result, arm, self.facts))]

    @property
    def context_plots(self) -> list[Chart]:
        test, facts = self.result, self.facts
        plots = (evidence.response_plot(test, facts), evidence.timeline_plot(test, facts), evidence.geo_plot(test))
        return [plot for plot in plots if plot]


@dataclass(frozen=True)
class CycleReport:
    record: CycleRecord
    facts: ModelFacts
    chosen: str = ""  # the id of the test to show in full
    reasons: Sequence[Reason] | None = None  # the version's, which can differ from the cycle's own

    @cached_property
    def tests(self) -> list[TestReport]:
        reasons = self.record.reasons if self.reasons is None else self.reasons
        reports = [
            TestReport(test, self.facts, [reason for reason in reasons if reason.test_id == test.test_id])
            for test in self.record.tests
        ]
        return sorted(
            reports, key=lambda t: (not t.result.flagged, not t.reasons, not t.contradicts_table, -abs(t.result.z or 0))
        )

    @property
    def tally(self) -> str:
        return story.tally(self.record.tests)

    @cached_property
    def focus(self) -> TestReport | None:
        return next((test for test in self.tests if test.result.test_id == self.chosen), self.leading)

    @property
    def leading(self) -> TestReport | None:
        return self.tests[0] if self.tests else None

    @cached_property
    def listed(self) -> list[TestReport]:
        """The first few, and the chosen one wherever it stands. The rest are folded away."""
        fits = len(self.tests) <= TESTS_LISTED + 2
        return [test for place, test in enumerate(self.tests) if fits or place < TESTS_LISTED or test is self.focus]

    @property
    def folded(self) -> list[TestReport]:
        listed = {test.result.test_id for test in self.listed}
        return [test for test in self.tests if test.result.test_id not in listed]

    @property
    def attention_count(self) -> int:
        return sum(test.needs_attention for test in self.tests)

    @property
    def flagged_count(self) -> int:
        return sum(test.flagged for test in self.record.tests)

    @cached_property
    def nearly_ignored(self) -> list[TestResult]:
        return [test.result for test in self.tests if test.is_nearly_ignored]

    @property
    def changes_little(self) -> bool:
        return story.changes_little(self.record)

    @property
    def p_value_plot(self) -> Chart | None:
        return versions.p_value_plot(self.record)


@dataclass(frozen=True)
class ChannelRow:
    name: str
    before: ChannelFigures | None
    after: ChannelFigures | None

    @property
    def change(self) -> float | None:
        return relative_change(self.before.roas, self.after.roas) if self.before and self.after else None


@dataclass(frozen=True)
class ChannelReport:
    """Every channel's figures in one version, against those of the version before it if there is one."""

    before: story.Channels
    after: story.Channels
    facts: ModelFacts

    @property
    def rows(self) -> list[ChannelRow]:
        names = {**story.moves(self.before, self.after), **self.after, **self.before}
        return [ChannelRow(name, self.before.get(name), self.after.get(name)) for name in names]

    @property
    def approximate(self) -> str:
        return story.listed([name for name, figures in self.after.items() if figures.dependence == "per_channel"])

    @cached_property
    def outcome_currency(self) -> str:
        return outcome_currency(self.facts)

    @cached_property
    def plots(self) -> list[Chart]:
        plots = (versions.return_plot(self.before, self.after, kind, self.facts) for kind in ("roas", "mroas"))
        return [plot for plot in plots if plot] if self.before else []


def by_code(reasons: Sequence[Reason], cycle: CycleReport | None = None) -> dict[str, list[Reason]]:
    """Reasons of one kind together; with a cycle, in the order in which it lists its tests."""
    places = {test.result.test_id: place for place, test in enumerate(cycle.tests)} if cycle else {}
    grouped: dict[str, list[Reason]] = {}
    for reason in sorted(reasons, key=lambda reason: places.get(reason.test_id, -1)):
        grouped.setdefault(reason.code, []).append(reason)
    return grouped
