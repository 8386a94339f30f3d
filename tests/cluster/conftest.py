import os
import signal

import pytest

from replay.cluster.nodes import descendants, two_nodes
from streamhawkes.cluster.connection import connect
from tests.live.process import wait_for


@pytest.fixture(scope="package")
def nodes():
    with two_nodes() as cluster:
        yield cluster


@pytest.fixture(scope="package")
def connected(nodes):
    with connect(nodes.address):
        yield


@pytest.fixture
def kill():
    """Sends SIGKILL to one of this test run's workers, by its title, and says which."""

    def kill_one(title, but=()):
        def find():
            return [each.pid for each in descendants() if each.title.startswith(title) and each.pid not in but]

        os.kill(pid := wait_for(find)[0], signal.SIGKILL)
        return pid

    return kill_one
