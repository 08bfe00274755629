import os
import warnings
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.core.management.base import BaseCommand
from django.db import connections

from ump_site.launcher import QUEUES, positive, supervise, worker_commands

# Imported before the pool forks, so that no job waits for them.
WARM_MODULES = {
    "quick": ["calibration.core.pipeline"],
    "refit": ["calibration.core.pipeline"],
}


class Command(BaseCommand):
    help = "Run Celery workers: one for each queue, or one for the queue named."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=QUEUES, help="serve this queue alone")
        parser.add_argument("--concurrency", type=positive, default=1, help="jobs at a time in each queue (default 1)")

    def handle(self, *args: Any, queue: str | None, concurrency: int, **options: Any) -> None:
        if queue is None:
            supervise(worker_commands(concurrency), seconds_to_stop=3600)
            return
        from ump_site.celery import SWEEP_QUEUE, app

        arguments = [f"--concurrency={concurrency}", f"--hostname={queue}-{os.getpid()}@%h"]
        arguments += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        if queue == "quick":
            # Sweeps are harmless when doubled, so each quick worker keeps its own clock and none is special.
            arguments += [f"--queues={queue},{SWEEP_QUEUE}", "--beat", "--scheduler=celery.beat:Scheduler"]
        else:
            arguments += [f"--queues={queue}"]
        for module in WARM_MODULES[queue]:
            import_module(module)
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        # Celery's warning to root is about pickled messages, which it never accepts here.
        warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
        connections.close_all()
        app.worker_main(["--quiet", "worker", *arguments])
