"""Noticing that one topic holds two subjects, and dividing it.

Each word that belongs to a topic leans toward the side on which the other words of its texts stand. This is a power
iteration on the words' co-occurrence: in a topic with one subject the leanings stay noise, and in one with two they
part, until the words of a text nearly always agree.
"""

from streamhawkes._numba.compiling import Ints, inline
from streamhawkes.topics.online.state import State
from streamhawkes.topics.online.words import set_mass

LOYAL = 2  # the lead in the vote from which a word belongs to its topic
LEAN_STEP = 0.14
ACCORD_MEMORY = 70.0  # texts
DIVIDED = 0.5  # agreement beyond chance (Cohen's κ) from which a topic is split
TURNS = 0.24  # more is asked where topics come in waves, as there the camps are often turns of one story
SMALLEST_CAMP = 0.05  # of the uses of a topic's loyal words
SHARP = 1.5  # a word goes wholly to one side from a leaning of a third
KEPT = 0.7  # of its counts: the rare words' sides are guesses


@inline
def lean(state: State, rows: Ints, slot: int) -> None:
    """Move a text's loyal words toward each other's side, after scoring whether they agreed."""
    slots, tilt, total, loyal = state.slots, state.slots.tilt[slot], 0.0, 0
    for row in rows:
        word = state.words[row]
        belongs = (word.slot == slot) & (word.lead >= LOYAL)
        total += belongs * (word.lean - tilt)
        loyal += belongs
    if loyal < 2:
        return
    agreed, sides = 0.0, 0.0
    for row in rows:
        word = state.words[row]
        if word.slot == slot and word.lead >= LOYAL:
            own = word.lean - tilt
            side = 1.0 if total - own > 0 else -1.0
            agreed += side if own > 0 else -side
            sides += side
            word.lean += LEAN_STEP * (side - word.lean)
    slots.accord[slot] += (agreed / loyal - slots.accord[slot]) / ACCORD_MEMORY
    slots.tilt[slot] += (sides / loyal - tilt) / ACCORD_MEMORY


@inline
def is_divided(state: State, slot: int) -> bool:
    chance, bar = state.slots.tilt[slot] ** 2, DIVIDED + TURNS * state.clock[0].trust
    return bool(state.slots.accord[slot] - chance > bar * (1 - chance))


@inline
def has_two_camps(state: State, slot: int) -> bool:
    """The words of one text that keeps coming agree too, but they swing from side to side together."""
    left, right = 0.0, 0.0
    for row in range(len(state.words)):
        word = state.words[row]
        if word.slot == slot and word.lead >= LOYAL and word.seen >= state.slots.born[slot]:
            left += state.counts[row, slot] * (word.lean < 0)
            right += state.counts[row, slot] * (word.lean > 0)
    return bool(min(left, right) > SMALLEST_CAMP * (left + right))


@inline
def minority(state: State, slot: int) -> float:
    """The share of a topic's texts on its smaller side."""
    return float(1 - abs(state.slots.tilt[slot])) / 2


@inline
def divide(state: State, slot: int, half: int) -> None:
    """Hand the smaller side of `slot` to the newborn slot `half`."""
    slots, counts, part, moved = state.slots, state.counts, minority(state, slot), 0.0
    away = -1.0 if slots.tilt[slot] > 0 else 1.0
    for row in range(len(counts)):
        word = state.words[row]
        for other in range(len(slots.id)):
            counts[row, other] *= slots.born[other] <= word.seen
        word.seen = state.clock[0].tick
        leaving = part
        if word.slot == slot and word.lean != 0:
            leaving = min(max(0.5 + away * word.lean * SHARP, 0.0), 1.0)
            word.slot, word.lean = half if leaving > 0.5 else slot, 0.0
        counts[row, half] = counts[row, slot] * leaving * KEPT / slots.gain[slot]
        counts[row, slot] *= (1 - leaving) * KEPT
        moved += counts[row, half]
    set_mass(slots, half, moved)
    set_mass(slots, slot, max(slots.mass[slot] * KEPT - moved, 0.0))
    for column in (slots.texts, slots.recent, slots.lasting, slots.signed, slots.begotten):
        column[half] = column[slot] * part
        column[slot] -= column[half]
