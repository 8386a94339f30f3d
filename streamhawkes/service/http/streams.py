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
    shown = None
    sent_at = time.monotonic()
    alerted = service.alerts.count
    yield b"retry: 1000\n\n"
    while not service.stopping.is_set():
        view = service.predictor.view
        if view and view is not shown:
            answer = asyncio.ensure_future(snapshot())
            while not (await asyncio.wait([answer], timeout=HEARTBEAT_SECONDS))[0]:  # the engine is busy
                yield _event(b"status", service.status(shown or view).model_dump_json().encode())
            with suppress(HTTPException, InputError):  # too many questions wait, or the segment has lost its lists
                yield _event(b"snapshot", answer.result())
        if view and (view is not shown or time.monotonic() - sent_at > HEARTBEAT_SECONDS):
            shown, sent_at = view, time.monotonic()
            yield _event(b"status", service.status(view).model_dump_json().encode())
        if service.alerts.count > alerted:
            for number, message in service.alerts.recent.copy():
                if number > alerted:
                    alerted = number
                    yield _event(b"alert", message)
        await asyncio.sleep(_POLL_SECONDS)


def _event(name: bytes, data: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, data)  # JSON holds no line break
