import pytest

from calibration.services.members import set_members
from reviews import services


@pytest.fixture
def sent(db, django_capture_on_commit_callbacks, mailoutbox):
    def mail_from(act):
        mailoutbox.clear()
        with django_capture_on_commit_callbacks(execute=True):
            act()
        return {address: letter for letter in mailoutbox for address in letter.to}

    return mail_from


def test_leads_who_can_see_the_model_hear_of_a_new_item(sent, model, lead, other_lead, analyst, add_test, calibrate):
    set_members(model, [lead, analyst], True, None)
    add_test(model, "t1", z=3)
    letters = sent(lambda: calibrate(model))
    assert list(letters) == [lead.email]
    assert letters[lead.email].subject == "brand, version 2: waiting for review"
    assert "Confirming would" in letters[lead.email].body
    assert letters[lead.email].body.endswith("/models/brand/versions/2/review/")


def test_a_decision_reaches_the_uploader_and_the_other_leads(sent, flagged, lead, other_lead, analyst, auditor):
    letters = sent(lambda: services.revert(flagged, lead, "A promotion\nran too"))
    assert set(letters) == {other_lead.email, analyst.email}
    assert "A promotion\nran too" in letters[analyst.email].body


def test_an_assignment_reaches_the_assignee(sent, flagged, lead, other_lead):
    assert list(sent(lambda: services.assign(flagged, lead, other_lead))) == [other_lead.email]


def test_nothing_is_sent_unless_mail_is_configured(sent, flagged, lead, settings):
    settings.UMP_MAIL_ENABLED = False
    assert sent(lambda: services.confirm(flagged, lead, "Fine")) == {}
