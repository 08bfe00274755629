"""The lineage graph, drawn one table row at a time so that it stretches with the text beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from calibration.display.labels import words
from calibration.display.numbers import day, moment
from calibration.models import MarketingModel, Standing, Version
from calibration.templatetags.ui import badge
from reviews.audit.lineage import TRUNK, Node, Row, lane_count, lay_out
from reviews.audit.timeline import LOOK_NAMES, TRUNK_LOOKS, Step, look_of, steps_of
from reviews.models import Decision

LANE_WIDTH = 16
WIDEST = 96  # more lanes than fit are drawn closer together
NODE_Y = 21  # level with a row's first line of text
BEND = 16

# Shape as well as colour tells the statuses apart.
MARKS: dict[str, str] = {
    Standing.Status.PRODUCTION: '<circle class="ring" r="7"/><circle class="solid" r="3.5"/>',
    Standing.Status.SUPERSEDED: '<circle class="solid" r="4.5"/>',
    Standing.Status.PROVISIONAL: '<path class="waiting" d="M0-7L7 0L0 7L-7 0Z"/>',
    Standing.Status.REVISED: '<circle class="hollow" r="4.5"/>',
    Standing.Status.REVERTED: '<circle class="clearing" r="6"/><path class="cross" d="M-4-4L4 4M-4 4L4-4"/>',
}


TESTS_NAMED = 3
KINDS, ACTIONS = dict(Version.Kind.choices), dict(Decision.Action.choices)


@dataclass(frozen=True)
class Line:
    """One version's row, in words."""

    drawing: SafeString
    number: int
    url: str
    badge: str
    made: str
    origin: str
    tests: str
    decisions: list[tuple[str, str]]
    undecided: str


@dataclass(frozen=True)
class Graph:
    rows: list[Line]
    width: int

    @property
    def legend(self) -> list[tuple[str, SafeString]]:
        return [(LOOK_NAMES[look], mark_safe(mark)) for look, mark in MARKS.items()]


def graph_of(model: MarketingModel, version_rows: Sequence[Any], continued: bool = False) -> Graph:
    """`continued` says that newer versions are on an earlier page, from which lines come in."""
    steps = steps_of(version_rows)
    parents_of_newer: list[Any] = []
    if continued and steps:
        newer = Version.objects.filter(parent=OuterRef("pk"), number__gt=steps[0].version)
        shown = Version.objects.filter(Exists(newer), pk__in=[row.pk for row in version_rows])
        parents_of_newer = list(shown.values_list("number", flat=True))
    looks = {step.version: look_of(step.status, step.was_published) for step in steps}
    rows = lay_out([Node(s.version, s.parent, looks[s.version] in TRUNK_LOOKS) for s in steps], parents_of_newer)
    lanes = lane_count(rows)
    pitch = max(min(LANE_WIDTH, WIDEST // lanes), 3)
    width = LANE_WIDTH + (lanes - 1) * pitch
    # Reversed once for all rows; the number goes where the 0 stands.
    before, _, after = reverse("version", args=[model.name, 0]).rpartition("/0/")
    lines = [
        _line(step, _draw(row, looks[step.version], pitch), f"{before}/{step.version}/{after}")
        for step, row in zip(steps, rows, strict=True)
    ]
    return Graph(lines, width)


def _line(step: Step, drawing: SafeString, url: str) -> Line:
    origin = KINDS[step.kind] + (f" from version {step.parent}" if step.parent else "")
    decisions = [
        (
            f"{ACTIONS[made.action]} by {made.user}, {day(made.at)}" + " (its run did not finish)" * made.lapsed,
            made.reason,
        )
        for made in step.decisions
    ]
    return Line(
        drawing=drawing,
        number=step.version,
        url=url,
        badge=badge(step.status if look_of(step.status, step.was_published) == step.status else "run_again"),
        made=moment(step.created_at) + (f", by {step.created_by}" if step.created_by else ""),
        origin=origin + (f", in place of {step.replaces}" if step.replaces else ""),
        tests=_tests(step),
        decisions=decisions,
        undecided=_undecided(step),
    )


def _tests(step: Step) -> str:
    named = []
    for test in sorted(step.tests, key=lambda test: not test.flagged)[:TESTS_NAMED]:
        outcome = (
            "flagged"
            if test.flagged
            else test.route
            if test.disposition == "applied"
            else words(test.disposition).lower()
        )
        named.append(f"{test.test_id} ({outcome})")
    return ", ".join(named) + (f" and {len(step.tests) - TESTS_NAMED} more" if len(step.tests) > TESTS_NAMED else "")


def _undecided(step: Step) -> str:
    if not step.was_published:
        return "No decision yet"
    return (
        f"Published on the confirmation of version {step.replaces}"
        if step.replaces
        else "Published with nothing to review"
    )


def _draw(row: Row, status: str, pitch: int) -> SafeString:
    """Markup made of numbers and constants alone."""

    def x(lane: int) -> int:
        return LANE_WIDTH // 2 + lane * pitch

    def line(lane: int, path: str) -> str:
        return f'<path class="{"trunk" if lane == TRUNK else "branch"}" d="{path}"/>'

    node, below = x(row.lane), NODE_Y + BEND
    parts = [line(lane, f"M{x(lane)} 0V4000") for lane in row.passing]
    parts += [line(lane, f"M{x(lane)} 0V{NODE_Y - BEND}Q{x(lane)} {NODE_Y} {node} {NODE_Y}") for lane in row.arriving]
    if row.leaving is not None:
        end = x(row.leaving)
        tail = "" if row.leaving in row.passing else "V4000"
        parts.append(line(row.lane, f"M{node} {NODE_Y}Q{end} {NODE_Y} {end} {below}{tail}"))
    parts.append(f'<g transform="translate({node} {NODE_Y})">{MARKS[status]}</g>')
    return mark_safe("".join(parts))
