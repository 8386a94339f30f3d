"""Each slot's chance of the next text, before its user and words are known."""

from streamhawkes._numba.compiling import inline
from streamhawkes._numba.simd import blocks, spread, total, where
from streamhawkes.topics.online.births import most_candidates, trial_length
from streamhawkes.topics.online.state import NO_ID, Scratch, State

LEAST_HOPE, MOST_HOPE = 0.2, 1.5  # in even shares
HOPE_STEP = 0.03
FLOOR = 0.0005  # the least share of any slot, in even shares
RECENT_MEMORY = 55.0  # texts
LASTING_MEMORY = 50.0  # texts for each topic
TRUST_MEMORY = 30.0
MATURE = 100.0  # texts; a younger topic's recent share is high by birth, not by fashion


@inline
def set_shares(state: State) -> None:
    """A learned mix of each slot's recent and lasting shares and, for a candidate, a head start that wears off."""
    clock, slots, shares = state.clock[0], state.slots, spread(1e-300)
    trust, tick, trial, even = clock.trust, clock.tick, trial_length(state), 1 / (clock.live + most_candidates(state))
    head_start = clock.hope * even * trial
    for block in blocks(len(slots.id)):
        born = slots.born[block]
        hope = where((born > 0) & (slots.id[block] == NO_ID), head_start / (trial + (tick - born)), 0.0)
        earned = trust * slots.recent[block] + (1 - trust) * slots.lasting[block]
        share = where(born > 0, earned + FLOOR * even + hope, 0.0)
        state.round.hope[block], state.round.share[block] = hope, share
        shares += share
    scale = 1 / total(shares)
    for block in blocks(len(slots.id)):
        state.round.share[block] *= scale
        state.round.hope[block] *= scale


@inline
def adapt(state: State, scratch: Scratch, likeliest: int, unprompted: float) -> float:
    """Step the mix toward what would have foreseen a text. Returns the text's likelihood by the shares alone."""
    by_shares = by_hope = hope = spread(0.0)
    for block in blocks(len(scratch.likelihood)):
        by_shares += state.round.share[block] * scratch.likelihood[block]
        by_hope += state.round.hope[block] * scratch.likelihood[block]
        hope += state.round.hope[block]
    # A gradient step: candidates get less of a head start where topics predict better.
    clock, slots, gradient = state.clock[0], state.slots, total(by_hope) / total(by_shares) - total(hope)
    clock.hope = min(max(clock.hope * (1 + HOPE_STEP * gradient), LEAST_HOPE), MOST_HOPE)
    # And an EM step.
    by_recent = clock.trust * (slots.recent[likeliest] + 1e-9)
    credit = by_recent / (by_recent + (1 - clock.trust) * (slots.lasting[likeliest] + 1e-9))
    step = unprompted * (slots.texts[likeliest] > MATURE) / TRUST_MEMORY
    clock.trust = min(max(clock.trust + step * (credit - clock.trust), 0.05), 0.99)
    return float(total(by_shares))


@inline
def count_texts(state: State) -> None:
    """Move both shares toward the round's."""
    clock, slots, length = state.clock[0], state.slots, state.round.length[0]
    recent = 1 / (min(RECENT_MEMORY, clock.tick + 5.0) + length - 1)
    lasting = 1 / (min(LASTING_MEMORY * clock.max_topics, clock.tick + 5.0) + length - 1)
    for block in blocks(len(slots.id)):
        texts = state.round.texts[block]
        slots.texts[block] += texts
        slots.recent[block] = slots.recent[block] * (1 - length * recent) + texts * recent + 1e-30  # never subnormal
        slots.lasting[block] = slots.lasting[block] * (1 - length * lasting) + texts * lasting + 1e-30
