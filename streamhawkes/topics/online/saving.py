"""The online model as a tree of arrays, and back. The tree's names and the records' fields are the saved format."""

from typing import Any

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Records
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.topics import delays
from streamhawkes.topics.online.state import CLOCK, QUERY, TOPIC, USER, WORD
from streamhawkes.topics.online.store import Store


def tree_of(store: Store) -> Tree:
    arrays = store.arrays
    examples = store.examples.of(np.arange(len(store.topics)), store.topics["forward"] == np.arange(len(store.topics)))
    return {name: getattr(arrays, name).copy() for name in ("clock", "delays", "horizons")} | {
        "queries": _copy(arrays.queries),
        "shape": dict(store.shape),
        "evicted": store.evicted,
        "merged": store.merged.copy(),
        "listing": store.listing.copy(),
        "topics": _copy(store.topics),
        "examples": pa.array(examples.ravel(), pa.string()),
        "words": {
            "hashes": store.words.hashes[: store.words.size].copy(),
            "records": store.words.copy_of("records"),
            "names": pa.array(store.words.columns["names"][: store.words.size], pa.string()),
        },
        "users": {"hashes": store.users.hashes[: store.users.size].copy(), "records": store.users.copy_of("records")},
    }


def restore(store: Store, tree: Tree) -> None:
    store.arrays.clock[:] = _as_records(tree["clock"], CLOCK)
    store.arrays.queries[:] = _as_records(tree["queries"], QUERY)
    store.arrays.delays[:] = tree["delays"]
    store.arrays.horizons[:] = tree["horizons"]
    store.shape = dict(tree["shape"])
    store.arrays.density[:] = delays.density(store.shape)
    store.evicted = tree["evicted"]
    store.merged = tree["merged"].copy()
    store.load_topics(_as_records(tree["topics"], TOPIC), tree["examples"].to_pylist(), tree["listing"])
    words = tree["words"]
    names = np.array(words["names"].to_pylist(), object)
    store.words.load(words["hashes"], {"records": _as_records(words["records"], WORD), "names": names})
    store.users.load(tree["users"]["hashes"], {"records": _as_records(tree["users"]["records"], USER)})


def _copy(records: Records) -> Records:
    """With its padding, which a plain copy leaves uninitialised."""
    return records.view(np.uint8).copy().view(records.dtype)


def _as_records(saved: Any, dtype: np.dtype[Any]) -> Records:
    """A copy of saved records. A migration gives a dictionary of columns instead, and fields that it lacks are 0."""
    columns = saved if isinstance(saved, dict) else {name: saved[name] for name in saved.dtype.names}
    records = np.zeros(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        records[name] = column
    return records
