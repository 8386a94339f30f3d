"""A fixed set of words with flags, which kernels look up by hash."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Hashes, Ints, inline
from streamhawkes._numba.hashing import bucket_of, hash_strings
from streamhawkes._numba.key_table import Index, build_index


class WordTable(NamedTuple):
    hashes: Hashes
    buckets: Index
    flags: Ints  # of each hash


def word_table(flags: dict[str, int]) -> WordTable:
    hashes = hash_strings(pa.array(list(flags), pa.string()))
    buckets = build_index(np.resize(hashes, 4 * len(hashes)), len(hashes))  # sparse, so most words miss at one look
    return WordTable(hashes, buckets, np.array(list(flags.values()), np.int64))


@inline
def flags_of(table: WordTable, word: np.uint64) -> int:
    listed = table.buckets[bucket_of(table.hashes, table.buckets, word)]
    return int(table.flags[listed]) if listed >= 0 else 0
