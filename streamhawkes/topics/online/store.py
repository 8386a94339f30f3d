"""The owner of the online model's arrays: it makes room in them, and ends rounds."""

from typing import Any

import numpy as np

from streamhawkes._numba.compiling import Bools, Ints, Records, lean_kernel
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.text.limits import MOST_TERMS
from streamhawkes.topics import delays
from streamhawkes.topics.online.examples import Examples
from streamhawkes.topics.online.state import (
    CANDIDATE,
    CLOCK,
    HISTORY,
    MOST_REPEATS,
    NONE,
    POSTINGS,
    QUERY,
    ROUND_BIRTHS,
    TOPIC,
    TRIAL,
    USER,
    WORD,
    State,
)
from streamhawkes.topics.online.update import hoffman_step
from streamhawkes.topics.settings import TopicSettings

TOPIC_BYTES = f"V{TOPIC.itemsize}"  # numpy copies these several times as fast as it copies fields
QUERIES = 16_384  # whose users are counted at one time
ROUND_TEXTS = 64, 65_536  # at least and at most; between the two, a round is a quarter of the stream so far
CORPUS_MEMORY = 1e6  # words
MERGED_IDS = 100_000  # the newest are remembered
FIRST_CLOCK = {
    "round_ends": ROUND_TEXTS[0],
    "typical_fit": -1.1,
    "recent_gain": 1.0,
    "lasting_gain": 1.0,
    "taste_prior": 4.0,
    "branching": 0.5,
}


class Store:
    def __init__(self, max_topics: int, seed: int, settings: TopicSettings, saved_slots: int = 0) -> None:
        self.seed = seed
        self.settings = settings
        self.shape = delays.first_shape(settings)
        self.evicted = 0
        self.words = KeyTable(settings.max_words)
        self.words.add_column("records", np.zeros(1, WORD))
        self.words.add_column("names", np.array([""], object))
        self.users = KeyTable(settings.max_users)
        self.users.add_column("records", np.zeros(1, USER))
        # A slot takes memory only once it is used.
        slots = max(max_topics + TRIAL, saved_slots) + ROUND_BIRTHS + MOST_REPEATS
        self.examples = Examples(slots)
        self.merged = np.zeros((0, 2), np.int64)  # a lost id and its survivor at the last round's end, by lost id
        self._arrays = State(
            clock=np.zeros(1, CLOCK),
            words=self.words.columns["records"],
            topics=np.zeros(slots, TOPIC),
            users=self.users.columns["records"],
            queries=np.zeros(QUERIES, QUERY),
            listing=np.zeros(max_topics, np.int64),
            density=delays.density(self.shape),
            delays=np.zeros(delays.BINS),
            horizons=np.zeros(delays.BINS),
            merges=np.zeros((slots, 3), np.int64),
            candidates=np.zeros(MOST_TERMS * POSTINGS + HISTORY, CANDIDATE),
            rows=np.zeros(MOST_TERMS + 1, np.int64),
            weights=np.zeros(MOST_TERMS),
        )
        self.clock = self._arrays.clock[0]
        for name, value in FIRST_CLOCK.items():
            self.clock[name] = value

    @property
    def arrays(self) -> State:
        """For a kernel. Making room replaces some of them."""
        return self._arrays._replace(words=self.words.columns["records"], users=self.users.columns["records"])

    @property
    def topics(self) -> Records:
        """The slots in use."""
        return self._arrays.topics[: self.clock["slots"]]

    @property
    def listing(self) -> Ints:
        return self._arrays.listing[: self.clock["listed"]]

    def survivors(self, slots: Ints) -> Ints:
        """The slots that hold these slots' topics now, or NONE."""
        forward = self._arrays.topics["forward"]
        while not np.array_equal(later := np.where(slots == NONE, NONE, forward[slots]), slots):
            slots = later
        return later.astype(np.int64)

    def slots_of(self, ids: Ints) -> Ints:
        """The slot of each id's topic, or of its survivor; NONE if neither is kept."""
        earlier = _places(self.merged[:, 0], ids)
        ids = ids.copy()
        ids[earlier != NONE] = self.merged[earlier[earlier != NONE], 1]
        return self.survivors(_places(self.topics["id"], ids))

    def end_round(self) -> None:
        """Take Hoffman's step, free the slots of merged and dropped topics, and fit the kernel again."""
        topics = self.topics
        clock = self.clock
        survivors = self.survivors(np.arange(len(topics)))
        is_live = survivors == np.arange(len(topics))
        new_slot = np.where(survivors == NONE, NONE, np.cumsum(is_live)[survivors] - 1)
        self._remember_merges(np.flatnonzero(~is_live & (survivors != NONE)))
        words = self.words.columns["records"][: self.words.size]
        hoffman_step(topics, words, self.settings.learning_offset, self.settings.learning_decay, np.empty(len(topics)))
        if not is_live.all():
            _renumber(words, self.users.columns["records"][: self.users.size], new_slot)
        for name in ("recent", "lasting"):
            faded = topics[name] / clock[f"{name}_gain"]
            topics[name] = np.where(faded > 1e-30, faded, 0.0)
        clock["recent"] /= clock["recent_gain"]
        clock["recent_gain"] = clock["lasting_gain"] = 1.0
        if clock["corpus"] > CORPUS_MEMORY:
            words["count"] = np.maximum(words["count"] * np.float32(CORPUS_MEMORY / clock["corpus"]), 1e-9)
            clock["corpus"] = CORPUS_MEMORY
        topics["forward"] = new_slot
        self.listing[:] = new_slot[self.listing]
        self._keep_topics(np.flatnonzero(is_live))
        clock["oldest"] = clock["births"] = 0
        clock["round_ends"] = clock["texts"] + np.clip(clock["texts"] // 4, *ROUND_TEXTS)
        self._fit_kernel()

    def drop_topics(self, slots: Ints) -> None:
        listing = self.listing[~np.isin(self.listing, slots)]
        self.topics["forward"][slots] = NONE
        self.topics["entry"][slots] = 0
        self._set_listing(listing)
        self.examples.delete(self.topics, slots)

    def keep_words(self, kept: Bools) -> None:
        new_row = np.append(np.where(kept, np.cumsum(kept) - 1, NONE), NONE)
        self.topics["top_word"] = new_row[self.topics["top_word"]]
        self.words.keep(kept)

    def evict_words(self) -> None:
        """A topic's counts fade only as it grows, so the words of a dormant story outlast their count in the corpus."""
        words = self.words.columns["records"][: self.words.size]
        self.keep_words(self._all_but_coldest(words["count"] + words["uses"][:, 0] * (words["size"] > 0)))

    def evict_users(self) -> None:
        self.users.keep(self._all_but_coldest(self.users.columns["records"]["seen"][: self.users.size]))
        self.clock["users"] = self.users.size

    def load_topics(self, topics: Records, examples: list[str | None], listing: Ints) -> None:
        """Replace the topics, once the clock is set. If `listing` is too long, its quietest topics go."""
        self.topics[:] = topics
        self.examples.load(examples)
        surplus = listing[np.argsort(-topics["lasting"][listing], kind="stable")[len(self._arrays.listing) :]]
        self._set_listing(listing[~np.isin(listing, surplus)])
        self.drop_topics(surplus)

    def _set_listing(self, slots: Ints) -> None:
        self.clock["listed"] = len(slots)
        self.listing[:] = slots
        self.topics["entry"][slots] = np.arange(1, len(slots) + 1)

    def _keep_topics(self, slots: Ints) -> None:
        """Move these slots to the front, and blank the others."""
        topics = self.topics.view(TOPIC_BYTES)
        topics[: len(slots)] = topics[slots]
        topics[len(slots) :].view(np.uint8)[:] = 0
        self.examples.keep(slots)
        self.clock["slots"] = len(slots)

    def _remember_merges(self, lost_slots: Ints) -> None:
        lost = np.sort(np.concatenate([self.merged[:, 0], self.topics["id"][lost_slots]]))
        slots = self.slots_of(lost)
        self.merged = np.column_stack([lost[slots != NONE], self.topics["id"][slots[slots != NONE]]])[-MERGED_IDS:]

    def _fit_kernel(self) -> None:
        """An M step. Delays counted under earlier shapes then fade."""
        arrays = self._arrays
        if (counted := arrays.delays.sum()) >= delays.FEWEST_DELAYS:
            self.shape = delays.fit_shape(self.settings, delays.uncensored(self.shape, arrays.delays, arrays.horizons))
            arrays.density[:] = delays.density(self.shape)
            arrays.delays[:] *= max(0.5, 1 - counted / 1000)
            arrays.horizons[:] *= max(0.5, 1 - counted / 1000)

    def _all_but_coldest(self, activity: Any) -> Bools:
        """All but a quarter. Of equally cold rows, the oldest go."""
        dropped = len(activity) // 4
        least = np.partition(activity, dropped)[dropped]
        kept: Bools = activity >= least
        kept[np.flatnonzero(activity == least)[: dropped - np.count_nonzero(~kept)]] = False
        self.evicted += dropped
        return kept


@lean_kernel
def _renumber(words: Records, users: Records, new_slot: Ints) -> None:
    for word in words:
        for posting in range(word.size):
            word.slot[posting] = new_slot[word.slot[posting]]
    for user in users:
        for text in range(min(user.texts, HISTORY)):
            if user.slot[text] != NONE:
                user.slot[text] = new_slot[user.slot[text]]


def _places(ascending: Ints, wanted: Ints) -> Ints:
    """Where each wanted value is, or NONE."""
    if not len(ascending):
        return np.full(len(wanted), NONE)
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, NONE)
