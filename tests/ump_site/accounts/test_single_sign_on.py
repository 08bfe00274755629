import pytest
import requests
from django.test import Client
from django.urls import reverse

from tests.ump_site.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider, new_key

VERIFIED = {"email": "LEAD@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with Provider().running() as running:
        yield running


@pytest.fixture(autouse=True)
def _configured(settings, provider, lead):
    settings.UMP_OIDC_ISSUER = provider.url
    settings.UMP_OIDC_CLIENT_ID = CLIENT_ID
    settings.UMP_OIDC_CLIENT_SECRET = CLIENT_SECRET


def visit(client, provider, claims, target="/users/"):
    """Returns the address that the provider sends the browser back to."""
    provider.claims = claims
    return requests.get(client.get(reverse("oidc_login"), {"next": target}).url, allow_redirects=False).next.url


def signed_in(client):
    return client.session.get("_auth_user_id")


@pytest.mark.parametrize(("wanted", "reached"), [("/users/", "/users/"), ("//elsewhere.example/", "/")])
def test_a_known_verified_address_signs_in(client, provider, lead, wanted, reached):
    assert reverse("oidc_login") in client.get(reverse("login")).text
    assert client.get(visit(client, provider, VERIFIED, wanted)).url == reached
    assert signed_in(client) == str(lead.pk)


def test_the_address_may_come_from_the_userinfo_endpoint(client, provider, monkeypatch):
    monkeypatch.setattr(provider, "profile", VERIFIED)
    client.get(visit(client, provider, {}))
    assert signed_in(client)


@pytest.mark.parametrize(
    ("claims", "says"),
    [
        (VERIFIED | {"email": "stranger@example.com"}, "No single active account"),
        (VERIFIED | {"email_verified": False}, "did not vouch"),
        (VERIFIED | {"email": ""}, "did not vouch"),
        ({"email": "lead@example.com"}, "did not vouch"),
        (VERIFIED | {"aud": "another-application"}, "did not complete"),
        (VERIFIED | {"aud": "another-application", "azp": CLIENT_ID}, "did not complete"),
        (VERIFIED | {"iss": "another-issuer"}, "did not complete"),
        (VERIFIED | {"nonce": "another-visit"}, "did not complete"),
        (VERIFIED | {"exp": 1}, "did not complete"),
    ],
)
def test_anything_else_is_turned_away(client, provider, claims, says):
    assert says in client.get(visit(client, provider, claims), follow=True).text
    assert not signed_in(client)


def test_a_token_signed_with_another_key_is_turned_away(client, provider, monkeypatch):
    monkeypatch.setattr(provider, "signing_key", new_key())
    assert "did not complete" in client.get(visit(client, provider, VERIFIED), follow=True).text


@pytest.mark.parametrize(("claims", "admitted"), [({}, True), ({"email_verified": False}, False)])
def test_trust_covers_only_a_provider_that_says_nothing_of_verification(client, provider, settings, claims, admitted):
    settings.UMP_OIDC_TRUST_EMAIL = True
    client.get(visit(client, provider, {"email": "lead@example.com", **claims}))
    assert bool(signed_in(client)) == admitted


def test_a_deactivated_user_stays_out(client, provider, lead):
    lead.is_active = False
    lead.save()
    assert client.get(visit(client, provider, VERIFIED)).url == reverse("login")
    assert not signed_in(client)


def test_the_way_back_works_only_in_the_browser_that_set_out(client, provider):
    other = Client()
    assert "did not complete" in other.get(visit(client, provider, VERIFIED), follow=True).text
    assert not signed_in(other)


def test_a_refusal_or_a_wrong_issuer_is_explained(client, provider, settings):
    assert "did not complete" in client.get(reverse("oidc_callback"), {"error": "access_denied"}, follow=True).text
    settings.UMP_OIDC_ISSUER = f"{provider.url}/mistyped"
    assert "did not complete" in client.get(reverse("oidc_login"), follow=True).text


def test_it_is_absent_unless_configured(client, settings):
    settings.UMP_OIDC_ISSUER = ""
    assert reverse("oidc_login") not in client.get(reverse("login")).text
    assert client.get(reverse("oidc_callback")).status_code == 404
