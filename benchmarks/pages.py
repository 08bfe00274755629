"""Queries and p95 of every page and API list, at 1,000 and at 100,000 records, against an empty signed-in page.

Requests go through Django's whole stack in this process, on SQLite, so their CPU time is their time.
"""

import argparse
import gc
import os
import statistics
import tempfile
import time
from typing import Any, NamedTuple

REQUESTS = 40
LONGEST_MS_PER_PAGE = 2000
QUERIES = {
    "compare": "?a=1&b=2",
    "api:comparison": "?a=1&b=2",
    "api:prior": "?channel=search",
    "api:production_on": "?day=2100-01-01",
    "api:lift_table": "?tool=pymc",
}
VARIANTS = {
    "queue": ("?sort=money", "?q=no-such-test"),
    "log": ("?action=reverted", "?text=no-such-text"),
    "api:log": ("?text=no-such-text",),
    "tests": ("?q=no-such-test",),
    "prior": ("?channel=search",),
}


class Timing(NamedTuple):
    queries: int
    p95_ms: float


def start_django(folder: str) -> None:
    os.environ.pop("DATABASE_URL", None)
    os.environ.update(DJANGO_SETTINGS_MODULE="ump_site.settings", UMP_DATA_DIR=folder, UMP_LOG_LEVEL="ERROR")
    os.environ["UMP_API_REQUESTS_PER_MINUTE"] = "1000000"
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)


def pages_of(client: Any, model: str, number: int) -> dict[str, str]:
    """Whatever a GET answers with a page or with JSON. Downloads hold everything by design, so they are left out."""
    from tests.addresses import addresses

    found = {view: path + QUERIES.get(view, "") for view, path in addresses(model, number).items()}
    found |= {f"{view}{query}": found[view] + query for view, queries in VARIANTS.items() for query in queries}
    answers = {view: client.get(path) for view, path in found.items()}
    refused = [view for view, answer in answers.items() if answer.status_code not in (200, 302, 405)]
    assert not refused, refused
    return {
        view: found[view]
        for view, answer in answers.items()
        if answer.status_code == 200 and "attachment" not in answer.get("Content-Disposition", "")
    }


def measure(client: Any, pages: dict[str, str]) -> dict[str, Timing]:
    """Pages take turns, so that a slow moment of the machine falls on all alike."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    queries = {}
    times: dict[str, list[float]] = {view: [] for view in pages}
    for view, path in pages.items():
        client.get(path)
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200, path
        queries[view] = len(captured)
    gc.collect()
    gc.freeze()  # or each full collection would walk what seeding the store has left in this process
    for _ in range(REQUESTS):
        for view, path in pages.items():
            if len(times[view]) > 1 and sum(times[view]) > LONGEST_MS_PER_PAGE:
                continue
            started = time.process_time()
            client.get(path)
            times[view].append(1000 * (time.process_time() - started))
    return {
        view: Timing(queries[view], statistics.quantiles(times[view], n=20, method="inclusive")[-1]) for view in pages
    }


def report(sizes: list[int], only: list[str]) -> None:
    from django.shortcuts import render
    from django.test import Client
    from django.urls import path

    from benchmarks import long_history
    from ump_site.urls import urlpatterns

    urlpatterns.append(path("empty/", lambda request: render(request, "base.html"), name="empty"))
    lead, flagged = long_history.seed()
    client = Client(headers={"host": "localhost"})
    client.force_login(lead)
    pages = pages_of(client, flagged.model.name, flagged.number)
    pages = {view: path for view, path in pages.items() if not only or view in (*only, "empty")}
    timings = []
    for size in sizes:
        long_history.grow(flagged, size)
        timings.append(measure(client, pages))
    small, large = timings
    print(f"| Page | Queries at {sizes[0]:,} | at {sizes[1]:,} | p95 ms at {sizes[0]:,} | at {sizes[1]:,} ", end="")
    print("| Growth (limit 2) | Against empty (limit 5) |\n|---|--:|--:|--:|--:|--:|--:|")
    for view in sorted(pages, key=lambda view: -large[view].p95_ms):
        few, many = small[view], large[view]
        print(f"| {view} | {few.queries} | {many.queries} | {few.p95_ms:.1f} | {many.p95_ms:.1f} ", end="")
        print(f"| {many.p95_ms / few.p95_ms:.2f} | {many.p95_ms / large['empty'].p95_ms:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs=2, default=[1000, 100_000])
    parser.add_argument("--only", nargs="+", default=[], metavar="URL_NAME")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start_django(folder)
        report(arguments.records, arguments.only)


if __name__ == "__main__":
    main()
