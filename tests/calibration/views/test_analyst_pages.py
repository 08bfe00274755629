from datetime import date

import pytest
from django.urls import reverse

from calibration.models import Job, LogEntry, MarketingModel
from calibration.services import jobs
from tests import factories

HTMX = {"HX-Request": "true"}
CALIBRATE = "/models/brand/calibrate/"


@pytest.fixture
def desk(client_for, analyst):
    return client_for(analyst)


def test_the_first_run_page_leads_to_the_first_upload(desk):
    assert reverse("upload_model").encode() in desk.get(reverse("home")).content


def test_the_list_counts_what_waits(desk, flagged, model, add_test):
    add_test(model, "a"), add_test(model, "b")
    (row,) = desk.get(reverse("home")).context["page"].rows
    assert (row.in_review, row.waiting) == (1, 2)


def test_evidence_is_recent_old_or_missing(desk, model, add_test, calibrate):
    early, late = add_test(model, "a", "tv"), add_test(model, "b", "search", week=40)
    calibrate(model)
    days = (date.today() - late.experiment.end).days + 30
    MarketingModel.objects.update(policy_json=f'{{"evidence_fresh_days": {days}}}')
    rows = desk.get(reverse("model", args=["brand"])).context["channels"]
    assert {row["name"]: (row["evidence"], row["tested"]) for row in rows} == {
        "tv": ("old", early.experiment.end),
        "search": ("recent", late.experiment.end),
        "social": ("missing", None),
    }


def test_a_dry_run_gives_z_and_route_and_stores_nothing(desk, model, add_test):
    add_test(model, "t1", z=3)
    stored = Job.objects.count(), LogEntry.objects.count()
    page = desk.post(CALIBRATE, {"test": "t1", "procedure": "BH", "dry_run": "1"}, headers=HTMX).content.decode()
    assert all(part in page for part in ("1 test would be flagged", "3.00", "Reweight the draws (R4)"))
    assert (Job.objects.count(), LogEntry.objects.count()) == stored


def test_unticking_every_test_does_not_run_them_all(desk, model, add_test):
    add_test(model, "t1")
    assert b"Choose at least one test" in desk.post(CALIBRATE, {"procedure": "BH"}).content


@pytest.fixture
def job_page(desk, model, add_test):
    add_test(model, "t1")
    return desk.post(CALIBRATE, {"test": "t1", "procedure": "BH"}).url


def test_progress_leads_on_to_the_version(desk, job_page, run_jobs):
    assert b"Waiting for a worker" in desk.get(job_page, headers=HTMX).content
    run_jobs()
    assert desk.get(job_page, headers=HTMX)["HX-Redirect"] == reverse("version", args=["brand", 2])


def test_progress_brings_the_headings_status_up_to_date(desk, job_page):
    jobs.claim(Job.objects.last().pk)
    assert 'hx-swap-oob="true"><span class="badge info">Running' in desk.get(job_page, headers=HTMX).text


def test_a_list_that_is_cut_short_says_so(desk, model, add_test, calibrate, monkeypatch):
    monkeypatch.setattr("calibration.views.cycles.TESTS_OFFERED", 1)
    monkeypatch.setattr("calibration.views.test_library.HOLDERS_NAMED", 1)
    first, _ = add_test(model, "a"), add_test(model, "b", "search")
    assert "More are waiting" in desk.get(CALIBRATE).text
    calibrate(model, test_ids=["a"])
    assert "More are waiting" not in desk.get(CALIBRATE).text
    calibrate(model)
    assert ">3</a> and earlier ones." in desk.get(reverse("test", args=["brand", first.pk])).text


def test_a_search_of_the_library_keeps_to_its_model(desk, model, add_test):
    add_test(model, "Été"), add_test(model, "winter"), add_test(factories.make_model("other"), "été-2")
    found = desk.get(reverse("tests", args=["brand"]), {"q": "été"}).context["tests"]
    assert [each["row"].test_id for each in found] == ["Été"]


def test_both_ends_of_an_interval_are_suggested_under_headings_that_start_with_its_level(desk, model):
    sheet = "Name,Platform,Lift,90% CI low,90% CI high\nt1,tv,500,300,700"
    chosen = desk.post(reverse("upload_tests", args=["brand"]), {"text": sheet}).context["reading"].columns
    assert (chosen["ci_low"], chosen["ci_high"]) == ("90% CI low", "90% CI high")


def test_a_model_is_found_by_its_accented_name_in_any_case(desk, model):
    factories.make_model("Équipements")
    assert [row.name for row in desk.get(reverse("home"), {"q": "équip"}).context["page"].rows] == ["Équipements"]


def test_a_cancelled_job_can_be_run_again(desk, job_page):
    assert b"Cancelled by analyst" in desk.post(f"{job_page}cancel/", follow=True).content
    assert b"Waiting for a worker" in desk.post(f"{job_page}retry/", follow=True).content


def test_a_failure_says_what_to_do_next(desk, job_page):
    jobs.fail(jobs.claim(Job.objects.last().pk), "The disk is full.", "Free some space.")
    assert b"Free some space." in desk.get(job_page).content
    assert job_page.encode() in desk.get(reverse("model", args=["brand"])).content
