"""The LDA half of the model: how well each topic explains a text's words, and Hoffman's step."""

from streamhawkes.compiled import Floats, Ints, inline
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
    clock, slots, counts = state.clock[0], state.slots, state.counts
    clock.corpus_gain *= 1 + len(rows) / CORPUS_MEMORY
    clock.corpus += len(rows) * clock.corpus_gain
    rare = RARE * clock.corpus_gain * clock.tick / (clock.tick + RARE_RAMP)
    topical = (1 - FILLER) / (1 + WORDINESS * max(len(rows) - 4, 0))
    for slot in range(len(likelihood)):
        likelihood[slot] = 1.0
    for row in rows:
        word = state.words[row]
        seen, word.seen = word.seen, clock.tick
        word.count += clock.corpus_gain
        rarity = clock.corpus / (word.count + rare)
        if seen < slots.born[word.slot]:
            word.lead = 0
        for slot in range(len(likelihood)):
            count = counts[row, slot] * (slots.born[slot] <= seen)
            counts[row, slot] = count
            ratio = count * slots.scale[slot] * rarity + slots.bare[slot]
            likelihood[slot] *= min(1 - topical + topical * ratio, GREATEST_RATIO)
    if clock.corpus_gain > GREATEST_GAIN:
        for row in range(len(state.words)):
            state.words[row].count = max(state.words[row].count / clock.corpus_gain, 1e-100)
        clock.corpus /= clock.corpus_gain
        clock.corpus_gain = 1.0


@inline
def hoffman_step(state: State, rows: Ints, slot: int, responsibility: float) -> None:
    """λ ← (1 − ρ)λ + ρλ̂ for one topic and a minibatch of one text, touching only that text's words.

    ρ falls as the topic grows, down to a floor that lets it drift; ρλ̂ is φ on each of the text's words.
    """
    slots, added = state.slots, responsibility * len(rows)
    step = min(added * max(1 / TOPIC_MEMORY, EARLY_FORGETTING / (slots.mass[slot] + PSEUDO_WORDS)), 0.5)
    slots.gain[slot] /= 1 - step
    if slots.gain[slot] > GREATEST_GAIN:
        for row in range(len(state.counts)):
            count = state.counts[row, slot] / slots.gain[slot]
            state.counts[row, slot] = count if count > 1e-20 else 0.0  # subnormal floats are slow
        slots.gain[slot] = 1.0
    for row in rows:
        state.counts[row, slot] += responsibility * slots.gain[slot]
    set_mass(slots, slot, slots.mass[slot] * (1 - step) + added)


@inline
def set_mass(slots: Slots, slot: int, mass: float) -> None:
    slots.mass[slot] = mass
    slots.bare[slot] = PSEUDO_WORDS / (mass + PSEUDO_WORDS)
    slots.scale[slot] = 1 / ((mass + PSEUDO_WORDS) * slots.gain[slot])


@inline
def vote(state: State, rows: Ints, slot: int) -> None:
    """Boyer and Moore's majority vote for each word's topic. The lead is capped, so that a move soon shows."""
    for row in rows:
        word = state.words[row]
        if not word.lead:
            word.slot, word.lean = slot, 0.0
        word.lead = min(word.lead + (1 if word.slot == slot else -1), GREATEST_LEAD)
