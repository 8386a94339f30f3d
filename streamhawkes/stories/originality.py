"""How far a text is in its writer's own words: from `COPY`, for a retweet, a template or a bare hashtag, up to 1."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Hashes, Ints, Records, kernel
from streamhawkes._numba.hashing import buffers_of, scramble
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

COPY = 0.1  # so that a dozen copies are no news, and some hundreds are
ORIGINAL = 0.4  # the share of a text's pairs of neighbouring terms that must be new for it to count in full
FEWEST_TERMS = 3  # of a text that can be a copy
REMEMBERED = 1 << 17  # pairs of terms
KEYS = 1 << 16  # terms, and as many topics
KEY_TEXTS = 8  # the newest, over which a key's originality is averaged
RETOLD = 0.5  # the share of a key's texts that may be copies at no cost, as real news is retweeted too
KEY = np.dtype([("fingerprint", "u4"), ("copied", "f4")], align=True)  # `copied` is 1 less that average


class Originality(Saved):
    SAVED = ("pairs", "terms", "topics")

    def __init__(self) -> None:
        self.pairs = np.zeros(0, np.uint32)  # caches of fingerprints, which are empty until they are needed
        self.terms = self.topics = np.zeros(0, KEY)

    def learn(self, first: int, size: int, terms: Occurrences | None, topics: Occurrences | None) -> Float32s:
        """That of each of `size` events, the first of which has the number `first`. One without terms has 1."""
        originality = np.ones(size, np.float32)
        if not terms:
            return originality
        if not len(self.pairs):
            self.pairs = np.zeros(REMEMBERED, np.uint32)
            self.terms, self.topics = np.zeros((2, KEYS), KEY)
        row = terms.event - first
        alike = np.where(_counters(terms.name, row), np.uint64(1), terms.key)  # so a counter is nothing new
        _originality(self.pairs, alike, row, originality)
        originality[_votes(terms, row, size)] = COPY
        _note_keys(self.terms, terms.key, row, originality)
        if topics:
            _note_keys(self.topics, topics.key, topics.event - first, originality)
        return originality


def of_keys(table: Records, keys: Hashes) -> Floats:
    """The share of each key's evidence that counts, from `COPY` up to 1, by `Originality.terms` or `topics`."""
    if not len(table):
        return np.ones(len(keys))
    entries = table[keys % KEYS]
    copied = entries["copied"] * (entries["fingerprint"] == (keys // KEYS).astype(np.uint32))
    return np.asarray(np.interp(copied, [RETOLD, 1 - COPY], [1, COPY]))


def _counters(terms: pa.Array, row: Ints) -> Bools:
    """Numbers, and a text's last term if it is like `x22` or `vote 12`. Elsewhere such a term is a name."""
    starts, letters = buffers_of(terms)
    is_counter = np.array(pc.ascii_is_decimal(terms))
    last = np.flatnonzero(np.diff(row, append=-1))
    is_counter[last] = np.isin(letters[starts[last + 1] - 1], [*b"0123456789"])
    return is_counter


def _votes(terms: Occurrences, row: Ints, size: int) -> Bools:
    """Which texts are hashtags with hardly a word, as in a campaign to make one trend."""
    tags = np.bincount(row[np.asarray(pc.starts_with(terms.name, "#"))], minlength=size)
    return np.asarray((tags > 0) & (np.bincount(row, minlength=size) - tags < FEWEST_TERMS - 1))


@kernel
def _originality(seen: NDArray[np.uint32], terms: Hashes, row: Ints, originality: Float32s) -> None:
    """A retweet has no new pair of terms, and a template with a word changed has one or two."""
    pairs = new = 0
    for each in range(1, len(terms) + 1):
        if each < len(terms) and row[each] == row[each - 1]:
            pair = scramble(np.uint64(3) * terms[each - 1] + terms[each])
            place, fingerprint = pair % np.uint64(REMEMBERED), np.uint32(pair >> np.uint64(32))
            new += seen[place] != fingerprint
            seen[place] = fingerprint
            pairs += 1
        else:
            if pairs >= FEWEST_TERMS - 1:
                originality[row[each - 1]] = min(max(new / pairs / ORIGINAL, COPY), 1.0)
            pairs = new = 0


@kernel
def _note_keys(table: Records, keys: Hashes, row: Ints, originality: Float32s) -> None:
    """Of two keys with one place, the one with more copies of late keeps it, as in a majority vote."""
    for each in range(len(keys)):
        entry, fingerprint = table[keys[each] % np.uint64(KEYS)], np.uint32(keys[each] // np.uint64(KEYS))
        step = (1 - originality[row[each]]) / KEY_TEXTS
        if entry.fingerprint == fingerprint:
            entry.copied += step - entry.copied / KEY_TEXTS
        elif step > entry.copied:
            entry.fingerprint = fingerprint
            entry.copied = step
        else:
            entry.copied -= step
