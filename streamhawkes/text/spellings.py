"""How people mostly write each term, from two counters a term (the frequent-items summary of Misra and Gries).

A spelling that more than half of a term's uses have always ends in the lead, and so does the more common of two. The
result depends only on the order of the uses, so not on batches.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, Ints, Records, kernel, prefetch
from streamhawkes._numba.hashing import hash_strings

# A spelling is known by its hash, and the key's own by 0. So a new key's record is all zeros.
SPELLING_VOTES = np.dtype(
    [("leader", "u4"), ("rival", "u4"), ("leader_votes", "u4"), ("rival_votes", "u4")], align=True
)
_MOST_VOTES = 1 << 30


def count_spellings(votes: Records, slots: Ints, written: pa.Array | None) -> tuple[Ints, NDArray[np.object_]]:
    """Count one use of the term in each of `slots`, and return the slots whose leader changed, and their titles.

    `votes` has a `SPELLING_VOTES` record for each slot, and a negative slot is skipped. `written` is as in `Terms`,
    with an entry for each use. A title of None means that the term is mostly written as its key.
    """
    spellings = np.empty(0, np.uint64) if written is None else hash_strings(written)
    uses = _vote(votes, slots, spellings, hash_strings(pa.array([""]))[0])[::-1]
    changed, last = np.unique(slots[uses], return_index=True)
    titles = np.full(len(last), "") if written is None else written.take(uses[last]).to_numpy(zero_copy_only=False)
    return changed, np.where(titles == "", np.array(None), titles)


@kernel
def _vote(votes: Records, slots: Ints, spellings: Hashes, blank: np.uint64) -> Ints:
    """The uses at which a spelling took the lead. `blank` is the key's own, as all are if there are none."""
    takeovers = np.empty(len(slots), np.int64)
    count = 0
    for use in range(len(slots)):
        if slots[use] < 0:
            continue
        prefetch(votes, slots[min(use + 16, len(slots) - 1)])
        term = votes[slots[use]]
        spelling = np.uint32(spellings[use] if len(spellings) and spellings[use] != blank else np.uint64(0))
        if spelling == term["leader"]:
            term["leader_votes"] += term["leader_votes"] < _MOST_VOTES
        elif spelling != term["rival"] and term["rival_votes"]:
            term["leader_votes"] -= 1
            term["rival_votes"] -= 1
        else:
            term["rival"] = spelling
            term["rival_votes"] += 1
            if term["rival_votes"] > term["leader_votes"]:
                term["leader"], term["rival"] = term["rival"], term["leader"]
                term["leader_votes"], term["rival_votes"] = term["rival_votes"], term["leader_votes"]
                takeovers[count] = use
                count += 1
    return takeovers[:count]
