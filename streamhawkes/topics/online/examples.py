"""Each topic's typical texts. A kernel chooses them, and `Examples` holds their strings."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Bools, Hashes, Ints, Records, inline
from streamhawkes.text.limits import LONGEST_TEXT
from streamhawkes.text.privacy import mask
from streamhawkes.topics.online.lifecycle import count_user
from streamhawkes.topics.online.state import EXAMPLES, NONE, SEVERAL_USERS

LONGEST_EXAMPLE = 160  # characters
BETTER = 1.1  # a text must fit this much better to replace an example, so that examples and titles seldom change
ALIKE = 0.7  # texts that share this much of their terms compete for one place


@inline
def place_for(topic: Any, fit: float, terms: Hashes) -> tuple[int, np.uint64]:
    """The place of the example that a text beats, or NONE; and the Bloom filter of its terms."""
    worst = 0
    for place in range(1, EXAMPLES):
        if topic.example_fit[place] < topic.example_fit[worst]:
            worst = place
    bloom = np.uint64(0)
    if fit < BETTER * topic.example_fit[worst]:
        return NONE, bloom
    for term in terms:
        bloom |= _bit(term)
    for place in range(EXAMPLES):
        shared = 0
        for term in terms:
            shared += (topic.example_words[place] & _bit(term)) > 0
        if shared >= ALIKE * len(terms):
            is_better = fit > BETTER * topic.example_fit[place] and bloom != topic.example_words[place]
            return place if is_better else NONE, bloom
    return worst, bloom


@inline
def _bit(term: np.uint64) -> np.uint64:
    return np.uint64(1) << (term >> np.uint64(58))


@inline
def typed_by_several(queries: Records, text: np.uint64, fingerprint: int) -> bool:
    """Count a user of this exact text. A query that takes another's record starts from no users."""
    query = queries[text % np.uint64(len(queries))]
    if query.hash != np.uint32(text >> np.uint64(32)):
        query.hash = np.uint32(text >> np.uint64(32))
        for place in range(SEVERAL_USERS):
            query.users[place] = 0
    return count_user(query.users, fingerprint)


class Examples:
    """The strings, `EXAMPLES` for each slot. Masking is slow, so it waits until a string is shown or saved."""

    def __init__(self, slots: int) -> None:
        self._texts = np.empty((slots, EXAMPLES), object)
        self._is_raw = np.zeros((slots, EXAMPLES), bool)

    def load(self, masked: list[str | None]) -> None:
        self._texts.flat[: len(masked)] = masked

    def put(self, places: Ints, texts: pa.Array) -> None:
        """`places` has slot × EXAMPLES + place for each text, or NONE. Of two texts for one place, the later stays."""
        rows = np.flatnonzero(places != NONE)[::-1]
        if len(rows):
            taken, last = np.unique(places[rows], return_index=True)
            strings = pc.utf8_slice_codeunits(texts.take(rows[last]), 0, 2 * LONGEST_TEXT)
            self._texts.flat[taken] = strings.to_numpy(zero_copy_only=False)
            self._is_raw.flat[taken] = True

    def of(self, slots: Ints, is_live: Bools) -> NDArray[Any]:
        """A row for each slot, with None where there is no example, and for a topic that is not live."""
        for index, place in np.argwhere(self._is_raw[slots] & is_live[:, None]).tolist():
            self._texts[slots[index], place] = _shorten(mask(self._texts[slots[index], place]))
            self._is_raw[slots[index], place] = False
        return np.where(is_live[:, None], self._texts[slots], np.array(None))

    def delete(self, topics: Records, chosen: Any) -> None:
        """`chosen` is slots, or a mask with a row for each of `topics`."""
        self._texts[: len(topics)][chosen] = None
        self._is_raw[: len(topics)][chosen] = False
        for field in ("example_fit", "example_words", "example_user"):
            topics[field][chosen] = 0

    def keep(self, slots: Ints) -> None:
        """Move these slots to the front, and blank the others."""
        for column, blank in (self._texts, None), (self._is_raw, False):
            column[: len(slots)] = column[slots]
            column[len(slots) :] = blank


def _shorten(text: str) -> str:
    if len(text) <= LONGEST_EXAMPLE:
        return text
    space = text.rfind(" ", LONGEST_EXAMPLE // 2, LONGEST_EXAMPLE)
    return text[: space if space > 0 else LONGEST_EXAMPLE - 1] + "…"
