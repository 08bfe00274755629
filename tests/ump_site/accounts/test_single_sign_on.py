"""Against a mock OpenID provider on loopback."""

import oidc_provider_mock
import pytest
import requests
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse

ADDRESS = "lead@example.com"


@pytest.fixture(scope="module")
def provider():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with oidc_provider_mock.run_server_in_thread() as server:
            yield f"http://127.0.0.1:{server.server_port}"


@pytest.fixture(autouse=True)
def configured(settings, provider, lead):
    settings.UMP_OIDC_ISSUER = provider
    settings.UMP_OIDC_CLIENT_ID = "ump"
    settings.UMP_OIDC_CLIENT_SECRET = "mock"
    lead.email = ADDRESS
    lead.save()


def visit_provider(client, provider, claims, target="/users/", answer=None):
    """Returns the address that the provider sends the browser back to."""
    requests.put(f"{provider}/users/subject", json=claims).raise_for_status()
    form = client.get(reverse("oidc_login"), {"next": target}).url
    assert "code_challenge=" in form
    return requests.post(form, answer or {"sub": "subject"}, allow_redirects=False).headers["Location"]


@pytest.mark.parametrize(("wanted", "reached"), [("/users/", "/users/"), ("//elsewhere.example/", "/")])
def test_a_known_verified_address_signs_in(client, provider, lead, wanted, reached):
    assert reverse("oidc_login") in client.get(reverse("login")).text
    back = visit_provider(client, provider, {"email": ADDRESS.upper(), "email_verified": True}, wanted)
    assert client.get(back).url == reached
    assert get_user(client) == lead


@pytest.mark.parametrize(
    ("claims", "says"),
    [
        ({"email": "stranger@example.com", "email_verified": True}, "No single active account"),
        ({"email": ADDRESS, "email_verified": False}, "did not vouch"),
        ({"email": ADDRESS}, "did not vouch"),
        ({"email": "", "email_verified": True}, "did not vouch"),
    ],
)
def test_others_are_turned_away(client, provider, claims, says):
    assert says in client.get(visit_provider(client, provider, claims), follow=True).text
    assert get_user(client).is_anonymous


@pytest.mark.parametrize(("claims", "admitted"), [({}, True), ({"email_verified": False}, False)])
def test_trust_covers_only_a_provider_that_says_nothing_of_verification(client, provider, settings, claims, admitted):
    settings.UMP_OIDC_TRUST_EMAIL = True
    client.get(visit_provider(client, provider, {"email": ADDRESS, **claims}))
    assert get_user(client).is_authenticated == admitted


def test_a_deactivated_user_stays_out(client, provider, lead):
    lead.is_active = False
    lead.save()
    assert client.get(visit_provider(client, provider, {"email": ADDRESS, "email_verified": True})).url == reverse(
        "login"
    )
    assert "_auth_user_id" not in client.session


def test_the_way_back_works_only_in_the_browser_that_set_out(client, provider):
    back = visit_provider(client, provider, {"email": ADDRESS, "email_verified": True})
    other = Client()
    assert "did not complete" in other.get(back, follow=True).text
    assert get_user(other).is_anonymous


def test_a_refusal_or_a_wrong_issuer_is_explained(client, provider, settings):
    back = visit_provider(client, provider, {}, answer={"action": "deny"})
    assert "did not complete" in client.get(back, follow=True).text
    with oidc_provider_mock.run_server_in_thread() as other:
        settings.UMP_OIDC_ISSUER = f"http://127.0.0.1:{other.server_port}/wrong-path"
        assert "did not complete" in client.get(reverse("oidc_login"), follow=True).text


def test_it_is_absent_unless_configured(client, settings):
    settings.UMP_OIDC_ISSUER = ""
    assert reverse("oidc_login") not in client.get(reverse("login")).text
    assert client.get(reverse("oidc_callback")).status_code == 404
