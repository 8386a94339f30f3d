"""The Hawkes half of the model: what a user's earlier texts say of the next one's topic.

λ_mk(t) = μ_m θ_mk + β_k Σ_l φ_lk κ(t − t_l), over user m's latest texts l. κ integrates to 1, so β_k is topic k's
branching factor. The user's own rate μ_m and taste θ_m come from the texts among those that nothing begot.
"""

from typing import Any

from streamhawkes.compiled import inline
from streamhawkes.topics.delays import delay_bin
from streamhawkes.topics.state import HISTORY, Scratch, State

TASTE_STEP = 0.002
RATE_PRIOR = 2.0  # texts: μ_m is shrunk toward the rate of all users by this many
BRANCHING_PRIOR = 20.0  # and β_k toward that of all topics
BRANCHING_MEMORY = 10_000.0  # texts
RATE_MEMORY = 50_000.0
HOUR = 3600.0


@inline
def advance(clock: Any, time: float) -> float:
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
def shrunk_branching(begotten: float, signed: float, common: float) -> float:
    return (begotten + BRANCHING_PRIOR * common) / (signed + BRANCHING_PRIOR)


@inline
def excite(state: State, scratch: Scratch, user: Any, now: float) -> tuple[float, float, float]:
    """Set each slot's intensity over μ_m.

    Returns 1/μ_m, what multiplies an unheard-of topic's share, and the prior's part in θ_m.
    """
    clock, slots, intensity, excited = state.clock[0], state.slots, scratch.intensity, scratch.excited
    for slot in range(len(intensity)):
        intensity[slot] = excited[slot] = 0.0
    unprompted, span, vague_taste, vague_pull = 0.0, 0.0, clock.taste_prior, 0.0
    for text in range(min(user.texts, HISTORY)):
        slot = user.slot[text]
        sure = user.sure[text] = user.sure[text] * ((slots.born[slot] > 0) & (slots.born[slot] <= user.seen))
        delay = abs(now - user.time + user.age[text])
        scratch.bins[text] = delay_bin(delay)
        pull = state.density[scratch.bins[text]]
        scratch.pull[text] = pull * sure * (delay > 0)  # a tie says nothing of the kernel's shape
        excited[slot] += pull * sure
        intensity[slot] += user.unprompted[text] * sure
        vague_pull += pull * (1 - sure)
        vague_taste += user.unprompted[text] * (1 - sure)
        unprompted += user.unprompted[text]
        span = max(span, delay)
    span = min(span, clock.now)
    state.horizons[delay_bin(span if user.texts >= HISTORY else clock.now)] += 1
    usual_wait = (clock.watched + HOUR) / (clock.unprompted + 1)
    wait = (RATE_PRIOR * usual_wait + span) / (RATE_PRIOR + max(unprompted - 1, 0.0))
    per_text, common = 1 / (unprompted + clock.taste_prior), clock.branching
    for slot in range(len(intensity)):
        branching = shrunk_branching(slots.begotten[slot], slots.signed[slot], common)
        excited[slot] = (excited[slot] + vague_pull * scratch.share[slot]) * branching * wait
        intensity[slot] = (intensity[slot] + vague_taste * scratch.share[slot]) * per_text + excited[slot]
    return wait, vague_taste * per_text + vague_pull * common * wait, clock.taste_prior * per_text


@inline
def count_delays(state: State, scratch: Scratch, user: Any, scale: float) -> None:
    """Add the chance that each earlier text begot this one to its delay's bin. `scale` is 1 / Σ_k λ_mk p(text | k)."""
    slots, common = state.slots, state.clock[0].branching
    for text in range(min(user.texts, HISTORY)):
        slot = user.slot[text]
        branching = shrunk_branching(slots.begotten[slot], slots.signed[slot], common)
        state.delays[scratch.bins[text]] += scratch.pull[text] * branching * (scratch.likelihood[slot] * scale)


@inline
def count_offspring(state: State, slot: int, responsibility: float, begotten: float) -> None:
    """In a steady stream, the share of a topic's texts that others begot is its branching factor."""
    slots = state.slots
    kept = 1 - responsibility * max(1 / BRANCHING_MEMORY, 0.5 / (slots.signed[slot] + BRANCHING_PRIOR))
    slots.begotten[slot] = slots.begotten[slot] * kept + begotten
    slots.signed[slot] = slots.signed[slot] * kept + responsibility


@inline
def adapt_taste_prior(clock: Any, credit: float, expected: float) -> None:
    """A gradient step on the likelihood: `credit` is the chance that the prior chose this text's topic."""
    clock.taste_prior = min(max(clock.taste_prior * (1 + TASTE_STEP * (credit - expected)), 0.5), 50.0)


@inline
def remember(clock: Any, user: Any, now: float, slot: int, sure: float, begotten: float) -> None:
    """Put a text in its user's ring."""
    clock.branching += (begotten - clock.branching) / min(clock.signed + 10, BRANCHING_MEMORY)
    clock.unprompted = clock.unprompted * (1 - 1 / RATE_MEMORY) + (1 - begotten if user.texts else 0.0)
    if not user.texts:
        clock.users += 1
        user.time = now
    passed = max(now - user.time, 0.0)
    for text in range(HISTORY):
        user.age[text] += passed
    user.time = max(user.time, now)
    text = user.texts % HISTORY
    user.age[text], user.slot[text], user.sure[text], user.unprompted[text] = user.time - now, slot, sure, 1 - begotten
    user.texts += 1
    user.seen = clock.tick
