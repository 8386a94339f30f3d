"""Joining a Ray cluster, or starting a private one."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

from streamhawkes.errors import InputError

log = logging.getLogger(__name__)

LOCAL = "local"
# A new worker takes a second or two to load the kernels, and Ray would end a spare one after a second's rest.
PATIENT = {"RAY_idle_worker_killing_time_threshold_ms": "600000"}
_ADDRESS = re.compile(r"(?:([\w.-]+)|\[([0-9a-fA-F:]+)\]):(\d{1,5})", re.ASCII)
# The port is open by then, so if Ray is not behind it, trying for minutes would not help.
_ONE_TRY = {
    "RAY_gcs_server_port_wait_time_s": "1",
    "RAY_gcs_rpc_server_connect_timeout_s": "2",
    "RAY_py_gcs_connect_timeout_s": "4",
}


def keep_to_loopback() -> None:
    """Have Ray, here and in the processes that it starts, report nothing, and take 127.0.0.1 for want of an address.

    Otherwise, even given that address as an argument, it looks for the outside one, toward a public name server.
    """
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # in case Ray was imported earlier


def without_api_server() -> AbstractContextManager[object]:
    """While a head starts, leave out its dashboard's process, which no option does.

    Even with the dashboard and usage statistics off, that process asks the clouds' metadata services where it is.
    """
    from ray._private.node import Node

    return _replaced(Node, "start_api_server", lambda *_, **__: None)


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Be a driver of the cluster whose head is at `HOST:PORT` or, with "local", of one that lasts as long as this."""
    if not find_spec("ray"):
        raise InputError("--ray needs Ray; to install it, run this in your clone of streamhawkes: pip install '.[ray]'")
    with ExitStack() as stack:
        if address == LOCAL:
            _start(stack)
        else:
            _join(address)
        import ray
        from ray._private import auto_init_hook, worker

        auto_init_hook.enable_auto_connect = False  # a thread that outlives the connection must not start a cluster
        stack.enter_context(_replaced(worker, "print_to_stdstream", _log_notice))
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            yield
        except ray.exceptions.RayError as error:
            raise InputError(f"the Ray cluster failed: {_last_line(error)}") from error


def _start(stack: ExitStack) -> None:
    # Whoever reaches Ray's ports can run code as this user, so even loopback needs a token: this run's own.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex())
    keep_to_loopback()
    os.environ.update(PATIENT)
    # Batches that do not fit in memory are spilled here. The path is short because it holds Unix sockets.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    folder = stack.enter_context(TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True))
    import ray

    with without_api_server():
        ray.init(LOCAL, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR, _temp_dir=folder)


def _join(address: str) -> None:
    if not (match := _ADDRESS.fullmatch(address)) or int(match[3]) > 65535:
        raise InputError(f"--ray takes `local`, or the HOST:PORT that `ray start --head` prints, not {address!r}")
    host = match[1] or match[2]
    try:
        socket.create_connection((host, int(match[3])), timeout=3).close()  # Ray itself would try for minutes
    except OSError as error:
        raise InputError(f"--ray {address}: no answer ({error.strerror or error}); is Ray's head running?") from None
    os.environ.update(_ONE_TRY | os.environ)
    keep_to_loopback()  # a driver takes the address of the node that it runs on
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--ray {address}: cannot join ({_last_line(error.__cause__ or error)}). It must be a Ray head's own port, "
            f"with Ray {ray.__version__}, and this machine must be one of its nodes"
        ) from error


def _log_notice(notice: dict[str, Any], **_: object) -> None:
    """Ray prints its news, such as a worker's death, to stdout, where it would land among the results."""
    for message in notice["lines"]:
        log.warning("Ray: %s", re.split(r"\n|\. ", message.strip())[0])


def _last_line(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2]
