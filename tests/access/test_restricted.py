"""To a user who is not a member, the site looks the same with and without a restricted model."""

import re
from datetime import timedelta
from unittest import mock

import pytest
from django.core import mail
from django.test import TestCase, override_settings
from django.utils import timezone

from calibration.models import User
from calibration.services.members import set_members
from reviews import services as reviews
from tests import factories
from tests.access import world as worlds
from tests.access.world import ROUTES, attempt, unpacked

pytestmark = pytest.mark.django_db

SECRET = "confidential"
LATER = timezone.now() + timedelta(hours=2)
SEARCHES = [{"q": SECRET}, {"model": f"{SECRET} model"}, {"name": f"{SECRET} model"}]
# CSRF tokens, and when a workbook was made.
CHANGING = re.compile(rb"\b[a-zA-Z0-9]{64}\b|<dcterms:.*</dcterms:modified>")
# These give the length of the one hash chain, or the metrics, which only administrators read.
OF_THE_WHOLE_STORE = {"verify", "api:head", "evidence_pack", "evidence_zip", "api:evidence_pack", "metrics"}


@pytest.fixture(scope="module")
def outsider(people):
    """With every power that a user can have."""
    return factories.make_user("outsider", "lead")


@mock.patch.object(timezone, "now", lambda: LATER)  # pages tell ages
def everything_seen(user, world):
    client = worlds.signed_in(user)
    addresses = [*world.pages()]
    addresses += [(route, path, search) for route, path, _ in addresses if not ROUTES[route] for search in SEARCHES]
    seen = {}
    for route, path, query in addresses:
        if route != "api:schema":
            response, _ = attempt(client, "get", path, query)
            content = b"".join(part for _, part in unpacked(response.body))
            seen[route, path, str(query)] = response.status_code, CHANGING.sub(b"", content)
    return seen


@pytest.fixture(scope="module")
def story(people, outsider):
    User.objects.filter(pk=outsider.pk).update(is_superuser=True)
    analyst, lead = people["analyst"], people["lead"]
    shared = worlds.build("shared", analyst, lead)
    set_members(shared.model, [], False, lead)  # so that the log's filter lists this action already
    before = everything_seen(outsider, shared)
    hidden = worlds.build(SECRET, analyst, lead)
    set_members(hidden.model, [analyst, lead], True, lead)
    return shared, hidden, before


def test_no_list_count_search_or_export_changes(story, outsider):
    shared, _, before = story
    after = everything_seen(outsider, shared)
    assert {key[0] for key in after if after[key] != before[key]} <= OF_THE_WHOLE_STORE
    assert not [key for key, (_, content) in after.items() if SECRET.encode() in content and SECRET not in key[2]]


def test_members_do_see_it(story, people):
    shared, *_ = story
    seen = everything_seen(people["lead"], shared)
    showing = {key[0] for key, (_, content) in seen.items() if SECRET.encode() in content and key[2] == "{}"}
    assert showing >= {"home", "queue", "log", "api:models", "api:jobs", "api:queue", "api:log", "api:export_log"}


def test_its_own_addresses_answer_as_if_it_did_not_exist(story, outsider, client):
    _, hidden, _ = story
    client.force_login(outsider)
    for route, arguments in ROUTES.items():
        if "name" in arguments or "job" in route.split(":")[-1].split("_") or route == "preview_model":
            own = hidden.path(route)
            # The second reaches for its rows through a model that the outsider does see.
            borrowed = own.replace(SECRET, "shared") if "pk" in arguments else own
            absent = re.sub(r"jobs/\d+", "jobs/0", own.replace(SECRET, "absent"))
            for method in ("get", "post", "put", "patch"):
                answers = [attempt(client, method, path, hidden.query(route))[0] for path in (own, absent, borrowed)]
                assert answers[0].status_code == answers[1].status_code == answers[2].status_code >= 400, (
                    route,
                    method,
                )
                assert CHANGING.sub(b"", answers[0].body) == CHANGING.sub(b"", answers[1].body), (route, method)


def test_only_a_member_can_assign_it_from_the_queue(story, people, outsider):
    _, hidden, _ = story
    form = {"item": hidden.model.versions.get(number=3).pk, "assignee": ""}
    users = (people["lead"], outsider)
    assert [attempt(worlds.signed_in(user), "post", hidden.path("queue"), form)[1] for user in users] == [True, False]


@override_settings(UMP_MAIL_ENABLED=True)
def test_mail_goes_to_members_alone(story, people, outsider):
    _, hidden, _ = story
    with TestCase.captureOnCommitCallbacks(execute=True):
        reviews.revert(hidden.model.versions.get(number=3), people["lead"], "Contaminated.")
        factories.add_test(hidden.model, "another", "search", z=3)
        factories.calibrate(hidden.model, people["analyst"], test_ids=["another"])
    assert {address for message in mail.outbox for address in message.to} == {"analyst@example.com", "lead@example.com"}
