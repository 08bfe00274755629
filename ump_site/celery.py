"""The Celery app. A message only wakes a worker: the job table holds the work, and the sweeper makes up for losses."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ump_site.settings")

app = Celery("ump")
app.conf.update(
    broker_url=settings.UMP_BROKER_URL,
    broker_connection_max_retries=None,
    task_default_queue="quick",
    task_ignore_result=True,
    # A request must not hang on a broker that is down; the sweeper sends the message again.
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    beat_schedule={
        "sweep": {
            "task": "calibration.sweep",
            "schedule": settings.UMP_SWEEP_SECONDS,
            "options": {"queue": "sweep", "expires": 3 * settings.UMP_SWEEP_SECONDS},
        }
    },
)
app.autodiscover_tasks(["calibration", "reviews"])
app.set_default()
