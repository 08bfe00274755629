from django.template.loader import render_to_string


def test_a_rounding_error_in_a_years_amount_is_shown_as_nothing():
    dollars = {"is_money": True, "currency": "USD"}
    shown = [render_to_string("planning/_amount.html", {"value": value, "of": dollars}) for value in (3e-10, 2216.4)]
    assert shown == ["$0", "$2.22K"]
