"""Server-sent events: each new snapshot, the status, and every alert."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import HTTPException
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from streamhawkes.service.http.answers import Answers, Selection
from streamhawkes.service.runtime.parts import Service
from streamhawkes.snapshot import to_json

MAX_STREAMS = 100


class Stream(StreamingResponse):
    """A reader that falls behind misses snapshots, and nothing piles up for it. `others` are the open streams."""

    def __init__(self, service: Service, answers: Answers, selection: Selection, others: set["Stream"]) -> None:
        events = _events(service, answers, selection)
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


async def _events(service: Service, answers: Answers, selection: Selection) -> AsyncIterator[bytes]:
    shown, alerted = None, service.alerts.count
    yield b"retry: 1000\n\n"
    while not service.stopping.is_set():
        if (view := service.predictor.view) and view is not shown:
            shown = view
            with suppress(HTTPException):  # too many questions wait, and the next snapshot will do
                yield _event(b"snapshot", await answers.snapshot(selection))
            yield _event(b"status", to_json(service.status(view)))
        if service.alerts.count > alerted:
            for number, message in service.alerts.recent.copy():
                if number > alerted:
                    alerted = number
                    yield _event(b"alert", message)
        await asyncio.sleep(0.1)


def _event(name: bytes, data: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, data)  # JSON holds no line break
