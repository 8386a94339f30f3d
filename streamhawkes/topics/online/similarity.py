"""Comparing topics, by the TF-IDF vectors of their top words."""

import math
from typing import Any

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.online.blending import blend
from streamhawkes.topics.online.candidates import place_of
from streamhawkes.topics.online.state import NONE, TOP_WORDS, State
from streamhawkes.topics.online.update import refresh
from streamhawkes.topics.online.words import find_posting, idf, rarity, tidy

TWIN_COSINE = 0.4, 0.7  # for queries and for sentences; lower merges related stories as well as twins
MANY_TOPICS = 1000.0  # with fewer `max_topics` than this, a full list is crowded
CROWDED_TWINS = 0.3, 0.1  # that lowers `TWIN_COSINE` by this power of their ratio, and so merges stories into themes


@inline
def choose_top_words(state: State, slot: int) -> None:
    """Keep the words of greatest TF-IDF weight, in their order, and measure the topic's norm on them."""
    topic = state.topics[slot]
    weights = state.weights
    for place in range(topic.tops):
        weights[place] = 0.0
        if topic.top_word[place] != NONE:
            word = state.words[topic.top_word[place]]
            tidy(state.topics, word)
            posting = find_posting(word, slot)
            if posting != NONE:
                topic.top_uses[place] = max(word.uses[posting], topic.top_uses[place])
            weights[place] = topic.top_uses[place] * idf(word, rarity(state.clock[0].corpus, word.count))
            weights[place] *= 1 - 1e-9 * place  # no ties
    kept = 0
    norm = most_uses = 0.0
    for place in range(topic.tops):
        rank = 0
        for other in range(topic.tops if topic.tops > TOP_WORDS else 0):
            rank += weights[other] > weights[place]
        if rank == TOP_WORDS - 1:
            topic.top_floor = weights[place]
        if rank < TOP_WORDS and weights[place] > 0:
            topic.top_word[kept] = topic.top_word[place]
            topic.top_uses[kept] = topic.top_uses[place]
            norm += weights[place] ** 2
            most_uses = max(most_uses, topic.top_uses[kept])
            kept += 1
    for place in range(kept, topic.tops):
        topic.top_word[place] = NONE
    topic.tops = kept
    topic.norm = norm
    topic.per_most_uses = 1 / (most_uses + 1e-9)
    refresh(topic)


@inline
def twin_of(state: State, slot: int) -> int:
    """The topic whose cosine with this one is greatest, if that makes them twins."""
    topic = state.topics[slot]
    count = 0
    for place in range(topic.tops):
        word = state.words[topic.top_word[place]]
        weight = topic.top_uses[place] * idf(word, rarity(state.clock[0].corpus, word.count)) ** 2
        for posting in range(word.size):
            found, count = place_of(state, word.slot[posting], count)
            candidate = state.candidates[found]
            candidate.dot += weight * word.uses[posting]
    twin = NONE
    greatest = dot = 0.0
    for place in range(count):
        candidate = state.candidates[place]
        other = state.topics[candidate.slot]
        other.candidate = 0
        if candidate.slot != slot and candidate.dot * other.per_norm > greatest:
            twin = int(candidate.slot)
            dot = candidate.dot
            greatest = dot * other.per_norm
    clock = state.clock[0]
    room = min(clock.listed / MANY_TOPICS, 1.0) if clock.listed == len(state.listing) else 1.0
    least = blend(clock, TWIN_COSINE) * room ** blend(clock, CROWDED_TWINS) / topic.per_norm
    return twin if greatest > least / 2 and dot > least * _present_norm(state, state.topics[twin]) else NONE


@inline
def _present_norm(state: State, topic: Any) -> float:
    """The length of a topic's TF-IDF vector. Its stored norm is out of date if its words have since become commoner."""
    norm = 0.0
    for place in range(topic.tops):
        if topic.top_word[place] != NONE:
            word = state.words[topic.top_word[place]]
            posting = find_posting(word, topic.forward)
            uses = topic.top_uses[place] if posting == NONE else word.uses[posting]
            norm += (uses * idf(word, rarity(state.clock[0].corpus, word.count))) ** 2
    return math.sqrt(norm)
