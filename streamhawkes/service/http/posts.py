"""From the body of a POST to its answer. Requests that arrive together share one parse and one sync to disk."""

import asyncio
import codecs
from concurrent.futures import ThreadPoolExecutor

import orjson
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from streamhawkes.errors import InputError
from streamhawkes.events.messages.decoding import decode_values, loads
from streamhawkes.service.runtime.receiver import Post, Receipt, Receiver

MAX_BODY_BYTES = 16 << 20
MAX_RECORDS = 100_000
MAX_UPLOADS = 16  # large bodies that are in memory at once; others wait
UPLOAD_SECONDS = 30
_SMALL_BYTES = 16 << 10  # decoding a body up to this size takes less time than handing it to a thread


class PostQueue:
    """Lives on the event loop. While one group of requests is being stored, the next gathers."""

    def __init__(self, receiver: Receiver | None) -> None:
        self._receiver = receiver
        self._waiting: list[tuple[Post, asyncio.Future[Receipt | Exception]]] = []
        self._storing: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "posts")
        self._uploads = asyncio.Semaphore(MAX_UPLOADS)

    async def accept(self, request: Request) -> bytes:
        """The answer, once the request's events are on disk."""
        if self._receiver is None:
            raise HTTPException(409, "this service reads from its source; to POST events, run it without one")
        if int(request.headers.get("content-length", MAX_BODY_BYTES)) <= _SMALL_BYTES:
            return await self._store(self._receiver, _split(await read_body(request)))
        async with self._uploads:
            return await self._store(self._receiver, await asyncio.to_thread(_split, await read_body(request)))

    async def _store(self, receiver: Receiver, post: Post) -> bytes:
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((post, stored))
        if self._storing is None or self._storing.done():
            self._storing = asyncio.create_task(self._store_all(receiver))
        match await asyncio.shield(stored):
            case BlockingIOError(strerror=reason):
                raise HTTPException(429, f"{reason}; send these again later", {"retry-after": "5"})
            case OSError(strerror=reason):
                raise HTTPException(507, f"the events cannot be stored ({reason}); send them again later")
            case InputError() as error:
                raise HTTPException(400, f"no record can be used: {error}")
            case Exception() as error:
                raise error
            case receipt:
                return orjson.dumps(receipt)

    async def _store_all(self, receiver: Receiver) -> None:
        while self._waiting:
            group = self._waiting
            self._waiting = []
            posts = [post for post, _ in group]
            outcomes: list[Receipt | InputError] | list[Exception]
            try:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, receiver.store, posts)
            except Exception as error:  # each request of the group reports it
                outcomes = [error] * len(group)
            for (_, stored), outcome in zip(group, outcomes, strict=True):
                stored.set_result(outcome)


async def read_body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "send the body without compression")
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"the body did not arrive within {UPLOAD_SECONDS} seconds") from None
    return bytes(body)


def _split(body: bytes) -> Post:
    """The records of a JSON array, one object or JSON Lines."""
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        value = loads(body)
    except ValueError as error:
        if not body.lstrip().startswith(b"["):
            return _lines(body)
        raise HTTPException(400, f"the body starts like a JSON array, and is not one: {error}") from None
    records = value if isinstance(value, list) else [value]
    _check_count(len(records))
    return Post(records)


def _lines(body: bytes) -> Post:
    _check_count(body.count(b"\n") // 2)  # before millions of tiny lines become objects
    lines = {number: line for number, line in enumerate(body.split(b"\n"), 1) if line.strip()}
    _check_count(len(lines))
    return Post(decode_values(list(lines.values())), list(lines))


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is over {MAX_BODY_BYTES:,} bytes; send it in several requests")


def _check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise HTTPException(413, f"over {MAX_RECORDS:,} records; send them in several requests")
