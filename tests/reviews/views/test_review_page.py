import html

import numpy as np
import pytest
from django.urls import reverse

from calibration import storage
from calibration.core.mmm.model import Outcome, ReportedChannel, ReportedModel
from calibration.core.state import Imported
from calibration.simulation import simulated_model
from reviews import services
from reviews.forms import PercentField
from reviews.models import Decision
from tests import factories
from tests.core.worlds import lift_test


def address(view, version):
    return reverse(view, args=[version.model.name, version.number])


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(response.content.decode()).split())


def production(model):
    model.refresh_from_db()
    return model.production.number


@pytest.fixture
def desk(client_for, lead):
    return client_for(lead)


def test_it_opens_with_the_finding_and_what_confirming_would_change_and_reads_no_draws(desk, flagged, monkeypatch):
    monkeypatch.delattr(storage, "default_storage")
    page = text_of(desk.get(address("review", flagged)))
    before, after = (version.summary.channels["tv"].roas.mean for version in (flagged.parent, flagged))
    assert "The test t1 found that tv brought in " in page
    assert f"Confirming would move the ROAS of tv from {before:.2f} to {after:.2f}" in page
    assert "nearly as it is" not in page


def test_a_test_with_almost_no_weight_is_said_to_be_ignored_and_full_weight_is_offered(
    desk, model, add_test, calibrate
):
    add_test(model, "far", z=-4.5, precision=5)
    version = calibrate(model)
    assert "Confirming keeps the model nearly as it is" in text_of(desk.get(address("review", version)))
    revision = desk.post(address("revise", version), {"believe": "1", "reason": "half typed"})
    assert revision.context["adjustments"][0]["weight"].value() == "full"
    assert "half typed</textarea>" in text_of(revision)


def test_only_a_lead_is_offered_the_decision(client_for, flagged, analyst, auditor):
    for user in (analyst, auditor):
        client = client_for(user)
        assert "Your decision" not in text_of(client.get(address("review", flagged)))
        assert client.post(address("decide", flagged), {"action": "confirm", "reason": "x"}).status_code == 403


@pytest.mark.parametrize("posted", [{}, {"action": "revert", "rejected": "no-such-test"}])
def test_a_typed_reason_survives_a_refusal(desk, flagged, posted):
    page = text_of(desk.post(address("decide", flagged), {"reason": "Checked with the agency", **posted}))
    assert "Your decision was not recorded" in page
    assert "Checked with the agency</textarea>" in page
    assert not Decision.objects.exists()


def test_a_decision_needs_a_reason(desk, flagged):
    assert "Give a reason" in text_of(desk.post(address("decide", flagged), {"action": "confirm", "reason": " "}))
    assert production(flagged.model) == 1


@pytest.mark.parametrize(
    ("view", "posted"),
    [
        ("decide", {"action": "confirm", "seen": "provisional"}),
        ("decide", {"action": "revert", "seen": "provisional"}),
        ("revise", {"run": "1"}),
        ("revise", {"action": "revise"}),
    ],
)
def test_the_slower_of_two_leads_is_told_what_happened_and_keeps_their_words(desk, flagged, other_lead, view, posted):
    services.confirm(flagged, other_lead, "Looks sound")
    page = text_of(desk.post(address(view, flagged), {"reason": "My own view", **posted}))
    assert "already confirmed by second-lead" in page
    assert "My own view</textarea>" in page
    assert (production(flagged.model), Decision.objects.count()) == (2, 1)


def test_a_stale_confirmation_is_announced_and_followed_as_a_job(desk, flagged, model, add_test, calibrate):
    add_test(model, "quiet", "search")
    calibrate(model)
    assert "Production has moved to version 3" in text_of(desk.get(address("review", flagged)))
    response = desk.post(address("decide", flagged), {"action": "confirm", "reason": "Fine"})
    assert response.url == reverse("job", args=[Decision.objects.get().job_id])


def test_ticks_are_kept_test_by_test(desk, model, add_test, calibrate):
    add_test(model, "a", z=-3.5), add_test(model, "b", "search", z=3.5)
    version = calibrate(model)
    desk.post(address("tick", version), {"test": "a", "key": ["estimand", "spillover"]})
    assert "3 of 8 ticked" in text_of(desk.post(address("tick", version), {"test": "b", "key": ["carryover"]}))
    assert desk.get(address("review", version), {"test": "a"}).context["ticked"] == {"estimand", "spillover"}


def test_a_comment_stays_with_the_version_as_text(desk, flagged):
    page = desk.post(address("comment", flagged), {"text": "<b>Was there a promotion?</b>"}, follow=True)
    assert b"&lt;b&gt;Was there a promotion?&lt;/b&gt;" in page.content


def test_a_preview_stores_nothing_and_agrees_with_the_run(desk, flagged, run_jobs):
    change = {"shown": "t1", "test0-weight": "full", "test0-se_widening": "1.5"}
    preview = desk.post(address("revise", flagged), change, headers={"HX-Request": "true"})
    assert not Decision.objects.exists()
    desk.post(address("revise", flagged), {**change, "run": "1", "reason": "The test was clean"})
    run_jobs()
    revised = Decision.objects.get().job.version
    adjustment = revised.record.cycle.options.adjustment("t1")
    assert (adjustment.full_weight, adjustment.se_widening) == (True, 1.5)
    assert f"to {revised.summary.channels['tv'].roas.mean:.2f} (" in text_of(preview)


def test_a_revision_shows_what_was_changed_by_whom_and_why(desk, flagged, run_jobs):
    change = {"shown": "t1", "test0-weight": "full", "test0-se_widening": "1.5", "test0-route": "R4"}
    desk.post(address("revise", flagged), {**change, "run": "1", "reason": "The test was clean"})
    run_jobs()
    page = text_of(desk.get(address("review", Decision.objects.get().job.version)))
    assert "Full weight: Yes; Error widened by: 1.5; Route: Reweight the draws (R4)" in page
    assert "lead, revising version 2:</span> The test was clean" in page


def test_a_share_is_typed_and_shown_as_a_percentage():
    assert (PercentField().clean("7"), PercentField().prepare_value(0.07)) == (0.07, "7")


def test_a_mistyped_channel_in_a_revision_gets_its_near_match(desk, flagged):
    change = {"shown": "t1", "test0-weight": "usual", "test0-se_widening": "1", "test0-channels": "serch"}
    page = text_of(desk.post(address("revise", flagged), {**change, "run": "1", "reason": "Wrong channel"}))
    assert "Did you mean 'search'?" in page
    assert "Wrong channel</textarea>" in page


def test_a_refresh_shows_each_channels_change(desk, model):
    refresh = factories.import_model(model.name, simulated_model(weeks=60, channels=4, seed=1))
    page = desk.get(address("version", refresh))
    assert "Confirming would add video" in text_of(page)
    assert {row.name: row.change is None for row in page.context["channels"].rows} == {
        "tv": False,
        "search": False,
        "social": False,
        "video": True,
    }


def test_a_test_that_contradicts_a_vendors_table_leads_and_is_not_said_to_agree(desk, calibrate):
    spend = np.linspace(0, 200, 5)
    curves = ReportedModel(
        Outcome("revenue"), "USD", (ReportedChannel("tv", curve_spend=spend, curve_response=2 * spend),), 7
    )
    vendor = factories.make_model("vendor", Imported(curves, None, "a vendor"))
    factories.store_test(vendor, lift_test(790, 50, spend=400, test_id="near"))
    factories.store_test(vendor, lift_test(300, 50, 70, spend=400, test_id="far"))
    assert "Of 2 tests, 1 contradicts the model’s table. The test far found" in text_of(
        desk.get(address("version", calibrate(vendor)))
    )
    assert "does not say what each channel spends today" in text_of(desk.get(reverse("model", args=["vendor"])))


def test_a_test_that_was_set_aside_is_not_said_to_agree(desk, model, add_test, calibrate):
    add_test(model, "sound"), add_test(model, "report", "search", z=5, design="attribution")
    page = text_of(desk.get(address("version", calibrate(model))))
    assert "Of 2 tests, none conflicts with the model and 1 could not be checked." in page


def test_the_only_lead_is_told_how_to_get_their_own_test_confirmed(desk, lead, model, add_test, calibrate):
    add_test(model, "mine", z=-3, user=lead)
    page = address("review", calibrate(model))
    assert "policy/#id_allow_own_tests" in text_of(desk.get(page))
    assert 'id="id_allow_own_tests"' in text_of(desk.get(reverse("policy", args=["brand"])))
    factories.make_user("colleague", "lead")
    assert "There is none yet" not in text_of(desk.get(page))
