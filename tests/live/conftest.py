import json
from contextlib import ExitStack, closing

import pytest

from streamhawkes.events import Fields
from streamhawkes_connectors.kafka import Address, KafkaSource
from streamhawkes_connectors.kafka.internals import BrokerClient
from streamhawkes_connectors.reading import Reader
from tests.live.inline import Inline
from tests.live.process import wait_for


@pytest.fixture(scope="module")
def others(broker):
    """Nodes 2 and 3 of the broker's cluster. Later tests' clients must not hear of them."""
    with broker.joined_by(2) as joined:
        yield joined
    with closing(BrokerClient(Address.parse(f"kafka://{broker.address}/none"))) as client:
        wait_for(lambda: client.leaders() or len(client._manager.cluster.brokers()) == 1)


@pytest.fixture
def consume(monkeypatch):
    """Opens Kafka sources that wait little, and closes them after the test."""
    monkeypatch.setattr("streamhawkes_connectors.kafka.internals._MAX_WAIT_MS", 20)
    monkeypatch.setattr("streamhawkes_connectors.kafka.partitions._REFRESH_SECONDS", 0.1)

    def open_source(url, position=None, start="earliest", properties=None, **fields):
        source = KafkaSource(Address.parse(url, properties), Reader(Fields(**fields)), start)
        if position is not None:
            source.resume(json.loads(json.dumps(position)))
        return stack.enter_context(closing(source))

    with ExitStack() as stack:
        yield open_source


@pytest.fixture
def start(tmp_path):
    """Starts an `Inline` service on one state folder, after dropping the last one as a crash would."""

    def restart(**options):
        stack.close()
        return Inline(stack, tmp_path / "state", **options)

    with ExitStack() as stack:
        yield restart
