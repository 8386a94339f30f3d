"""Each slot's chance of the next text, before its user and words are known."""

from streamhawkes.compiled import Floats, inline
from streamhawkes.topics.births import trial_length
from streamhawkes.topics.state import NO_ID, State

HOPE = 2.0  # a new candidate's head start, in even shares
FLOOR = 0.0005  # the least share of any slot, in even shares
RECENT_MEMORY = 70.0  # texts
LASTING_MEMORY = 50.0  # texts for each topic
TRUST_MEMORY = 30.0
MATURE = 100.0  # texts; a younger topic's recent share is high by birth, not by fashion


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
