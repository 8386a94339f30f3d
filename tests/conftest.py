import os
import uuid

import pytest

# OpenBLAS's idle threads spin, and would take a core from the servers and brokers that tests start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("RAY_worker_niceness", "0")  # at Ray's 15, a test that polls them would hold its workers up


@pytest.fixture(scope="session")
def broker():
    from tests.live import broker as brokers

    if not brokers.AVAILABLE:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the Kafka tests need java and mvn on PATH")
    with brokers.running(secure=True) as started:
        started.create("__transaction_state")  # left to Kafka, it may go to a broker that a test adds and then stops
        yield started


@pytest.fixture
def topic():
    """A Kafka topic's name that no other test uses."""
    return f"events-{uuid.uuid4().hex[:8]}"
