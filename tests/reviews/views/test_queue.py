import pytest
from django.urls import reverse

from calibration.models import Standing
from calibration.services.members import set_members
from tests import factories


@pytest.fixture
def second(flagged, add_test, calibrate):
    other = factories.make_model("other")
    add_test(other, "Spring-Dark", "search", z=3)
    return calibrate(other)


def listed(client, **query):
    return [row["item"].model.name for row in client.get(reverse("queue"), query).context["rows"]]


def test_it_sorts_filters_and_searches(client_for, lead, flagged, second):
    Standing.objects.filter(version=second).update(money_at_stake=1e9, assignee=lead)
    desk = client_for(lead)
    assert listed(desk) == listed(desk, sort="nonsense", page="x") == ["brand", "other"]
    assert listed(desk, sort="money") == listed(desk, sort="newest") == ["other", "brand"]
    assert listed(desk, who="me") == listed(desk, q="spring SEARCH") == listed(desk, model="other") == ["other"]
    assert listed(desk, who="nobody") == ["brand"]
    assert b"$1B" in desk.get(reverse("queue")).content


def test_a_count_of_orders_never_outranks_money(client_for, lead, flagged, second):
    Standing.objects.filter(version=flagged).update(money_at_stake=1e9, stake_unit="orders")
    assert listed(client_for(lead), sort="money") == ["other", "brand"]


def test_ticked_items_are_assigned(client_for, lead, other_lead, flagged, second):
    client_for(lead).post(reverse("queue"), {"item": [second.pk], "assignee": other_lead.username})
    assert listed(client_for(other_lead), who="me") == ["other"]


def test_a_restricted_model_is_not_listed_counted_or_assignable(client_for, lead, other_lead, flagged, second):
    set_members(second.model, [other_lead], True, None)
    desk = client_for(lead)
    page = desk.post(reverse("queue"), {"item": [second.pk], "assignee": other_lead.username}, follow=True).content
    assert b'<span class="count">1<' in page
    assert b'"other"' not in page
    assert Standing.objects.get(version=second).assignee is None
