import json
import logging.config
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from calibration.models import Job
from ump_site import environment
from ump_site.accounts.services import issue_token
from ump_site.monitoring import probes


def broken():
    raise OSError("password=secret")


def test_probes_answer_any_host_over_plain_http(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True
    for path in ("/health/", "/ready/"):
        assert client.get(path, headers={"host": "pod"}).json()["status"] == "ok"
    assert client.get("/accounts/login/").status_code == 301


@pytest.mark.parametrize(("part", "code"), [("database", 503), ("storage", 503), ("broker", 200)])
def test_readiness_names_the_part_that_is_down_and_no_more(db, client, monkeypatch, part, code):
    monkeypatch.setitem(probes.CHECKS, part, broken)
    answer = client.get("/ready/")
    assert (answer.status_code, answer.json()[part]) == (code, False)
    assert "secret" not in answer.text
    assert client.get("/health/").status_code == 200


def test_metrics_give_queue_depth_and_job_times_without_names(administrator):
    now = timezone.now()
    job = {"model_name": "secret-client", "kind": "cycle", "queue": "refit", "created_at": now - timedelta(seconds=50)}
    Job.objects.create(**job)
    for seconds in (2, 20):
        Job.objects.create(**job, status="done", started_at=now - timedelta(seconds=seconds), finished_at=now)
    scraper = {"authorization": f"Bearer {issue_token(administrator, 's', ['metrics'], 30)}", "accept": "text/plain"}
    text = Client().get("/metrics/", headers=scraper).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    found = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert (found["ump_queue_depth", "refit"], found["ump_queue_depth", "quick"]) == (1, 0)
    assert found["ump_queue_oldest_seconds", "refit"] >= 50
    assert found["ump_jobs_total", "cycle", "done"] == 2
    assert [found["ump_job_run_seconds_bucket", limit, "refit"] for limit in ("1", "3", "30")] == [0, 1, 2]
    assert (found["ump_job_run_seconds_sum", "refit"], found["ump_job_wait_seconds_sum", "refit"]) == (22, 78)
    assert "secret-client" not in text


def test_a_request_is_one_json_line_without_the_models_name(client_for, lead, model, caplog, monkeypatch):
    monkeypatch.setenv("UMP_LOG_FORMAT", "json")
    formatter = logging.config.DictConfigurator({}).configure_formatter(environment.log_formatter())
    with caplog.at_level(logging.INFO, "ump.request"):
        client_for(lead).get("/models/brand/members/")
    line = formatter.format(caplog.records[-1])
    assert json.loads(line).items() >= {"route": "/models/<name>/members/", "status": 200, "user": "lead"}.items()
    assert "brand" not in line


def test_error_pages_are_ours_and_keep_the_policy(client_for, lead, monkeypatch):
    browser = client_for(lead)
    browser.raise_request_exception = False
    monkeypatch.setattr("ump_site.accounts.tokens.render", lambda *_: broken())
    pages = {
        "There is no such page": browser.get("/nowhere/"),
        "Only an administrator": browser.get("/users/"),
        "That form has expired": Client(enforce_csrf_checks=True).post("/accounts/login/"),
        "That request was refused": browser.get("/", headers={"host": "elsewhere.example"}),
        "went wrong on our side": browser.get("/accounts/tokens/"),
    }
    assert [page.status_code for page in pages.values()] == [404, 403, 403, 400, 500]
    for says, page in pages.items():
        assert says in page.text
        assert "secret" not in page.text
        assert "default-src 'self'" in page["Content-Security-Policy"]


@pytest.mark.parametrize(("path", "size"), [("/upload/", 10**10), ("/accounts/login/", 10**6)])
def test_an_oversized_form_is_refused_unread(client_for, analyst, path, size):
    assert client_for(analyst).post(path, CONTENT_LENGTH=str(size)).status_code == 413
