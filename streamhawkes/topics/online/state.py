"""The arrays of the online model, for V words, U users and S slots.

A slot is empty, holds a candidate on trial, or holds a topic with an id. Time is counted in ticks, one for each text.
A slot is cleared lazily: what a word or a user holds for a slot is void if the slot was born after they were last seen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, Ints, Records
from streamhawkes._numba.simd import WIDTH, aligned_zeros

HISTORY = 16  # a user's latest texts: those that can beget another
SPARE_SLOTS = 8  # at least this many candidates can be on trial beside the topics
NO_ID = -1
BRANCHING_PRIOR = 20.0  # texts: β_k is shrunk toward that of all topics by this many

CLOCK = np.dtype(
    [
        ("tick", "i8"),
        ("live", "i8"),  # slots with an id
        ("max_topics", "i8"),
        ("next_id", "i8"),
        ("corpus", "f8"),  # the sum of all words' counts
        ("corpus_gain", "f8"),  # what one use adds to a word's count; it grows, so that older uses weigh less
        ("trust", "f8"),  # the weight of the topics' recent shares against their lasting ones
        ("hope", "f8"),  # a new candidate's head start, in even shares
        ("signed", "i8"),  # texts that had a user
        ("next_fit", "i8"),  # the value of `signed` at which the kernel is fitted again
        ("latest", "f8"),  # the newest time, in epoch seconds
        ("now", "f8"),  # seconds since the first text with a user, long silences cut short
        ("gap", "f8"),  # the usual step of `now`
        ("users", "f8"),
        ("watched", "f8"),  # user-seconds since each user's first text, fading
        ("unprompted", "f8"),  # the texts in that time that no earlier text begot, fading alike
        ("taste_prior", "f8"),  # texts: a user's taste is shrunk toward the topics' shares by this many
        ("branching", "f8"),  # n* over all topics
    ],
    align=True,
)
WORD = np.dtype(
    [
        ("count", "f8"),
        ("seen", "i8"),
        ("slot", "u2"),  # where most of its latest uses went
        ("lead", "i2"),  # and by how many
        ("lean", "f4"),  # from −1 to 1: its side within that topic
    ],
    align=True,
)
USER = np.dtype(
    [
        ("seen", "i8"),
        ("texts", "i8"),
        ("time", "f8"),  # of the newest text, by the clock's `now`
        # A ring of the latest texts.
        ("age", "f4", HISTORY),  # seconds before `time`
        ("sure", "f4", HISTORY),  # φ of the likeliest slot; the rest is spread as the topics' shares are
        ("unprompted", "f4", HISTORY),  # the chance that no earlier text begot it
        ("slot", "u2", HISTORY),
    ],
    align=True,
)


class Slots(NamedTuple):
    """One entry for each slot. All but `id` and `born` start from zero at a birth."""

    id: Ints
    born: Ints  # a tick, or 0 if the slot is empty
    texts: Floats  # Σ φ since its birth
    mass: Floats  # Σ_w λ_w: its words, fading
    gain: Floats  # `State.counts` holds λ times this, so that fading all of λ is one division
    scale: Floats  # with `bare`: p(w | k) = counts[w, k] · scale + p(w) · bare
    bare: Floats
    recent: Floats  # its share of the last hundred texts or so
    lasting: Floats  # and of a few thousand
    evidence: Floats  # a candidate's log likelihood ratio against the model without it
    proof: Floats  # the same, by words alone and after paying for its share
    signed: Floats  # its texts that had a user, fading
    begotten: Floats  # those that an earlier text begot
    tilt: Floats  # the mean side of its texts
    accord: Floats  # and how far their words agree on it, from −1 to 1
    samples: Floats  # texts summed in its row of `State.kinship`


class Round(NamedTuple):
    """One entry for each slot: what holds throughout a round of texts, and what the round has tallied so far."""

    share: Floats  # its chance of a text, before the user and the words are known
    hope: Floats  # the part of that which is a candidate's head start
    branching: Floats  # β_k
    texts: Floats  # Σ φ
    words: Floats  # and the same of the texts' words,
    signed: Floats  # of the texts that had a user,
    begotten: Floats  # and of those that an earlier text begot
    length: Floats  # (1) texts so far. At 0, the rest is yet to be set


class Scratch(NamedTuple):
    """What is worked out for one text."""

    likelihood: Floats  # (S) Π_w p(w | k) / p(w)
    taste: Floats  # (S) the user's earlier texts that nothing begot; zero between texts
    pull: Floats  # (S) Σ_l φ_lk κ(t − t_l); zero between texts
    posterior: Floats  # (S) φ, not normalised
    prompted: Floats  # (S) the part of it that the user's earlier texts cause
    taste_by_text: Floats  # (HISTORY) what each earlier text adds to `taste`
    pull_by_text: Floats  # (HISTORY) and to `pull`
    chosen: Ints  # (S) the slots whose φ is not negligible


class State(NamedTuple):
    clock: Records  # (1)
    slots: Slots
    round: Round
    kinship: Floats  # (S, S) how much the column's slot favours the words of the row's texts
    density: Floats  # (BINS) κ
    delays: Floats  # (BINS) expected delays from a text to one that it begot
    horizons: Floats  # (BINS) for each text with a user, the longest delay that could have been seen
    words: Records  # (V)
    counts: NDArray[np.float32]  # (V, S)
    users: Records  # (U)


def empty_slots(max_topics: int) -> Slots:
    size = -(-(max_topics + SPARE_SLOTS) // WIDTH) * WIDTH  # whole blocks
    slots = Slots(*aligned_zeros((2, size), np.int64), *aligned_zeros((len(Slots._fields) - 2, size)))
    slots.id[:] = NO_ID
    return slots


def empty_round(size: int) -> Round:
    return Round._make([*aligned_zeros((len(Round._fields) - 1, size)), np.zeros(1)])


def empty_scratch(size: int) -> Scratch:
    return Scratch._make([*aligned_zeros((5, size)), *aligned_zeros((2, HISTORY)), np.zeros(size, np.int64)])
