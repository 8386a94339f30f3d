"""The LDA half of the model: how well each topic explains a text's words, and Hoffman's step."""

import math
from typing import Any

from streamhawkes._numba.compiling import Floats, Ints, inline
from streamhawkes._numba.simd import blocks, greatest, larger, smaller, spread, where
from streamhawkes.topics.online.state import Slots, State

PSEUDO_WORDS = 16.0  # a topic's words are shrunk toward the corpus by this many
FILLER = 0.17  # the share of a short text's words that come from the corpus, whatever its topic
WORDINESS = 0.35  # each word past the fourth says less: words of one text are not independent
RARE = 6.5  # added to a word's count in the corpus, so that one chance meeting proves little
RARE_RAMP = 1500.0  # texts by which half of `RARE` is added: in a small corpus every word is rare
UNSEEN = 0.17  # the part of those uses that every topic is credited with, as all go on meeting new words
DOUBT = 0.5
FAMILIAR = 20.0  # uses
DECIDED = 7.0  # the lead in the vote from which a word is not doubted
GREATEST_RATIO = 1e4  # 64 of these still fit in a float
TOPIC_MEMORY = 20_000.0  # words
EARLY_FORGETTING = 0.22  # a young topic forgets faster, as its first texts were assigned with the least knowledge
CORPUS_MEMORY = 1e6  # words
GREATEST_GAIN = 1e12
GREATEST_LEAD = 16


@inline
def read_words(state: State, rows: Ints, likelihood: Floats) -> None:
    """Count a text's words in the corpus, and set each slot's Π_w p(w | k) / p(w)."""
    clock, slots = state.clock[0], state.slots
    clock.corpus_gain *= 1 + len(rows) / CORPUS_MEMORY
    clock.corpus += len(rows) * clock.corpus_gain
    rare = RARE * clock.corpus_gain * clock.tick / (clock.tick + RARE_RAMP)
    topical = (1 - FILLER) / (1 + WORDINESS * max(len(rows) - 4, 0))
    for block in blocks(len(likelihood)):
        likelihood[block] = spread(1.0)
    for row in rows:
        word, counts = state.words[row], state.counts[row]
        seen, word.seen = word.seen, clock.tick
        word.count += clock.corpus_gain
        word.lead *= seen >= slots.born[word.slot]
        rarity, unseen = clock.corpus / (word.count + rare), UNSEEN * rare / (word.count + rare)
        telling = topical * (1 - _doubt(word, clock.corpus_gain))
        for block in blocks(len(likelihood)):
            counts[block] = count = where(slots.born[block] <= seen, counts[block], 0.0)
            ratio = count * slots.scale[block] * rarity + slots.bare[block] * (1 - unseen) + unseen
            likelihood[block] *= smaller(1 - telling + telling * ratio, GREATEST_RATIO)
    if clock.corpus_gain > GREATEST_GAIN:
        _reset_corpus_gain(state)


@inline
def _doubt(word: Any, gain: float) -> float:
    """How much more of a word is filler: one that is familiar and still favours no topic is likely to be everyone's."""
    return float(DOUBT * word.count / (word.count + FAMILIAR * gain) * max(1 - word.lead / DECIDED, 0.0))


@inline
def _reset_corpus_gain(state: State) -> None:
    clock = state.clock[0]
    for row in range(len(state.words)):
        state.words[row].count = max(state.words[row].count / clock.corpus_gain, 1e-100)
    clock.corpus /= clock.corpus_gain
    clock.corpus_gain = 1.0


@inline
def add_words(state: State, rows: Ints, slot: int, responsibility: float) -> None:
    """By φ^1.5: a text that could be anyone's would only blur the topics, so it teaches less."""
    weight = responsibility * math.sqrt(responsibility)
    for row in rows:
        state.counts[row, slot] += weight * state.slots.gain[slot]
    state.round.words[slot] += weight * len(rows)


@inline
def hoffman_step(state: State) -> None:
    """λ ← (1 − ρ)λ + ρλ̂ for each topic, with the round as the minibatch. Its words are in: what is left is to fade.

    ρ falls as the topic grows, down to a floor that lets it drift.
    """
    slots, gains = state.slots, spread(0.0)
    for block in blocks(len(slots.id)):
        added = state.round.words[block]
        mass = slots.mass[block] + added
        kept = 1 - added * larger(EARLY_FORGETTING / (mass + PSEUDO_WORDS), 1 / TOPIC_MEMORY)
        slots.gain[block] = larger(slots.gain[block], 1.0) / kept  # an empty slot's is 0
        set_mass(slots, block, mass * kept)
        gains = larger(slots.gain[block], gains)
    if greatest(gains) > GREATEST_GAIN:
        _reset_gains(state)


@inline
def _reset_gains(state: State) -> None:
    slots = state.slots
    for row in range(len(state.counts)):
        for block in blocks(len(slots.id)):
            count = state.counts[row][block] / slots.gain[block]
            state.counts[row][block] = where(count > 1e-20, count, 0.0)  # subnormal floats are slow
    for block in blocks(len(slots.id)):
        slots.gain[block] = spread(1.0)
        set_mass(slots, block, slots.mass[block])


@inline
def set_mass(slots: Slots, slot: Any, mass: Any) -> None:
    """For one slot, or a block of them."""
    slots.mass[slot] = mass
    slots.bare[slot] = PSEUDO_WORDS / (mass + PSEUDO_WORDS)
    slots.scale[slot] = 1 / ((mass + PSEUDO_WORDS) * slots.gain[slot])


@inline
def vote(state: State, rows: Ints, slot: int) -> None:
    """Boyer and Moore's majority vote for each word's topic. The lead is capped, so that a move soon shows."""
    for row in rows:
        word = state.words[row]
        held = word.lead > 0  # arithmetic, as a branch on it could not be predicted
        word.slot, word.lean = slot + held * (word.slot - slot), held * word.lean
        word.lead = min(word.lead + 2 * (word.slot == slot) - 1, GREATEST_LEAD)
