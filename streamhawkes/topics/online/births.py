"""How topics begin and end.

A text that no active slot explains seeds a candidate, which competes for later texts like any topic but has no id.
Once it has predicted them clearly better than the rest of the model, it either joins a busy topic with the same
telling words or gets a new id, if need be in place of the topic with the fewest texts of late.
"""

import math

from streamhawkes._numba.compiling import Ints, inline
from streamhawkes.topics.online import kinship, splits
from streamhawkes.topics.online.state import NO_ID, SPARE_SLOTS, Scratch, State
from streamhawkes.topics.online.words import set_mass

TRIAL = 70.0  # ticks that a candidate lasts without evidence, where there are no slots to spare
FEWEST_TEXTS = 5.0
FIRST_CANDIDATES, CANDIDATES_A_TOPIC = 3, 6
CONVINCING = 13.0  # nats of evidence
MOST_FROM_ONE_TEXT = 7.0
MOST_EVIDENCE = 100.0  # so that a candidate that never gets an id yields its slot in the end
DISTINCT = 1.1  # nats of proof
TENURE = 2.0  # times a topic's share that a candidate needs to take its place, so that equals do not swap
RENT = 0.28  # the part that a candidate pays of what its share costs other texts: its words are still being learned


@inline
def most_candidates(state: State) -> float:
    """Free slots let more be on trial, but only as topics prove many: a few subjects scatter over many candidates."""
    live = state.clock[0].live
    return float(min(len(state.slots.id) - live, FIRST_CANDIDATES + CANDIDATES_A_TOPIC * live))


@inline
def trial_length(state: State) -> float:
    return TRIAL * most_candidates(state) / SPARE_SLOTS


@inline
def _standing(state: State, slot: int) -> float:
    """A candidate's evidence, less a nat for each trial's length that it has waited."""
    return float(state.slots.evidence[slot] - (state.clock[0].tick - state.slots.born[slot]) / trial_length(state))


@inline
def failed_candidate(state: State, least: float) -> int:
    """An empty slot if another candidate may be tried, else the one with the lowest standing under `least`, else −1."""
    slots, worst, empty, candidates = state.slots, -1, -1, 0
    for slot in range(len(slots.id)):
        if not slots.born[slot]:
            empty = slot
        elif slots.id[slot] == NO_ID:
            candidates += 1
            if _standing(state, slot) < least:
                worst, least = slot, _standing(state, slot)
    return empty if candidates < most_candidates(state) else worst


@inline
def seed(state: State, rows: Ints, slot: int) -> None:
    """Start a candidate in `slot`, for the text with these words. The very first is a topic at once."""
    slots, tally = state.slots, state.round
    slots.born[slot], slots.gain[slot] = state.clock[0].tick, 1.0
    slots.texts[slot] = slots.recent[slot] = slots.lasting[slot] = slots.evidence[slot] = 0.0
    slots.proof[slot] = slots.signed[slot] = slots.begotten[slot] = slots.tilt[slot] = slots.accord[slot] = 0.0
    tally.texts[slot] = tally.words[slot] = tally.signed[slot] = tally.begotten[slot] = 0.0
    set_mass(slots, slot, 0.0)
    kinship.forget(state, slot)
    for row in rows:
        state.counts[row, slot] = 0.0
    if not state.clock[0].live:
        _give_id(state, slot)


@inline
def weigh_candidate(state: State, scratch: Scratch, slot: int, unheard: float) -> None:
    """Credit a candidate with a text that it has won. Its rivals are the other slots, and the corpus as one more.

    Evidence alone also comes from a head start, or from one user's habit. Proof takes words that the rivals lack.
    """
    slots, corpus = state.slots, 1 / len(state.slots.id)
    rivals, by_words, their_share = unheard * corpus, corpus, corpus
    for other in range(len(slots.id)):
        rivals += scratch.posterior[other] * (other != slot)
        by_words += state.round.share[other] * scratch.likelihood[other] * (other != slot)
        their_share += state.round.share[other] * (other != slot)
    evidence = min(math.log1p(scratch.posterior[slot] / rivals), MOST_FROM_ONE_TEXT)
    slots.evidence[slot] = min(slots.evidence[slot] + evidence, MOST_EVIDENCE)
    share = min(slots.texts[slot] / (state.clock[0].tick - slots.born[slot]), 0.9)
    gain = min(math.log1p(share * (scratch.likelihood[slot] * their_share / by_words - 1)), MOST_FROM_ONE_TEXT)
    slots.proof[slot] = max(slots.proof[slot] + gain + RENT * math.log1p(-share) * (1 - share) / share, 0.0)


@inline
def review(state: State, rows: Ints, slot: int) -> int:
    """Merge, promote or split `slot` if it has earned that. Returns the slot that now has its texts."""
    slots, candidate = state.slots, state.slots.id[slot] == NO_ID
    proven = _standing(state, slot) >= CONVINCING if candidate else slots.samples[slot] >= kinship.FEWEST_SAMPLES
    if not proven or slots.texts[slot] < FEWEST_TEXTS:
        return slot
    kin = kinship.busiest_kin(state, slot)
    if kin >= 0:
        kinship.merge(state, slot, kin)
        _retire(state, slot)
        return kin
    if candidate and slots.proof[slot] >= DISTINCT and _make_room(state, slots.lasting[slot] / TENURE):
        _give_id(state, slot)
    elif not candidate and splits.is_divided(state, slot):
        _split(state, rows, slot)
    return slot


@inline
def _split(state: State, rows: Ints, slot: int) -> None:
    share = state.slots.lasting[slot] * splits.minority(state, slot)
    if splits.has_two_camps(state, slot) and _make_room(state, share):
        half = failed_candidate(state, math.inf)
        seed(state, rows, half)
        splits.divide(state, slot, half)
        kinship.forget(state, slot)
        _give_id(state, half)
    state.slots.tilt[slot] = state.slots.accord[slot] = 0.0


@inline
def _make_room(state: State, share: float) -> bool:
    """Whether an id is free, once the topic with the least lasting share has yielded to a greater `share`."""
    slots, weakest = state.slots, -1
    if state.clock[0].live < state.clock[0].max_topics:
        return True
    for slot in range(len(slots.id)):
        if slots.id[slot] != NO_ID and slots.lasting[slot] < share:
            weakest, share = slot, slots.lasting[slot]
    if weakest >= 0:
        _retire(state, weakest)
    return weakest >= 0


@inline
def _give_id(state: State, slot: int) -> None:
    clock = state.clock[0]
    state.slots.id[slot] = clock.next_id
    clock.next_id += 1
    clock.live += 1


@inline
def _retire(state: State, slot: int) -> None:
    state.clock[0].live -= state.slots.id[slot] != NO_ID
    state.slots.id[slot], state.slots.born[slot] = NO_ID, 0
