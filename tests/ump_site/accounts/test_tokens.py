from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from ump_site.accounts.models import Token
from ump_site.accounts.services import issue_token

PRODUCTION = "/api/v1/models/brand/production/"


def bearer(key):
    return Client(enforce_csrf_checks=True, headers={"authorization": f"Bearer {key}"})


def test_a_token_is_shown_once_stored_as_a_hash_and_revocable(client_for, analyst, model):
    browser = client_for(analyst)
    page = browser.post(reverse("tokens"), {"name": "planner", "scopes": ["read"], "days": 30})
    key, token = page.context["key"], Token.objects.get()
    assert key in page.text
    assert "no-store" in page["Cache-Control"]
    assert key not in browser.get(reverse("tokens")).text
    assert key.partition(".")[2] not in str(Token.objects.values().get())
    assert bearer(key).get(PRODUCTION).status_code == 200
    browser.post(reverse("revoke_token", args=[token.prefix]))
    assert bearer(key).get(PRODUCTION).status_code == 401


def test_nobody_revokes_anothers_token(client_for, analyst, lead):
    issue_token(analyst, "planner", ["read"], 30)
    assert client_for(lead).post(reverse("revoke_token", args=[Token.objects.get().prefix])).status_code == 404


def test_expired_misspelt_and_deactivated_tokens_are_refused(analyst, model):
    key = issue_token(analyst, "planner", ["read"], 30)
    for wrong in (key[:-1], key.partition(".")[0], "", "\0", "é"):
        assert bearer(wrong).get(PRODUCTION).status_code == 401
    Token.objects.update(expiry_date=timezone.now() - timedelta(seconds=1))
    assert bearer(key).get(PRODUCTION).status_code == 401
    key = issue_token(analyst, "planner", ["read"], 30)
    analyst.is_active = False
    analyst.save()
    assert bearer(key).get(PRODUCTION).status_code == 401


@pytest.mark.parametrize("scopes", [["write", "review"], ["metrics"]])
def test_reading_takes_the_read_scope(lead, model, scopes):
    assert bearer(issue_token(lead, "script", scopes, 30)).get(PRODUCTION).status_code == 403


def test_a_token_opens_no_page(lead):
    assert bearer(issue_token(lead, "script", ["read", "write"], 30)).get(reverse("tokens")).status_code == 302
