"""The service's threads, from start to stop.

    source ─ ingest → engine ← predictor → view → HTTP, snapshots
               └ checkpoints       └ alerts

If any thread dies, the process ends with its error and saves nothing, since the engine may be half updated.
"""

import gc
import logging
import math
import queue
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

import pyarrow as pa

from streamhawkes.engine.engine import Engine
from streamhawkes.errors import InputError
from streamhawkes.service.http import server
from streamhawkes.service.http.api import create_app
from streamhawkes.service.outputs.sinks import SnapshotWriter
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.list_file import WatchlistFile
from streamhawkes.service.runtime.parts import SNAPSHOTS, Plan, Service

log = logging.getLogger(__name__)

_SINK_GRACE_SECONDS = 3.0
_SIGNAL_SECONDS = 0.2


def run(ingest: Ingest, listener: socket.socket, plan: Plan) -> None:
    """Serve until SIGTERM, Ctrl-C or the end of `plan.duration`, then save. Call it on the main thread."""
    service = Service(ingest, plan)
    http = server.create_server(create_app(service, plan.token))
    endings = _watch_for_endings()
    workers = [_start("http", http.run, [listener])]
    workers += [_start(job.__name__, job, service) for job in (_learn, _predict, _save)]
    senders = [_start("alerts", _send_alerts, service, target) for target in plan.alerts]
    if plan.out:
        senders.append(_start("out", _send_snapshots, service))
    failure = _await_ending(endings, math.inf if plan.duration is None else plan.duration)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once, which loses nothing either
    service.stopping.set()
    http.should_exit = True
    for thread in workers:
        thread.join(_SINK_GRACE_SECONDS if failure else None)
    while not failure and not endings.empty():
        failure = endings.get()
    if failure:
        raise failure
    service.saver.finish()
    for thread in senders:
        thread.join(_SINK_GRACE_SECONDS)
    if service.saver.problem:
        raise InputError(service.saver.problem)


def _watch_for_endings() -> queue.SimpleQueue[BaseException | None]:
    """Signals put None here, and a thread that dies puts its error, whoever started that thread."""
    endings = queue.SimpleQueue[BaseException | None]()
    threading.excepthook = lambda death: endings.put(death.exc_value)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: endings.put(None))
    return endings


def _await_ending(endings: queue.SimpleQueue[BaseException | None], seconds: float) -> BaseException | None:
    """In short waits, because on Windows a signal does not interrupt one, and its handler runs only afterwards."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        with suppress(queue.Empty):
            return endings.get(timeout=min(left, _SIGNAL_SECONDS))
    return None


def _start(name: str, job: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, name=name, args=arguments, daemon=True)
    thread.start()
    return thread


def _learn(service: Service) -> None:
    ingest = service.ingest
    if service.plan.has_new_settings:
        service.saver.save(replace_all=True)
    with closing(ingest.source):
        while not ingest.find_start():
            if service.stopping.wait(0.1):
                return
        if ingest.is_new:
            service.saver.save()  # so that a restart begins where this run did, and not at a later "latest"
        if ingest.engine.latest is None:
            _rehearse()
        while not service.stopping.wait(ingest.step()):
            pass


def _rehearse() -> None:
    """Load or compile the kernels before the service says that it is ready, and not when its first event comes."""
    names = [f"key{number % 7}" for number in range(100)]
    engine = Engine(horizon=10)
    engine.learn_many({"time": list(range(100)), "item": names, "text": names, "user": names})
    engine.snapshot(top=1)
    engine.forecast(names[:1], 10)
    engine.forecast(names[:1], 10, model="hawkes")


def _predict(service: Service) -> None:
    told = None
    watchlist = service.plan.watchlist and WatchlistFile(service.plan.watchlist, service.ingest)
    gc.freeze()  # a collection stops all threads, and so must not walk the many objects that start-up leaves
    while not service.stopping.is_set():
        if watchlist:
            watchlist.refresh()
        was_ready = service.predictor.ready
        view = service.predictor.predict()
        service.alerts.check(view)
        if (problem := service.clock_problem(view)) and problem != told:
            log.warning("%s", told := problem)
        if service.predictor.ready and not was_ready:
            gc.freeze()
            service.plan.on_ready()
        rest = max(1 - view.seconds, min(view.seconds, 1))  # slow snapshots still leave ingest its turn
        (service.stopping if service.predictor.ready else service.ingest.caught_up).wait(rest)


def _save(service: Service) -> None:
    while not service.stopping.wait(service.plan.checkpoint_seconds):
        service.saver.save_if_changed()
        pa.system_memory_pool().release_unused()  # malloc would keep the room that the state's copy took


def _send_snapshots(service: Service) -> None:
    with closing(service.outlets[SNAPSHOTS]) as outlet:
        writer = SnapshotWriter(service.predictor, outlet)
        while not service.stopping.wait(service.plan.out_seconds if writer.write() else 0.1):
            pass


def _send_alerts(service: Service, target: str) -> None:
    with closing(service.outlets[target]):
        while not service.stopping.wait(0.2):
            service.alerts.deliver(target)
        service.alerts.deliver(target)
