"""Lay out a model's versions as a graph with one row for each, newest first, and a lane for each open branch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

TRUNK = 0  # the lane of the versions that are, or were, in production


@dataclass(frozen=True)
class Node:
    number: int
    parent: int | None
    published: bool


@dataclass(frozen=True)
class Row:
    """The lines in one row. Each lane is given by its place from the left."""

    lane: int
    passing: tuple[int, ...]  # lanes that run from top to bottom
    arriving: tuple[int, ...]  # lanes that come down from children and end in the node
    leaving: int | None  # the lane that leads from the node to its parent


def lay_out(nodes: Sequence[Node], parents_of_newer: Iterable[int] = ()) -> list[Row]:
    """Give each node its row. `parents_of_newer` are nodes with a child on an earlier page."""
    waiting: dict[int, int] = {}  # for each open lane, the version that it leads to
    published = {node.number for node in nodes if node.published}
    for number in sorted(set(parents_of_newer), reverse=True):
        waiting[_free_lane(waiting, number in published)] = number

    rows = []
    for node in nodes:
        arriving = tuple(sorted(lane for lane, number in waiting.items() if number == node.number))
        waiting = {lane: number for lane, number in waiting.items() if number != node.number}
        passing = tuple(sorted(waiting))
        branches = [lane for lane in arriving if lane != TRUNK]
        lane = branches[0] if branches and not node.published else _free_lane(waiting, node.published)
        leaving = None
        if node.parent is not None:
            # Siblings share one line to their parent, so a hundred rejected attempts stay two lanes wide.
            shared = [other for other in passing if waiting[other] == node.parent]
            leaving = shared[0] if shared and lane != TRUNK else lane
            waiting[leaving] = node.parent
        rows.append(Row(lane, passing, arriving, leaving))
    return rows


def _free_lane(waiting: dict[int, int], trunk_allowed: bool) -> int:
    lane = TRUNK if trunk_allowed else TRUNK + 1
    while lane in waiting:
        lane += 1
    return lane


def lane_count(rows: Iterable[Row]) -> int:
    return 1 + max((max(row.lane, *row.passing, *row.arriving, TRUNK) for row in rows), default=TRUNK)
