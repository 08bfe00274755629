import os
import warnings
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.core.management.base import BaseCommand

from ump_site.launcher import QUEUES, positive, supervise, worker_commands

# Imported at the start, so that no job waits for them.
WARM_MODULES = {
    "quick": ["calibration.core.pipeline"],
    "refit": ["calibration.core.pipeline", "calibration.core.routes.refit"],
}


class Command(BaseCommand):
    help = "Run Celery workers, and start one again if it is killed."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=QUEUES, help="serve this queue alone (default both)")
        parser.add_argument("--concurrency", type=positive, default=1, help="workers for each queue (default 1)")
        parser.add_argument("--unsupervised", choices=QUEUES, help="be one worker for this queue, and no more")

    def handle(self, *args: Any, queue: str | None, concurrency: int, unsupervised: str | None, **options: Any) -> None:
        if unsupervised:
            _work(unsupervised)
        else:
            supervise(worker_commands([queue] if queue else QUEUES) * concurrency, seconds_to_stop=3600)


def _work(queue: str) -> None:
    from ump_site.celery import SWEEP_QUEUE, app

    for module in WARM_MODULES[queue]:
        import_module(module)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Celery's warning to root is about pickled messages, which it never accepts here.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    queues = f"{queue},{SWEEP_QUEUE}" if queue == "quick" else queue
    # No pool: on a polled broker, Celery's hoards messages, and forks while SQLite connections are in use.
    options = ["--pool=solo", "--concurrency=1", f"--queues={queues}", f"--hostname={queue}-{os.getpid()}@%h"]
    app.worker_main(["--quiet", "worker", *options, "--without-gossip", "--without-mingle", "--without-heartbeat"])
