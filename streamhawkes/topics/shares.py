"""Each slot's chance of the next text, before its user and words are known."""

from streamhawkes.compiled import inline
from streamhawkes.topics.births import most_candidates, trial_length
from streamhawkes.topics.state import NO_ID, Scratch, State

LEAST_HOPE, MOST_HOPE = 0.2, 4.0  # in even shares
HOPE_STEP = 0.03
FLOOR = 0.0005  # the least share of any slot, in even shares
RECENT_MEMORY = 70.0  # texts
LASTING_MEMORY = 50.0  # texts for each topic
TRUST_MEMORY = 30.0
MATURE = 100.0  # texts; a younger topic's recent share is high by birth, not by fashion


@inline
def set_shares(state: State, scratch: Scratch) -> None:
    """A learned mix of each slot's recent and lasting shares and, for a candidate, a head start that wears off."""
    clock, slots, share, hope = state.clock[0], state.slots, scratch.share, scratch.hope
    trust, tick, trial, even, total = (
        clock.trust,
        clock.tick,
        trial_length(state),
        1 / (clock.live + most_candidates(state)),
        1e-300,
    )
    head_start = clock.hope * even * trial
    for slot in range(len(share)):
        taken = slots.born[slot] > 0
        hope[slot] = head_start / (trial + (tick - slots.born[slot])) * (taken & (slots.id[slot] == NO_ID))
        earned = trust * slots.recent[slot] + (1 - trust) * slots.lasting[slot]
        share[slot] = (earned + FLOOR * even) * taken + hope[slot]
        total += share[slot]
    for slot in range(len(share)):
        share[slot] *= 1 / total
        hope[slot] *= 1 / total


@inline
def adapt_hope(state: State, scratch: Scratch, by_shares: float) -> None:
    """A gradient step on the likelihood: candidates get less of a head start where topics predict better."""
    clock, credit, expected = state.clock[0], 0.0, 0.0
    for slot in range(len(scratch.hope)):
        credit += scratch.hope[slot] * scratch.likelihood[slot]
        expected += scratch.hope[slot]
    clock.hope = min(max(clock.hope * (1 + HOPE_STEP * (credit / by_shares - expected)), LEAST_HOPE), MOST_HOPE)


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
