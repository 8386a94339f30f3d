"""How values travel between processes.

Left to Ray, arrays would arrive read-only, for which numba would compile each kernel again, and any that a worker kept
would pin its whole batch in the object store.
"""

import pickle
from typing import Any

from ray import cloudpickle


def pack(value: object) -> bytes:
    """Functions too. A slice of an Arrow array takes its whole buffer along, so copy slices first."""
    return bytes(cloudpickle.dumps(value))


def unpack(packed: bytes) -> Any:
    return pickle.loads(packed)
