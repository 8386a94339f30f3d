"""The online model as the engine sees it: texts in, topics' ids out, and questions about those ids."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints
from streamhawkes._numba.hashing import hash_strings
from streamhawkes.persistence.checkpoint import Tree
from streamhawkes.text.folding import Exclusions, term_keys
from streamhawkes.text.terms import Terms
from streamhawkes.topics.online import descriptions, saving
from streamhawkes.topics.online.descriptions import WORDS, Description
from streamhawkes.topics.online.state import NONE, POSTINGS
from streamhawkes.topics.online.store import Store
from streamhawkes.topics.online.words import stems_of
from streamhawkes.topics.settings import TopicSettings

_NOTHING = Exclusions()


class Assignments(NamedTuple):
    topic: Ints  # each row's id, or −1 for a row without terms
    prompted: Bools  # whether an earlier text of the row's user prompted it: a draw from the posterior
    merges: Ints  # (M, 3): a row, the id lost just before it is counted, and the survivor


class TopicModel:
    """LDA-Hawkes, learned in one pass. The same rows in the same order give the same result in any batches."""

    def __init__(self, max_topics: int, seed: int, settings: TopicSettings) -> None:
        """`seed` changes only the draws of `Assignments.prompted`, never the topics."""
        self._store = Store(max_topics, seed, settings)

    def assign(
        self,
        time: Floats,
        terms: Terms,
        user: Hashes | None = None,
        weight: Ints | None = None,
        texts: pa.Array | None = None,
        private: bool = False,
    ) -> Assignments:
        """Learn from each row in turn.

        `time` is in epoch seconds, and `user` holds hashes, with 0 for none. Examples are taken from `texts`. If they
        are `private`, as search queries are, a text is an example only once several users have typed it.
        """
        from streamhawkes.topics.online.feeding import feed  # here, so that a stream without text is spared it

        texts = texts if self._store.settings.examples else None
        time = np.require(time, np.float64, ["C", "W"])
        weight = np.ones(len(time), np.int64) if weight is None else np.require(weight, np.int64, ["C", "W"])
        user = np.zeros(len(time), np.uint64) if user is None else user * (terms.offsets[1:] > terms.offsets[:-1])
        return Assignments(*feed(self._store, time, terms, user, weight, texts, private))

    def classify(self, terms: Terms) -> Ints:
        """The listed topic that each text would get now, by its words alone, or −1. Nothing is learned."""
        from streamhawkes.topics.online.step import classify_texts

        topics = np.full(len(terms.offsets) - 1, NONE)
        rows = self._store.words.find(stems_of(terms.strings, terms.hashes)[0])
        classify_texts(self._store.arrays, np.array(terms.offsets, np.int64), rows, topics)
        return topics

    def listed(self) -> Ints:
        """The ids to show, in order."""
        return np.sort(self._store.topics["id"][self._store.listing])

    def resolve(self, ids: ArrayLike) -> Ints:
        """A live id itself, the survivor of a merged one, and −1 for any other."""
        slots = self._slots_of(ids)
        return np.where(slots == NONE, NONE, self._store.arrays.topics["id"][slots])

    def words(self, ids: ArrayLike, n: int = WORDS, blocked: Exclusions = _NOTHING) -> list[list[str]]:
        """The words that name each topic best, in lower case."""
        found = descriptions.top_words(self._store, self._slots_of(ids), n, blocked)
        return [list(words.uses) for words in found]

    def describe(self, ids: ArrayLike, blocked: Exclusions = _NOTHING) -> list[Description]:
        """Each topic's title, words and examples, none of which holds a `blocked` word or phrase."""
        return list(descriptions.describe(self._store, self._slots_of(ids), blocked))

    def topics_of(self, terms: pa.Array) -> Ints:
        """For each term, the listed topic that is expected to have most of its recent uses, or −1."""
        rows = self._rows_of(terms)
        topics = self._store.arrays.topics
        words = self._store.words.columns["records"][rows]
        is_used = (rows != NONE)[:, None] & (np.arange(POSTINGS) < words["size"][:, None])
        slots = self._store.survivors(np.where(is_used, words["slot"], NONE))
        recent = topics["recent"][slots] / self._store.clock["recent_gain"] / (topics["mass"][slots] + 1e-9)
        expected = words["uses"] * (recent + 1e-9) * ((slots != NONE) & (topics["entry"][slots] > 0))
        best = np.take_along_axis(slots, expected.argmax(1, keepdims=True), 1).ravel()
        return np.where(expected.any(1), topics["id"][best], NONE)

    def branching(self, ids: ArrayLike) -> Floats:
        """Each topic's n*; NaN if its texts have no users, or it is not kept."""
        slots = self._slots_of(ids)
        topics = self._store.arrays.topics
        return np.where((slots != NONE) & (topics["user_texts"][slots] >= 0.5), topics["branching"][slots], np.nan)

    @property
    def evicted(self) -> int:
        """Words and users dropped to stay within the settings' limits."""
        return self._store.evicted

    def forget_user(self, user: int) -> None:
        """Delete the history and the examples of the user with this hash."""
        store = self._store
        store.users.keep(store.users.hashes[: store.users.size] != np.uint64(user))
        store.examples.delete(store.topics, store.topics["example_user"] == np.uint64(user))

    def forget_topic(self, topic: int) -> None:
        """Delete a topic and its examples. If its story goes on, that gets a new id."""
        slots = self._slots_of([topic])
        self._store.drop_topics(slots[slots != NONE])

    def forget_terms(self, terms: Sequence[str]) -> None:
        """Delete words from every topic, and the examples that hold them."""
        store = self._store
        keys = pa.array({key for term in terms for key in term_keys(term)}, pa.string())
        store.keep_words(~np.isin(np.arange(store.words.size), self._rows_of(keys)) & ~self._is_named(keys))
        holds = np.vectorize(Exclusions(term.removeprefix("#") for term in terms).occur_in, [bool])
        texts = store.examples.of(np.arange(len(store.topics)), np.ones(len(store.topics), bool))
        store.examples.delete(store.topics, holds(np.where(texts.astype(bool), texts, "")))

    def state(self) -> Tree:
        """A copy of everything learned. Users are in it as hashes only, and examples are masked."""
        return saving.tree_of(self._store)

    @classmethod
    def from_state(cls, tree: Tree, max_topics: int, seed: int, settings: TopicSettings) -> Self:
        """`max_topics` and the settings may differ from those that the state was learned with."""
        model = cls(max_topics, seed, settings)
        store = model._store = Store(max_topics, seed, settings, int(tree["clock"]["slots"][0]))
        saving.restore(store, tree)
        if settings.stop_words:
            stopped = pa.array({key for word in settings.stop_words for key in term_keys(word)}, pa.string())
            store.keep_words(~model._is_named(stopped))
        if not settings.examples:
            store.examples.delete(store.topics, slice(None))
        return model

    def _slots_of(self, ids: ArrayLike) -> Ints:
        return self._store.slots_of(np.asarray(ids, np.int64))

    def _is_named(self, keys: pa.Array) -> Bools:
        """For each word, whether its name is one of `keys`."""
        names = pa.array(self._store.words.columns["names"][: self._store.words.size], pa.string())
        return np.array(pc.is_in(names, keys), bool)

    def _rows_of(self, terms: pa.Array) -> Ints:
        terms = terms.cast(pa.string())
        return self._store.words.find(stems_of(terms, hash_strings(terms))[0])
