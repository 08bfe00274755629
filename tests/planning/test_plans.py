"""Planned tests, from locking a design to the review of its result."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from msgspec.structs import replace

from calibration import storage
from calibration.core.errors import InputError
from calibration.core.planning.design import Design
from calibration.services import plans, verification
from calibration.simulation import simulated_test


@pytest.fixture
def design(model):
    """The design of the holdout that `add_test` makes."""
    test = simulated_test(storage.load_state(model.production.state_hash), "t1")
    return Design(
        channel="tv", change=-1, start=test.start, weeks=4, cooldown_days=21, se=2e5, spend=test.arms[0].spend
    )


def test_a_result_that_keeps_to_its_plan_is_published(model, analyst, design, add_test, calibrate):
    plan = plans.save_plan(model, model.production, design, "t1", analyst)
    add_test(model, "t1")

    version = calibrate(model)

    assert version.standing.status == "production"
    assert "PLAN_FOLLOWED" in version.record.cycle.tests[0].notes
    assert plans.progress_of(model, [plan])[0].status == "followed"
    assert verification.verify().intact


@pytest.mark.parametrize("test_id", ["t1", "renamed"])
def test_a_departure_goes_to_review_under_any_id(model, analyst, design, add_test, calibrate, test_id):
    plans.save_plan(model, model.production, design, "t1", analyst)
    add_test(model, test_id, cooldown_days=28)

    version = calibrate(model)

    (reason,) = version.record.reasons
    assert (version.standing.status, reason.code) == ("provisional", "PLAN_DEPARTURE")
    assert "28 days, not 21" in reason.text


def test_checking_twice_adds_one_note_and_leaves_other_tests_alone(model, analyst, design):
    plans.save_plan(model, model.production, design, "t1", analyst)
    later = replace(design, start=design.start + timedelta(weeks=20)).as_test()

    checked = plans.check_against_plans(model, [design.as_test(), later])

    assert [len(test.notes) for test in plans.check_against_plans(model, checked)] == [1, 0]


def test_a_design_is_locked_once_before_its_result_and_not_by_an_auditor(model, analyst, auditor, design, add_test):
    plans.save_plan(model, model.production, design, "t1", analyst)
    add_test(model, "t2")
    for test_id, message in (("t1", "already planned"), ("t2", "too late"), (" ", "needs the id")):
        with pytest.raises(InputError, match=message):
            plans.save_plan(model, model.production, design, test_id, analyst)
    with pytest.raises(PermissionDenied):
        plans.save_plan(model, model.production, design, "t3", auditor)
    assert model.planned_tests.count() == 1


def test_the_page_forecasts_then_locks_and_shows_a_departure(model, analyst, client_for, add_test):
    client, url = client_for(analyst), reverse("plan", args=[model.name])
    typed = {**client.get(url).context["form"].initial, "channel": "tv", "se": 50_000, "test_id": "t1"}

    assert b"Predicted lift" in client.post(url, typed).content
    assert client.post(url, {**typed, "weeks": 0, "lock": ""}).status_code == 400
    assert not model.planned_tests.exists()

    address = client.post(url, {**typed, "lock": ""}).url
    add_test(model, "t1")
    assert b"changed spend by -100%, not -30%" in client.get(address).content
    assert b"Departs from the design" in client.get(url).content


def test_the_api_and_the_command_give_one_forecast(model, analyst, client_for, ump):
    client = client_for(analyst)
    design = {"channel": "tv", "change": -0.3, "start": "2027-03-01", "weeks": 6, "se": 50_000}
    options = ["--channel", "tv", "--cut", "30%", "--start", "2027-03-01", "--weeks", "6", "--se", "50000"]

    def post(name, **body):
        return client.post(reverse(f"api:{name}", args=[model.name]), body, content_type="application/json")

    expected = post("forecasts", design=design).json()
    assert ump("plan_test", model.name, *options, "--lock", "by command") == expected
    assert post("plans", design=design, test_id="by API").json()["forecast"] == expected
    assert post("plans", design={**design, "se": 0}, test_id="bad").status_code == 400
    listed = client.get(reverse("api:plans", args=[model.name])).json()["results"]
    assert [(plan["test_id"], plan["status"]) for plan in listed] == [("by API", "awaited"), ("by command", "awaited")]
