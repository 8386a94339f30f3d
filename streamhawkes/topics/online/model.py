"""The online model as the engine sees it: it owns the arrays, makes room in them, and answers questions."""

from copy import deepcopy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes._numba.simd import aligned_zeros
from streamhawkes.errors import InputError
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.text.terms import Terms
from streamhawkes.topics import delays
from streamhawkes.topics.online.naming import telling_words
from streamhawkes.topics.online.rows import Table
from streamhawkes.topics.online.state import (
    BRANCHING_PRIOR,
    CLOCK,
    NO_ID,
    USER,
    WORD,
    State,
    empty_round,
    empty_scratch,
    empty_slots,
)
from streamhawkes.topics.settings import TopicSettings

MOST_TOPICS = 1000
BLOCK = 16_384  # texts whose rows are looked up at once
FIT_EVERY = 64, 65_536  # texts with a user, at first and at most
CLEAR_LEAD = 4


class TopicModel:
    """LDA-Hawkes, learned in one pass. The same rows in the same order give the same result in any batches."""

    def __init__(self, max_topics: int, seed: int, settings: TopicSettings) -> None:
        """The model draws nothing at random, so every `seed` gives the same topics."""
        if not 1 <= max_topics <= MOST_TOPICS:
            raise InputError(f"max_topics must be from 1 to {MOST_TOPICS}, not {max_topics}")
        self._settings = settings
        self.shape = delays.first_shape(settings)
        self._density = delays.density(self.shape)
        self._delays, self._horizons = np.zeros((2, delays.BINS))
        self._slots = empty_slots(max_topics)
        size = len(self._slots.id)
        self._kinship, self._scratch = aligned_zeros((size, size)), empty_scratch(size)
        self._clock, self._round = np.zeros(1, CLOCK), empty_round(size)
        start = {
            "max_topics": max_topics,
            "corpus_gain": 1,
            "trust": 0.1,
            "hope": 1,
            "taste_prior": 4,
            "branching": 0.5,
            "next_fit": FIT_EVERY[0],
        }
        for name, value in start.items():
            self._clock[name] = value
        words = {"records": np.zeros(0, WORD), "counts": np.zeros((0, size), np.float32), "names": np.zeros(0, object)}
        self._words = Table(settings.max_words, np.zeros(0, np.uint64), words)
        self._users = Table(settings.max_users, np.zeros(0, np.uint64), {"records": np.zeros(0, USER)})

    def learn(self, time: Floats, terms: Terms, user: Hashes | None = None, weight: Ints | None = None) -> Ints:
        """Learn from each row in turn, and return its topic's id: −1 for a row without terms."""
        time, topics = np.require(time, np.float64, ["C", "W"]), np.empty(len(time), np.int64)
        weight = np.ones(len(time), np.int64) if weight is None else np.require(weight, np.int64, ["C", "W"])
        user = np.zeros(len(time), np.uint64) if user is None else user * (terms.offsets[1:] > terms.offsets[:-1])
        start = 0
        while start < len(time):
            offsets = np.require(terms.offsets[start : start + BLOCK + 1], np.int64, ["C", "W"])
            words = self._claim_words(terms, offsets[0], offsets[-1])
            worded = int(offsets.searchsorted(offsets[0] + len(words), "right")) - 1  # texts with all their words
            users = self._claim_users(user[start : start + worded])
            block = slice(start, start + len(users))
            self._learn_block(time[block], offsets, words, users, weight[block], topics[block])
            if len(users) < worded:
                self._users.evict(self._users["records"]["seen"])
                self._clock["users"] = len(self._users)
            elif worded < len(offsets) - 1:
                self._words.evict(self._words["records"]["count"])
            start = block.stop
        return topics

    def live(self) -> Ints:
        """The ids of the topics that hold a slot, oldest first."""
        ids: Ints = self._slots.id[self._slots.id != NO_ID]
        return np.sort(ids)

    def words(self, ids: ArrayLike, n: int = 10) -> list[list[str]]:
        """The words that name each topic best; none for an id that is not live."""
        records, counts, named = self._words["records"], self._words["counts"], []
        usual, seen = records["count"] / self._clock["corpus"], records["seen"].copy()
        for slot in self._slots_of(ids):
            rows = np.flatnonzero((counts[:, slot] > 0) & (seen >= self._slots.born[slot]) & (slot >= 0))
            best = telling_words(counts[rows, slot] * self._slots.scale[slot], usual[rows], n)
            named.append(self._words["names"][rows[best]].tolist())
        return named

    def topic_of(self, hashes: Hashes) -> Ints:
        """Where most of each term's latest uses went, else where it is expected most; −1 for an unknown term."""
        slots, found = self._slots, self._words.find(hashes)
        topics, rows = np.full(len(found), NO_ID), found[found >= 0]
        records = self._words["records"][rows]
        valid = (records["seen"][:, None] >= slots.born) & (slots.id != NO_ID)
        expected = self._words["counts"][rows] * valid * (slots.scale * (slots.recent + slots.lasting))
        voted = (records["lead"] >= CLEAR_LEAD) & valid[np.arange(len(rows)), records["slot"]]
        likeliest = np.where(expected.any(1), slots.id[expected.argmax(1)], NO_ID)
        topics[found >= 0] = np.where(voted, slots.id[records["slot"]], likeliest)
        return topics

    def branching(self, ids: ArrayLike) -> Floats:
        """Each topic's n*; NaN if its texts have no users, or its id is not live."""
        slots, found = self._slots, self._slots_of(ids)
        branching = (slots.begotten + BRANCHING_PRIOR * self._clock["branching"]) / (slots.signed + BRANCHING_PRIOR)
        return np.where((found >= 0) & (slots.signed[found] >= 0.5), branching[found], np.nan)

    @property
    def evicted(self) -> int:
        """Words and users dropped to stay within the settings' limits."""
        return self._words.evicted + self._users.evicted

    def state(self) -> Tree:
        """A copy of everything learned. Users are in it as hashes only."""
        arrays = {name: getattr(self, f"_{name}") for name in ("clock", "kinship", "delays", "horizons")}
        tree = deepcopy(arrays | {"slots": self._slots._asdict(), "round": self._round._asdict(), "shape": self.shape})
        return tree | {"words": self._words.state(), "users": self._users.state()}

    @classmethod
    def from_state(cls, tree: Tree, max_topics: int, seed: int, settings: TopicSettings) -> Self:
        model = cls(max_topics, seed, settings)
        for name in ("clock", "kinship", "delays", "horizons"):
            getattr(model, f"_{name}")[:] = tree[name]
        for part in ("slots", "round"):
            for name, column in tree.get(part, {}).items():  # a state of format 1 is between two rounds
                getattr(getattr(model, f"_{part}"), name)[:] = column
        model.shape = dict(tree["shape"])
        model._density = delays.density(model.shape)
        model._words = Table.from_state(tree["words"], settings.max_words)
        model._users = Table.from_state(tree["users"], settings.max_users)
        return model

    def _claim_words(self, terms: Terms, first: int, last: int) -> Ints:
        rows, new = self._words.claim(terms.hashes[first:last])
        if len(new):
            self._words["names"][rows[new]] = terms.strings.take(first + new).to_pylist()
        return rows

    def _claim_users(self, user: Hashes) -> Ints:
        """The rows of as many users as there is room for, with −1 for a text that has none."""
        if user.all():
            return self._users.claim(user)[0]
        signed, rows = np.flatnonzero(user), np.full(len(user), -1)
        claimed, _ = self._users.claim(user[signed])
        rows[signed[: len(claimed)]] = claimed
        return rows if len(claimed) == len(signed) else rows[: signed[len(claimed)]]

    def _learn_block(self, time: Floats, offsets: Ints, words: Ints, users: Ints, weight: Ints, topics: Ints) -> None:
        from streamhawkes.topics.online.step import learn_texts  # here, so that a stream without text is spared it

        done, tables = 0, (self._words["records"], self._words["counts"], self._users["records"])
        state = State(
            self._clock, self._slots, self._round, self._kinship, self._density, self._delays, self._horizons, *tables
        )
        while done < len(time):
            texts = time[done:], offsets[done:], words[offsets[done] - offsets[0] :], users[done:], weight[done:]
            done += learn_texts(state, self._scratch, *texts, topics[done:])
            if (signed := self._clock["signed"][0]) >= self._clock["next_fit"][0]:
                self._clock["next_fit"] = signed + np.clip(signed // 6, *FIT_EVERY)
                self._fit_kernel()

    def _fit_kernel(self) -> None:
        """An M step. Delays counted under earlier shapes then fade."""
        if (counted := self._delays.sum()) >= delays.FEWEST_DELAYS:
            self.shape = delays.fit_shape(self._settings, delays.uncensored(self.shape, self._delays, self._horizons))
            self._density[:] = delays.density(self.shape)
            kept = max(0.6, 1 - counted / 1000)
            self._delays *= kept
            self._horizons *= kept

    def _slots_of(self, ids: ArrayLike) -> Ints:
        slot_of = {topic: slot for slot, topic in enumerate(self._slots.id.tolist()) if topic != NO_ID}
        return np.array([slot_of.get(topic, -1) for topic in np.asarray(ids).tolist()], np.int64)
