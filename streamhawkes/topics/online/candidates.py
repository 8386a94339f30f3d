"""The topics that a text can belong to: those that count one of its words, and those of its user's latest texts."""

import numpy as np

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.online.state import NONE, State, survivor
from streamhawkes.topics.online.words import idf, rarity


@inline
def place_of(state: State, slot: int, count: int) -> tuple[np.uint32, int]:
    """A live topic's place among the `count` candidates, which it joins if need be; and the new count."""
    topic = state.topics[np.uint64(slot)]
    spare = state.candidates[np.uint64(count)]  # prepared in any case, since a branch here could not be predicted
    spare.slot = slot
    spare.dot = spare.most_uses = spare.taste = spare.pull = 0.0
    spare.ratio = 1.0
    is_new = topic.candidate == 0
    topic.candidate += is_new * (count + 1)
    return np.uint32(topic.candidate - 1), count + is_new


@inline
def gather(state: State, words: int) -> tuple[int, float]:
    """Find the candidates of the first `words` of `state.rows`, and fill `state.weights`.

    Returns the number of candidates, and the squared length of the text's TF-IDF vector.
    """
    count = 0
    norm = 0.0
    per_recent = 1 / (state.clock[0].recent + 1e-9)
    for index in range(words):
        word = state.words[np.uint64(state.rows[index])]
        word_rarity = rarity(state.clock[0].corpus, word.count)
        weight = state.weights[index] = idf(word, word_rarity)
        norm += weight * weight
        frequency = 1 / word_rarity
        for posting in range(word.size):
            slot = survivor(state.topics, word.slot[posting])
            if slot != NONE:
                found, count = place_of(state, slot, count)
                candidate = state.candidates[found]
                topic = state.topics[np.uint64(slot)]
                # Uses that any topic would have do not count, except in one that is itself the whole stream.
                by_chance = topic.mass * (1 - topic.recent * per_recent) * frequency
                candidate.dot += weight * weight * max(word.uses[posting] - by_chance, 0.0)
                candidate.most_uses = max(candidate.most_uses, word.uses[posting])
                candidate.ratio *= 1 + word.uses[posting] * word_rarity * topic.per_use
    return count, norm
