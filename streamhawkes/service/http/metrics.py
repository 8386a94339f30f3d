"""The service's figures, for Prometheus."""

import math
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamhawkes.service.runtime.parts import Service

_COUNTERS = {
    "events": "Events learned.",
    "skipped": "Records left out: filtered, repeated, or without item and text.",
    "rejected": "Damaged records.",
    "late": "Events that came after a later one.",
    "evicted": "Keys, users and words that made way for others.",
    "unsegmented": "Events whose segment found no room for lists of its own.",
    "lost": "Records that passed out of retention unread, since the process started.",
    "alerts": "Alerts raised since the process started.",
    "checkpoint_failures": "Checkpoints that could not be written.",
    "output_failures": "Writes to --out or --alerts that failed.",
}
_GAUGES = {
    "lag_seconds": "Time since the source was last read to its end.",
    "backlog_records": "Records that wait in the source.",
    "backlog_bytes": "Bytes that wait in the source.",
    "catching_up": "1 while the service is behind its source.",
    "warming": "1 until the engine knows what is usual.",
    "events_per_second": "Events learned a second, between the last two snapshots.",
    "latest_event_timestamp_seconds": "The time of the newest event.",
    "snapshot_age_seconds": "The age of the snapshot that is being served.",
    "snapshot_seconds": "The time that it took to make.",
    "refresh_seconds": "The time that the model's last refresh took.",
    "forecast_error": "The error of past forecasts.",
    "coverage": "The share of past counts that fell within their 90% interval.",
    "rising": "Keys with an open alert.",
    "checkpoint_timestamp_seconds": "When this process last wrote a checkpoint.",
}


def registry(service: Service) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(_Figures(service))
    ProcessCollector(registry=collectors)
    return collectors


class _Figures(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        """A figure that is not known is left out."""
        service, view = self._service, self._service.predictor.view
        if view is None:
            return
        figures: dict[str, Any] = service.status(view) | {
            f"backlog_{service.ingest.source.unit}": service.ingest.source.backlog,
            "latest_event_timestamp_seconds": view.latest and view.latest.timestamp(),
            "checkpoint_timestamp_seconds": service.saver.saved_at,
            "checkpoint_failures": service.saver.failures,
            "output_failures": sum(outlet.failures for outlet in service.outlets.values()),
            "alerts": service.alerts.count,
        }
        for family, names in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, about in names.items():
                if (value := figures.get(name)) is not None and not math.isnan(value):
                    yield family(f"streamhawkes_{name}", about, float(value))
