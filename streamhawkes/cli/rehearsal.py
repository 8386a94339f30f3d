"""A made-up stream, learned only so that its kernels get compiled while another process compiles those for text."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from streamhawkes._numba.hashing import hash_strings
from streamhawkes.engine.engine import Engine
from streamhawkes.tracking.occurrences import Occurrences
from streamhawkes.tracking.tracker import Tracker

_EVENTS = 2000


def rehearse() -> None:
    """A tracker alone comes first, since an engine reaches its refresh and its seasonality last."""
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 14 * 86400, _EVENTS))
    item = pa.array(rng.integers(20, size=_EVENTS).astype(str))
    key = hash_strings(item)
    rows = Occurrences(time, key, key, np.ones(_EVENTS, np.int64), np.arange(_EVENTS), item)
    Tracker(3600.0, _EVENTS, ZoneInfo("UTC"), 0, 0.0).learn(rows)

    engine = Engine()
    for part in (slice(1), slice(1, None)):  # the first snapshot comes before any training
        engine.learn_many({"time": time[part], "item": item[part]})
        engine.snapshot(top=1)


if __name__ == "__main__":
    rehearse()
