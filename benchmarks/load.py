"""The company stack under load: many users with a long queue, a second worker, and the production endpoint.

It starts its own PostgreSQL, Redis, web server and workers, which share this machine's cores with the simulated users.
"""

import argparse
import json
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from tests import workload
from tests.servers import wait_for
from tests.stack import Stack, company_stack, loopback_session

THINKING_SECONDS = 2
PAGES = ("/", "/reviews/", "/models/{}/", "/models/{}/versions/1/", "/models/{}/tests/", "/models/{}/history/", "/log/")
ACTIVE = "SELECT count(*) FROM calibration_job WHERE status IN ('queued', 'running')"

Row = tuple[str, str]


def sign_in_here(count: int) -> None:
    """Runs inside the store, and prints each new analyst's session key and token."""
    from django.test import Client

    from calibration.models import User
    from ump_site.accounts.services import issue_token

    for number in range(count):
        user, client = User.objects.create_user(f"analyst-{number}", role="analyst"), Client()
        client.force_login(user)
        print(json.dumps([client.session.session_key, issue_token(user, "load", ["read", "write"], 1)]))


def queue_here(names: list[str], number: int) -> None:
    """Runs inside the store, and queues one cycle for each model at the same instant."""
    from django.db import transaction

    from calibration.models import MarketingModel
    from calibration.services import cycles, test_results

    with transaction.atomic():
        for model in MarketingModel.objects.filter(name__in=names):
            preview = test_results.preview(model, workload.table_of_test(number), "tests.csv", {})
            test_results.store(model, preview, user=None)
            cycles.request_cycle(model, user=None)


class Visitor:
    def __init__(self, stack: Stack, session_key: str, token: str) -> None:
        self.url, self.script, self.browser = stack.url, loopback_session(token), loopback_session()
        self.browser.cookies["sessionid"] = session_key
        self.seconds: list[float] = []
        self.errors = 0

    def request(self, session: requests.Session, method: str, path: str, **arguments: object) -> None:
        started = time.perf_counter()
        try:
            self.errors += (
                session.request(method, self.url + path, allow_redirects=False, **arguments).status_code >= 300
            )
        except requests.RequestException:
            self.errors += 1
        self.seconds.append(time.perf_counter() - started)

    def queue_cycles(self, names: list[str], tables: list[bytes]) -> None:
        for name in names:
            for number, table in enumerate(tables):
                self.request(self.script, "POST", f"/api/v1/models/{name}/tests/", files={"file": ("t.csv", table)})
                self.request(self.script, "POST", f"/api/v1/models/{name}/cycles/", json={"tests": [f"t{number}"]})
        self.seconds.clear()

    def browse(self, names: list[str], stop: threading.Event, rng: random.Random) -> None:
        while not stop.wait(rng.expovariate(1 / THINKING_SECONDS)):
            self.request(self.browser, "GET", rng.choice(PAGES).format(rng.choice(names)))


def drain(stack: Stack) -> None:
    wait_for(lambda: stack.query(ACTIVE) == [(0,)], "the queue to drain", seconds=7200, every=1)


def second_worker(stack: Stack, names: list[str], first_test: int) -> list[Row]:
    """Each count of workers first runs an untimed batch, which warms them."""
    rates = []
    for test in (first_test, first_test + 2):
        stack.start("worker", "--queue", "quick")
        for number in (test, test + 1):
            stack.python(f"from benchmarks.load import queue_here; queue_here({names!r}, {number})")
            drain(stack)
        batch = f"SELECT * FROM calibration_job ORDER BY id DESC LIMIT {len(names)}"
        [(took,)] = stack.query(f"SELECT max(finished_at) - min(started_at) FROM ({batch}) batch WHERE status = 'done'")
        rates.append(len(names) / took.total_seconds())
    return [
        ("Cycles a second: one worker, two workers", f"{rates[0]:.1f}, {rates[1]:.1f}"),
        ("Two workers against one", f"{rates[1] / rates[0]:.2f}×"),
    ]


def crowd(stack: Stack, visitors: list[Visitor], names: list[str], cycles_each: int) -> list[Row]:
    """The users queue every cycle at once, with no worker running. Then they browse while two workers drain it."""
    tables, stop = [workload.table_of_test(number) for number in range(cycles_each)], threading.Event()
    with ThreadPoolExecutor(len(visitors)) as pool:
        shares = [names[index :: len(visitors)] for index in range(len(visitors))]
        list(pool.map(lambda visitor, share: visitor.queue_cycles(share, tables), visitors, shares))
        [(queued,)] = stack.query(ACTIVE)
        workers, started = stack.start("worker", "--queue", "quick", "--concurrency", 2), time.perf_counter()
        browsing = [pool.submit(v.browse, names, stop, random.Random(seed)) for seed, v in enumerate(visitors)]
        try:
            drain(stack)
        finally:
            stop.set()
        took = time.perf_counter() - started
        for future in browsing:
            future.result()
    stack.kill(workers)
    [(done,)] = stack.query("SELECT count(*) FROM calibration_job WHERE kind = 'cycle' AND status = 'done'")
    cuts = statistics.quantiles([seconds for visitor in visitors for seconds in visitor.seconds], n=20)
    return [
        ("Users, models", f"{len(visitors)}, {len(names)}"),
        ("Cycles queued, and ended in a version", f"{queued:,}, {done:,}"),
        ("Seconds for two workers to drain them", f"{took:.0f}"),
        ("Pages read meanwhile", f"{sum(len(visitor.seconds) for visitor in visitors):,}"),
        ("Their median and p95, ms", f"{1000 * cuts[9]:.0f}, {1000 * cuts[18]:.0f}"),
        ("Requests that failed", str(sum(visitor.errors for visitor in visitors))),
    ]


def production_endpoint(stack: Stack, script: requests.Session, name: str, repeats: int = 500) -> list[Row]:
    url = f"{stack.url}/api/v1/models/{name}/production/"
    kinds = {
        "empty": (f"{stack.url}/api/v1/me/", {}, 200),
        "whole": (url, {}, 200),
        "unchanged": (url, {"If-None-Match": script.get(url).headers["ETag"]}, 304),
    }
    seconds: dict[str, list[float]] = {kind: [] for kind in kinds}
    for _ in range(repeats):
        for kind, (address, headers, status) in kinds.items():
            response = script.get(address, headers=headers)
            assert response.status_code == status
            seconds[kind].append(response.elapsed.total_seconds())
    empty, whole, unchanged = map(statistics.median, seconds.values())
    return [
        ("An empty authenticated request, median ms", f"{1000 * empty:.1f}"),
        ("The production endpoint against it: 200, and 304 by ETag", f"{whole / empty:.2f}×, {unchanged / empty:.2f}×"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--models", type=int, default=100)
    parser.add_argument("--cycles", type=int, default=1000)
    options = parser.parse_args()
    names, cycles_each = [f"brand-{number}" for number in range(options.models)], options.cycles // options.models
    with tempfile.TemporaryDirectory() as folder, company_stack(folder, UMP_API_REQUESTS_PER_MINUTE="1000000") as stack:
        workload.seed(stack, names)
        keys = stack.python(f"from benchmarks.load import sign_in_here; sign_in_here({options.users})")
        visitors = [Visitor(stack, *json.loads(line)) for line in keys.splitlines()]
        stack.start_web(processes=2)
        rows = crowd(stack, visitors, names, cycles_each)
        rows += production_endpoint(stack, visitors[0].script, names[0])
        rows += second_worker(stack, names, cycles_each)
        rows += [("The history verifies", "yes" if stack.json("verify_history")["intact"] else "no")]
    print("| Measure | Result |\n|---|---|", *(f"| {measure} | {result} |" for measure, result in rows), sep="\n")


if __name__ == "__main__":
    main()
