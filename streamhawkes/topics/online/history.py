"""The Hawkes half of the model: what a user's earlier texts say of the next one's topic.

λ_mk(t) = μ_m θ_mk + β_k Σ_l φ_lk κ(t − t_l), over user m's latest texts l. κ integrates to 1, so β_k is topic k's
branching factor. The user's own rate μ_m and taste θ_m come from the texts among those that nothing begot.
"""

from typing import Any, NamedTuple

from streamhawkes._numba.compiling import inline
from streamhawkes._numba.simd import blocks, greatest, indices, larger, spread, total, where
from streamhawkes.topics.delays import delay_bin, delay_bins
from streamhawkes.topics.online.state import BRANCHING_PRIOR, HISTORY, Scratch, State

TASTE_STEP = 0.002
RATE_PRIOR = 2.0  # texts: μ_m is shrunk toward the rate of all users by this many
BRANCHING_MEMORY = 10_000.0  # texts
RATE_MEMORY = 50_000.0
HOUR = 3600.0


class Past(NamedTuple):
    """What a user's earlier texts say, beside `Scratch.taste` and `Scratch.pull`."""

    now: float  # the text's time by the clock
    span: float  # seconds since the oldest of them
    wait: float  # 1/μ_m
    per_text: float  # turns a taste in texts into θ_m
    vague_taste: float  # the taste that is spread as the topics' shares are
    vague_pull: float  # and the pull


@inline
def nobody() -> Past:
    """Without a user, the shares are all there is."""
    return Past(0.0, 0.0, 0.0, 1.0, 1.0, 0.0)


@inline
def _advance(clock: Any, time: float) -> float:
    """Move the clock to `time`, unless that is past, and return `time` by the clock.

    A silence far longer than usual is cut short: it shows an outage, not that users have become slow.
    """
    if not clock.signed:
        clock.latest = time
    clock.signed += 1
    gap = min(max(time - clock.latest, 0.0), HOUR + 100 * clock.gap)
    clock.gap += (gap - clock.gap) / min(clock.signed, 1000)
    clock.now += gap
    clock.latest = max(clock.latest, time)
    clock.watched = clock.watched * (1 - 1 / RATE_MEMORY) + clock.users * gap
    return float(clock.now - (clock.latest - time))


@inline
def set_branching(state: State) -> None:
    slots, prior = state.slots, BRANCHING_PRIOR * state.clock[0].branching
    for block in blocks(len(slots.id)):
        state.round.branching[block] = (slots.begotten[block] + prior) / (slots.signed[block] + BRANCHING_PRIOR)


@inline
def recall(state: State, scratch: Scratch, user: Any, time: float) -> Past:
    """Sum, for each slot, the user's taste for it and the pull of their earlier texts on it."""
    clock, now = state.clock[0], _advance(state.clock[0], time)
    unprompted = longest = vague_taste = vague_pull = spread(0.0)
    for block in blocks(HISTORY):
        born, filled = state.slots.born[user.slot[block]], indices(block) < user.texts
        user.sure[block] = sure = where((born > 0) & (born <= user.seen), user.sure[block], 0.0)
        delay = where(filled, larger(now - user.time + user.age[block], user.time - now - user.age[block]), 0.0)
        taste, pull = user.unprompted[block], where(filled, state.density[delay_bins(delay)], 0.0)
        scratch.taste_by_text[block], scratch.pull_by_text[block] = taste * sure, pull * sure
        vague_taste, vague_pull = vague_taste + taste * (1 - sure), vague_pull + pull * (1 - sure)
        unprompted, longest = unprompted + taste, larger(delay, longest)
    for text in range(HISTORY):
        slot = user.slot[text]
        scratch.taste[slot] += scratch.taste_by_text[text]
        scratch.pull[slot] += scratch.pull_by_text[text]
    span, texts, usual_wait = (
        min(greatest(longest), clock.now),
        total(unprompted),
        (clock.watched + HOUR) / (clock.unprompted + 1),
    )
    wait = (RATE_PRIOR * usual_wait + span) / (RATE_PRIOR + max(texts - 1, 0.0))
    return Past(
        now, span, wait, 1 / (texts + clock.taste_prior), total(vague_taste) + clock.taste_prior, total(vague_pull)
    )


@inline
def unheard(clock: Any, past: Past) -> float:
    """The intensity, over μ_m and its share, of a topic that the user has never had."""
    return float(past.vague_taste * past.per_text + past.vague_pull * clock.branching * past.wait)


@inline
def count_delays(state: State, scratch: Scratch, user: Any, past: Past, evidence: float) -> None:
    """Add the chance that each earlier text begot this one to its delay's bin. `evidence` is the sum of φ."""
    state.horizons[delay_bin(past.span if user.texts >= HISTORY else state.clock[0].now)] += 1
    for text in range(min(user.texts, HISTORY)):
        slot, delay = user.slot[text], abs(past.now - user.time + user.age[text])
        excited = scratch.pull_by_text[text] * state.round.branching[slot] * past.wait
        if delay > 0:  # a tie says nothing of the kernel's shape
            state.delays[delay_bin(delay)] += excited * (scratch.likelihood[slot] / evidence)


@inline
def count_offspring(state: State) -> None:
    """In a steady stream, the share of a topic's texts that others begot is its branching factor."""
    slots, tally = state.slots, state.round
    for block in blocks(len(slots.id)):
        kept = 1 - tally.signed[block] * larger(0.5 / (slots.signed[block] + BRANCHING_PRIOR), 1 / BRANCHING_MEMORY)
        slots.begotten[block] = slots.begotten[block] * kept + tally.begotten[block]
        slots.signed[block] = slots.signed[block] * kept + tally.signed[block]


@inline
def adapt_taste_prior(clock: Any, past: Past, surplus: float) -> None:
    """A gradient step on the likelihood. `surplus` is how much better the shares foresaw a text than the taste did."""
    gradient = clock.taste_prior * past.per_text * surplus
    clock.taste_prior = min(max(clock.taste_prior * (1 + TASTE_STEP * gradient), 0.5), 50.0)


@inline
def remember(clock: Any, user: Any, now: float, slot: int, sure: float, begotten: float) -> None:
    """Put a text in its user's ring."""
    clock.branching += (begotten - clock.branching) / min(clock.signed + 10, BRANCHING_MEMORY)
    clock.unprompted = clock.unprompted * (1 - 1 / RATE_MEMORY) + (1 - begotten if user.texts else 0.0)
    if not user.texts:
        clock.users += 1
        user.time = now
    passed = max(now - user.time, 0.0)
    for block in blocks(HISTORY):
        user.age[block] += passed
    user.time = max(user.time, now)
    text = user.texts % HISTORY
    user.age[text], user.slot[text], user.sure[text], user.unprompted[text] = user.time - now, slot, sure, 1 - begotten
    user.texts += 1
    user.seen = clock.tick
