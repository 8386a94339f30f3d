"""A real Ray cluster of two nodes on loopback, and its processes, for tests and measurements. Linux only."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from streamhawkes.cluster.connection import PATIENT, keep_to_loopback, without_api_server

_NODE: dict[str, Any] = {"num_cpus": 1, "object_store_memory": 1 << 30, "include_dashboard": False}


class ProcessInfo(NamedTuple):
    pid: int
    parent: int
    title: str
    cpu: float  # seconds


@contextmanager
def two_nodes() -> Iterator[Any]:
    """Ray's own `Cluster`. Its token and folder are in the environment meanwhile, for drivers to inherit."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="ray-", dir="/tmp") as folder:
        os.environ.update(PATIENT, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex())
        keep_to_loopback()
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            with without_api_server():
                cluster.add_node(**_NODE)
            cluster.add_node(**_NODE)
            yield cluster
        finally:
            cluster.shutdown()
            os.environ.clear()
            os.environ.update(before)


def descendants(root: int | None = None) -> list[ProcessInfo]:
    """The processes that this one has started, directly or not."""
    everyone = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            status = (folder / "stat").read_text().rpartition(")")[2].split()
            title = (folder / "cmdline").read_text(errors="replace").replace("\0", " ").strip()
            cpu = (int(status[11]) + int(status[12])) / os.sysconf("SC_CLK_TCK")
            everyone.append(ProcessInfo(int(folder.name), int(status[1]), title, cpu))
    found: list[ProcessInfo] = []
    parents = {root or os.getpid()}
    while children := [process for process in everyone if process.parent in parents]:
        found, parents = found + children, {child.pid for child in children}
    return found
