"""The LDA half of the model: how well each topic explains a text's words, and Hoffman's step."""

from typing import Any

from streamhawkes.compiled import Floats, Ints, inline
from streamhawkes.topics.lanes import blocks, greatest, larger, smaller, spread, where
from streamhawkes.topics.state import Slots, State

PSEUDO_WORDS = 12.0  # a topic's words are shrunk toward the corpus by this many
FILLER = 0.2  # the share of a short text's words that come from the corpus, whatever its topic
WORDINESS = 0.35  # each word past the fourth says less: words of one text are not independent
RARE = 7.0  # added to a word's count in the corpus, so that one chance meeting proves little
RARE_RAMP = 1500.0  # texts by which half of `RARE` is added: in a small corpus every word is rare
GREATEST_RATIO = 1e4  # 64 of these still fit in a float
TOPIC_MEMORY = 20_000.0  # words
EARLY_FORGETTING = 0.18  # a young topic forgets faster, as its first texts were assigned with the least knowledge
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
        rarity = clock.corpus / (word.count + rare)
        word.lead *= seen >= slots.born[word.slot]
        for block in blocks(len(likelihood)):
            counts[block] = count = where(slots.born[block] <= seen, counts[block], 0.0)
            ratio = 1 - topical + topical * (count * slots.scale[block] * rarity + slots.bare[block])
            likelihood[block] *= smaller(ratio, GREATEST_RATIO)
    if clock.corpus_gain > GREATEST_GAIN:
        for row in range(len(state.words)):
            state.words[row].count = max(state.words[row].count / clock.corpus_gain, 1e-100)
        clock.corpus /= clock.corpus_gain
        clock.corpus_gain = 1.0


@inline
def add_words(state: State, rows: Ints, slot: int, responsibility: float) -> None:
    for row in rows:
        state.counts[row, slot] += responsibility * state.slots.gain[slot]
    state.round.words[slot] += responsibility * len(rows)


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
