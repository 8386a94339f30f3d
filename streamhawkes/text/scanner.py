"""The kernel that cuts normalised UTF-8 into terms.

Normalising has left only letters, digits and marks outside ASCII, so no byte needs decoding. Whatever stands between
`OPEN` and `CLOSE`, two bytes that UTF-8 never uses, is one term as it is.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from streamhawkes._numba.compiling import Hashes, Ints, inline, lean_kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes._numba.simd import WIDTH, blocks
from streamhawkes.text.limits import LONGEST_TERM, MOST_TERMS
from streamhawkes.text.stop_words import BANNED, StopWords, flags_of, unwanted_flags

Bytes = NDArray[np.uint8]

OPEN, CLOSE = 0xFE, 0xFF
MOST_WORDS = 4 * MOST_TERMS  # read from one text, stop words and repeats included
SPACE, HASH, AMPERSAND, APOSTROPHE, PLUS, COMMA, HYPHEN, DOT, SLASH, COLON, SEMICOLON, AT, T, W = b" #&'+,-./:;@tw"
DIGIT, LETTER = 1, 2
KIND = np.zeros(256, np.uint8)
KIND[list(b"0123456789_")] = DIGIT
KIND[[*b"abcdefghijklmnopqrstuvwxyz", *range(0x80, OPEN)]] = LETTER
_PLACES = 2048  # so many that two terms of a text seldom share one


class Words(NamedTuple):
    """Room for the words of one text, stop words and repeats included."""

    starts: Ints
    lengths: Ints
    flags: Ints
    hashes: Hashes
    latest: Ints  # (_PLACES) by a hash's last bits: one past the place of the latest such term


class Found(NamedTuple):
    offsets: Ints  # as in `Terms`
    hashes: Hashes
    ends: NDArray[np.int32]  # with `letters`, an Arrow array of the terms' strings
    letters: Bytes


def find_terms(texts: pa.Array, stops: StopWords) -> tuple[Ints, Hashes, pa.Array]:
    """The fields of `Terms`, for an array of large strings."""
    data, bounds = bytes_of(texts)
    most = min(len(data) // 2, MOST_TERMS * len(texts))  # a term takes two bytes or more
    padded = _room(len(data) + WIDTH, np.uint8)
    padded[: len(data)] = data
    offsets, hashes, ends = _room(len(bounds), np.int64), _room(most, np.uint64), _room(most + 1, np.int32)
    letters, offsets[0], ends[0] = _room(len(padded), np.uint8), 0, 0
    words = Words._make([*np.empty((3, MOST_WORDS), np.int64), np.empty(MOST_WORDS, np.uint64), np.zeros(_PLACES, int)])
    _scan(padded, bounds, stops, words, Found(offsets, hashes, ends, letters))
    count = offsets[-1]
    return offsets, hashes[:count], strings_of(letters[: ends[count]], ends[: count + 1], pa.string())


def _room(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`, but Arrow's pool keeps its pages from batch to batch. Fresh ones cost as much as the scan."""
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def bytes_of(texts: pa.Array) -> tuple[Bytes, Ints]:
    """The bytes of an array of large strings, and where each string starts in them."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset) if len(texts) else np.zeros(1, np.int64)
    content = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    content.flags.writeable = False  # one signature, so one compilation
    return content, bounds - bounds[0]


def strings_of(data: Bytes, bounds: NDArray[np.integer], kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


@lean_kernel
def _scan(data: Bytes, bounds: Ints, stops: StopWords, words: Words, found: Found) -> None:
    """Fill `found` with the terms of each text. `data` and `found.letters` need eight bytes to spare at their ends."""
    terms, size = 0, 0
    for row in range(len(bounds) - 1):
        count, listed = _read_words(data, bounds[row], bounds[row + 1], stops, words)
        unwanted, first = unwanted_flags(words.flags, count) if listed else 0, terms
        for word in range(np.uint64(count)):
            if words.flags[word] & unwanted or _is_repeat(words, found.hashes, first, terms, words.hashes[word]):
                continue
            source, target = data[words.starts[word] :], found.letters[size:]
            for block in blocks(words.lengths[word]):
                target[block] = source[block]
            size += words.lengths[word]
            found.hashes[np.uint64(terms)], found.ends[np.uint64(terms + 1)] = words.hashes[word], size
            terms += 1
            if terms - first == MOST_TERMS:
                break
        found.offsets[row + 1] = terms


@inline
def _read_words(data: Bytes, begin: int, end: int, stops: StopWords, words: Words) -> tuple[int, int]:
    """Fill `words` from one text. Returns how many it has, and all their flags."""
    position, count, listed = begin, 0, 0
    while position < end and count < MOST_WORDS:
        verbatim = data[np.uint64(position)] == OPEN
        start, stop, position = _next_word(data, position, begin, end)
        if 0 < stop - start <= LONGEST_TERM:
            key, word = hash_bytes(data, start, stop), np.uint64(count)
            flags = flags_of(stops, key) & (BANNED if verbatim else -1)
            words.starts[word], words.lengths[word], words.hashes[word], words.flags[word] = (
                start,
                stop - start,
                key,
                flags,
            )
            count, listed = count + 1, listed | flags
    return count, listed


@inline
def _is_repeat(words: Words, hashes: Hashes, first: int, terms: int, key: np.uint64) -> bool:
    """Whether `key` is among `hashes[first:terms]`. If not, it is about to be added."""
    place = key % np.uint64(_PLACES)
    if words.latest[place] > first:
        for earlier in range(words.latest[place] - 1, first - 1, -1):
            if hashes[earlier] == key:
                return True
    words.latest[place] = terms + 1
    return False


@inline
def _next_word(data: Bytes, start: int, begin: int, end: int) -> tuple[int, int, int]:
    """The span of the word at `start` (empty if none) and where to go on, in the text from `begin` to `end`."""
    stop, kinds = start, 0
    while stop < end and KIND[data[np.uint64(stop)]]:
        kinds |= KIND[data[np.uint64(stop)]]
        stop += 1
    if stop == start:
        return _punctuation(data, start, end)
    if stop < end and data[stop] != SPACE:
        resume = _past_non_word(data, start, stop, end, kinds)
        if resume:
            return 0, 0, resume
        stop += _suffix_length(data, stop, end) if stop - start == 1 and kinds == LETTER else 0
    one_letter = stop - start == 1 or (stop - start == 2 and data[start] >= 0x80)
    if one_letter or (kinds == DIGIT and stop - start < 3):
        return 0, 0, stop
    tagged = start > begin and data[start - 1] == HASH and kinds != DIGIT
    return start - tagged, stop, stop + (stop < end and data[stop] == SPACE)


@inline
def _punctuation(data: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """As `_next_word`, at a byte that starts a verbatim term, an HTML entity, a mention or nothing."""
    stop = start + 1
    if data[start] == OPEN:
        while stop < end and data[stop] != CLOSE:
            stop += 1
        return start + 1, stop, stop + 1
    if data[start] == AMPERSAND:
        entity_end = _past_name(data, stop + (_peek(data, stop, end) == HASH), min(end, stop + 6))
        return 0, 0, entity_end if _peek(data, entity_end, end) == SEMICOLON else stop
    return 0, 0, _past_name(data, stop, end) if data[start] == AT else stop


@inline
def _past_non_word(data: Bytes, start: int, stop: int, end: int, kinds: int) -> int:
    """Where a URL, an address, a decimal or "won't" that starts with this word ends; else 0."""
    mark, after = data[stop], _peek(data, stop + 1, end)
    if mark == APOSTROPHE and after == T and not KIND[_peek(data, stop + 2, end)]:
        return stop + 2
    if kinds == DIGIT and mark in (DOT, COMMA, COLON) and KIND[after] == DIGIT:
        while KIND[_peek(data, stop, end)] == DIGIT or _peek(data, stop, end) in (DOT, COMMA, COLON):
            stop += 1
        return stop
    name_end = _past_name(data, stop, min(end, stop + LONGEST_TERM))
    if _peek(data, name_end, end) == AT and KIND[_peek(data, name_end + 1, end)]:
        return name_end
    www = stop - start == 3 and data[start] == data[start + 1] == data[start + 2] == W
    if (mark == COLON and after == SLASH) or (mark == DOT and (www or _peek(data, name_end, end) == SLASH)):
        while stop < end and data[stop] > SPACE:
            stop += 1
        return stop
    return 0


@inline
def _past_name(data: Bytes, position: int, end: int) -> int:
    """Past words joined by single dots, hyphens or pluses, as in a host's or an account's name."""
    while position < end:
        joint = data[position] in (DOT, HYPHEN, PLUS)
        if not KIND[_peek(data, position + joint, end)]:
            break
        position += 1 + joint
    return position


@inline
def _suffix_length(data: Bytes, stop: int, end: int) -> int:
    """The signs that make one letter a name: c++, c#, f#."""
    if data[stop] == HASH:
        return 1
    return 2 if data[stop] == PLUS and _peek(data, stop + 1, end) == PLUS else 0


@inline
def _peek(data: Bytes, position: int, end: int) -> int:
    return int(data[position]) if position < end else SPACE
