"""What can go wrong, done to processes and servers that the test itself started."""

import random
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress

import psutil
from celery import Celery

from tests.crashes.worker import DIE_IN_COMMIT
from tests.servers import wait_for

LEASE_SECONDS = 2
WORKER = (sys.executable, "-m", "tests.crashes.worker")


class Faults:
    def __init__(self, stack, seed):
        self.stack, self.random = stack, random.Random(seed)
        self.data = stack.folder / "data"
        self.workers = [self._start_worker(), self._start_worker()]
        self.web = stack.start_web()

    def plan(self, count=None):
        """Every kind in turn, shuffled, until there are `count`. By default each comes once."""
        kinds = [self.kill_workers, self.kill_job_processes, self.die_in_commit, self.kill_web, self.empty_broker]
        kinds += [self.deliver_twice, self.outlive_lease, self.fill_disk]
        kinds += [self.restart_redis, self.restart_postgres] if self.stack.postgres else []
        count = count or len(kinds)
        rounds = (self.random.sample(kinds, len(kinds)) for _ in range(0, count, len(kinds)))
        return [fault for faults in rounds for fault in faults][:count]

    def wait_for_a_running_job(self):
        """So that the fault has something to hit, at a random point of it."""
        fresh = "SELECT id FROM calibration_job WHERE status = 'running' AND attempts = 1"
        before = set(self.stack.query(fresh))
        wait_for(lambda: set(self.stack.query(fresh)) - before, "work to go on", seconds=180, every=0.01)
        time.sleep(self.random.uniform(0, 0.03))

    def kill_workers(self):
        """One of the two, or both."""
        for index in self.random.choice([[0], [1], [0, 1]]):
            self.stack.kill(self.workers[index])
            self.workers[index] = self._start_worker()

    def kill_job_processes(self):
        """What the kernel does when memory runs out. Their supervisors start new ones."""
        for worker in self.workers:
            for child in psutil.Process(worker.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()

    def die_in_commit(self):
        (self.data / DIE_IN_COMMIT).touch()
        wait_for(lambda: not (self.data / DIE_IN_COMMIT).exists(), "a worker to die in its commit", seconds=180)

    def kill_web(self):
        time.sleep(self.random.uniform(0, 0.2))
        self.stack.kill(self.web)
        self.web = self.stack.start_web()

    def empty_broker(self):
        for _ in range(20):
            if self.stack.redis:
                self.stack.redis.client().flushall()
            else:
                with closing(sqlite3.connect(self.data / "broker.sqlite3", timeout=60)) as broker, broker:
                    broker.execute("DELETE FROM kombu_message")
            time.sleep(0.02)

    def deliver_twice(self):
        """For the newest jobs, whether they wait, run or are done."""
        url = self.stack.redis.url if self.stack.redis else f"sqla+sqlite:///{self.data / 'broker.sqlite3'}"
        with Celery(broker=url, set_as_current=False, fixups=[]) as sender:
            for (job,) in 2 * self.stack.query("SELECT id FROM calibration_job ORDER BY id DESC LIMIT 8"):
                sender.send_task("calibration.run_job", [job], queue="quick")

    def outlive_lease(self):
        """A worker stands still, as on a paused machine, and goes on after its job was given to the other."""
        paused = psutil.Process(self.random.choice(self.workers).pid).children()
        for pause in (signal.SIGSTOP, signal.SIGCONT):
            for process in paused:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(pause)
            time.sleep(LEASE_SECONDS + 2 if pause == signal.SIGSTOP else 0)

    def fill_disk(self):
        """For a moment no file of ours can be written past a few bytes, which cuts writes short as a full disk does."""
        self._limit_file_size(self.random.choice([0, 100, 5000]))
        time.sleep(self.random.uniform(0.3, 1.5))
        self._limit_file_size(psutil.RLIM_INFINITY)

    def restart_redis(self):
        self._restart(self.stack.redis)

    def restart_postgres(self):
        self._restart(self.stack.postgres)

    def _restart(self, server):
        server.stop()
        time.sleep(self.random.uniform(0, 1))
        server.start()

    def _limit_file_size(self, limit):
        for leader in (self.web, *self.workers):
            with suppress(psutil.NoSuchProcess):
                for process in (psutil.Process(leader.pid), *psutil.Process(leader.pid).children()):
                    with suppress(psutil.NoSuchProcess):
                        process.rlimit(psutil.RLIMIT_FSIZE, (limit, psutil.RLIM_INFINITY))

    def _start_worker(self):
        return self.stack.start("worker", "--queue", "quick", command=WORKER)
