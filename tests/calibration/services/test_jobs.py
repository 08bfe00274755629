import threading
import time
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.utils import timezone

from calibration.core.errors import InputError
from calibration.models import Job, LogEntry, Record
from calibration.services import computing, cycles, jobs, log, runner, test_results
from calibration.services.verification import verify
from reviews import services
from tests import factories


@pytest.fixture
def job(model, add_test, analyst):
    add_test(model, "t1")
    return cycles.request_cycle(model, user=analyst)


@pytest.fixture
def woken(monkeypatch):
    sent = []
    monkeypatch.setattr("ump_site.celery.app.send_task", lambda name, args, queue: sent.append((*args, queue)))
    return sent


@pytest.fixture
def while_computing(monkeypatch):
    """Have something happen once, between a job's claim and its commit."""

    def arrange(event):
        compute = computing.compute

        def interrupted(recipe, run):
            monkeypatch.setattr(computing, "compute", compute)
            event(run)
            return compute(recipe, run)

        monkeypatch.setattr(computing, "compute", interrupted)

    return arrange


def expire(job):
    Job.objects.filter(pk=job.pk).update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    jobs.sweep()


def ending(job):
    job.refresh_from_db()
    return job.status, job.model.versions.count()


def test_a_message_delivered_twice_makes_one_version(job):
    assert [runner.run(job.pk), runner.run(job.pk)] == [True, False]
    assert ending(job) == ("done", 2)


def test_a_request_made_twice_is_one_job(job, model, analyst):
    assert cycles.request_cycle(model, user=analyst) == job


def test_one_job_at_a_time_for_each_model(job, model, add_test, woken, django_capture_on_commit_callbacks):
    add_test(model, "t2")
    second = cycles.request_cycle(model, user=None)
    other = factories.make_model("other")
    add_test(other, "t1")
    running = jobs.claim(job.pk)
    assert jobs.claim(second.pk) is None
    assert jobs.claim(cycles.request_cycle(other, user=None).pk)
    with django_capture_on_commit_callbacks(execute=True):
        jobs.fail(running, "Failed.", "")
    assert woken == [(second.pk, "quick")]


def test_a_queued_cycle_passes_over_tests_that_an_earlier_one_took(job, model, add_test, run_jobs):
    add_test(model, "t2", "search")
    second = cycles.request_cycle(model, user=None)
    run_jobs()
    second.refresh_from_db()
    assert [test.test_id for test in second.version.record.cycle.tests] == ["t2"]
    assert second.version.summary.absorbed_tests == ("t1", "t2")


def test_a_worker_that_lost_its_lease_changes_nothing(job, while_computing):
    def another_worker_takes_over(run):
        expire(job)
        assert jobs.claim(job.pk).attempts == 2

    while_computing(another_worker_takes_over)
    runner.run(job.pk)
    assert ending(job) == ("running", 1)
    assert LogEntry.objects.count() == 2


def test_a_job_that_always_kills_its_worker_ends_in_a_visible_failure(job, settings):
    for _ in range(settings.UMP_JOB_MAX_ATTEMPTS):
        assert jobs.claim(job.pk)
        expire(job)
    assert ending(job) == ("failed", 1)
    assert "tried 3 times" in job.error
    assert "memory" in job.advice
    assert runner.run_now(jobs.retry(job, None)).number == 2


def test_the_sweeper_wakes_a_forgotten_job_but_not_a_fresh_one(job, woken):
    jobs.sweep()
    assert woken == []
    Job.objects.update(woken_at=timezone.now() - timedelta(minutes=5))
    jobs.sweep()
    jobs.sweep()
    assert woken == [(job.pk, "quick")]


def test_a_broker_that_is_down_loses_no_work(model, add_test, monkeypatch, django_capture_on_commit_callbacks):
    def refuse(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("ump_site.celery.app.send_task", refuse)
    add_test(model, "t1")
    with django_capture_on_commit_callbacks(execute=True):
        job = cycles.request_cycle(model, user=None)
    assert ending(job) == ("queued", 1)


def test_cancelling_a_running_job(job, analyst, auditor, while_computing):
    with pytest.raises(PermissionDenied):
        jobs.cancel(job, auditor)
    while_computing(lambda run: jobs.cancel(job, analyst))
    runner.run(job.pk)
    assert ending(job) == ("cancelled", 1)
    assert job.model.tests.get().status == "waiting"
    with pytest.raises(InputError, match="already ended"):
        jobs.cancel(job, analyst)


def test_a_version_its_record_and_its_entry_commit_together(job, monkeypatch):
    append = log.append

    def fail_at_the_last_step(action, *args, **kwargs):
        if action == "production_changed":
            raise RuntimeError
        return append(action, *args, **kwargs)

    monkeypatch.setattr(log, "append", fail_at_the_last_step)
    with pytest.raises(jobs.JobFailed, match="Nothing was changed"):
        runner.run_now(job)
    assert ending(job) == ("failed", 1)
    assert (Record.objects.count(), LogEntry.objects.count(), job.model.production.number) == (1, 2, 1)
    assert verify().intact


def test_a_full_disk_is_tried_again(job, while_computing):
    def fill_the_disk(run):
        raise OSError("No space left on device")

    while_computing(fill_the_disk)
    runner.run(job.pk)
    assert ending(job) == ("queued", 1)
    assert runner.run_now(job).number == 2


def test_a_missing_file_says_what_to_do(own_files, job, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "empty"
    with pytest.raises(jobs.JobFailed, match=r"missing.*backup"):
        runner.run_now(job)


def test_a_cycle_starts_again_if_production_moves_under_it(flagged, model, lead, add_test, while_computing):
    add_test(model, "t2", "search")
    job = cycles.request_cycle(model, user=None)
    while_computing(lambda run: services.confirm(flagged, lead, "Design checked."))
    version = runner.run_now(job)
    assert (version.parent, version.summary.absorbed_tests) == (flagged, ("t1", "t2"))


def test_a_test_withdrawn_during_its_cycle_is_not_published(model, add_test, while_computing):
    first, _ = add_test(model, "t1"), add_test(model, "t2", "search")
    while_computing(lambda run: test_results.withdraw(first, "Wrong file.", user=None))
    assert factories.calibrate(model).summary.absorbed_tests == ("t2",)


@pytest.mark.django_db(transaction=True)
def test_the_heartbeat_reports_progress_renews_the_lease_and_hears_a_cancel(job, settings, while_computing):
    settings.UMP_JOB_LEASE_SECONDS = 0.2
    seen = []

    def work_until_stopped(run):
        first_lease = Job.objects.get(pk=job.pk).lease_expires_at
        for _ in range(2000):
            run.progress("Sampling", 0.5)
            row = Job.objects.get(pk=job.pk)
            if not seen and row.stage == "Sampling":
                seen.append((row.progress, row.lease_expires_at > first_lease))
                jobs.cancel(job, None)
            time.sleep(0.01)
        seen.append("never stopped")

    while_computing(work_until_stopped)
    runner.run(job.pk)
    assert seen == [(0.5, True)]
    assert ending(job) == ("cancelled", 1)


@pytest.mark.django_db(transaction=True)
def test_of_several_workers_one_claims_a_job(job):
    start, claims = threading.Barrier(4), []

    def claim():
        start.wait()
        claims.append(jobs.claim(job.pk))
        connection.close()

    workers = [threading.Thread(target=claim) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [claim.attempts for claim in claims if claim] == [1]
    assert len(claims) == 4
