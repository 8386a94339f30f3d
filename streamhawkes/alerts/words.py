"""The words that the texts of a rise share, which give it a title and tell what else it belongs with."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes.snapshot import Kind

COMMON = 0.2  # the share of a rise's texts that a telling word must be in
LIFT = 3.0  # and how many times its share of all texts that must be
RARE = 0.01  # the share of all texts up to which a word is telling though only one of the rise's holds it
TITLE_WORDS = 6
FEWEST_WORDS = 3  # below which a title also takes words that the whole stream uses
QUERY_TERMS = 4  # texts that average fewer are taken for search queries, which are private
FEWEST_QUERIES = 3  # that a word must be in, to be in a title


class Sample(NamedTuple):
    """The newest texts with some key. A text is a set of words: its terms without `#`, and its item."""

    texts: list[set[str]]
    words: list[str]  # those that many of them hold and few other texts do, commonest first
    title: str
    are_queries: bool


def summarise(
    own: list[dict[str, Any]], window: pa.ChunkedArray, leading: str | None, rising: Collection[str], private: bool
) -> Sample:
    """`own` are a rise's texts, each with its `terms`, their `written` forms and its `item`.

    `window` holds the terms of all recent texts. The `leading` word is always in the title, and words that are known
    to be `rising` are telling however many other texts hold them. `private` texts are known to be queries.
    """
    texts = [{*map(word_of, text["terms"]), word_of(text["item"], "items")} - {""} for text in own]
    terms = pc.utf8_ltrim(pc.list_flatten(window), "#")
    are_queries = private or len(terms) < QUERY_TERMS * len(window)
    if not are_queries:  # copies of one text have one say
        own = list({tuple(text["terms"]): text for text in own}.values())
    counts = Counter(word for text in own for word in dict.fromkeys(map(word_of, text["terms"])))
    fewest = FEWEST_QUERIES if are_queries else min(len(own), 2)
    common = [word for word, count in counts.most_common() if count >= max(COMMON * len(own), fewest)]
    places = pc.index_in(terms, pa.array(common, pa.string())).drop_null()
    shares = (np.bincount(places, minlength=len(common)) / max(len(window), 1)).tolist()
    words = [
        word
        for word, share in zip(common, shares, strict=True)
        if counts[word] - 1 >= LIFT * share * len(own) or share <= RARE or word in rising
    ]
    shown = list(dict.fromkeys([leading, *words] if leading else words))[:TITLE_WORDS]
    if len(shown) < FEWEST_WORDS:
        shown += [word for word, count in counts.most_common(FEWEST_WORDS) if count >= fewest]
    return Sample(texts, words, _title(own, shown, counts), are_queries)


def word_of(key: str | int | None, kind: Kind = "terms") -> str:
    """A key as it stands in a sample's texts. Items and topics are set apart from terms by their kind."""
    if key is None:
        return ""
    return str(key).removeprefix("#") if kind == "terms" else f"{kind}\0{key}"


def _title(texts: list[dict[str, list[str]]], words: list[str], counts: Counter[str]) -> str:
    """The words in the order and the spelling of the text that holds the commonest of them."""
    if not texts:
        return ""
    typical = max(texts, key=lambda text: sum(counts[word] for word in set(map(word_of, text["terms"])) & {*words}))
    spelled: dict[str, str] = {}
    for term, written in zip(typical["terms"], typical["written"], strict=True):
        if word_of(term) in words:
            spelled.setdefault(word_of(term), written or term)
    starts = {word.split()[0] for word in spelled if " " in word}  # "iphone 7" stands for "iphone" too
    return " ".join(written for word, written in spelled.items() if word not in starts)
