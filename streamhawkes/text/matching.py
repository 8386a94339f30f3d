"""Which of many phrases stand in each of many texts, as whole words. The cost does not grow with the phrases."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools, Ints, inline, lean_kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes.text.folding import Exclusions, fold_entries
from streamhawkes.text.limits import LONGEST_TERM
from streamhawkes.text.preparing import cleaned
from streamhawkes.text.scanning.buffers import Bytes
from streamhawkes.text.scanning.characters import (
    DIGIT,
    END,
    HANGUL,
    KIND,
    LETTER,
    LONGEST_FOLDING,
    SPACE,
    Characters,
    write_character,
    write_key,
)
from streamhawkes.text.scanning.links import AT, HYPHEN, past_link, starts_link
from streamhawkes.text.scanning.word_table import WordTable, flags_of, word_table

_PREFIX, _FIRST_PHRASE = 1, 2  # the flags in the table: phrase n has `_FIRST_PHRASE + n`
_EDGE = re.compile(r"(?<=[^a-z0-9])|(?=[^a-z0-9])")  # wherever a word may end, and some places more
_IN_SPACED_WORD = (KIND & (DIGIT | LETTER) != 0) & (np.arange(256) != HANGUL)  # by class. Korean attaches particles


class PhraseFinder:
    """`phrases` are distinct, and as `fold_phrase` gives them. One of over 100 bytes is never found.

    >>> rows, phrases = PhraseFinder(["ash", "new york"]).find(pa.array(["cash", "#Ash in New-York"]))
    >>> rows.tolist(), phrases.tolist()
    ([1, 1], [0, 1])
    """

    def __init__(self, phrases: Sequence[str], in_links: bool = True) -> None:
        prefixes = {phrase[: edge.start()]: _PREFIX for phrase in phrases for edge in _EDGE.finditer(phrase)}
        self._table = word_table({"": _PREFIX} | prefixes | {each: _FIRST_PHRASE + n for n, each in enumerate(phrases)})
        self._in_links = in_links

    def find(self, texts: pa.Array) -> tuple[Ints, Ints]:
        """The row and the phrase's number for each time that one occurs, in the order of the rows."""
        _, characters = cleaned(texts.cast(pa.large_string()).fill_null(""))
        key = np.empty(2 * LONGEST_TERM + LONGEST_FOLDING, np.uint8)
        found = np.empty((2, 8 * len(texts)), np.int64)
        while (count := _find_all(characters, self._table, self._in_links, key, found)) > found.shape[1]:
            found = np.empty((2, count), np.int64)
        return found[0, :count], found[1, :count]


def occur_in_column(hidden: Exclusions, texts: pa.Array) -> Bools:
    """`hidden.occur_in` of each text, and False for null."""
    holds = np.zeros(len(texts), bool)
    if hidden.phrases:
        holds[_finder(hidden.phrases).find(texts)[0]] = True
    return holds


def blocks_column(hidden: Exclusions, keys: pa.Array, kind: str) -> Bools:
    """`hidden.blocks` of each key, and False for null."""
    if not hidden:
        return np.zeros(len(keys), bool)
    folded = fold_entries(keys)
    blocked: Bools = np.array(pc.is_in(folded, pa.array(hidden.keys(kind), folded.type)), bool)
    return blocked | occur_in_column(hidden, folded) if hidden.reads(kind) else blocked


@lru_cache(maxsize=8)
def _finder(phrases: frozenset[str]) -> PhraseFinder:
    return PhraseFinder([*phrases])


@lean_kernel
def _find_all(text: Characters, table: WordTable, in_links: bool, key: Bytes, found: Ints) -> int:
    """Write rows and phrases to `found` while it has room, and return how many there are."""
    classes = text.classes
    count = 0
    for row in range(len(text.contents)):
        start = text.firsts[row]
        while classes[np.uint64(start)] != END:
            if not in_links and classes[start] != AT and starts_link(classes, start):
                start = past_link(classes, start)
                continue
            size, start = _append_word(text, row, start, key, 0)
            stop = start
            while 0 < size <= LONGEST_TERM:
                flags = flags_of(table, hash_bytes(key, 0, size))
                if flags >= _FIRST_PHRASE and count < found.shape[1]:
                    found[0, count] = row
                    found[1, count] = flags - _FIRST_PHRASE
                count += flags >= _FIRST_PHRASE
                if not flags or classes[stop] == END:
                    break
                size, stop = _append_word(text, row, stop, key, size)
    return count


@inline
def _append_word(text: Characters, row: int, start: int, key: Bytes, size: int) -> tuple[int, int]:
    """Add the word at `start` to the key, or else one character. Returns where the key ends, and where to go on.

    Spaces and hyphens in a row add one space, and none at the key's start.
    """
    classes = text.classes
    stop = start + 1
    if _IN_SPACED_WORD[classes[start]]:
        while _IN_SPACED_WORD[classes[np.uint64(stop)]]:
            stop += 1
        return write_key(text, row, start, stop, key, size), stop
    end = size + 1
    key[size] = SPACE if classes[start] == HYPHEN else classes[start]
    is_ascii = text.data[text.bounds[row] + text.offsets[start]] < 0x80
    if not is_ascii and classes[start] != HYPHEN:  # emoji and punctuation too, whose class is that of a space
        end = write_character(text, row, start, key, size)
    return size if key[size] == SPACE and (size == 0 or key[size - 1] == SPACE) else end, stop
