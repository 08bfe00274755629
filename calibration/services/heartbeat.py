"""Keeping a lease alive, and reporting progress, while the numerical work holds the main thread."""

import logging
import threading
import time
from types import TracebackType
from typing import Self

from django.conf import settings
from django.db import Error, connection

from calibration.models import Job
from calibration.services import jobs

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.5


class Heartbeat:
    """`report` is the core's progress callback. It touches no database, so any thread may call it, and often."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._progress = (job.stage, job.progress)
        self._lost = False
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        # Inside a transaction no other connection can see the lease, or would be let in to renew it.
        if not connection.in_atomic_block:
            threading.Thread(target=self._beat, name=f"heartbeat-{self._job.pk}", daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stopped.set()

    def report(self, stage: str, share: float) -> None:
        if self._lost:
            raise jobs.LeaseLost
        self._progress = (stage, round(share, 2))

    def _beat(self) -> None:
        renew_every = settings.UMP_JOB_LEASE_SECONDS / 4
        written, renewed = self._progress, time.monotonic()
        while not self._lost and not self._stopped.wait(min(BEAT_SECONDS, renew_every)):
            stage, share = progress = self._progress
            row = jobs.held(self._job)
            try:
                if progress == written and time.monotonic() - renewed < renew_every:
                    self._lost = not row.exists()
                else:
                    self._lost = not row.update(stage=stage, progress=share, lease_expires_at=jobs.lease_end())
                    written, renewed = progress, time.monotonic()
            except Error as error:
                logger.warning("Job %s missed a heartbeat: %s", self._job.pk, error)
                connection.close()
        connection.close()
