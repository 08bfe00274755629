"""The Celery app. A message only wakes a worker: the job table holds the work, and the sweeper makes up for losses."""

import os
from typing import Any

from celery import Celery, platforms, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ump_site.settings")

SWEEP_QUEUE = "sweep"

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
            "options": {"queue": SWEEP_QUEUE, "expires": 3 * settings.UMP_SWEEP_SECONDS},
        }
    },
)
if settings.UMP_BROKER_URL.startswith("sqla+"):
    # Celery's polling loop sleeps for two seconds whenever its prefetch limit is reached.
    app.conf.update(broker_transport="ump_site.broker:Transport", worker_prefetch_multiplier=0)
    app.conf.broker_url = settings.UMP_BROKER_URL.removeprefix("sqla+")
elif settings.UMP_BROKER_URL.startswith("redis"):
    app.conf.broker_transport_options = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10}
    # A busy worker takes no message that an idle one could be running.
    app.conf.worker_disable_prefetch = True
app.autodiscover_tasks(["calibration", "reviews"])
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery replaces the log configuration unless something listens to this signal."""


@signals.beat_embedded_init.connect
def end_with_the_worker(**_: Any) -> None:
    platforms.set_pdeathsig("SIGKILL")
