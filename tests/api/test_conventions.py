import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.throttling import UserRateThrottle

from calibration.api import lift_tests, wire
from calibration.services import log
from reviews.audit import entries


def test_pages_neither_skip_nor_repeat_while_the_list_grows(api, auditor):
    for number in range(7):
        log.append("noted", str(number))
    client, address, seen = api(auditor), "/api/v1/log/?action=noted&limit=3", []
    while address:
        page = client.get(address).json()
        seen += [entry["text"] for entry in page["results"]]
        address = page["next"]
        log.append("noted", "later")
    assert seen == list("6543210")


@pytest.mark.parametrize(
    "address", ["models/", "jobs/", "queue/", "log/", *(f"models/brand/{x}/" for x in ("versions", "tests", "lineage"))]
)
def test_a_list_takes_the_same_few_queries_for_any_number_of_rows(
    address, api, lead, flagged, django_assert_max_num_queries
):
    client = api(lead)
    with django_assert_max_num_queries(5):
        assert client.call("get", address)["results"]


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("log/?acter=lead", 400, "Did you mean 'actor'"),
        ("log/?actor=a&actor=b", 400, "more than once"),
        ("log/?text=%00", 400, "NUL"),
        ("log/?limit=201", 400, "200"),
        ("log/?since=yesterday", 400, "since"),
        ("models/a%00b/production/", 404, "nothing"),
        (f"jobs/{10**30}/", 404, "nothing"),
        ("no/such/address/", 404, "nothing"),
    ],
)
def test_every_refusal_has_one_shape(address, status, said, api, lead):
    refusal = api(lead).call("get", address, status=status)
    assert said in refusal["message"]
    assert refusal["problems"] == [{"message": refusal["message"], "file": "", "row": None, "column": ""}]


@pytest.mark.parametrize(
    ("body", "media_type", "status"),
    [
        (b"{", "application/json", 400),
        (b'{"head": "\\ud800"}', "application/json", 400),
        (b'{"haed": ""}', "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b" " * (wire.MAX_JSON_BYTES + 1), "application/json", 413),
        (b"head=abc", "application/x-www-form-urlencoded", 415),
    ],
    ids=["cut short", "lone surrogate", "unknown field", "deep", "large", "form"],
)
def test_a_body_that_cannot_be_read_starts_nothing(body, media_type, status, api, lead):
    client = api(lead)
    assert client.post("/api/v1/verifications/", body, content_type=media_type).status_code == status
    assert client.call("get", "jobs/")["results"] == []


def test_an_upload_past_the_limit_is_refused(api, analyst, model, monkeypatch):
    monkeypatch.setattr(lift_tests.Tests, "largest_upload", 1000)
    form = {"file": SimpleUploadedFile("tests.csv", b"x" * 1000)}
    assert api(analyst).call("post", "models/brand/tests/", form, 413)["code"] == "too_large"


def test_the_rate_limit_is_for_each_user_and_says_when_to_return(api, lead, auditor, monkeypatch):
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "2/minute"})
    client = api(lead)
    responses = [client.get("/api/v1/me/") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1]["Retry-After"]) <= 60
    assert api(auditor).call("get", "me/") == {"username": "auditor", "role": "auditor"}


def test_a_patch_changes_only_what_it_names(api, lead, model):
    client = api(lead)
    client.call("patch", "models/brand/policy/", {"z_limit": 2.5, "reason": "Fewer false flags"})
    policy = client.call("patch", "models/brand/policy/", {"overlap": "joint", "reason": "We have controls"})
    assert (policy["z_limit"], policy["overlap"]) == (2.5, "joint")
    client.call("patch", "models/brand/policy/", {"robust_weight": 1, "reason": "Too far"}, 400)

    alias = {"kind": "channel", "name": "Television", "target": "tv"}
    client.call("post", "models/brand/registry/aliases/", {"alias": alias, "reason": "The agency's name"})
    registry = client.call("patch", "models/brand/registry/", {"geo_shares": {"North": 0.2}, "reason": "Census"})
    assert (registry["aliases"], registry["geo_shares"]) == ([alias], {"North": 0.2})


def test_a_post_without_the_last_slash_is_sent_on_as_a_post(api, lead):
    assert api(lead).post("/api/v1/verifications").status_code == 308


def test_following_next_searches_the_whole_log(api, auditor, monkeypatch):
    monkeypatch.setattr(entries, "SEARCHED_AT_ONCE", 3)
    written = [log.append("noted", "Wanted" if number in (0, 1, 2, 9) else "Other") for number in range(10)]
    client, address, seen = api(auditor), "/api/v1/log/?text=wanted&limit=2", []
    while address:
        page = client.get(address).json()
        seen, address = seen + [entry["sequence"] for entry in page["results"]], page["next"]
    assert seen == [entry.sequence for entry in reversed(written) if entry.text == "Wanted"]
