"""What a topic is about, for a person: its words, its title and its examples. Nothing here changes what is learned."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Ints
from streamhawkes.text.folding import Exclusions
from streamhawkes.topics.naming import telling_scores
from streamhawkes.topics.online.state import NONE
from streamhawkes.topics.online.store import Store
from streamhawkes.topics.online.titles import title_of

WORDS = 10
COMMON = 0.05  # of the stream's texts: a word in so many names nothing, as `Ask HN` does not,
SPREAD = 3, 25  # if it is a top word of half the listed topics: of so many at least, and so many are always enough


class Description(NamedTuple):
    title: str
    words: list[str]  # the most telling first
    examples: list[str]  # the most typical first


class TopWords(NamedTuple):
    uses: dict[str, float]  # the most telling first
    order: list[str]  # of first use


def top_words(store: Store, slots: Ints, count: int, blocked: Exclusions) -> Iterator[TopWords]:
    """Up to `count` words for each slot, and none for NONE."""
    live = slots[slots != NONE]
    rows = store.topics["top_word"][live]
    uses = np.where(rows == NONE, 0.0, store.topics["top_uses"][live])
    usual = store.words.columns["records"]["count"][rows] / max(store.clock["corpus"], 1.0)
    scores = telling_scores(uses / store.topics["mass"][live, None], usual)
    ranked = np.argsort(-scores, kind="stable")[:, : count + 4 * len(blocked)]
    names = store.words.columns["names"][rows]
    found = zip(ranked.tolist(), names.tolist(), uses.tolist(), strict=True)
    for slot in slots.tolist():
        places, own_names, own_uses = ([], [], []) if slot == NONE else next(found)
        places = [place for place in places if own_uses[place]]
        places = [place for place in places if not (blocked and blocked.blocks(own_names[place], "terms"))][:count]
        yield TopWords({own_names[at]: own_uses[at] for at in places}, [own_names[at] for at in sorted(places)])


def describe(store: Store, slots: Ints, blocked: Exclusions) -> Iterator[Description]:
    live = slots[slots != NONE]
    ranked = np.argsort(-store.topics["example_fit"][live], kind="stable")
    texts = iter(np.take_along_axis(store.examples.of(live, live != NONE), ranked, 1).tolist())
    labels = _labels(store)
    for slot, words in zip(slots.tolist(), top_words(store, slots, WORDS, blocked), strict=True):
        shown = (text for text in ([] if slot == NONE else next(texts)) if text and not blocked.occur_in(text))
        examples = list(dict.fromkeys(shown))
        naming = {word: uses for word, uses in words.uses.items() if word not in labels}
        title = title_of(naming or words.uses, words.order, examples)
        if blocked.occur_in(title):  # words that are allowed one by one can form a blocked phrase
            title = next((word for word in words.uses if not blocked.occur_in(word)), "")
        yield Description(title, list(words.uses), examples)


def _labels(store: Store) -> set[str]:
    """The words that texts on any subject have."""
    counts = store.words.columns["records"]["count"][: store.words.size]
    common = np.flatnonzero(counts * store.clock["length"] > COMMON * store.clock["corpus"])
    rows = store.topics["top_word"][store.listing]
    topics = np.bincount(rows[np.isin(rows, common)])
    return set(store.words.columns["names"][np.flatnonzero(topics >= np.clip(len(rows) / 2, *SPREAD))])
