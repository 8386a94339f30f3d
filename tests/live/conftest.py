import os
import uuid

import pytest

from tests.live import broker as brokers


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
