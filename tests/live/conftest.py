import os
import uuid
from contextlib import ExitStack

import pytest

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
def start(tmp_path):
    """Starts an `Inline` service on one state folder, after dropping the last one as a crash would."""

    def restart(**options):
        stack.close()
        return Inline(stack, tmp_path / "state", **options)

    with ExitStack() as stack:
        yield restart
