"""Handing a batch to the kernel in blocks: words and users get their rows first, and strings are stored after."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.text.terms import Terms
from streamhawkes.topics.online.state import NONE
from streamhawkes.topics.online.step import Texts, learn_texts
from streamhawkes.topics.online.store import Store
from streamhawkes.topics.online.words import stems_of

BLOCK = 16_384  # texts whose rows are looked up at once


def feed(
    store: Store, time: Floats, terms: Terms, user: Hashes, weight: Ints, texts: pa.Array | None, private: bool
) -> tuple[Ints, Bools, Ints]:
    """The fields of `Assignments`."""
    topic = np.full(len(time), NONE)
    prompted = np.zeros(len(time), bool)
    merges = [np.zeros((0, 3), np.int64)]
    start = 0
    while start < len(time):
        offsets = np.array(terms.offsets[start : start + BLOCK + 1], np.int64)
        own = slice(offsets[0], offsets[-1])
        offsets -= own.start
        strings = terms.strings[own]
        hashes = np.require(terms.hashes[own], np.uint64, ["C", "W"])
        rows = _claim_words(store, strings, hashes)
        with_words = int(offsets.searchsorted(len(rows), "right")) - 1  # texts all of whose words found room
        user_rows, _ = store.users.claim(user[start : start + with_words])  # a row for 0 too, which stays blank
        block = slice(start, start + len(user_rows))
        raw = None if texts is None else texts[block]
        found = Texts(
            time=time[block],
            weight=weight[block],
            user=user[block],
            user_row=user_rows,
            text=np.zeros(0, np.uint64) if raw is None else hash_strings(raw),
            offsets=offsets,
            term=hashes,
            row=rows,
            private=private,
            seed=np.uint64((store.seed << 40) % 2**64),
            topic=topic[block],
            prompted=prompted[block],
            example=np.full(len(user_rows), NONE),
            renamed=np.zeros(len(rows), bool),
        )
        merges += [part + np.array([start, 0, 0]) for part in _learn_block(store, found, raw)]
        _name_words(store, rows, strings, np.flatnonzero(found.renamed))
        if len(user_rows) < with_words:
            store.evict_users()
        elif with_words < len(offsets) - 1:
            store.evict_words()
        start = block.stop
    return topic, prompted, np.concatenate(merges)


def _learn_block(store: Store, block: Texts, raw: pa.Array | None) -> Iterator[Ints]:
    """Yields the merges."""
    start = 0
    while start < len(block.time):
        done = learn_texts(store.arrays, block, start)
        if raw is not None:
            store.examples.put(block.example[start:done], raw[start:done])
        yield store.arrays.merges[: store.clock["merges"]].copy()
        store.clock["merges"] = 0
        if done < len(block.time):
            store.end_round()
        start = done


def _claim_words(store: Store, strings: pa.Array, hashes: Hashes) -> Ints:
    """The rows of as many terms as there is room for."""
    stems, lengths = stems_of(strings, hashes)
    rows, new = store.words.claim(stems)
    records = store.words.columns["records"]
    records["length"][rows[new]] = lengths[new]
    records["form"][rows[new]] = hashes[new].astype(np.uint8)
    _name_words(store, rows, strings, new)
    return rows


def _name_words(store: Store, rows: Ints, strings: pa.Array, chosen: Ints) -> None:
    if len(chosen):
        store.words.columns["names"][rows[chosen]] = strings.take(chosen).to_numpy(zero_copy_only=False)
