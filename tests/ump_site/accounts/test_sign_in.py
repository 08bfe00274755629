import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.test import Client, RequestFactory
from django.urls import reverse
from django.utils import timezone

from tests.factories import PASSWORD
from ump_site.accounts.throttling import client_address

NEW_PASSWORD = {"new_password1": "a-long-new-phrase", "new_password2": "a-long-new-phrase"}


def sign_in(user, password, address="127.0.0.1", **fields):
    data = {"username": user.username, "password": password, **fields}
    return Client().post(reverse("login"), data, REMOTE_ADDR=address)


def lock_out(user):
    return [sign_in(user, "wrong").status_code for _ in range(5)]


def reset_link(client, user, mailoutbox):
    user.email = "lead@example.com"
    user.save()
    client.post(reverse("password_reset"), {"email": "LEAD@example.com"}, headers={"host": "localhost"})
    return re.search(r"http\S+", mailoutbox[0].body)[0]


@pytest.mark.parametrize(("wanted", "reached"), [("/users/", "/users/"), ("https://elsewhere.example/", "/")])
def test_signing_in_leads_on_within_the_site_only(lead, wanted, reached):
    assert sign_in(lead, PASSWORD, next=wanted).url == reached


def test_five_failures_pause_that_account_from_that_address(lead, analyst):
    assert lock_out(lead) == [200, 200, 200, 200, 429]
    assert sign_in(lead, PASSWORD).status_code == 429
    assert sign_in(lead, PASSWORD, username=f" {lead.username} ").status_code == 429
    assert sign_in(analyst, PASSWORD).status_code == 302
    assert sign_in(lead, PASSWORD, address="127.0.0.2").status_code == 302


def test_the_pause_ends_and_keeps_no_password(lead):
    lock_out(lead)
    assert "wrong" not in AccessAttempt.objects.get().post_data
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(lead, PASSWORD).status_code == 302


@pytest.mark.parametrize(("proxies", "seen"), [(0, "127.0.0.1"), (1, "192.0.2.2"), (2, "192.0.2.1"), (5, None)])
def test_a_caller_cannot_choose_the_address_that_is_throttled(settings, proxies, seen):
    settings.UMP_PROXY_COUNT = proxies
    request = RequestFactory().get("/", headers={"x-forwarded-for": "made-up, 192.0.2.1, 192.0.2.2"})
    assert client_address(request) == seen


def test_a_reset_link_works_once_and_lifts_the_pause(client, lead, mailoutbox, settings):
    lock_out(lead)
    link = reset_link(client, lead, mailoutbox)
    assert link.startswith(f"{settings.UMP_URL}/")
    client.post(client.get(link).url, NEW_PASSWORD)
    assert sign_in(lead, NEW_PASSWORD["new_password1"]).status_code == 302
    assert "no longer works" in Client().get(link).text


def test_the_reset_form_neither_floods_an_inbox_nor_tells_who_has_an_account(client, lead, mailoutbox):
    reset_link(Client(), lead, mailoutbox)
    pages = [client.post(reverse("password_reset"), {"email": to}, follow=True) for to in (lead.email, "x@example.com")]
    assert len(mailoutbox) == 1
    assert all("a link is on its way" in page.text for page in pages)


def test_changing_the_password_refuses_a_weak_one_and_ends_other_sessions(client_for, lead):
    here, elsewhere = client_for(lead), client_for(lead)
    weak = {"old_password": PASSWORD, "new_password1": "short", "new_password2": "short"}
    assert "too short" in here.post(reverse("password_change"), weak).text
    here.post(reverse("password_change"), {"old_password": PASSWORD, **NEW_PASSWORD})
    assert here.get(reverse("tokens")).status_code == 200
    assert elsewhere.get(reverse("tokens")).status_code == 302
