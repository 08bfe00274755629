from hypothesis import given, settings
from hypothesis import strategies as st

from reviews.audit.lineage import TRUNK, Node, lane_count, lay_out


@st.composite
def lineages(draw):
    size = draw(st.integers(1, 25))
    nodes = [Node(n, draw(st.integers(1, n - 1)) if n > 1 else None, draw(st.booleans())) for n in range(1, size + 1)]
    return nodes[::-1]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(lineages())
def test_the_line_from_each_version_leads_unbroken_to_its_parent_and_through_no_other(nodes):
    rows = lay_out(nodes)
    for place, (node, row) in enumerate(zip(nodes, rows, strict=True)):
        assert row.lane not in row.passing
        reached = None
        for older, below in zip(nodes[place + 1 :], rows[place + 1 :], strict=True):
            if row.leaving in below.arriving:
                reached = older.number
                break
            assert row.leaving in below.passing
        assert reached == node.parent


def test_production_keeps_its_lane_and_many_rejected_siblings_stay_narrow():
    nodes = [Node(102, 1, True), *(Node(number, 1, False) for number in range(101, 1, -1)), Node(1, None, True)]
    rows = lay_out(nodes)
    assert [row.lane == TRUNK for row in rows] == [node.published for node in nodes]
    assert lane_count(rows) == 2


def test_a_later_page_takes_up_the_lines_of_the_one_before():
    rows = lay_out([Node(3, 1, False), Node(2, 1, True), Node(1, None, True)], parents_of_newer=[2])
    assert rows[0].passing == rows[1].arriving == (TRUNK,)
