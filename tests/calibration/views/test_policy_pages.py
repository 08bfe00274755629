from html.parser import HTMLParser

import pytest
from django.urls import reverse
from django.utils.datastructures import MultiValueDict

from calibration.core.policy import Alias, Conversion, Policy, Registry, SplitRule
from calibration.services import policies


class Untouched(HTMLParser):
    """What a browser would send for a page's inputs and lists if nobody changed them."""

    def __init__(self, page):
        super().__init__()
        self.values = MultiValueDict()
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self.list_name = given["name"]
        elif tag == "option" and "selected" in given:
            self.values.appendlist(self.list_name, given["value"])
        elif tag == "input" and (given["type"] != "checkbox" or "checked" in given):
            self.values.appendlist(given["name"], given.get("value", "on"))


def test_saving_the_policy_keeps_what_another_lead_changed_meanwhile(model, lead, other_lead, client_for):
    client, address = client_for(lead), reverse("policy", args=["brand"])
    form = dict(Untouched(client.get(address)).values.lists())
    assert {name.removeprefix("initial-") for name in form} >= set(Policy.__struct_fields__)
    policies.change_policy(model, {"min_ess": 500, "allow_own_tests": True}, user=other_lead, reason="Meanwhile")

    assert "No threshold was changed" in client.post(address, form | {"reason": "Nothing"}).text
    refused = client.post(address, form | {"robust_weight": "1", "reason": "A typed reason"})
    assert "Must be less than 1" in refused.text and "A typed reason" in refused.text
    client.post(address, form | {"z_limit": "2.5", "pilot_methods": [], "reason": "Agreed"})
    model.refresh_from_db()
    assert model.policy == Policy(z_limit=2.5, pilot_methods=(), min_ess=500, allow_own_tests=True)


@pytest.mark.parametrize(
    ("page", "typed", "stored"),
    [
        ("aliases", {"name": "TV: spots", "target": "channel:tv"}, (Alias("channel", "TV: spots", "tv"),)),
        (
            "conversions",
            {"name": "EUR", "factor": "1.08", "kind": "currency"},
            (Conversion("currency", "EUR", 1.08, False),),
        ),
        (
            "split_rules",
            {"channel": "social", "placement": "Reels", "percent": "12.5"},
            (SplitRule("social", "Reels", 0.125),),
        ),
        ("geo_shares", {"table": "Region;Share\nNA;12,5%\nSüd;25%\n"}, {"NA": 0.125, "Süd": 0.25}),
    ],
)
def test_an_entry_is_added_and_removed(page, typed, stored, model, lead, client_for):
    client, address = client_for(lead), reverse(page, args=["brand"])
    assert client.post(address, typed).status_code == 400
    listed = client.post(address, typed | {"reason": "Agreed"}, follow=True)
    model.refresh_from_db()
    assert model.registry == Registry(**{page: stored})
    assert page in ("aliases", "conversions") or '<td class="num">12.5%' in listed.text

    keys = [key for key, _ in listed.context["rows"]]
    client.post(address, {"removing": "", "remove": keys, "removal-reason": "Out of date"})
    model.refresh_from_db()
    assert model.registry == Registry()


def test_shares_without_their_percent_sign_are_not_guessed(model, lead, client_for):
    page = client_for(lead).post(reverse("geo_shares", args=["brand"]), {"table": "geo,share\nNorth,18", "reason": "x"})
    assert "row 2" in page.text and "Write 18% or 0.18" in page.text
