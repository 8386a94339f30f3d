"""The bytes that answer each question, worked out once for each view."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import HTTPException
from starlette.types import Scope

from streamhawkes.service.http.questions import Question
from streamhawkes.service.runtime.predictor import Predictor, View

MAX_WAITING = 256  # different questions at once
_MAX_KEPT = 1024


class AnswerCache:
    """Lives on the event loop. What the view itself can answer never queues behind a question for the engine."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._view: View | None = None
        self._kept: dict[tuple[str, bytes], asyncio.Future[bytes]] = {}  # by path and query string
        self._from_view = ThreadPoolExecutor(1, "view")
        self._from_engine = ThreadPoolExecutor(1, "question")
        self._waiting: set[asyncio.Future[bytes]] = set()

    def view(self) -> View:
        view = self._predictor.view
        if view is None:
            raise HTTPException(503, "the service is starting; /readyz says when it is ready", {"retry-after": "1"})
        if view is not self._view:
            self._view = view
            self._kept = {}
        return view

    def known(self, request: Scope) -> bytes | None:
        """What the very same request was answered, if that is still current."""
        answer = self._kept.get((request["path"], request["query_string"]))
        if answer and self._view is self._predictor.view and answer.done() and not answer.exception():
            return answer.result()
        return None

    async def answer(self, request: Scope, question: Question) -> bytes:
        view = self.view()
        address = (request["path"], request["query_string"])
        if (answer := self._kept.get(address)) is None:
            answer = self._start(question, view)
            if len(self._kept) < _MAX_KEPT:
                self._kept[address] = answer
        return await asyncio.shield(answer)  # others may wait for it too

    def _start(self, question: Question, view: View) -> asyncio.Future[bytes]:
        worker = self._from_engine if question.needs_engine(self._predictor, view) else self._from_view
        if worker is self._from_engine and len(self._waiting) >= MAX_WAITING:
            raise HTTPException(429, "too many different questions are waiting", {"retry-after": "1"})
        answer = asyncio.get_running_loop().run_in_executor(worker, question.answer, self._predictor, view)
        self._waiting.add(answer)
        answer.add_done_callback(self._waiting.discard)
        return answer
