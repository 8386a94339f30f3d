"""Two hosts on this machine: network namespaces, joined by a veth pair and with no route to anywhere else.

`python -m tests.cluster.hosts ADDRESS [HEAD]` runs one Ray node, which is the head unless it is given one.
"""

import ctypes
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from streamhawkes.cluster.connection import keep_to_loopback, without_api_server

RAY_PORT = 6379
_LINK = "link0"
_CLONE_NEWNET = 0x40000000


class Host(NamedTuple):
    name: str
    address: str

    def ip(self, command: str) -> None:
        _ip(f"-netns {self.name} {command}")

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Meanwhile this thread, and the threads and processes that it starts, are on the host."""
        with Path("/proc/thread-self/ns/net").open() as home, Path("/run/netns", self.name).open() as host:
            _enter(host.fileno())
            try:
                yield
            finally:
                _enter(home.fileno())

    def start_node(self, head: "Host | None" = None) -> subprocess.Popen[str]:
        """The process prints a line once the node has joined."""
        addresses = [self.address, head.address] if head else [self.address]
        with self.entered():
            return subprocess.Popen([sys.executable, "-m", __name__, *addresses], stdout=subprocess.PIPE, text=True)

    def set_link(self, state: str) -> None:
        self.ip(f"link set {_LINK} {state}")

    def pids(self) -> set[int]:
        """The processes that were started on the host."""
        return set(map(int, _ip(f"netns pids {self.name}").split())) - {os.getpid()}

    def kill(self) -> None:
        """As in a power cut: the link goes first, so that no connection is closed."""
        self.set_link("down")
        while pids := self.pids():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


@contextmanager
def two_hosts() -> Iterator[tuple[Host, Host]]:
    """Raises `OSError` where namespaces cannot be made."""
    first, second = hosts = [Host(f"streamhawkes-{uuid.uuid4().hex[:8]}", f"192.0.2.{number}") for number in (1, 2)]
    with ExitStack() as stack:
        for host in hosts:
            _ip(f"netns add {host.name}")
            stack.callback(_ip, f"netns delete {host.name}")
        first.ip(f"link add {_LINK} type veth peer name {_LINK} netns {second.name}")
        for host in hosts:
            host.ip(f"address add {host.address}/30 dev {_LINK}")
            host.ip("link set lo up")
            host.set_link("up")
            stack.callback(host.kill)
        yield first, second


def _ip(command: str) -> str:
    done = subprocess.run(["ip", *command.split()], capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"ip {command}: {done.stderr.strip()}")
    return done.stdout


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):  # Python 3.11 lacks os.setns
        raise OSError(ctypes.get_errno(), "setns failed")


def _run_node(address: str, head: str | None = None) -> None:
    """As `ray start` does, but with every address given, so that Ray looks for none outside."""
    keep_to_loopback()
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    place = {"gcs_address": f"{head}:{RAY_PORT}"} if head else {"gcs_server_port": RAY_PORT, "no_monitor": True}
    room = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 1 << 28, "min_worker_port": 0, "max_worker_port": 0}
    settings = RayParams(node_ip_address=address, include_dashboard=False, include_log_monitor=False, **place, **room)
    with without_api_server():
        node = Node(settings, head=not head)
    print(node.node_id, flush=True)
    signal.pause()


if __name__ == "__main__":
    _run_node(*sys.argv[1:])
