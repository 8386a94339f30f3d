"""The arrays of the online model.

A topic lives in a slot. Slots are taken in order, so ids rise with them. A topic that merges or is dropped keeps its
slot until the round ends, and its `forward` leads words and users that still name it to the survivor, or to `NONE`.
"""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, Records, inline

NONE = -1  # no slot, row or id
POSTINGS = 7  # topics in which a word is counted; more did no better
TOP_WORDS = 24  # of a topic: they stand for it when topics are compared, and name it
TOP_ROOM = 40  # for those, and for the words that have risen since they were chosen
HISTORY = 8  # a user's latest texts: those that can prompt another
EXAMPLES = 3
SEVERAL_USERS = 3
TRIAL = 4000  # births: an unlisted topic is dropped after this many more
ROUND_BIRTHS = 8192  # a round ends after this many, which frees the slots of dropped topics
MOST_REPEATS = 32  # a row with a greater weight teaches no more than this many

CLOCK = np.dtype(
    [
        ("texts", "i8"),
        ("round_ends", "i8"),  # at this value of `texts`
        ("births", "i8"),  # in this round
        ("next_id", "i8"),
        ("slots", "i8"),  # in use
        ("oldest", "i8"),  # no slot before this one holds an unlisted topic
        ("listed", "i8"),  # entries of `State.listing` in use
        ("hand", "i8"),  # the entry of `State.listing` that was last considered for replacement
        ("merges", "i8"),  # rows of `State.merges` that are filled
        ("corpus", "f8"),  # the sum of all words' counts
        ("length", "f8"),  # the mean number of words in a text
        ("typical_fit", "f8"),  # the mean log cosine of a text with its topic
        # A fading count is stored times a gain that grows, so that fading every topic's count is one multiplication.
        ("recent_gain", "f8"),
        ("lasting_gain", "f8"),
        ("recent", "f8"),  # the sum of all topics' `recent`
        ("latest", "f8"),  # the newest time, in epoch seconds
        ("now", "f8"),  # seconds since the first text, with long silences cut short
        ("gap", "f8"),  # the usual step of `now`
        ("user_texts", "i8"),  # texts that had a user
        ("users", "f8"),
        ("watched", "f8"),  # user-seconds since each user's first text, fading
        ("unprompted", "f8"),  # the texts in that time that no earlier text prompted, fading alike
        ("taste_prior", "f8"),  # texts: a user's taste is shrunk toward the topics' shares by this many
        ("branching", "f8"),  # n* over all topics
    ],
    align=True,
)
WORD = np.dtype(
    [
        ("count", "f4"),  # in the whole stream
        ("size", "i1"),  # postings in use
        ("length", "u1"),  # bytes
        ("form", "u1"),  # the low bits of the hash of its commonest form: singular, plural or hashtag
        ("votes", "i1"),  # that form's lead
        ("previous", "i4"),  # the row of the word that it last followed
        ("slot", "i4", POSTINGS),
        ("uses", "f4", POSTINGS),  # λ_kw
    ],
    align=True,
)
TOPIC = np.dtype(
    [
        ("forward", "i4"),  # its own slot while it lives
        ("candidate", "i4"),  # one past its place among the present text's candidates; 0 between texts
        ("entry", "i4"),  # one past its place in `State.listing`; 0 while it is not listed
        ("tops", "i4"),  # entries of `top_word` in use
        # Four terms of the score, which `update.refresh` derives from the other fields.
        ("per_use", "f4"),
        ("log_unseen", "f4"),
        ("per_norm", "f4"),
        ("vagueness", "f4"),
        ("is_active", "?"),  # whether it has had a text in this round
        ("per_most_uses", "f4"),  # 1 / λ_kw of its commonest word. This and the next four are for drift.py
        ("usual_centrality", "f4"),  # of its texts
        ("recent_centrality", "f4"),  # of the last few texts that were nearest to it
        ("usual_age", "f4"),  # seconds from `time` to its next text
        ("time", "f8"),  # the mean of its latest texts' times, by the clock's `now`
        ("recent", "f8"),  # its texts, fading fast
        ("mass", "f8"),  # Σ_w λ_kw
        ("branching", "f8"),  # β_k, at its last text with a user
        ("user_texts", "f8"),  # its texts that had a user, fading
        ("prompted", "f8"),  # those that an earlier text prompted
        ("lasting", "f8"),  # its texts, fading slowly
        ("id", "i8"),
        ("texts", "f8"),
        ("repeats", "f8"),  # words of its texts that an earlier one had too
        ("review_at", "f8"),  # a value of `texts`
        ("steps", "f8"),  # Hoffman's t: the rounds in which it has had texts
        ("novel", "f8"),  # the part of `mass` from words that were new to it
        ("norm", "f8"),  # the squared length of its TF-IDF vector
        ("text_norms", "f8"),  # the sum of the lengths of its texts' vectors
        ("top_floor", "f8"),  # the TF-IDF weight that a word needs to join `top_word`
        ("users", "u2", SEVERAL_USERS),  # fingerprints of its first users
        ("top_word", "i4", TOP_ROOM),  # rows of the words, in the order of their first use; NONE for a dropped word
        ("top_uses", "f4", TOP_ROOM),  # their λ_kw at the last review
        ("example_fit", "f4", EXAMPLES),
        ("example_words", "u8", EXAMPLES),  # a Bloom filter of its terms; 0 where there is no example
        ("example_user", "u8", EXAMPLES),
    ],
    align=True,
)
USER = np.dtype(
    [
        ("seen", "i8"),  # the clock's `texts` at the newest text
        ("texts", "i8"),
        ("time", "f8"),  # of the newest text, by the clock's `now`
        # A ring of the latest texts.
        ("age", "f4", HISTORY),  # seconds before `time`
        ("sure", "f4", HISTORY),  # φ of its topic; the rest is spread as the topics' shares are
        ("unprompted", "f4", HISTORY),  # the chance that no earlier text prompted it
        ("slot", "i4", HISTORY),
    ],
    align=True,
)
QUERY = np.dtype([("hash", "u4"), ("users", "u2", SEVERAL_USERS)], align=True)
CANDIDATE = np.dtype(
    [
        ("slot", "u4"),
        ("dot", "f8"),  # of the TF-IDF vectors of the topic and the text
        ("ratio", "f8"),  # how much likelier the text is in the topic than if they shared no word
        ("most_uses", "f8"),  # the greatest λ_kw among the text's words
        ("taste", "f8"),  # the user's earlier texts in the topic that nothing prompted
        ("pull", "f8"),  # Σ_l φ_lk κ(t − t_l) over the user's earlier texts
        ("share", "f8"),  # of the stream's recent texts
        ("intensity", "f8"),  # λ_mk / μ_m
        ("excited", "f8"),  # the part of that which the user's earlier texts cause
        ("score", "f8"),  # log φ, up to a constant
        ("odds", "f8"),  # φ over the label's φ
    ],
    align=True,
)


class State(NamedTuple):
    clock: Records  # (1)
    words: Records
    topics: Records
    users: Records
    queries: Records  # who has typed each of some recent queries, by the low bits of its hash
    listing: Ints  # (max_topics) the slots of the listed topics
    density: Floats  # (BINS) κ
    delays: Floats  # (BINS) expected delays from a text to one that it prompted
    horizons: Floats  # (BINS) for each text counted in `delays`, the longest delay that could have been seen
    merges: Ints  # (slots, 3) those not yet reported: a text, the lost id and the survivor
    # Room for work on one text, or one review.
    candidates: Records
    rows: Ints  # the text's distinct words
    weights: Floats  # their inverse document frequencies, or the TF-IDF weights of a topic's top words


@inline
def survivor(topics: Records, slot: int) -> int:
    """The slot that holds this slot's topic now, or NONE."""
    while slot != NONE and topics[np.uint64(slot)].forward != slot:
        slot = topics[np.uint64(slot)].forward
    return slot
