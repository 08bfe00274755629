"""Every URL, by every method, as every kind of caller."""

import pytest
from django.test import Client
from django.urls import reverse

from tests.access import world as worlds
from tests.access.rules import RULES
from tests.access.world import ROUTES, attempt
from ump_site.accounts.services import issue_token

pytestmark = pytest.mark.django_db

WRITE_METHODS = ("post", "put", "patch", "delete")
# For pages that read their form before a service checks the role.
FORMS = {"comment": {"text": "Noted."}, "assign": {"assignee": "lead"}}
OFF_UNLESS_CONFIGURED = {"oidc_login", "oidc_callback"}


@pytest.fixture(scope="module")
def world(people):
    return worlds.build("open", people["analyst"], people["lead"])


def turned_away(response):
    to_sign_in = response.status_code == 302 and response.url.startswith(f"{reverse('login')}?next=")
    return to_sign_in or response.status_code in (401, 403, 405)


@pytest.fixture(scope="module")
def clients(people):
    return {kind: worlds.signed_in(user) for kind, user in people.items()}


def test_every_url_has_a_rule():
    assert len(list(worlds.routes())) == len(ROUTES), "Each URL needs a name of its own."
    assert ROUTES.keys() == RULES.keys(), "Say in tests/access/rules.py who may use each URL."


@pytest.mark.parametrize("route", sorted(RULES.keys() & ROUTES.keys()))
def test_each_caller_gets_what_the_rule_says(route, world, people, clients):
    rule = RULES[route]
    for kind, user in people.items():
        path = world.path(route, user)
        response, wrote = attempt(clients[kind], "get", path, world.query(route))
        assert not wrote
        if kind in rule.read:
            assert response.status_code < 400 or route in OFF_UNLESS_CONFIGURED, (kind, response.body[:300])
        assert turned_away(response) == (kind not in rule.read), (kind, "get")

        let_in = []
        for method in WRITE_METHODS:
            response, wrote = attempt(clients[kind], method, path, FORMS.get(route))
            assert kind in rule.write or not wrote, (kind, method)
            assert response.status_code < 500
            let_in += [method] * (not turned_away(response))
        if kind in rule.write:
            assert let_in, kind
        elif kind not in rule.read or rule.write:
            # A page that only shows may answer another method as it answers GET.
            assert set(let_in) <= ({"put", "patch", "delete"} if kind in rule.read else set()), kind


@pytest.mark.parametrize("route", [route for route in RULES if route.startswith("api:") and RULES[route].write])
def test_a_token_changes_nothing_outside_its_scopes(route, world, people):
    needed = RULES[route].scope
    for scopes in ({needed}, {"read", "write", "review", "metrics"} - {needed}):
        client = Client(headers={"authorization": f"Bearer {issue_token(people['lead'], 'script', [*scopes], 1)}"})
        responses = [attempt(client, method, world.path(route))[0] for method in WRITE_METHODS]
        assert all(map(turned_away, responses)) == (needed not in scopes)


def test_no_change_is_taken_from_another_site(world, people):
    client = Client(enforce_csrf_checks=True)
    client.force_login(people["lead"])
    for route in ROUTES:
        response, wrote = attempt(client, "post", world.path(route))
        assert response.status_code in (403, 415) and not wrote, route
