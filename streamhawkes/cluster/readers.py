"""A connector's reading, spread over the cluster. This knows neither files nor Kafka."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import ray

from streamhawkes.cluster.actor_pool import TRIES
from streamhawkes.cluster.serialisation import pack, unpack
from streamhawkes.errors import InputError

AHEAD = 128  # values that a job may yield before they are taken
Value = TypeVar("Value")
Probe = Callable[[], object]  # a node may read only if this gives there what it gives on the driver's


class Readers:
    def __init__(self, count: int) -> None:
        self.count = count

    def streams(self, jobs: Iterable[Callable[[], Iterator[Value]]], probe: Probe) -> Iterator[Iterator[Value]]:
        """What each job yields, job by job, with `count` of them running at once.

        If a reader is killed, Ray runs its job again and drops what it has given before, so a job must repeat itself.
        """
        options: dict[str, Any] = {"max_retries": TRIES, "_generator_backpressure_num_objects": AHEAD}
        task: Any = ray.remote(**options, **_placement(probe))(read)
        started = map(task.remote, jobs)
        running = deque(islice(started, self.count))
        try:
            while running:
                yield map(_fetch, running[0])
                running.popleft()
                running.extend(islice(started, 1))
        finally:
            for abandoned in running if ray.is_initialized() else ():
                ray.cancel(abandoned)

    def actors(
        self, make: Callable[[int, int], Callable[[Any], Value]], probe: Probe
    ) -> list[Callable[[Any], Callable[[], Value]]]:
        """For each `make(index, count)`, a function that sends it a request, and returns one that awaits the answer.

        If a reader is killed, Ray makes it anew and repeats the request, which must therefore say all that matters.
        """
        host = ray.remote(max_restarts=-1, max_task_retries=-1, **_placement(probe))(ReaderActor)
        return [partial(_request, host.remote(make, index, self.count)) for index in range(self.count)]


class ReaderActor:
    """Holds what `make` returns, and passes each request to it."""

    def __init__(self, make: Callable[[int, int], Callable[[Any], object]], index: int, count: int) -> None:
        self._answer = make(index, count)

    def answer(self, request: bytes) -> bytes:
        return pack(self._answer(unpack(request)))


def read(job: Callable[[], Iterator[object]]) -> Iterator[bytes]:
    """The Ray task that runs a job of `Readers.streams`."""
    for value in job():
        yield pack(value)


def _request(reader: Any, request: object) -> Callable[[], Any]:
    return partial(_fetch, reader.answer.remote(pack(request)))


def _fetch(reference: "ray.ObjectRef[bytes]") -> Any:
    try:
        return unpack(ray.get(reference))
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, InputError) else error from None


def _placement(probe: Probe) -> dict[str, Any]:
    """Ray's options for running only on the nodes where `probe` gives what it gives here."""
    here = probe()
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"]]
    task: Any = ray.remote(num_cpus=0)(lambda: _attempt(probe))
    asked = {task.options(label_selector={"ray.io/node-id": node}).remote(): node for node in nodes}
    answered, _ = ray.wait(list(asked), num_returns=len(asked), timeout=30)  # a node may have died unnoticed
    fit = {ray.get_runtime_context().get_node_id(), *(asked[each] for each in answered if ray.get(each) == here)}
    selector = {"ray.io/node-id": f"in({','.join(sorted(fit))})"}
    return {"num_cpus": 0, "scheduling_strategy": "SPREAD", "label_selector": selector}


def _attempt(probe: Probe) -> object:
    try:
        return probe()
    except (OSError, InputError):
        return None
