"""Server-sent events: each new snapshot, the status, and every alert."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from fastapi import HTTPException
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from streamhawkes.errors import InputError
from streamhawkes.service.runtime.parts import Service

MAX_STREAMS = 100
HEARTBEAT_SECONDS = 3.0  # without a new snapshot, after which the status is sent alone, and tells of the delay
_POLL_SECONDS = 0.1
SnapshotJson = Callable[[], Awaitable[bytes]]


class EventStream(StreamingResponse):
    """A reader that falls behind misses snapshots, and nothing piles up for it. `others` are the open streams."""

    def __init__(self, service: Service, snapshot: SnapshotJson, others: set["EventStream"]) -> None:
        events = _events(service, snapshot)
        super().__init__(events, media_type="text/event-stream", headers={"x-accel-buffering": "no"})
        self._open = others

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._open) >= MAX_STREAMS:
            raise HTTPException(429, f"{MAX_STREAMS} streams are open already", {"retry-after": "5"})
        self._open.add(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._open.discard(self)


async def _events(service: Service, snapshot: SnapshotJson) -> AsyncIterator[bytes]:
    shown = asked = None  # the views whose snapshots were last sent, and last asked for
    answer: asyncio.Future[bytes] | None = None
    status_due = time.monotonic() + HEARTBEAT_SECONDS
    alerted = service.alerts.count
    yield b"retry: 1000\n\n"
    while not service.stopping.is_set():
        if not answer and service.predictor.view is not asked:
            asked = service.predictor.view
            answer = asyncio.ensure_future(_snapshot_event(snapshot))
        if answer and (await asyncio.wait([answer], timeout=_POLL_SECONDS))[0]:
            yield answer.result()
            shown, answer, status_due = asked, None, 0.0
        if (view := shown or asked) and time.monotonic() >= status_due:
            status_due = time.monotonic() + HEARTBEAT_SECONDS
            yield _event(b"status", service.status(view).model_dump_json().encode())
        if service.alerts.count > alerted:
            for number, message in service.alerts.recent.copy():
                if number > alerted:
                    alerted = number
                    yield _event(b"alert", message)
        await asyncio.sleep(0 if answer else _POLL_SECONDS)


async def _snapshot_event(snapshot: SnapshotJson) -> bytes:
    with suppress(HTTPException, InputError):  # too many questions wait, or the segment has lost its lists
        return _event(b"snapshot", await snapshot())
    return b""


def _event(name: bytes, data: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, data)  # JSON holds no line break
