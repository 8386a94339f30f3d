"""`streamhawkes demo`: the dashboard, on a simulated stream."""

import itertools
import os
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from functools import partial

from streamhawkes.cli.options.live import Demo
from streamhawkes.cli.output.terminal import note, start_logging
from streamhawkes.cli.startup import announce_compiling
from streamhawkes.engine.engine import Engine
from streamhawkes.events import Events, parse_duration
from streamhawkes.service import run as service
from streamhawkes.service.http import server
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.parts import Plan
from streamhawkes.simulated import simulate
from streamhawkes_connectors.playback import Playback

_DAY = 86400.0
_SPEED = 60
_SPAN = 8 * _DAY  # simulated at a time
_EVENTS = 200_000  # in a span
_HISTORY = 7 * _DAY  # of the first span, learned before the service starts
_SECONDS_TO_STORY = 10


def run(options: Demo) -> None:
    start_logging()
    seconds = parse_duration(options.duration) if options.duration else None
    with server.listen("127.0.0.1", options.port) as listener:
        announce_compiling()
        note("Learning a simulated week…")
        engine = Engine(horizon="15m", seed=options.seed)
        now = time.time()
        playback = Playback("demo", _warm(engine, _stream(now, options.seed), now), _SPEED)
        plan = Plan(duration=seconds, on_ready=partial(_show, server.address(listener)))
        service.run(Ingest(engine, playback, {}, "event"), listener, plan)


def _stream(now: float, seed: int) -> Iterator[Events]:
    """Without end: the story breaks soon after `now`, and again in each later span."""
    for number in itertools.count():
        start = now - _HISTORY + number * _SPAN
        yield from simulate(start, start + _SPAN, _EVENTS, start + _HISTORY + _SECONDS_TO_STORY * _SPEED, seed + number)


def _warm(engine: Engine, stream: Iterator[Events], now: float) -> Iterator[Events]:
    """Learn the stream up to `now`, and return the rest."""
    while (batch := next(stream)).time[-1] < now:
        engine.learn_many(batch)
    past = int(batch.time.searchsorted(now))
    engine.learn_many(batch[:past])
    engine.snapshot(top=1)  # on a first run this compiles, which must not use up the time before the story
    return itertools.chain([batch[past:]], stream)


def _show(address: str) -> None:
    print(f"The dashboard is at {address}", flush=True)
    note(f"A minute passes each second, and a story breaks in about {_SECONDS_TO_STORY} seconds. Ctrl-C stops.")
    has_display = sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    if sys.stdout.isatty() and has_display:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()  # it may wait for the browser
