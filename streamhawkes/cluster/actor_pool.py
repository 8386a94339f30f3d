"""Actors that each learn their part of every batch exactly once, though any of them may be killed.

Ray restarts a killed actor, with an empty memory. So batches are numbered, an actor takes only the one that is next,
and the driver keeps each actor's last state with the batches since, to bring it back to where it was.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import ray

from streamhawkes.cluster.serialisation import pack, unpack
from streamhawkes.errors import InputError
from streamhawkes.persistence.checkpoint import Tree

log = logging.getLogger(__name__)

KEPT_BYTES = 128 << 20  # of batches, or as much as the states take; then new states replace them
KEPT_BATCHES = 600
TRIES = 5  # to bring workers back, with no success between

Question = Callable[[Any], object]  # called with a worker


class Worker(Protocol):
    def learn(self, part: Any) -> None: ...

    def state(self) -> Tree: ...

    def restore(self, tree: Tree) -> None: ...


class Host:
    """The actor. A call that finds it at another batch than the driver expects does nothing, and says so."""

    def __init__(self, make: Callable[[], Worker]) -> None:
        self._make = make
        self._next: int | None = None

    def restore(self, number: int, state: bytes | None) -> bool:
        self._worker = self._make()
        if state:
            self._worker.restore(unpack(state))
        self._next = number
        return True

    def learn(self, number: int, part: bytes) -> bool:
        if number != self._next:
            return False
        self._next = None  # until the whole part is in
        self._worker.learn(unpack(part))
        self._next = number + 1
        return True

    def ask(self, number: int, question: bytes) -> bytes | None:
        return pack(unpack(question)(self._worker)) if number == self._next else None


def _apply(function: bytes, batch: object) -> Any:
    return unpack(function)(batch)


def _start(make: partial[Worker]) -> Any:
    """An actor that `ps` lists under its worker's name. It reserves no core, so that few cores can run many shards."""
    named = type(make.func.__name__, (Host,), {})
    return ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy="SPREAD")(named).remote(
        make
    )


class ActorPool:
    """`split` cuts a batch into a packed part for each worker. It runs as a Ray task, so several run at once."""

    def __init__(
        self,
        makers: Sequence[partial[Worker]],
        split: Callable[[Any], list[bytes]],
        states: Sequence[Tree] | None = None,
    ) -> None:
        self._hosts = [_start(make) for make in makers]
        self._split: Any = ray.remote(num_returns=len(makers), max_retries=TRIES)(_apply).options(name="split")
        self._how = pack(split)
        self._states: list[bytes | None] = [pack(tree) for tree in states] if states else [None] * len(makers)
        self._first = 0  # the number of the first batch since those states
        self._kept: list[ray.ObjectRef[Any]] = []
        self._kept_bytes = 0
        self._unconfirmed: deque[list[ray.ObjectRef[bool]]] = deque()
        self._restore(range(len(makers)))

    def learn(self, batch: list[bytes]) -> None:
        """Hand out a batch. This waits only while many are under way."""
        room = max(KEPT_BYTES, sum(len(state or b"") for state in self._states))
        if self._kept_bytes > room or len(self._kept) >= KEPT_BATCHES:
            self._renew_states()
        self._kept.append(ray.put(batch))
        self._kept_bytes += sum(map(len, batch))
        if not self._send(len(self._kept) - 1, range(len(self._hosts))):
            self._ask_packed({})

    def ask(self, questions: Mapping[int, Question]) -> list[Any]:
        """Some workers' answers, once all have learned every batch."""
        return [unpack(answer) for answer in self._ask_packed(questions)]

    def states(self) -> list[Tree]:
        return [unpack(state) for state in self._renew_states()]

    def _renew_states(self) -> list[bytes]:
        states = self._ask_packed(dict.fromkeys(range(len(self._hosts)), lambda worker: worker.state()))
        self._states, self._first, self._kept, self._kept_bytes = [*states], self._first + len(self._kept), [], 0
        return states

    def _ask_packed(self, questions: Mapping[int, Question]) -> list[bytes]:
        """Every worker is asked something, so that one that was restarted is found and brought back."""
        number = self._first + len(self._kept)
        for _ in range(TRIES):
            asked = [host.ask.remote(number, pack(questions.get(n, bool))) for n, host in enumerate(self._hosts)]
            self._confirm(0)
            answers = ray.get(asked)
            if not (lost := [index for index, answer in enumerate(answers) if answer is None]):
                return [answers[index] for index in questions]
            log.warning("%d of the workers restarted; sending them %d batches again", len(lost), len(self._kept))
            self._restore(lost)
        raise InputError("a worker dies again and again; give the nodes more memory, or lower --max-keys")

    def _restore(self, indices: Sequence[int]) -> None:
        self._unconfirmed.append([self._hosts[n].restore.remote(self._first, self._states[n]) for n in indices])
        for place in range(len(self._kept)):
            if not self._send(place, indices):
                return

    def _send(self, place: int, indices: Iterable[int]) -> bool:
        """Only references pass through here. False means that some worker has refused an earlier batch."""
        parts = self._split.remote(self._how, self._kept[place])
        self._unconfirmed.append([self._hosts[n].learn.remote(self._first + place, parts[n]) for n in indices])
        return self._confirm(2 * len(self._hosts))

    def _confirm(self, leaving: int) -> bool:
        taken = True
        while len(self._unconfirmed) > leaving:
            taken &= all(ray.get(self._unconfirmed[0]))  # a failure stays, and is raised by every later call
            self._unconfirmed.popleft()
        return taken
