"""The bytes that answer each question, worked out once for each view."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from fastapi import HTTPException

from streamhawkes.service.runtime.predictor import Predictor, View
from streamhawkes.snapshot import Kind, Ranking, Snapshot, to_json

MAX_WAITING = 256  # different questions at once
_MAX_KEPT = 1024


class Selection(NamedTuple):
    """Which keys a list may hold."""

    segment: str | None = None
    min_users: int = 0
    exclude: tuple[str, ...] = ()


class Answers:
    """Lives on the event loop. What the view itself can answer never queues behind a question for the engine."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._view: View | None = None
        self._by_query: dict[bytes, bytes] = {}
        self._kept: dict[Hashable, asyncio.Future[bytes]] = {}
        self._from_view, self._from_engine = ThreadPoolExecutor(1, "view"), ThreadPoolExecutor(1, "question")
        self._waiting: set[asyncio.Future[bytes]] = set()

    def view(self) -> View:
        view = self._predictor.view
        if view is None:
            raise HTTPException(503, "the service is starting; /readyz says when it is ready", {"retry-after": "1"})
        if view is not self._view:
            self._view, self._kept, self._by_query = view, {}, {}
        return view

    async def snapshot(self, selection: Selection, top: int | None = None) -> bytes:
        return await self._select(("snapshot", top), selection, top or self._predictor.top, Snapshot.to_json)

    def repeated(self, query: bytes) -> bytes | None:
        """What `trending` has answered to the very same query string, if that is still current."""
        return self._by_query.get(query) if self._view is self._predictor.view else None

    async def trending(self, query: bytes, selection: Selection, kind: Kind | None, by: Ranking, limit: int) -> bytes:
        def render(snapshot: Snapshot) -> bytes:
            shown = kind or ("topics" if len(snapshot.topics) and not len(snapshot.items) else "items")
            rows = snapshot.ranked(shown, by, limit).to_pylist()
            return to_json(snapshot.header() | {"kind": shown, "by": by, "rows": rows})

        view = self.view()
        answer = await self._select(("trending", kind, by, limit), selection, max(limit, self._predictor.top), render)
        if view is self._view and len(self._by_query) < _MAX_KEPT:
            self._by_query[query] = answer
        return answer

    async def forecast(self, kind: Kind, key: str | int, segment: str | None) -> bytes:
        view = self.view()

        def work() -> bytes:
            row = self._predictor.lookup(view.at, kind, key, segment)
            return to_json(view.snapshot.header() | {"segment": segment, "kind": kind, "row": row}) if row else b""

        if answer := await self._once(("forecast", kind, key, segment), work, self._from_engine):
            return answer
        raise HTTPException(404, f"no such key among the {kind}: it was never seen, or is evicted or blocked")

    async def search(self, kind: Kind, text: str, limit: int, segment: str | None) -> bytes:
        view = self.view()

        def work() -> bytes:
            rows = self._predictor.search(view.at, kind, text, limit, segment)
            return to_json(view.snapshot.header() | {"segment": segment, "kind": kind, "rows": rows})

        return await self._once(("search", kind, text, limit, segment), work, self._from_engine)

    async def _select(
        self, question: Hashable, selection: Selection, top: int, render: Callable[[Snapshot], bytes]
    ) -> bytes:
        view, key = self.view(), (question, selection)
        if selection == Selection() and top == self._predictor.top:
            return await self._once(key, lambda: render(view.snapshot), self._from_view)
        return await self._once(
            key, lambda: render(self._predictor.snapshot(view.at, top, *selection)), self._from_engine
        )

    async def _once(self, key: Hashable, work: Callable[[], bytes], worker: ThreadPoolExecutor) -> bytes:
        if (answer := self._kept.get(key)) is None:
            if worker is self._from_engine and len(self._waiting) >= MAX_WAITING:
                raise HTTPException(429, "too many different questions are waiting", {"retry-after": "1"})
            answer = asyncio.get_running_loop().run_in_executor(worker, work)
            self._waiting.add(answer)
            answer.add_done_callback(self._waiting.discard)
            if len(self._kept) < _MAX_KEPT:
                self._kept[key] = answer
        return answer.result() if answer.done() else await asyncio.shield(answer)  # others wait for it too
