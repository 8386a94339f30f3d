"""`streamhawkes demo`: the dashboard, on a simulated stream."""

import itertools
import os
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from streamhawkes.cli.commands import live
from streamhawkes.cli.output.terminal import note

if TYPE_CHECKING:
    from streamhawkes.engine.engine import Engine
    from streamhawkes.events import Events

_DAY = 86400.0
_SPEED = 60
_SPAN = 8 * _DAY  # simulated at a time
_EVENTS = 200_000  # in a span
_HISTORY = 7 * _DAY  # of the first span, learned before the service starts
_SECONDS_TO_STORY = 10


def demo(
    port: live.Port = live.PORT,
    duration: live.Duration = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another seed gives another stream.")] = 0,
) -> None:
    """Watch a story break in a simulated news site, after a week with several others."""
    from streamhawkes.cli.startup import announce_compiling, hasten
    from streamhawkes.engine.engine import Engine
    from streamhawkes.events import parse_duration
    from streamhawkes.service.http import server
    from streamhawkes.service.run import Plan, run
    from streamhawkes.service.runtime.ingest import Ingest
    from streamhawkes_connectors.playback import Playback

    hasten()
    live.start_logging()
    seconds = parse_duration(duration) if duration else None
    with server.listen("127.0.0.1", port) as listener:
        announce_compiling()
        note("Learning a simulated week…")
        engine = Engine(horizon="15m", seed=seed)
        now = time.time()
        playback = Playback("demo", _warm(engine, _stream(now, seed), now), _SPEED)
        plan = Plan(duration=seconds, on_ready=lambda: _show(server.address(listener)))
        run(Ingest(engine, playback, {}, "event"), listener, plan)


def _stream(now: float, seed: int) -> "Iterator[Events]":
    """Without end: the story breaks soon after `now`, and again in each later span."""
    from streamhawkes.simulated import simulate

    for number in itertools.count():
        start = now - _HISTORY + number * _SPAN
        yield from simulate(start, start + _SPAN, _EVENTS, start + _HISTORY + _SECONDS_TO_STORY * _SPEED, seed + number)


def _warm(engine: "Engine", stream: "Iterator[Events]", now: float) -> "Iterator[Events]":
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
