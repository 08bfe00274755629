from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from calibration.models import LogEntry, User
from ump_site.accounts.services import issue_token


def can_sign_in(username, password):
    return Client().post(reverse("login"), {"username": username, "password": password}).status_code == 302


def test_a_new_user_gets_a_password_that_is_shown_once(client_for, administrator):
    page = client_for(administrator).post(reverse("users"), {"username": "planner", "role": "analyst"})
    password = page.context["sign_in"].password
    assert password in page.text
    assert can_sign_in("planner", password)
    assert LogEntry.objects.get().text == "Added the user planner: analyst."


def test_with_single_sign_on_a_new_user_has_no_password(client_for, administrator, settings):
    settings.UMP_OIDC_ISSUER = "https://provider.example"
    client_for(administrator).post(reverse("users"), {"username": "planner", "role": "lead", "email": "p@example.com"})
    assert not User.objects.get(username="planner").has_usable_password()


def test_names_and_addresses_are_unique_in_any_case(client_for, administrator, lead):
    User.objects.filter(pk=lead.pk).update(email="lead@example.com")
    twin = {"username": lead.username.upper(), "email": "LEAD@example.com", "role": "lead"}
    assert set(client_for(administrator).post(reverse("users"), twin).context["form"].errors) == {"username", "email"}


def test_deactivation_ends_sessions_and_tokens_for_good(client_for, administrator, lead):
    browser, session = client_for(administrator), client_for(lead)
    issue_token(lead, "script", ["read"], 30)
    browser.post(reverse("user", args=[lead.pk]), {"role": "lead"})
    browser.post(reverse("user", args=[lead.pk]), {"role": "auditor", "is_active": "on"})
    assert session.get(reverse("tokens")).status_code == 302
    assert lead.tokens.get().revoked
    assert [entry.text.partition(": ")[2] for entry in LogEntry.objects.all()] == ["lead, deactivated.", "auditor."]


def test_an_administrator_cannot_lock_themselves_out(client_for, administrator):
    client_for(administrator).post(reverse("user", args=[administrator.pk]), {"role": "analyst"})
    administrator.refresh_from_db()
    assert (administrator.role, administrator.is_superuser, administrator.is_active) == ("analyst", True, True)


def test_issuing_a_password_is_on_the_record(client_for, administrator, lead):
    page = client_for(administrator).post(reverse("user_password", args=[lead.pk]))
    assert can_sign_in(lead.username, page.context["sign_in"].password)
    assert LogEntry.objects.get().actor == administrator.username


def test_a_lead_restricts_a_model_but_cannot_shut_themselves_out(client_for, lead, analyst, auditor, model):
    url, browser = reverse("members", args=[model.name]), client_for(lead)
    assert "Keep yourself" in browser.post(url, {"restricted": "on", "members": [analyst.pk]}).text
    browser.post(url, {"restricted": "on", "members": [analyst.pk, lead.pk]})
    assert [client_for(user).get(url).status_code for user in (lead, analyst, auditor)] == [200, 200, 404]
    browser.post(url, {})
    assert client_for(auditor).get(url).status_code == 200


def test_an_analyst_alone_on_a_model_can_let_a_lead_in(client_for, lead, analyst, model):
    call_command("set_members", model.name, "--only", analyst.username)
    url, both = reverse("members", args=[model.name]), {"restricted": "on", "members": [analyst.pk, lead.pk]}
    assert client_for(analyst).post(url, both).status_code == 302
    assert client_for(analyst).post(url, {}).status_code == 403
    assert client_for(lead).get(url).status_code == 200
