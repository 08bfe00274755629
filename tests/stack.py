"""A store and the real `ump` processes that work on it, for tests and benchmarks."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import requests

from tests.servers import Postgres, Redis, free_port, missing_servers, wait_for

ROOT = Path(__file__).parent.parent
UMP = (sys.executable, "-m", "ump_site")

needs_servers = pytest.mark.skipif(bool(missing_servers()), reason=f"not installed: {', '.join(missing_servers())}")


class Stack:
    """Leaving its `with` block kills whatever it started."""

    def __init__(self, folder, command=UMP, cwd=ROOT, **environment):
        self.folder, self.command, self.cwd = Path(folder), command, cwd
        self.folder.mkdir(parents=True, exist_ok=True)
        foreign = re.compile("UMP_|DATABASE_URL|REDIS_URL|DJANGO_|AWS_")
        self.environment = {name: value for name, value in os.environ.items() if not foreign.match(name)}
        self.environment |= {"UMP_DATA_DIR": str(self.folder / "data"), **environment}
        self.log = self.folder / "log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.postgres = self.redis = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in list(self.processes):
            self.kill(process)

    def run(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, cwd=self.cwd, capture_output=True, text=True, timeout=900)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def python(self, code):
        """Run code with Django set up on this store, and return what it prints."""
        done = self.run("shell", "--no-imports", "--command", code)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self, *arguments, command=None):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*(command or self.command), *map(str, arguments)],
                env=self.environment,
                cwd=self.cwd,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def start_web(self, processes=1):
        web = self.start("web", "--bind", f"127.0.0.1:{self.port}", "--processes", processes)
        self.wait_while_alive(web, self._answers, "the web server")
        return web

    def launch(self, command):
        """Start `ump serve` or `ump demo`. Returns the process and the passwords that it printed, by user."""
        process = self.start(command, "--port", self.port)
        self.wait_while_alive(process, lambda: "Ctrl-C" in self.log.read_text(), f"ump {command}")
        return process, dict(re.findall(r"^  (\S+) +(\w{18}) ", self.log.read_text(), re.MULTILINE))

    def wait_while_alive(self, process, condition, what):
        wait_for(lambda: process.poll() is not None or condition(), what, seconds=600)
        assert process.poll() is None, self.log.read_text()[-3000:]

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.processes.remove(process)

    def sign_in(self, user, password):
        browser = loopback_session()
        browser.get(f"{self.url}/accounts/login/")
        form = {"username": user, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        assert browser.post(f"{self.url}/accounts/login/", form, allow_redirects=False).status_code == 302
        browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
        return browser

    def query(self, sql):
        if "DATABASE_URL" in self.environment:
            import psycopg

            connection = psycopg.connect(self.environment["DATABASE_URL"])
        else:
            connection = sqlite3.connect(self.folder / "data" / "ump.sqlite3", timeout=60)
        with closing(connection):
            return connection.execute(sql).fetchall()

    def _answers(self):
        with suppress(requests.ConnectionError):
            return loopback_session().get(f"{self.url}/health/").ok


def loopback_session(token=None):
    session = requests.Session()
    session.trust_env = False  # no proxy
    if token:
        session.headers["Authorization"] = f"Bearer {token}"
    return session


@contextmanager
def company_stack(folder, **environment):
    """A stack on its own PostgreSQL and Redis."""
    with (
        Postgres() as postgres,
        Redis() as redis,
        Stack(folder, DATABASE_URL=postgres.url, REDIS_URL=redis.url, **environment) as stack,
    ):
        stack.postgres, stack.redis = postgres, redis
        yield stack
