import pytest
from django.contrib.auth.models import AnonymousUser
from django.http import Http404

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.services import imports, members
from reviews import services
from tests import factories


def test_a_restricted_model_shows_to_its_members_alone(model, flagged, lead, other_lead):
    services.assign(flagged, lead, other_lead)
    members.set_members(model, [lead], True, lead)

    def seen_by(user):
        lists = (access.visible_models, access.visible_jobs, access.visible_log, selectors.review_queue)
        return [rows(user).exists() for rows in lists]

    assert seen_by(lead) == [True] * 4
    assert seen_by(other_lead) == [False] * 4
    assert list(access.viewers(model)) == [lead]
    assert selectors.review_queue(lead).get().assignee is None
    with pytest.raises(Http404):
        access.get_version(other_lead, "brand", 2)
    with pytest.raises(Http404):
        services.confirm(selectors.version_numbered(model, 2), other_lead, "Fine.")
    with pytest.raises(InputError, match="cannot be used"):
        imports.check_name("BRAND", other_lead)


def test_a_new_model_can_be_restricted_from_its_first_moment(analyst, lead, other_lead):
    factories.import_model(user=analyst, members=[lead])
    assert set(access.viewers(access.get_model(analyst, "brand"))) == {analyst, lead}
    assert not access.visible_log(other_lead).exists()


def test_an_import_queued_before_a_restriction_cannot_refresh_the_model(model, analyst, lead, run_jobs):
    job = imports.request_import("brand", factories.small_model(1), user=analyst)
    members.set_members(model, [lead], True, lead)
    run_jobs()
    job.refresh_from_db()
    assert (job.status, model.versions.count()) == ("failed", 1)


def test_nobody_sees_anything_without_signing_in(model):
    assert not access.visible_models(AnonymousUser()).exists()
