"""Which slot a text belongs to: φ_k ∝ λ_mk Π_w p(w | k)."""

from numba.cpython.unsafe.numbers import trailing_zeros

from streamhawkes._numba.compiling import inline
from streamhawkes._numba.simd import WIDTH, bits, blocks, greatest, larger, spread, total
from streamhawkes.topics.online.history import Past
from streamhawkes.topics.online.state import NO_ID, Scratch, State

EXPLAINED = 0.85  # of the corpus's likelihood; under 1, as a stream's only topic can at best equal the corpus
DORMANT = 0.01  # even shares: a topic with less does not keep a like story from being tried as a new one


@inline
def weigh(state: State, scratch: Scratch, past: Past) -> tuple[float, float, bool]:
    """Set φ, not normalised, and clear the user's taste and pull for the next text.

    Returns φ's sum, its greatest entry, and whether an active slot explains the words about as well as the corpus does.
    """
    sums = best = spread(0.0)
    dormant, explaining = DORMANT / len(scratch.posterior), 0
    for block in blocks(len(scratch.posterior)):
        share, likelihood = state.round.share[block], scratch.likelihood[block]
        baseline = (scratch.taste[block] + past.vague_taste * share) * past.per_text
        excited = (scratch.pull[block] + past.vague_pull * share) * state.round.branching[block] * past.wait
        scratch.taste[block] = scratch.pull[block] = spread(0.0)
        scratch.prompted[block] = excited * likelihood
        scratch.posterior[block] = posterior = (baseline + excited) * likelihood
        sums, best = sums + posterior, larger(posterior, best)
        explaining |= bits((likelihood >= EXPLAINED) & (share > dormant))
    return total(sums), greatest(best), explaining > 0


@inline
def choose(scratch: Scratch, best: float, negligible: float) -> tuple[int, int]:
    """List the slots whose φ is not a `negligible` part of the `best`. Returns the likeliest, and their number."""
    likeliest, chosen = 0, 0
    for start in range(0, len(scratch.posterior), 64):
        part, found = scratch.posterior[start : start + 64], 0  # a bit for each
        for number, block in enumerate(blocks(len(part))):
            found |= bits(part[block] >= negligible * best) << WIDTH * number
        while found:
            slot = scratch.chosen[chosen] = start + trailing_zeros(found)
            likeliest = max(likeliest, slot * (scratch.posterior[slot] == best))
            found, chosen = found & (found - 1), chosen + 1
    return likeliest, chosen


@inline
def likeliest_topic(state: State, scratch: Scratch) -> int:
    """The slot with an id that stands in while a text's own slot is on trial."""
    likeliest, best = 0, -1.0
    for slot in range(len(scratch.posterior)):
        if state.slots.id[slot] != NO_ID and scratch.posterior[slot] > best:
            likeliest, best = slot, scratch.posterior[slot]
    return likeliest
