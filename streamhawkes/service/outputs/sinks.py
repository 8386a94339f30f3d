"""Snapshots and alerts on their way out. Each sink has its own thread, so a slow one holds nothing else up."""

import errno
import logging
import time
from collections.abc import Sequence
from typing import Protocol

from streamhawkes.service.runtime.predictor import Predictor

log = logging.getLogger(__name__)

BAD_MESSAGE = (errno.EMSGSIZE, errno.EBADMSG)  # the same message would fail again
_FIRST_WAIT_SECONDS = 1.0  # after any other failure; it doubles with each further one
_LONGEST_WAIT_SECONDS = 60.0


class Sink(Protocol):
    def write(self, messages: Sequence[bytes], key: bytes | None = None) -> None:
        """Return once the messages are delivered, or raise `OSError`.

        Its number is `EMSGSIZE` if a message is too large, and `EBADMSG` if one is refused for another reason.
        """

    def close(self) -> None: ...


class RetryLaterError(OSError):
    """A sink's failure, after which it must be left alone for some time."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(errno.EAGAIN, reason)
        self.seconds = seconds


class Outlet:
    """A sink whose failures are counted and told, and stop nothing."""

    def __init__(self, sink: Sink) -> None:
        self.problem: str | None = None
        self.failures = 0
        self.retry_at = 0.0  # on the monotonic clock
        self.close = sink.close
        self._sink = sink
        self._wait = _FIRST_WAIT_SECONDS

    def send(self, messages: Sequence[bytes], key: bytes) -> int | None:
        """None on success, else the error's number."""
        try:
            self._sink.write(messages, key)
        except OSError as error:
            problem = f"writing to {self._sink} failed: {error.strerror or error}"
            if problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
            self.failures += 1
            if error.errno not in BAD_MESSAGE:
                asked = error.seconds if isinstance(error, RetryLaterError) else 0.0
                self.retry_at = time.monotonic() + max(self._wait, asked)
                self._wait = min(2 * self._wait, _LONGEST_WAIT_SECONDS)
            return error.errno or errno.EIO
        self.problem = None
        self._wait = _FIRST_WAIT_SECONDS
        return None


class SnapshotWriter:
    """Writes the newest snapshot. One that cannot be delivered is dropped, as the next one supersedes it."""

    def __init__(self, predictor: Predictor, outlet: Outlet) -> None:
        self._predictor = predictor
        self._outlet = outlet
        self._top = predictor.top  # as many rows as the sink has been found to take

    def write(self) -> bool:
        """Whether there was anything to write."""
        view = self._predictor.view
        if view is None or view.snapshot.at is None:
            return False
        while True:
            is_whole = self._top == self._predictor.top
            snapshot = view.snapshot if is_whole else self._predictor.snapshot(view.at, self._top)
            if self._outlet.send([snapshot.to_json()], b"snapshot") != errno.EMSGSIZE or self._top == 1:
                return True
            self._top //= 2
            log.warning("Snapshots now hold the top %d of each list, to fit in a message", self._top)
