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
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from streamhawkes.engine.engine import Engine
from streamhawkes.errors import InputError
from streamhawkes.service.http import server
from streamhawkes.service.http.api import create_app
from streamhawkes.service.outputs.alerts import AlertDelivery
from streamhawkes.service.outputs.sinks import Outlet, Sink, SnapshotWriter
from streamhawkes.service.runtime.blocklist import Blocklist
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.parts import Service
from streamhawkes.service.runtime.predictor import Predictor
from streamhawkes.service.runtime.receiver import Receiver
from streamhawkes.service.runtime.saver import Saver
from streamhawkes.service.runtime.state import SideFile, StateFolder
from streamhawkes.service.runtime.watchlist import WatchlistFile

log = logging.getLogger(__name__)

_SNAPSHOTS = ""  # their key among the outlets, where the others are addresses
_SINK_GRACE_SECONDS = 3.0
_SIGNAL_SECONDS = 0.2


@dataclass(frozen=True)
class Plan:
    """What a service does besides learning."""

    top: int = 100
    token: str | None = field(default=None, repr=False)
    blocklist: Blocklist = field(default_factory=lambda: Blocklist(None))
    watchlist: Path | None = None
    folder: StateFolder | None = None
    checkpoint_seconds: float = 30.0
    has_new_settings: bool = False  # so no checkpoint may stay, as it may hold what they forbid, such as examples
    out: Sink | None = None
    out_seconds: float = 10.0
    alerts: dict[str, Sink] = field(default_factory=dict, repr=False)  # by their addresses
    public_url: str | None = None
    duration: float | None = None
    on_ready: Callable[[], object] = lambda: None


def assemble(ingest: Ingest, plan: Plan) -> Service:
    targets = {address: Outlet(sink) for address, sink in plan.alerts.items()}
    predictor = Predictor(ingest, plan.blocklist, plan.top)
    alerts = AlertDelivery(ingest, plan.blocklist, SideFile(plan.folder, "alerts.zip"), targets, plan.public_url)
    if plan.has_new_settings and not ingest.engine.settings()["topic_settings"]["examples"]:
        alerts.drop_examples()
    receiver = None
    if isinstance(ingest.source, Journal) and ingest.reader:
        receiver = Receiver(ingest.source, ingest.reader, ingest.clock, SideFile(plan.folder, "mapping.zip"))
    return Service(
        ingest=ingest,
        receiver=receiver,
        saver=Saver(ingest, plan.folder),
        predictor=predictor,
        alerts=alerts,
        outlets={_SNAPSHOTS: Outlet(plan.out)} | targets if plan.out else targets,
        needs_token=plan.token is not None,
        stopping=threading.Event(),
    )


def run(ingest: Ingest, listener: socket.socket, plan: Plan) -> None:
    """Serve until SIGTERM, Ctrl-C or the end of `plan.duration`, then save. Call it on the main thread."""
    service = assemble(ingest, plan)
    http = server.create_server(create_app(service, plan.token))
    endings = _watch_for_endings()
    workers = [_start("http", partial(http.run, [listener]))]
    workers += [_start(job.__name__, partial(job, service, plan)) for job in (_learn, _predict, _save)]
    senders = [_start("alerts", partial(_send_alerts, service, target)) for target in plan.alerts]
    if plan.out:
        senders.append(_start("out", partial(_send_snapshots, service, plan)))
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


def _start(name: str, job: Callable[[], None]) -> threading.Thread:
    def run_job() -> None:
        try:
            job()
        except SystemExit as error:  # which would end the thread in silence
            raise RuntimeError(f"the thread {name} exited") from error

    thread = threading.Thread(target=run_job, name=name, daemon=True)
    thread.start()
    return thread


def _learn(service: Service, plan: Plan) -> None:
    ingest = service.ingest
    if plan.has_new_settings:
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


def _predict(service: Service, plan: Plan) -> None:
    rest = 0.0
    told = None
    watchlist = plan.watchlist and WatchlistFile(plan.watchlist, service.ingest)
    gc.freeze()  # a collection stops all threads, and so must not walk the many objects that start-up leaves
    while not service.stopping.wait(rest):
        if watchlist:
            watchlist.refresh()
        was_ready = service.predictor.ready
        view = service.predictor.predict()
        service.alerts.check(view)
        if (problem := service.clock_problem(view)) and problem != told:
            log.warning("%s", told := problem)
        if service.predictor.ready and not was_ready:
            gc.freeze()
            plan.on_ready()
        rest = max(1 - view.seconds, min(view.seconds, 1))  # slow snapshots still leave ingest its turn


def _save(service: Service, plan: Plan) -> None:
    while not service.stopping.wait(plan.checkpoint_seconds):
        service.saver.save_if_changed()
        pa.system_memory_pool().release_unused()  # malloc would keep the room that the state's copy took


def _send_snapshots(service: Service, plan: Plan) -> None:
    with closing(service.outlets[_SNAPSHOTS]) as outlet:
        writer = SnapshotWriter(service.predictor, outlet)
        while not service.stopping.wait(plan.out_seconds if writer.write() else 0.1):
            pass


def _send_alerts(service: Service, target: str) -> None:
    with closing(service.outlets[target]):
        while not service.stopping.wait(0.2):
            service.alerts.deliver(target)
        service.alerts.deliver(target)
