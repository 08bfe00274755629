"""The Celery app. A message only wakes a worker: the job table holds the work, and the sweeper makes up for losses."""

import logging
import os
import threading
import time
from typing import Any

from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ump_site.settings")

logger = logging.getLogger("ump.sweeper")

SWEEP_QUEUE = "sweep"

app = Celery("ump")
app.conf.update(
    broker_url=settings.UMP_BROKER_URL.removeprefix("sqla+"),
    broker_connection_max_retries=None,
    task_default_queue="quick",
    task_ignore_result=True,
    # A request must not hang on a broker that is down; the sweeper sends the message again.
    task_publish_retry=False,
    # Under a limit, one lost acknowledgement stops a worker for good. A solo worker fetches nothing while it works.
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
)
if settings.UMP_BROKER_URL.startswith("sqla+"):
    app.conf.broker_transport = "ump_site.broker:Transport"
else:
    app.conf.broker_transport_options = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10}
app.autodiscover_tasks(["calibration", "reviews"])
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: Any) -> None:
    """Celery replaces the log configuration unless something listens to this signal."""


@signals.worker_ready.connect
def start_the_clock(**_: Any) -> None:
    """Sweeps are harmless when doubled, so each worker asks for them. Celery's beat would be one process to lose."""
    threading.Thread(target=_ask_for_sweeps, name="clock", daemon=True).start()


def _ask_for_sweeps() -> None:
    while True:
        try:
            app.send_task("calibration.sweep", queue=SWEEP_QUEUE, expires=3 * settings.UMP_SWEEP_SECONDS)
        except Exception as error:  # each broker has errors of its own
            logger.warning("No sweep could be asked for: %s", error)
        time.sleep(settings.UMP_SWEEP_SECONDS)
