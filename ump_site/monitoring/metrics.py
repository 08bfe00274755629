"""Prometheus metrics, read from the job table, so that every web process gives the same figures.

No label holds a name, and only administrators may read them: even a count says something of a restricted model.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Min, Q, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.exceptions import PermissionDenied
from rest_framework.views import APIView

from calibration.models import Job
from ump_site.accounts.models import Scope

BUCKET_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)


class JobCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _queues()
        yield from _outcomes()
        yield _durations("ump_job_wait_seconds", "From acceptance to the last start.", "created_at", "started_at")
        yield _durations("ump_job_run_seconds", "From the last start to the end.", "started_at", "finished_at")


class Metrics(APIView):
    schema = None
    token_read_scope = Scope.METRICS

    def perform_content_negotiation(self, request: Any, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # scrapers do not ask for JSON

    def get(self, request: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied("Only an administrator reads the metrics.")
        registry = CollectorRegistry()
        registry.register(JobCollector())
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


def _queues() -> Iterator[Metric]:
    depth = GaugeMetricFamily("ump_queue_depth", "Jobs that wait.", labels=["queue"])
    running = GaugeMetricFamily("ump_jobs_running", "Jobs that a worker holds.", labels=["queue"])
    oldest = GaugeMetricFamily("ump_queue_oldest_seconds", "Age of the oldest job that waits.", labels=["queue"])
    waits, now = Q(status=Job.Status.QUEUED), timezone.now()
    for queue in Job.Queue.values:
        found = Job.objects.filter(queue=queue, status__in=Job.ACTIVE).aggregate(
            waiting=Count("pk", filter=waits), running=Count("pk", filter=~waits), since=Min("created_at", filter=waits)
        )
        depth.add_metric([queue], found["waiting"])
        running.add_metric([queue], found["running"])
        oldest.add_metric([queue], (now - (found["since"] or now)).total_seconds())
    yield from (depth, running, oldest)


def _outcomes() -> Iterator[Metric]:
    ended = CounterMetricFamily("ump_jobs", "Jobs that have ended.", labels=["kind", "status"])
    retried = CounterMetricFamily("ump_jobs_retried", "Those that took a second attempt.", labels=["kind", "status"])
    rows = Job.objects.exclude(status__in=Job.ACTIVE).order_by().values_list("kind", "status")
    for kind, status, count, again in rows.annotate(Count("pk"), again=Count("pk", filter=Q(attempts__gt=1))):
        ended.add_metric([kind, status], count)
        retried.add_metric([kind, status], again)
    yield from (ended, retried)


def _durations(name: str, text: str, start: str, end: str) -> Metric:
    histogram = HistogramMetricFamily(name, text, labels=["queue"])
    jobs = Job.objects.filter(started_at__isnull=False, finished_at__isnull=False).alias(took=F(end) - F(start))
    buckets = {f"{limit}s": Count("pk", filter=Q(took__lte=timedelta(seconds=limit))) for limit in BUCKET_SECONDS}
    rows: Any = jobs.order_by().values("queue").annotate(count=Count("pk"), total=Sum("took"), **buckets)
    for row in rows:
        counts = [(str(limit), row[f"{limit}s"]) for limit in BUCKET_SECONDS] + [("+Inf", row["count"])]
        histogram.add_metric([row["queue"]], counts, row["total"].total_seconds())
    return histogram
