import json
import os
import uuid
from contextlib import ExitStack, closing

import pytest

from streamhawkes.events import Fields
from streamhawkes_connectors.kafka import Address, KafkaSource
from streamhawkes_connectors.reading import Reader
from tests.live import broker as brokers
from tests.live.inline import Inline


@pytest.fixture(scope="session")
def broker():
    if not brokers.AVAILABLE:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the Kafka tests need java and mvn on PATH")
    with brokers.running(secure=True) as started:
        yield started


@pytest.fixture
def topic():
    """A name that no other test uses."""
    return f"events-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def consume():
    """Opens Kafka sources, and closes them after the test."""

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
