"""What a worker can be woken for. A message holds an id at most."""

from celery import shared_task

from calibration.services import jobs, runner, uploads


@shared_task(name=jobs.RUN_TASK)
def run_job(pk: int) -> None:
    runner.run(pk)


@shared_task(name="calibration.sweep")
def sweep() -> None:
    jobs.sweep()
    uploads.discard_old()
