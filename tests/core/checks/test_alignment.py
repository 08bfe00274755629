import numpy as np
import pytest

from calibration.core.options import Run
from calibration.core.policy import Alias, Conversion, Registry, SplitRule
from tests.core.worlds import cycle, gaussian, lift_test, one_channel, reasons, state_of

REGISTRY = Registry(
    aliases=(Alias("outcome", "sales", "revenue"), Alias("channel", "television", "tv")),
    conversions=(
        Conversion("currency", "EUR", 1.25),
        Conversion("outcome", "orders", 50.0),
        Conversion("outcome", "leads", 10.0, exact=False),
    ),
    split_rules=(SplitRule("tv", "prime", 0.5),),
    geo_shares={"north": 0.15, "south": 0.1},
)


@pytest.fixture(scope="module")
def state():
    return gaussian()


def result(state, test, **options):
    record = cycle(state, test, run=Run(registry=REGISTRY), **options)[1]
    return record.tests[0], record


@pytest.mark.parametrize(
    "restated",
    [
        lift_test(1.75, 0.25, spend=400, quantity="ROAS"),
        lift_test(175, 25, spend=400, basis="per_period"),
        lift_test(25, 100 / 28, spend=400, basis="per_day"),
        lift_test(0.07, 0.01, spend=400, basis="relative", baseline=10_000),
        lift_test(700, 100, spend=400, outcome="Sales", channels=("Television",)),
        lift_test(560, 80, spend=320, unit="EUR"),
        lift_test(700, 100, spend=320, unit="USD", currency="EUR"),
        lift_test(1.75, 0.25, spend=320, unit="EUR", quantity="ROAS"),
        lift_test(14, 2, spend=400, outcome="orders"),
        lift_test(700, 50, spend=400, se_widening=2),
        lift_test(175, 25, spend=100, geos=("north", "south")),
    ],
)
def test_one_result_said_in_other_ways_gives_one_version(state, restated):
    plain, plain_record = result(state, lift_test(700, 100, spend=400))
    other, other_record = result(state, restated)
    assert other.z == pytest.approx(plain.z)
    assert other_record.channels_after["tv"].roas.mean == pytest.approx(plain_record.channels_after["tv"].roas.mean)
    assert len(other.rungs) == 7
    assert not other_record.reasons


def test_an_assumed_value_per_unit_widens_the_se_and_goes_to_review(state):
    test, record = result(state, lift_test(70, 10, spend=400, outcome="leads"))
    assert (test.arms[0].estimate, test.arms[0].se) == pytest.approx((700, 150))
    assert reasons(record) == {"TRANSPORTED"}


@pytest.mark.parametrize(
    ("fields", "code", "says"),
    [
        ({"outcome": "installs"}, "G-EST-02", "alias"),
        ({"unit": "GBP"}, "G-EST-02", "rate"),
        ({"currency": "GBP"}, "G-EST-02", "rate"),
        ({"basis": "relative"}, "G-EST-02", "baseline"),
        ({"spend": None}, "G-EST-02", "spend"),
        ({"quantity": "INTERVAL_LIFT", "spend_change": -500}, "G-EST-02", "larger"),
        ({"channels": ("tvv",)}, "G-CAL-04", "Did you mean 'tv'"),
        ({"geos": ("west",)}, "G-CAL-03", "share of the market"),
        ({"geos": ("north",)}, "G-CAL-03", "6.67 times"),
        ({"placement": "late"}, "G-CAL-03", "split rule"),
    ],
)
def test_what_cannot_be_aligned_is_attached_and_says_why(state, fields, code, says):
    test, record = result(state, lift_test(700, 100, **{"spend": 400, **fields}))
    assert (test.disposition, test.route, test.z) == ("attached", "R6", None)
    assert any(note.code == code and says in note.text for note in test.findings)
    assert record.channels_after == record.channels_before


def test_a_lead_may_accept_an_unrepresentative_region(state):
    regional = lift_test(160, 30, spend=90, geos=("north",))
    test, record = result(state, regional, adjust={"t1": {"accept_unrepresentative": True}})
    assert (test.disposition, test.arms[0].se) == ("applied", 45)
    assert "TRANSPORTED" in reasons(record)


def test_a_mapped_placement_always_goes_to_review(state):
    test, record = result(state, lift_test(400, 100, spend=200, placement="Prime"))
    assert test.before.mean == pytest.approx(400, rel=0.01)
    assert reasons(record) == {"PLACEMENT_MAPPED"}


def test_a_placement_without_a_mapping_goes_to_review_where_a_lead_can_give_one(state):
    placed = lift_test(400, 100, spend=200, placement="late")
    assert reasons(result(state, placed)[1]) == {"PLACEMENT_UNMAPPED"}
    assert result(state, placed, adjust={"t1": {"placement_share": 0.5}})[0].disposition == "applied"


def test_geo_weights_are_each_geos_share_of_the_prediction():
    model = one_channel(100.0, geos=("north", "south", "east"))
    beta = np.random.default_rng(0).normal(1, 0.1, (4000, 1)) * [1, 3, 5]
    test, _ = result(state_of(model, {"beta[tv]": beta}), lift_test(1600, 300, spend=800, geos=("North", "south")))
    assert test.geo_weights == pytest.approx({"north": 0.25, "south": 0.75})


@pytest.mark.parametrize(
    ("test", "code"),
    [
        (lift_test(1100, 300, start=10, spend=550), "SPEND_MISMATCH"),
        (lift_test(1300, 300, spend=650), "EXTRAPOLATION"),
        (lift_test(-700, 300, spend=400), "WRONG_SIGN"),
        (lift_test(240, 100, spend=400, quantity="INTERVAL_LIFT", spend_change=-120), "WRONG_SIGN"),
        (lift_test(800, 300, start=-20, spend=400), "BEFORE_DATA"),
        (lift_test(800, 300, spend=400, spend_change_share=-0.3), "PARTIAL_HOLDOUT"),
    ],
)
def test_implausible_figures_go_to_review(state, test, code):
    assert code in reasons(result(state, test)[1])
