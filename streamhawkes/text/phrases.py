"""The user's phrases, marked in texts so that each stays one term."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Ints, inline, lean_kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes.text.limits import LONGEST_TERM
from streamhawkes.text.scanning.buffers import Bytes, allocate, copy_bytes, strings_of
from streamhawkes.text.scanning.characters import (
    CLOSE,
    END,
    HANGUL,
    IN_WORD,
    KIND,
    LONGEST_FOLDING,
    MARK,
    OPEN,
    Characters,
    write_key,
)
from streamhawkes.text.scanning.links import past_link, starts_link
from streamhawkes.text.scanning.word_table import WordTable, flags_of, word_table

_PREFIX, _PHRASE = 1, 2


def phrase_table(phrases: Collection[str]) -> WordTable:
    """Folded `phrases` and all their prefixes, so that the cost of matching does not grow with their number."""
    prefixes = {phrase[:length]: _PREFIX for phrase in phrases for length in range(1, len(phrase))}
    return word_table(prefixes | dict.fromkeys(phrases, _PHRASE))


def mark_phrases(text: Characters, phrases: WordTable) -> pa.Array:
    """The texts, with `OPEN` and `CLOSE` around each phrase. Of two that start together, the longer counts."""
    out = allocate(3 * len(text.data), np.uint8)
    ends = np.zeros(len(text.bounds), np.int64)
    _mark_all(text, phrases, np.empty(2 * LONGEST_TERM + LONGEST_FOLDING, np.uint8), out, ends)
    return strings_of(out, ends, pa.large_binary())


@lean_kernel
def _mark_all(text: Characters, phrases: WordTable, key: Bytes, out: Bytes, ends: Ints) -> None:
    size = 0
    for row in range(len(ends) - 1):
        position = text.firsts[row]
        copied = text.bounds[row]
        while text.classes[position] != END:
            if starts_link(text.classes, position):
                position = past_link(text.classes, position)
                continue
            stop = _past_phrase(text, row, position, phrases, key)
            if stop:
                for edge, mark in (position, OPEN), (stop, CLOSE):
                    size = copy_bytes(text.data, copied, text.bounds[row] + text.offsets[edge], out, size)
                    copied = text.bounds[row] + text.offsets[edge]
                    out[size] = mark
                    size += 1
            position = max(stop, position + 1)
        size = ends[row + 1] = copy_bytes(text.data, copied, text.bounds[row + 1], out, size)


@inline
def _past_phrase(text: Characters, row: int, start: int, phrases: WordTable, key: Bytes) -> int:
    """Where the longest phrase at `start` ends; else 0."""
    if _inside_word(text.classes, start):
        return 0
    position = start
    size = longest = 0
    while text.classes[position] != END and size <= LONGEST_TERM:
        size = write_key(text, row, position, position + 1, key, size)
        position += 1
        flags = flags_of(phrases, hash_bytes(key, 0, size))
        if not flags:
            break
        if flags == _PHRASE and (not _inside_word(text.classes, position) or text.classes[position] == HANGUL):
            longest = position
    return longest


@inline
def _inside_word(classes: Bytes, position: int) -> bool:
    both = KIND[classes[position - 1]] & IN_WORD and KIND[classes[position]] & IN_WORD
    return bool((both and classes[position - 1] != MARK) or classes[position] == MARK)
