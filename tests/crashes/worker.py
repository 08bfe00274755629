"""`ump`, with two ways to die at a chosen point of a job. Run as `python -m tests.crashes.worker worker ...`."""

import os
import signal

import django

DOOMED = "doomed"  # every cycle of the model with this name kills its worker
DIE_IN_COMMIT = "die-in-commit"  # the next worker to store a version removes this file and dies before it commits


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "ump_site.settings"
    django.setup()
    from django.conf import settings

    from calibration.services import jobs, recipes
    from ump_site import cli

    for_job, finish = recipes.for_job, jobs.finish

    def for_job_or_die(job, model):
        return die() if job.model_name == DOOMED else for_job(job, model)

    def finish_or_die(job, **outcome):
        finish(job, **outcome)
        try:
            (settings.DATA_DIR / DIE_IN_COMMIT).unlink()
        except FileNotFoundError:
            return
        die()

    recipes.for_job, jobs.finish = for_job_or_die, finish_or_die
    cli.main()


if __name__ == "__main__":
    main()
