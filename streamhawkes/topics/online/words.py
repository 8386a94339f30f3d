"""The inverted index: a record for each word, which counts it in the few topics that use it most.

A word's singular, plural and hashtag share a record.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, Ints, Records, inline, kernel
from streamhawkes._numba.hashing import buffers_of, hash_bytes
from streamhawkes.topics.online.state import NONE, POSTINGS, survivor

SHORTEST_PLURAL = 5  # bytes, so that `news` is not `new`
PRIOR_CORPUS = 240.0  # words, and
PRIOR_USES = 1.5  # uses: added to the corpus and to each word, since in a small corpus every word looks common
TEXT_WORDS = 8.0  # turns a frequency among words into one among texts
LEAST_IDF = 0.1
MOST_VOTES = 100
LOG_2 = math.log(2)

_LOG_LENGTH = np.log(np.clip(np.arange(256), 3, 10) / 6)  # is added to the IDF: a longer word is likelier to be a name
_HASH, _S = b"#s"


def stems_of(terms: pa.Array, hashes: Hashes) -> tuple[Hashes, NDArray[np.uint8]]:
    """For terms and their hashes: the hash and the length of each without its `#` and its plural `s`.

    Saved states hold these hashes, so the rule is part of their format.
    """
    stems = np.array(hashes)
    lengths = np.empty(len(terms), np.uint8)
    _stem(*buffers_of(terms), stems, lengths)
    return stems, lengths


@kernel
def _stem(starts: NDArray[np.int32], letters: NDArray[np.uint8], stems: Hashes, lengths: NDArray[np.uint8]) -> None:
    for term in range(len(stems)):
        start = starts[term]
        stop = starts[term + 1]
        start += stop - start > 1 and letters[start] == _HASH
        stop -= stop - start >= SHORTEST_PLURAL and letters[stop - 1] == _S and letters[stop - 2] != _S
        lengths[term] = stop - start
        if stop - start != starts[term + 1] - starts[term]:
            stems[term] = hash_bytes(letters, start, stop)


@inline
def quick_log(value: float) -> float:
    """The logarithm within 0.03: a positive float's bits, read as an integer, are nearly linear in it."""
    return float(np.float64(value).view(np.int64) * (LOG_2 / 2**52) - (1023 - 0.043) * LOG_2)


@inline
def quick_exp(power: float) -> float:
    """The inverse of `quick_log`, for a power between −700 and 700."""
    return float(np.int64(power * (2**52 / LOG_2) + (1023 - 0.043) * 2**52).view(np.float64))


@inline
def rarity(corpus: float, count: float) -> float:
    """1 / p(w) in the whole stream."""
    return (corpus + PRIOR_CORPUS) / (count + PRIOR_USES)


@inline
def idf(word: Any, word_rarity: float) -> float:
    return float(max(quick_log(word_rarity / TEXT_WORDS) + _LOG_LENGTH[word.length], LEAST_IDF))


@inline
def vote(word: Any, form: np.uint64) -> bool:
    """Boyer and Moore's majority vote for the word's name. Returns whether this form has just become the name."""
    if word.form == np.uint8(form):
        word.votes = min(word.votes + 1, MOST_VOTES)
    elif word.votes:
        word.votes -= 1
    else:
        word.form = np.uint8(form)
        return True
    return False


@inline
def find_posting(word: Any, slot: int) -> int:
    found = NONE
    for posting in range(POSTINGS):  # all of them, so that there is no branch to predict
        found = posting if (word.slot[posting] == slot) & (posting < word.size) else found
    return found


@inline
def new_posting(word: Any, slot: int) -> int:
    """An empty posting for the slot. If there is no room, it replaces the one with the fewest uses."""
    posting = int(word.size)
    if posting < POSTINGS:
        word.size += 1
    else:
        posting = 0
        for other in range(1, POSTINGS):
            if word.uses[other] < word.uses[posting]:
                posting = other
    word.slot[posting] = slot
    word.uses[posting] = 0.0
    return posting


@inline
def tidy(topics: Records, word: Any) -> None:
    """Hand the postings of merged topics to their survivors, and delete those of dropped ones."""
    posting = 0
    while posting < word.size:
        slot = survivor(topics, word.slot[posting])
        if slot != word.slot[posting]:
            existing = find_posting(word, slot)
            if existing != NONE:
                word.uses[existing] += word.uses[posting]
            if existing != NONE or slot == NONE:
                word.size -= 1
                word.slot[posting] = word.slot[word.size]
                word.uses[posting] = word.uses[word.size]
                continue
            word.slot[posting] = slot
        posting += 1


@inline
def distinct(rows: Ints, start: int, stop: int, found: Ints) -> int:
    """Fill `found` with the known words among `rows[start:stop]`, once each. Returns their number."""
    count = 0
    for position in range(start, stop):
        is_new = rows[position] != NONE
        for earlier in range(count):
            is_new &= found[earlier] != rows[position]
        found[count] = rows[position]
        count += is_new
    return count
