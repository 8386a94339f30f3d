"""How topics begin and end.

A text that no slot explains seeds a candidate, which competes for later texts like any topic but has no id. Once it
has predicted them clearly better than the rest of the model, it either joins a busy topic with the same telling words
or gets a new id, if need be in place of the topic with the fewest texts of late.
"""

import math

from streamhawkes.compiled import Floats, Ints, inline
from streamhawkes.topics import splits
from streamhawkes.topics.state import NO_ID, SPARE_SLOTS, State
from streamhawkes.topics.words import set_mass

UNEXPLAINED = 1.2  # a text seeds a candidate if no slot's likelihood ratio reaches this
TRIAL = 60.0  # ticks that a candidate lasts without evidence, where there are no slots to spare
HOPE = 1.5  # a new candidate's head start, in even shares
FLOOR = 0.0005  # the least share of any slot, in even shares
RECENT_MEMORY = 100.0  # texts
LASTING_MEMORY = 50.0  # texts for each topic
TRUST_MEMORY = 30.0
MATURE = 100.0  # texts; a younger topic's recent share is high by birth, not by fashion
FEWEST_TEXTS = 5.0
CONVINCING = 10.0  # nats of evidence
MOST_EVIDENCE = 5.0  # from one text
KINSHIP_MEMORY = 200.0  # sampled texts
TELLING = 1.5  # a word tells of a topic if it is this many times commoner there than in the corpus
AKIN = 0.3
LEAST = 1.0
KIN_LIVE = 0.3
BUSY = 0.3  # a slot joins only a topic with at least this part of its own recent share


@inline
def trial_length(state: State) -> float:
    """Free slots let more candidates wait, and for longer."""
    return float(TRIAL * (len(state.slots.id) - state.clock[0].live) / SPARE_SLOTS)


@inline
def set_shares(state: State, share: Floats) -> None:
    """Each slot's chance of the next text: a learned mix of its recent and lasting shares."""
    clock, slots = state.clock[0], state.slots
    trust, tick, trial, even, total = clock.trust, clock.tick, trial_length(state), 1 / len(share), 1e-300
    for slot in range(len(share)):
        hope = HOPE * trial / (trial + (tick - slots.born[slot])) * (slots.id[slot] == NO_ID)
        earned = trust * slots.recent[slot] + (1 - trust) * slots.lasting[slot]
        share[slot] = (earned + (FLOOR + hope) * even) * (slots.born[slot] > 0)
        total += share[slot]
    for slot in range(len(share)):
        share[slot] *= 1 / total


@inline
def fade_shares(state: State, likeliest: int, unprompted: float) -> tuple[float, float]:
    """Take an EM step on `trust`, and make room in both shares for one text. Returns the room in each."""
    clock, slots = state.clock[0], state.slots
    by_recent = clock.trust * (slots.recent[likeliest] + 1e-9)
    credit = by_recent / (by_recent + (1 - clock.trust) * (slots.lasting[likeliest] + 1e-9))
    step = unprompted * (slots.texts[likeliest] > MATURE) / TRUST_MEMORY
    clock.trust = min(max(clock.trust + step * (credit - clock.trust), 0.05), 0.99)
    recent = 1 / min(RECENT_MEMORY, clock.tick + 5.0)
    lasting = 1 / min(LASTING_MEMORY * clock.max_topics, clock.tick + 5.0)
    for slot in range(len(slots.id)):
        slots.recent[slot] = slots.recent[slot] * (1 - recent) + 1e-30  # never subnormal
        slots.lasting[slot] = slots.lasting[slot] * (1 - lasting) + 1e-30
    return recent, lasting


@inline
def _standing(state: State, slot: int) -> float:
    """A candidate's evidence, less a nat for each trial's length that it has waited."""
    return float(state.slots.evidence[slot] - (state.clock[0].tick - state.slots.born[slot]) / trial_length(state))


@inline
def failed_candidate(state: State, least: float) -> int:
    """An empty slot, else the candidate with the lowest standing under `least`, else −1."""
    slots, worst = state.slots, -1
    for slot in range(len(slots.id)):
        standing = _standing(state, slot) if slots.born[slot] else -math.inf
        if slots.id[slot] == NO_ID and standing < least:
            worst, least = slot, standing
    return worst


@inline
def seed(state: State, rows: Ints, slot: int) -> None:
    """Start a candidate in `slot`, for the text with these words. The very first is a topic at once."""
    slots = state.slots
    slots.born[slot], slots.gain[slot] = state.clock[0].tick, 1.0
    slots.texts[slot] = slots.recent[slot] = slots.lasting[slot] = slots.evidence[slot] = 0.0
    slots.signed[slot] = slots.begotten[slot] = slots.samples[slot] = slots.tilt[slot] = slots.accord[slot] = 0.0
    set_mass(slots, slot, 0.0)
    for other in range(len(slots.id)):
        state.kinship[slot, other] = state.kinship[other, slot] = 0.0
    for row in rows:
        state.counts[row, slot] = 0.0
    if not state.clock[0].live:
        _give_id(state, slot)


@inline
def sample_kinship(state: State, rows: Ints, slot: int) -> None:
    """Add, for every slot, how far it favours those words of a text that tell of `slot`."""
    slots, counts, kept = state.slots, state.counts, 1 - 1 / KINSHIP_MEMORY
    slots.samples[slot] = slots.samples[slot] * kept + 1
    for other in range(len(slots.id)):
        state.kinship[slot, other] *= kept
    for row in rows:
        usual = TELLING * state.words[row].count / state.clock[0].corpus
        if counts[row, slot] * slots.scale[slot] > usual:
            for other in range(len(slots.id)):
                excess = max(counts[row, other] * slots.scale[other] - usual, 0.0)
                state.kinship[slot, other] += math.sqrt(excess) / len(rows)


@inline
def review(state: State, rows: Ints, slot: int) -> int:
    """Merge, promote or split `slot` if it has earned that. Returns the slot that now has its texts."""
    slots, candidate = state.slots, state.slots.id[slot] == NO_ID
    if slots.texts[slot] < FEWEST_TEXTS or (
        _standing(state, slot) < CONVINCING if candidate else slots.samples[slot] < 20
    ):
        return slot
    kin = _busiest_kin(state, slot)
    if kin >= 0:
        _merge(state, slot, kin)
        return kin
    if candidate:
        if _make_room(state, slots.lasting[slot]):
            _give_id(state, slot)
    elif splits.is_divided(state, slot):
        if _make_room(state, slots.lasting[slot] * splits.minority(state, slot)):
            half = failed_candidate(state, math.inf)
            seed(state, rows, half)
            splits.divide(state, slot, half)
            _give_id(state, half)
        slots.tilt[slot] = slots.accord[slot] = 0.0
    return slot


@inline
def _busiest_kin(state: State, slot: int) -> int:
    """The busiest topic that `slot` only repeats, or −1. Of two topics, the smaller joins the larger."""
    slots, kinship, found = state.slots, state.kinship, -1
    own = kinship[slot, slot] / slots.samples[slot] + 1e-4
    for other in range(len(slots.id)):
        if other == slot or slots.id[other] == NO_ID or slots.recent[other] < BUSY * slots.recent[slot]:
            continue
        theirs = max(kinship[other, other] / (slots.samples[other] + 1e-9), own * LEAST)
        akin = (kinship[slot, other] / slots.samples[slot]) ** 2 > (
            AKIN if slots.id[slot] == NO_ID else KIN_LIVE
        ) ** 2 * own * theirs
        larger = slots.id[slot] == NO_ID or slots.lasting[other] > slots.lasting[slot]
        if akin and larger and (found < 0 or slots.recent[other] > slots.recent[found]):
            found = other
    return found


@inline
def _merge(state: State, slot: int, into: int) -> None:
    slots = state.slots
    born, factor = slots.born[slot], slots.gain[into] / slots.gain[slot]
    for row in range(len(state.words)):
        if state.words[row].seen >= max(born, slots.born[into]):
            state.counts[row, into] += state.counts[row, slot] * factor
    set_mass(slots, into, slots.mass[into] + slots.mass[slot])
    slots.recent[into] += slots.recent[slot]
    slots.lasting[into] += slots.lasting[slot]
    _retire(state, slot)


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
