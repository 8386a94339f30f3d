"""Alerts that wait for their targets. Each target takes them in order, at its own pace."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterable

from streamhawkes.service.runtime.blocklist import Row

log = logging.getLogger(__name__)

MAX_UNSENT = 10_000


class Outbox:
    """A target that is new, such as a webhook's renewed address, gets all that still waits."""

    def __init__(self, targets: Iterable[str], unsent: list[Row], taken: dict[str, int]) -> None:
        self.unsent = deque(unsent)
        self._names = {target: hashlib.sha256(target.encode()).hexdigest() for target in targets}  # some are secrets
        self.taken = {name: taken.get(name, 0) for name in self._names.values()}  # how many of `unsent` each has
        self._drop(min(self.taken.values(), default=0))

    def add(self, message: Row) -> None:
        if self.taken:
            self.unsent.append(message)
        if len(self.unsent) > MAX_UNSENT:
            log.error("%d alerts wait to be sent, and the oldest is dropped", MAX_UNSENT)
            self._drop(1)

    def next_for(self, target: str) -> Row | None:
        taken = self.taken[self._names[target]]
        return self.unsent[taken] if taken < len(self.unsent) else None

    def confirm(self, target: str, message: Row) -> None:
        if self.next_for(target) is message:  # or it has been dropped meanwhile
            self.taken[self._names[target]] += 1
            self._drop(min(self.taken.values()))

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self.unsent.popleft()
        self.taken = {name: max(taken - count, 0) for name, taken in self.taken.items()}
