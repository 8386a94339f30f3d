"""Kafka as a source of events, and as a sink for snapshots, alerts and logs.

A record's path: `internals` fetches its batch, `records` turns batches into columns, `registry` turns Avro into JSON,
`fetcher` parses it and moves the partition's `cursor`, `merge` orders the partitions' events by time, and `source`
hands them on.
"""

from streamhawkes_connectors.kafka.address import Address
from streamhawkes_connectors.kafka.sink import KafkaSink
from streamhawkes_connectors.kafka.source import KafkaSource

__all__ = ["Address", "KafkaSink", "KafkaSource"]
