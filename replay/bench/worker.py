"""Run one job in this process: `python -m replay.bench.worker MODULE.FUNCTION '[ARGUMENTS]'`, printing its facts.

The peers' interpreter runs this too, so it needs only the standard library.
"""

import json
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

Facts = dict[str, Any]


@contextmanager
def timed() -> Iterator[Facts]:
    """Facts that get the `wall` and `cpu` seconds of the block when it ends."""
    facts: Facts = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield facts
    facts.update(wall=time.perf_counter() - wall, cpu=time.process_time() - cpu)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    print(json.dumps(getattr(import_module(f"replay.bench.jobs.{module}"), function)(*json.loads(sys.argv[2]))))
