"""Hoffman's online update of the topics' words: λ ← (1 − ρ)λ + ρλ̂, with ρ = (τ₀ + t)^−κ.

A round of texts is a minibatch, and λ̂ = (D / S) n is its counts n, scaled up from its S texts to a corpus of D. A
stream has no D, so we take D / S = (1 − ρ) / ρ, which keeps λ in units of texts. The update is then λ ← (1 − ρ)(λ + n):
`add_text` adds n at once, so that the next text can find the words, and `hoffman_step` does the rest.
"""

import math
from typing import Any

from streamhawkes._numba.compiling import Floats, Records, inline, lean_kernel
from streamhawkes.topics.online.state import NONE, TOP_ROOM, State
from streamhawkes.topics.online.words import find_posting, new_posting, quick_log, tidy

PRIOR_MASS = 2.4  # words: a topic is shrunk toward the corpus by this many
OWN_WORDS = 0.6  # the weight of a topic's own counts in p(w | k)
VAGUENESS = 0.012  # the cost of texts that have little in common, which stops a topic from becoming a catch-all
NOVELTY = 3.4  # and of texts that keep bringing new words, as those do that only share a word such as `data`
YOUNG_MASS = 40.0  # words: a topic's first ones are all new, and do not count against it


@inline
def add_text(state: State, slot: int, words: int, norm: float, weight: float) -> None:
    """Count the first `words` of `state.rows` in the topic, by `weight`."""
    clock = state.clock[0]
    topic = state.topics[slot]
    for index in range(words):
        word = state.words[state.rows[index]]
        posting = find_posting(word, slot)
        if posting == NONE:
            tidy(state.topics, word)
            posting = find_posting(word, slot)
        if posting == NONE:
            posting = new_posting(word, slot)
            topic.novel += weight
        else:
            topic.repeats += 1
        idf = state.weights[index]
        topic.norm += idf * idf * weight * (2 * word.uses[posting] + weight)
        word.uses[posting] += weight
        if word.uses[posting] * idf > topic.top_floor:
            add_top_word(topic, state.rows[index], word.uses[posting])
    clock.recent += clock.recent_gain
    topic.recent += clock.recent_gain
    topic.lasting += clock.lasting_gain
    topic.texts += 1
    topic.mass += weight * words
    topic.is_active = True
    topic.text_norms += weight * math.sqrt(norm)
    refresh(topic)


@inline
def add_top_word(topic: Any, row: int, uses: float) -> None:
    is_there = False
    for place in range(TOP_ROOM):  # all of them, so that the loop is vectorised
        is_there |= topic.top_word[place] == row
    if not is_there and topic.tops < TOP_ROOM:
        topic.top_word[topic.tops] = row
        topic.top_uses[topic.tops] = uses
        topic.tops += 1


@inline
def refresh(topic: Any) -> None:
    """p(w | k) / p(w) = unseen · (1 + λ_kw · per_use / p(w)).

    `unseen` is Witten and Bell's estimate: how often the topic has met a word that was new to it.
    """
    unseen = (topic.novel + PRIOR_MASS) / (topic.mass + PRIOR_MASS)
    topic.log_unseen = quick_log(unseen)
    topic.per_use = OWN_WORDS / (topic.novel + PRIOR_MASS)
    topic.per_norm = 1 / math.sqrt(topic.norm + 1e-9)
    topic.vagueness = VAGUENESS * (topic.text_norms * topic.per_norm) ** 2
    topic.vagueness += NOVELTY * (topic.novel / (topic.mass + YOUNG_MASS)) ** 2


@lean_kernel
def hoffman_step(topics: Records, words: Records, offset: float, decay: float, kept: Floats) -> None:
    """End a round. `offset` is τ₀ and `decay` is κ, and `kept` is room for each slot's 1 − ρ.

    Each topic has its own t, and takes no step in a round without texts, so a silent story keeps its words.
    """
    for slot in range(len(topics)):
        topic = topics[slot]
        kept[slot] = 1.0
        if topic.is_active:
            topic.is_active = False
            topic.steps += 1
            step_size = (offset + topic.steps) ** -decay  # ρ
            kept[slot] = 1 - step_size
            _scale_sums(topic, kept[slot])
    for word in words:
        tidy(topics, word)
        for posting in range(word.size):
            word.uses[posting] = max(word.uses[posting] * kept[word.slot[posting]], 1e-9)  # subnormal floats are slow


@inline
def _scale_sums(topic: Any, factor: float) -> None:
    """Keep what is derived from λ in step with it."""
    topic.mass *= factor
    topic.novel *= factor
    topic.norm *= factor * factor
    topic.text_norms *= factor
    topic.top_floor *= factor
    topic.per_most_uses /= factor
    topic.user_texts *= factor
    topic.prompted *= factor
    for place in range(topic.tops):
        topic.top_uses[place] *= factor
    refresh(topic)
