import json
from datetime import date

import pytest

from calibration.display import numbers
from calibration.display.charts import Chart, short


@pytest.mark.parametrize(
    ("value", "currency", "full", "brief"),
    [
        (61_000.4, "USD", "$61,000", "$61K"),
        (-3_412_345, "EUR", "−€3,412,345", "−€3.41M"),
        (999_600, "gbp", "£999,600", "£1M"),
        (12.5, "USD", "$12.50", "$12.50"),
        (1200, "CHF", "CHF\N{NO-BREAK SPACE}1,200", "CHF\N{NO-BREAK SPACE}1.2K"),
        (1200, "", "1,200", "1.2K"),
        (0, "USD", "$0", "$0"),
        (None, "USD", "–", "–"),
        (float("nan"), "USD", "–", "–"),
    ],
)
def test_money(value, currency, full, brief):
    assert numbers.money(value, currency) == full
    assert numbers.money_short(value, currency) == brief


def test_a_small_return_never_reads_as_zero():
    assert [numbers.ratio(value) for value in (1.126, 0.00412, -0.5, 0)] == ["1.13", "0.00412", "−0.50", "0.00"]


def test_a_share_near_either_end_is_not_rounded_onto_it():
    shares = (1e-9, 0.004, 0.42, 0.996, 0.99999, 1)
    assert [numbers.percent(share) for share in shares] == ["<0.1%", "0.4%", "42%", "99.6%", ">99.9%", "100%"]


def test_changes_carry_their_sign():
    assert [numbers.change(share) for share in (0.124, -0.3, -0.001)] == ["+12%", "−30%", "0%"]


def test_dates_name_the_month():
    assert numbers.day(date(2026, 3, 4)) == "4 Mar 2026"


def test_a_chart_keeps_names_as_text_and_holds_only_valid_json():
    trace = {"name": "<a href='/'>tv</a>", "y": [1.0, float("inf")], "hovertemplate": "%{y}<extra></extra>"}
    (drawn,) = json.loads(json.dumps(Chart("", [trace], (), ()).figure, allow_nan=False))["data"]
    assert drawn == {
        "name": "&lt;a href='/'&gt;tv&lt;/a&gt;",
        "y": [1.0, None],
        "hovertemplate": trace["hovertemplate"],
    }


def test_long_labels_keep_the_end_that_tells_them_apart():
    assert short("Télévision régionale – campagne 01") != short("Télévision régionale – campagne 02")
    assert short("Télévision régionale – campagne 01") == "Télévision régionale\n– campagne 01"
    assert short("Télévision régionale – campagne de printemps 01") == "Télévision régionale\n…gne de printemps 01"
