"""Adding a text to its topic's words, and Hoffman's step.

Texts come in rounds, which are the minibatches. A text's words are added at once, so that the next text can find them.
What is left of λ ← (1 − ρ)λ + ρλ̂ at a round's end is to fade each topic by its own ρ.
"""

import math
from typing import Any

from streamhawkes._numba.compiling import Floats, Ints, Records, inline, lean_kernel
from streamhawkes.topics.online.state import HISTORY, NONE, TOP_ROOM, State
from streamhawkes.topics.online.words import find_posting, new_posting, quick_log, tidy

PRIOR_MASS = 2.4  # words: a topic is shrunk toward the corpus by this many
OWN_WORDS = 0.6  # the weight of a topic's own counts in p(w | k)
VAGUENESS = 0.012  # the cost of texts that have little in common, which stops a topic from becoming a catch-all
NOVELTY = 3.4  # and of texts that keep bringing new words, as those do that only share a word such as `data`
YOUNG_MASS = 40.0  # words: a topic's first ones are all new, and do not count against it
FORGETTING = 0.3  # ρ is this much of the round's share of the topic, so it falls as the topic grows,
TOPIC_MEMORY = 50_000.0  # but a topic remembers about this many words at most, so that it can drift


@inline
def add_text(state: State, slot: int, words: int, norm: float, weight: float) -> None:
    """Count the first `words` of `state.rows` in the corpus, and by `weight` in the topic."""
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
        word.count += 1
        if word.uses[posting] * idf > topic.top_floor:
            add_top_word(topic, state.rows[index], word.uses[posting])
    clock.corpus += words
    clock.recent += clock.recent_gain
    topic.recent += clock.recent_gain
    topic.lasting += clock.lasting_gain
    topic.texts += 1
    topic.mass += weight * words
    topic.added += weight * words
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
def hoffman_step(topics: Records, words: Records, users: Records, kept: Floats, new_slot: Ints) -> None:
    """Fade each topic, and make words and users name its `new_slot`. `kept` is room for each slot's 1 − ρ."""
    for slot in range(len(topics)):
        topic = topics[slot]
        fade = kept[slot] = math.exp(-topic.added * max(FORGETTING / (topic.mass + PRIOR_MASS), 1 / TOPIC_MEMORY))
        if topic.added and topic.forward == slot:
            topic.added = 0.0
            topic.mass *= fade
            topic.novel *= fade
            topic.norm *= fade * fade
            topic.text_norms *= fade
            topic.top_floor *= fade
            topic.per_most_uses /= fade
            topic.user_texts *= fade
            topic.prompted *= fade
            for place in range(topic.tops):
                topic.top_uses[place] *= fade
            refresh(topic)
    for word in words:
        tidy(topics, word)
        for posting in range(word.size):
            word.uses[posting] = max(word.uses[posting] * kept[word.slot[posting]], 1e-9)  # subnormal floats are slow
            word.slot[posting] = new_slot[word.slot[posting]]
    for user in users:
        for text in range(min(user.texts, HISTORY)):
            if user.slot[text] != NONE:
                user.slot[text] = new_slot[user.slot[text]]
