"""The Hawkes half of the model: what a user's earlier texts say of the next one's topic.

λ_mk(t) = μ_m θ_mk + β_k Σ_l φ_lk κ(t − t_l), over user m's latest texts l. κ integrates to 1, so β_k is topic k's
branching factor. The user's own rate μ_m and taste θ_m come from the texts among those that nothing prompted.
"""

from typing import Any, NamedTuple

from streamhawkes._numba.compiling import inline
from streamhawkes.topics.delays import delay_bin
from streamhawkes.topics.online.candidates import place_of
from streamhawkes.topics.online.state import HISTORY, NONE, State, survivor

TASTE_STEP = 0.002
RATE_PRIOR = 2.0  # texts: μ_m is shrunk toward the rate of all users by this many
BRANCHING_PRIOR = 20.0  # texts: β_k is shrunk toward that of all topics by this many
BRANCHING_MEMORY = 10_000.0  # texts
RATE_MEMORY = 50_000.0
HOUR = 3600.0


class Past(NamedTuple):
    """What a user's earlier texts say, beside each candidate's `taste` and `pull`."""

    span: float  # seconds since the oldest of them
    wait: float  # 1/μ_m
    per_text: float  # turns a taste in texts into θ_m
    vague_taste: float  # the taste that is spread as the topics' shares are
    vague_pull: float  # and the pull


@inline
def nobody() -> Past:
    """Without a user, the topics' shares are all there is."""
    return Past(0.0, 0.0, 1.0, 1.0, 0.0)


@inline
def advance(clock: Any, time: float) -> float:
    """Move the clock to `time`, unless that is past, and return `time` by the clock.

    A silence far longer than usual is cut short: it shows an outage, not that users have become slow.
    """
    gap = min(max(time - clock.latest, 0.0), HOUR + 100 * clock.gap)
    clock.gap += (gap - clock.gap) / min(clock.texts, 1000)
    clock.now += gap
    clock.latest = max(clock.latest, time)
    clock.watched += clock.users * gap
    return float(clock.now - (clock.latest - time))


@inline
def recall(state: State, user: Any, now: float, count: int) -> tuple[Past, int]:
    """Add the user's topics to the `count` candidates, with their taste and pull. Returns the new count too."""
    clock = state.clock[0]
    span = unprompted = vague_taste = vague_pull = 0.0
    for text in range(min(user.texts, HISTORY)):
        delay = abs(now - user.time + user.age[text])
        pull = state.density[delay_bin(delay)]
        slot = survivor(state.topics, user.slot[text])
        sure = 0.0
        if slot != NONE:
            sure = user.sure[text]
            found, count = place_of(state, slot, count)
            candidate = state.candidates[found]
            candidate.taste += user.unprompted[text] * sure
            candidate.pull += pull * sure
        span = max(span, delay)
        unprompted += user.unprompted[text]
        vague_taste += user.unprompted[text] * (1 - sure)
        vague_pull += pull * (1 - sure)
    span = min(span, clock.now)
    usual_wait = (clock.watched + HOUR) / (clock.unprompted + 1)
    wait = (RATE_PRIOR * usual_wait + span) / (RATE_PRIOR + max(unprompted - 1, 0.0))
    per_text = 1 / (unprompted + clock.taste_prior)
    return Past(span, wait, per_text, vague_taste + clock.taste_prior, vague_pull), count


@inline
def count_delays(state: State, user: Any, now: float, past: Past, count: int, sure: float, by_shares: float) -> None:
    """Add the chance that each earlier text l prompted this one, Σ_k φ_k β_k φ_lk κ / λ_mk, to its delay's bin."""
    clock = state.clock[0]
    state.horizons[delay_bin(past.span if user.texts >= HISTORY else clock.now)] += 1
    for text in range(min(user.texts, HISTORY)):
        slot = survivor(state.topics, user.slot[text])
        chance = (1 - user.sure[text]) * clock.branching * by_shares
        for candidate in state.candidates[:count]:
            if candidate.slot == slot:
                chance += user.sure[text] * state.topics[slot].branching * sure * candidate.odds / candidate.intensity
        delay = abs(now - user.time + user.age[text])
        if delay > 0:  # a tie says nothing of the kernel's shape
            state.delays[delay_bin(delay)] += chance * past.wait * state.density[delay_bin(delay)]


@inline
def adapt_taste_prior(clock: Any, past: Past, by_shares: float, prompted: float) -> None:
    """A gradient step on the likelihood. `by_shares` is Σ_k φ_k share_k / λ_mk."""
    gradient = clock.taste_prior * past.per_text * (by_shares - (1 - prompted))
    clock.taste_prior = min(max(clock.taste_prior * (1 + TASTE_STEP * gradient), 0.5), 200.0)


@inline
def remember(state: State, user: Any, now: float, slot: int, sure: float, prompted: float) -> None:
    """Put a text in its user's ring, and count it toward β_k: in a steady stream, the share of prompted texts."""
    clock = state.clock[0]
    topic = state.topics[slot]
    topic.user_texts += 1
    topic.prompted += prompted
    topic.branching = (topic.prompted + BRANCHING_PRIOR * clock.branching) / (topic.user_texts + BRANCHING_PRIOR)
    clock.user_texts += 1
    clock.branching += (prompted - clock.branching) / min(clock.user_texts + 10, BRANCHING_MEMORY)
    clock.watched *= 1 - 1 / RATE_MEMORY
    clock.unprompted = clock.unprompted * (1 - 1 / RATE_MEMORY) + (1 - prompted if user.texts else 0.0)
    if not user.texts:
        clock.users += 1
        user.time = now
    passed = max(now - user.time, 0.0)
    for text in range(HISTORY):
        user.age[text] += passed
    user.time = max(user.time, now)
    text = user.texts % HISTORY
    user.age[text] = user.time - now
    user.slot[text] = slot
    user.sure[text] = sure
    user.unprompted[text] = 1 - prompted
    user.texts += 1
    user.seen = clock.texts
