"""Kafka as a source of events, and as a sink for snapshots, alerts and logs."""

from streamhawkes_connectors.kafka.client import Address
from streamhawkes_connectors.kafka.sink import KafkaSink
from streamhawkes_connectors.kafka.source import KafkaSource

__all__ = ["Address", "KafkaSink", "KafkaSource"]
