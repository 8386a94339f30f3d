"""Noticing that two slots tell one story, and joining them."""

from streamhawkes._numba.compiling import Ints, inline
from streamhawkes._numba.simd import blocks, larger, root
from streamhawkes.topics.online.state import NO_ID, State
from streamhawkes.topics.online.words import set_mass

KINSHIP_MEMORY = 150.0  # sampled texts
FEWEST_SAMPLES = 20.0
TELLING = 1.3  # a word tells of a topic if it is this many times commoner there than in the corpus
SAME_SUBJECT = 0.48  # the kinship, as a part of a slot's with itself, from which it joins a topic
SAME_STORY = 0.28  # enough for a candidate and a busy topic: a turn in a running story
BUSY = 0.5  # the topic's recent share, as a part of the candidate's
LENIENCE = 0.6  # the part of either bar that is waived for a new topic, which knows few of its subject's words yet
FLEDGED = 50.0  # texts by which half of that lenience is gone


@inline
def sample(state: State, rows: Ints, slot: int) -> None:
    """Add, for every slot, how far it favours those words of a text that tell of `slot`."""
    slots, kinship, kept = state.slots, state.kinship[slot], 1 - 1 / KINSHIP_MEMORY
    slots.samples[slot] = slots.samples[slot] * kept + 1
    for block in blocks(len(kinship)):
        kinship[block] *= kept
    for row in rows:
        counts, usual = state.counts[row], TELLING * state.words[row].count / state.clock[0].corpus
        if counts[slot] * slots.scale[slot] > usual:
            for block in blocks(len(kinship)):
                excess = counts[block] * slots.scale[block] - usual
                kinship[block] += root(larger(excess, 0.0)) * (1 / len(rows))


@inline
def forget(state: State, slot: int) -> None:
    state.slots.samples[slot] = 0.0
    for other in range(len(state.kinship)):
        state.kinship[slot, other] = state.kinship[other, slot] = 0.0


@inline
def busiest_kin(state: State, slot: int) -> int:
    """The busiest topic that `slot` only repeats, or −1. Of two topics, the smaller joins the larger."""
    slots, candidate, found = state.slots, state.slots.id[slot] == NO_ID, -1
    own = _mean_kinship(state, slot, slot) + 1e-4
    for other in range(len(slots.id)):
        larger = candidate or slots.lasting[other] > slots.lasting[slot]
        if larger and slots.id[other] != NO_ID and (found < 0 or slots.recent[other] > slots.recent[found]):
            busy = slots.recent[other] > BUSY * slots.recent[slot]
            bar = SAME_STORY if candidate and busy else SAME_SUBJECT
            bar *= 1 - LENIENCE / (1 + slots.texts[other] / FLEDGED)
            theirs = max(_mean_kinship(state, other, other), own)  # a vague topic is nobody's kin
            if _mean_kinship(state, slot, other) ** 2 > bar**2 * own * theirs:
                found = other
    return found


@inline
def _mean_kinship(state: State, slot: int, other: int) -> float:
    return float(state.kinship[slot, other] / (state.slots.samples[slot] + 1e-9))


@inline
def merge(state: State, slot: int, into: int) -> None:
    """Add the words and shares of `slot` to those of `into`."""
    slots = state.slots
    born, factor = slots.born[slot], slots.gain[into] / slots.gain[slot]
    for row in range(len(state.words)):
        if state.words[row].seen >= max(born, slots.born[into]):
            state.counts[row, into] += state.counts[row, slot] * factor
    set_mass(slots, into, slots.mass[into] + slots.mass[slot])
    slots.recent[into] += slots.recent[slot]
    slots.lasting[into] += slots.lasting[slot]
