from datetime import date

import pytest

from calibration.core.base import Moments
from calibration.core.mmm.model import Outcome
from calibration.core.record import ArmResult, ChannelFigures, Figure, ModelFacts, TestResult
from calibration.display import story

REVENUE = ModelFacts(outcome=Outcome("revenue"), currency="USD", channels=("search",))
ORDERS = ModelFacts(outcome=Outcome("orders"), currency="USD", channels=("search",))


def told(quantity, *arms, facts=REVENUE):
    flight = {"start": date(2025, 1, 6), "end": date(2025, 2, 16), "cooldown_days": 0, "geos": ()}
    test = TestResult(
        test_id="t1",
        channels=("search",),
        evidence_class="B",
        quantity=quantity,
        disposition="applied",
        arms=arms,
        **flight,
    )
    return story.finding(test, facts).replace("\N{NO-BREAK SPACE}", " ")


def channels(**returns):
    return {name: ChannelFigures(100, Figure(100 * roas), Figure(roas), None) for name, roas in returns.items()}


def test_a_cut_is_told_as_a_loss():
    arm = ArmResult("", -70_012, 27_140, before=Moments(-150_400, 9_960), spend_change=-61_020)
    assert told("INTERVAL_LIFT", arm) == (
        "The test t1 found that cutting search by $61,000 lost $70,000 ± 27,000; "
        "the model expected a loss of $150,000 ± 10,000."
    )


def test_a_result_of_the_wrong_sign_is_told_as_it_is():
    arm = ArmResult("", 70_000, 27_000, before=Moments(-150_000, 10_000), spend_change=-61_000)
    assert "cutting search by $61,000 gained $70,000 ± 27,000; the model expected a loss" in told("INTERVAL_LIFT", arm)


def test_a_line_cannot_end_between_a_minus_and_its_amount():
    assert "brought in −\N{WORD JOINER}$1,200 ± 300" in told("CONTRIBUTION", ArmResult("", -1200, 300))


def test_a_count_is_not_money():
    arm = ArmResult("", 1200, 300, before=Moments(900, 100))
    assert "brought in 1,200 ± 300 in orders; the model expected 900 ± 100." in told("CONTRIBUTION", arm, facts=ORDERS)


def test_the_arm_furthest_from_the_model_stands_for_the_test():
    near, far = ArmResult("cut", 2.0, 0.1, before=Moments(2.1, 0.1)), ArmResult("up", 1.0, 0.1, before=Moments(2, 0.1))
    assert "in its arm up, found a marginal ROAS of 1.00 ± 0.10" in told("MROAS", near, far)


@pytest.mark.parametrize(
    ("after", "sentence"),
    [
        ({"tv": 2, "search": 4, "radio": 1}, "leave the ROAS of every channel as it is."),
        (
            {"tv": 3, "search": 4, "radio": 1},
            "leave the ROAS of search at 4.00 and move the ROAS of tv from 2.00 to 3.00 (+50%).",
        ),
        ({"tv": 2.02, "search": 3, "radio": 1}, "move the ROAS of search from 4.00 to 3.00 (−25%)."),
        (
            {"tv": 3, "search": 3.96, "radio": 0.9},
            "move the ROAS of search from 4.00 to 3.96 (−1%) and the ROAS of tv from 2.00 to 3.00 (+50%), "
            "and 1 more channel by 5% or more.",
        ),
    ],
)
def test_the_tested_channel_leads_and_no_large_move_is_left_out(after, sentence):
    before = channels(tv=2, search=4, radio=1)
    assert story.consequence(before, channels(**after), "It would", ("search",)) == f"It would {sentence}"


def test_a_channel_that_comes_or_goes_is_not_called_unchanged():
    sentence = story.consequence(channels(tv=2, radio=1), channels(tv=2, search=4), "It would")
    assert sentence == "It would add search and drop radio."
