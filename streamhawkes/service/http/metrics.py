"""The service's figures, for Prometheus."""

import math
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamhawkes.service.runtime.parts import Service
from streamhawkes.service.runtime.status import Status


def _from_status(names: str) -> dict[str, str]:
    return {name: Status.model_fields[name].description or "" for name in names.split()}


_COUNTERS = _from_status("events skipped rejected late evicted unsegmented lost") | {
    "alerts": "Alert messages raised since the process started.",
    "checkpoint_failures": "Checkpoints that could not be written.",
    "output_failures": "Writes to --out or --alerts that failed.",
}
_GAUGES = _from_status(
    "lag_seconds catching_up warming events_per_second snapshot_age_seconds snapshot_seconds refresh_seconds "
    "forecast_error coverage story_coverage rising"
) | {
    "backlog_records": "Records that wait in the source.",
    "backlog_bytes": "Bytes that wait in the source.",
    "latest_event_timestamp_seconds": "The time of the newest event.",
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
        service = self._service
        view = service.predictor.view
        if view is None:
            return
        figures: dict[str, Any] = dict(service.status(view)) | {
            f"backlog_{service.ingest.source.unit}": service.ingest.source.backlog,
            "latest_event_timestamp_seconds": view.latest,
            "checkpoint_timestamp_seconds": service.saver.saved_at,
            "checkpoint_failures": service.saver.failures,
            "output_failures": sum(outlet.failures for outlet in service.outlets.values()),
            "alerts": service.alerts.count,
        }
        for family, names in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, about in names.items():
                if (value := figures.get(name)) is not None and not math.isnan(value):
                    yield family(f"streamhawkes_{name}", about, float(value))
