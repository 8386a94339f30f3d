"""Work on other threads."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

THREADS = min(os.cpu_count() or 1, 4)  # that share one job

Result = TypeVar("Result")


def in_background(name: str, work: Callable[[], Result]) -> Future[Result]:
    """The thread ends with the work, so an engine has nothing to close."""
    pool = ThreadPoolExecutor(1, name)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


class Stage:
    """Pieces of work that are done in their order, one at a time, while the caller goes on."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._running: Future[None] | None = None

    def run(self, work: Callable[[], None], is_large: bool) -> None:
        """A small piece is done at once, as a thread would cost more than it saves."""
        self.wait()
        if is_large:
            self._running = in_background(self._name, work)
        else:
            work()

    def wait(self) -> None:
        """A failure stays, and is raised by every later call."""
        if self._running:
            self._running.result()
            self._running = None
