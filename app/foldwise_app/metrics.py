"""Figures about jobs come from the database, so that every API process tells the whole story."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from foldwise_core.options import Kind
from foldwise_workers import endings
from foldwise_workers.errors import UnavailableError
from foldwise_workers.schema import ENDED, totals
from foldwise_workers.store import Store


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "foldwise_http_request_duration_seconds",
            "The time to answer, in this process.",
            ["method", "route", "status"],
            buckets=endings.DURATIONS,
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        try:
            found = [*self._backlog(), *self._totals()]
        except UnavailableError:
            found = []
        yield GaugeMetricFamily("foldwise_database_up", "Whether the database answers.", bool(found))
        yield from found

    def _backlog(self) -> Iterator[Metric]:
        backlog = {row.status: (row.jobs, row.age) for row in self._store.backlog()}
        depth, age = backlog.get("queued", (0, 0))
        running, _ = backlog.get("running", (0, 0))
        yield GaugeMetricFamily("foldwise_queue_depth", "Jobs that wait for a worker.", depth)
        yield GaugeMetricFamily("foldwise_oldest_queued_job_seconds", "The age of the oldest of them.", age)
        yield GaugeMetricFamily("foldwise_running_jobs", "Jobs that a worker holds.", running)

    def _totals(self) -> Iterator[Metric]:
        rows = self._store.database.rows(totals.select())
        ended = CounterMetricFamily("foldwise_jobs", "Jobs that have ended.", labels=["kind", "status"])
        durations = HistogramMetricFamily(
            "foldwise_job_duration_seconds", "From start to end, of jobs that succeeded.", labels=["kind"]
        )
        for kind in get_args(Kind):
            of = {status: [row for row in rows if (row.kind, row.status) == (kind, status)] for status in ENDED}
            for status in ENDED:
                ended.add_metric([kind, status], sum(row.jobs for row in of[status]))
            buckets = [
                (floatToGoString(edge), sum(row.jobs for row in of["succeeded"] if row.at_most <= edge))  # type: ignore[no-untyped-call]
                for edge in endings.DURATIONS
            ]
            durations.add_metric([kind], buckets, sum(row.seconds for row in of["succeeded"]))
        yield from (ended, durations)
