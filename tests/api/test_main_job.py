import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from calibration import storage
from calibration.formats.tests.writing import write_tests
from calibration.models import LiftTest, Version
from calibration.simulation import simulated_test

HEADER = "test_id,channel,design,quantity,estimate,se,start,end,spend\n"
ROW = "t1,tv,geo_randomized,ROAS,1.9,0.6,2030-01-07,2030-02-03,700000\n"


def sheet(text, name="tests.csv"):
    return SimpleUploadedFile(name, text if isinstance(text, bytes) else text.encode())


def test_from_uploads_to_a_published_version_and_back(api, analyst, lead, model, run_jobs):
    uploader, reviewer = api(analyst), api(lead)
    bundle = uploader.call("get", "models/brand/versions/1/export/")
    preview = uploader.call("post", "model-preview/", {"file": sheet(bundle, "model.zip")})
    assert preview["facts"]["channels"] == ["tv", "search", "social"]
    job = uploader.call("post", "models/", {"file": sheet(bundle, "model.zip"), "name": "copy"}, 202)
    run_jobs()
    assert uploader.call("get", f"jobs/{job['id']}/")["version"] == 1

    conflicting = simulated_test(storage.load_state(model.production.state_hash), "t1", z=-2.3, precision=0.6)
    uploader.call("post", "models/copy/tests/", {"file": sheet(write_tests("csv", [(conflicting, "")]))})
    tried = uploader.call("post", "models/copy/dry-run/")
    assert tried["tests"][0]["z"] == pytest.approx(-2.3, abs=0.05)
    assert uploader.call("post", "models/copy/cycles/", status=202)["status"] == "queued"
    run_jobs()
    (item,) = reviewer.call("get", "queue/")["results"]
    assert (item["model"], item["version"], item["reasons"][0]["code"]) == ("copy", 2, "G-CAL-01")
    assert reviewer.call("get", "models/copy/versions/2/record/")["tests"][0]["flagged"]

    options = {"adjustments": {"t1": {"full_weight": True}}}
    previewed = reviewer.call("post", "models/copy/versions/2/revise/preview/", {"options": options})
    reviewer.call("post", "models/copy/versions/2/revise/", {"options": options, "reason": "Sound design"}, 201)
    run_jobs()
    assert reviewer.call("get", "models/copy/production/")["version"] == 1
    reviewer.call("post", "models/copy/versions/3/confirm/", {"reason": "As previewed"}, 201)
    production = reviewer.call("get", "models/copy/production/")
    assert (production["version"], production["absorbed_tests"]) == (3, ["t1"])
    assert production["channels"]["tv"]["roas"] == pytest.approx(previewed["channels_after"]["tv"]["roas"])

    reviewer.call("post", "models/copy/versions/3/revert/", {"reason": "Bad data", "roll_back": True}, 201)
    assert reviewer.call("get", "models/copy/production/")["version"] == 1
    lineage = reviewer.call("get", "models/copy/lineage/")["results"]
    assert [[made["action"] for made in step["decisions"]] for step in lineage] == [
        ["confirm", "revert"],
        ["revise"],
        [],
    ]
    job = reviewer.call("post", "verifications/", {"head": reviewer.call("get", "log/head/")["hash"]}, 202)
    run_jobs()
    assert reviewer.call("get", f"jobs/{job['id']}/")["report"]["intact"]
    pack = zipfile.ZipFile(io.BytesIO(reviewer.call("get", "models/copy/versions/3/evidence/")))
    assert "Sound design" in pack.read("report.html").decode()


def test_the_etag_holds_until_production_moves(api, lead, flagged, django_assert_num_queries):
    client, address = api(lead), "/api/v1/models/brand/production/"
    etag = client.get(address)["ETag"]
    with django_assert_num_queries(2):  # the token, and the pointer
        unchanged = client.get(address, HTTP_IF_NONE_MATCH=etag)
    assert (unchanged.status_code, unchanged.content, unchanged["ETag"]) == (304, b"", etag)

    client.call("post", "models/brand/versions/2/confirm/", {"reason": "Agreed"}, 201)
    moved = client.get(address, HTTP_IF_NONE_MATCH=etag)
    assert moved.json() == client.call("get", "models/brand/versions/2/")

    client.call("post", "models/brand/versions/2/revert/", {"reason": "Undo", "roll_back": True}, 201)
    assert client.get(address, HTTP_IF_NONE_MATCH=moved["ETag"]).json()["version"] == 1


def test_a_late_decision_is_a_conflict_and_never_rolls_production_back(api, lead, other_lead, flagged):
    api(lead).call("post", "models/brand/versions/2/confirm/", {"reason": "Agreed"}, 201)
    late = api(other_lead)
    refusal = late.call("post", "models/brand/versions/2/confirm/", {"reason": "Me too"}, 409)
    assert refusal["code"] == "conflict" and "confirmed by lead" in refusal["message"]
    late.call("post", "models/brand/versions/2/revert/", {"reason": "No"}, 409)
    assert late.call("get", "models/brand/production/")["version"] == 2


def test_a_bad_sheet_names_file_row_and_column_and_stores_nothing(api, analyst, model):
    text = HEADER + ROW + ROW.replace("t1,tv", "t2,serch")
    refusal = api(analyst).call("post", "models/brand/tests/", {"file": sheet(text, "q3.csv")}, 400)
    (problem,) = refusal["problems"]
    assert (problem["file"], problem["row"], problem["column"]) == ("q3.csv", 3, "channel")
    assert "search" in problem["message"] and not LiftTest.objects.exists()


def test_a_preview_asks_for_what_the_file_lacks(api, analyst, model):
    client, text = api(analyst), HEADER.replace("design,", "") + ROW.replace("geo_randomized,", "")
    assert (
        "design" in client.call("post", "models/brand/tests/preview/", {"file": sheet(text)})["problems"][0]["message"]
    )
    answered = client.call("post", "models/brand/tests/preview/", {"file": sheet(text), "set": ["design=pre_post"]})
    assert not answered["problems"] and answered["tests"][0]["test"]["design"] == "pre_post"
    assert not LiftTest.objects.exists()


def test_a_test_is_corrected_withdrawn_and_exported(api, analyst, model):
    client = api(analyst)
    (first,) = client.call("post", "models/brand/tests/", {"file": sheet(HEADER + ROW)})["tests"]
    assert client.call("post", "models/brand/tests/", {"file": sheet(HEADER + ROW)})["tests"][0]["novelty"] == "same"
    change = {"reason": "Typo", "changes": {"estimate": 2.4}}
    corrected = client.call("post", f"models/brand/tests/{first['id']}/correct/", change, 201)
    assert corrected["replaces"] == first["id"]
    prior = client.call("get", "models/brand/prior/", {"channel": "tv"})
    assert (prior["roi_mean"], prior["roi_sd"]) == pytest.approx((2.4, 0.6))
    assert b"2.4" in client.call("get", "models/brand/tests/export/")
    client.call("post", f"models/brand/tests/{corrected['id']}/withdraw/", {"reason": "Contaminated"})
    assert [test["status"] for test in client.call("get", "models/brand/tests/")["results"]] == [
        "withdrawn",
        "corrected",
    ]


def test_a_cancelled_job_makes_no_version_until_it_is_run_again(api, analyst, model, add_test, run_jobs):
    add_test(model, "t1")
    client = api(analyst)
    job = client.call("post", "models/brand/cycles/", status=202)
    assert client.call("post", f"jobs/{job['id']}/cancel/")["status"] == "cancelled"
    run_jobs()
    assert Version.objects.count() == 1
    client.call("post", f"jobs/{job['id']}/retry/", status=202)
    run_jobs()
    assert client.call("get", "jobs/", {"status": "done", "model": "brand"})["results"][0]["version"] == 2


def test_a_token_that_cannot_decide_cannot_cancel_a_decision(api, lead, flagged):
    decision = api(lead).call(
        "post", "models/brand/versions/2/revise/", {"options": {"route": "R6"}, "reason": "x"}, 201
    )
    api(lead, ["read", "write"]).call("post", f"jobs/{decision['job']['id']}/cancel/", status=403)


def test_a_review_is_assigned_ticked_and_discussed(api, lead, other_lead, flagged):
    client, version = api(lead), "models/brand/versions/2"
    client.call("put", f"{version}/assignee/", {"assignee": "second-lead"})
    client.call("put", f"{version}/assignee/", {"assignee": "analyst"}, 400)
    assert len(client.call("get", "queue/", {"assignee": "second-lead"})["results"]) == 1
    ticked = {"ticked": [{"test_id": "t1", "key": "carryover"}]}
    client.call("put", f"{version}/checklist/", ticked)
    assert client.call("get", f"{version}/checklist/") == ticked
    client.call("post", f"{version}/comments/", {"text": "Asked the agency."}, 201)
    assert client.call("get", f"{version}/comments/")["results"][0]["text"] == "Asked the agency."


def test_a_model_can_be_restricted_from_its_upload_on_but_not_by_a_refresh(api, analyst, lead, model, run_jobs):
    client = api(analyst)
    bundle = client.call("get", "models/brand/versions/1/export/")
    client.call("post", "models/", {"file": sheet(bundle, "m.zip"), "name": "brand", "restricted": "true"}, 400)
    client.call("post", "models/", {"file": sheet(bundle, "m.zip"), "name": "client", "restricted": "true"}, 202)
    run_jobs()
    assert client.call("get", "models/client/production/")["version"] == 1
    api(lead).call("get", "models/client/production/", status=404)
    assert {job["model"] for job in api(lead).call("get", "jobs/")["results"]} == {"brand"}
