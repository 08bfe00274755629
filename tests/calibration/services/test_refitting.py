"""The services on a Tier A model, through the real engine."""

from calibration import selectors
from calibration.core.options import CycleOptions
from calibration.models import Job, MarketingModel
from calibration.services import cycles
from calibration.services.verification import verify
from reviews import demo, services


def test_a_fallback_queues_one_refit_which_a_worker_runs(analyst, add_test, calibrate, run_jobs):
    demo.queue_fit(analyst)
    assert Job.objects.get().queue == "refit"
    run_jobs()
    model = MarketingModel.objects.get()
    assert model.production.tier == "A"

    add_test(model, "sharp", precision=20)
    calibrate(model, options=CycleOptions(route="R4"))
    add_test(model, "later", "search")
    later = calibrate(model, options=CycleOptions(route="R4"))
    job = selectors.active_jobs(model).get()
    assert (job.kind, job.queue, later.summary.refit_pending) == ("refit", "refit", True)
    assert cycles.request_refit(model, user=analyst) == job
    assert not selectors.open_requests(model).exists()

    run_jobs()
    model.refresh_from_db()
    refit = model.production
    assert (refit.kind, refit.parent, refit.summary.refit_pending) == ("refit", later, False)
    assert {figures.dependence for figures in refit.summary.channels.values()} == {"joint"}
    assert sorted(use.lift_test.test_id for use in refit.test_uses.all()) == ["later", "sharp"]
    assert not selectors.active_jobs(model).exists()
    assert verify().intact


def test_a_refit_that_is_no_longer_needed_is_dropped(analyst, lead, add_test, calibrate, run_jobs):
    demo.queue_fit(analyst)
    run_jobs()
    model = MarketingModel.objects.get()
    add_test(model, "sharp", precision=20)
    services.revert(calibrate(model, options=CycleOptions(route="R4")), lead, "Wrong dates.")
    run_jobs()
    assert (model.jobs.last().status, model.versions.count()) == ("cancelled", 2)
