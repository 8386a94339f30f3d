"""How far a text is in its writer's own words: from `COPY`, for a retweet, a template or a bare hashtag, up to 1."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Hashes, Ints, kernel
from streamhawkes._numba.hashing import scramble
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.occurrences import Occurrences

COPY = 0.1  # so that a dozen copies are no news, and some hundreds are
ORIGINAL = 0.4  # the share of a text's pairs of neighbouring terms that must be new for it to count in full
FEWEST_TERMS = 3  # of a text that can be a copy
REMEMBERED = 1 << 17  # pairs of terms
TOPICS = 4096
TOPIC_TEXTS = 8  # the newest, over which a topic's originality is averaged


class Originality(Saved):
    SAVED = ("pairs", "topics")

    def __init__(self) -> None:
        self.pairs = np.zeros(0, np.uint32)  # a cache of fingerprints, which is empty until it is needed
        self.topics = np.zeros((TOPICS, 2))  # at a topic's id modulo their number: that id, and its texts' originality

    def learn(self, first: int, size: int, terms: Occurrences | None, topics: Occurrences | None) -> Float32s:
        """That of each of `size` events, the first of which has the number `first`. One without terms has 1."""
        originality = np.ones(size, np.float32)
        if terms:
            self.pairs = self.pairs if len(self.pairs) else np.zeros(REMEMBERED, np.uint32)
            alike = np.where(pc.ascii_is_decimal(terms.name), np.uint64(1), terms.key)  # so a counter is nothing new
            _originality(self.pairs, alike, terms.event - first, originality)
            originality[_votes(terms, first, size)] = COPY
        if topics:
            _note_topics(self.topics, topics.key.astype(np.int64), originality[topics.event - first])
        return originality

    def of_topics(self, ids: Ints) -> Floats:
        """That of these topics' newest texts, or 1 where it is not known."""
        known, originality = self.topics[ids % TOPICS].T
        return np.where((known == ids) & (originality > 0), originality, 1)


def _votes(terms: Occurrences, first: int, size: int) -> Bools:
    """Which texts are hashtags with hardly a word, as in a campaign to make one trend."""
    row = terms.event - first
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
def _note_topics(table: Floats, topic: Ints, originality: Float32s) -> None:
    for row in range(len(topic)):
        entry = table[topic[row] % TOPICS]
        before = entry[1] if entry[0] == topic[row] and entry[1] else 1.0
        entry[0] = topic[row]
        entry[1] = before + (originality[row] - before) / TOPIC_TEXTS
