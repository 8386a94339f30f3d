"""The kernel that turns the words of each text into its terms: folded, distinct, and without stop words."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Hashes, Ints, Records, inline, lean_kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes.text.languages.korean import SYLLABLE, korean_endings, particle_length
from streamhawkes.text.languages.stop_words import BANNED, LOOKALIKE, unwanted_flags
from streamhawkes.text.limits import LONGEST_TERM, MOST_TERMS, MOST_WORDS
from streamhawkes.text.scanning.buffers import Bytes, allocate, copy_bytes, strings_of
from streamhawkes.text.scanning.characters import (
    END,
    HANGUL,
    HAS_UNFOLDED,
    LONGEST_FOLDING,
    SPACE,
    Characters,
    write_key,
)
from streamhawkes.text.scanning.numbers import is_digit
from streamhawkes.text.scanning.word_table import WordTable, flags_of
from streamhawkes.text.scanning.words import (
    DOLLAR,
    DOT,
    DOTTED,
    INITIALS,
    NOTHING,
    TAG,
    VERBATIM,
    VERSION,
    WORD,
    next_word,
)

# A word of the text in hand: its characters, the bytes of its key, and the key's hash and stop-word flags.
_WORD = np.dtype([(name, "i8") for name in ("start", "stop", "key_start", "key_stop", "flags")] + [("hash", "u8")])
_PLACES = 2048  # so many that two terms of a text seldom share one


class Found(NamedTuple):
    """The fields of `Terms`, with each array of strings as its bytes and their ends."""

    offsets: Ints
    hashes: Hashes
    keys: Bytes
    key_ends: NDArray[np.int32]
    written: Bytes
    written_ends: NDArray[np.int32]


def find_terms(text: Characters, stops: WordTable) -> tuple[Ints, Hashes, pa.Array, pa.Array | None]:
    """The fields of `Terms`."""
    texts = len(text.contents)
    characters = int(text.firsts[-1])
    most = min(characters, MOST_TERMS * texts)
    folded = characters + LONGEST_FOLDING * (len(text.data) + texts + 1 - characters)
    # A character is in two terms at most. The last text's stop words are written too, before they are dropped.
    key_bytes = min(2 * folded, most * LONGEST_TERM) + MOST_WORDS * (LONGEST_TERM + LONGEST_FOLDING)
    found = Found(
        offsets=allocate(texts + 1, np.int64),
        hashes=allocate(most, np.uint64),
        keys=allocate(key_bytes, np.uint8),
        key_ends=allocate(most + 1, np.int32),
        written=allocate(2 * len(text.data), np.uint8),
        written_ends=allocate(most + 1, np.int32),
    )
    _scan(text, stops, korean_endings(), np.empty(MOST_WORDS, _WORD), np.zeros(_PLACES, np.int64), found)
    count = found.offsets[-1]
    keys = strings_of(found.keys, found.key_ends[: count + 1], pa.string())
    written = strings_of(found.written, found.written_ends[: count + 1], pa.string())
    return found.offsets, found.hashes[:count], keys, written if found.written_ends[count] else None


@lean_kernel
def _scan(text: Characters, stops: WordTable, endings: WordTable, words: Records, latest: Ints, found: Found) -> None:
    terms = size = written = 0
    found.offsets[0] = found.key_ends[0] = found.written_ends[0] = 0
    for row in range(len(text.contents)):
        count, listed = _read_words(text, row, stops, endings, words, found.keys, size)
        unwanted = unwanted_flags(words, count) if listed else 0
        first = terms
        for index in range(np.uint64(count)):
            word = words[index]
            if word["flags"] & unwanted or _is_repeat(latest, found.hashes, first, terms, word["hash"]):
                continue
            key = size
            size += word["key_stop"] - word["key_start"]
            if key != word["key_start"]:
                copy_bytes(found.keys, word["key_start"], word["key_stop"], found.keys, key)
            if text.contents[row] & HAS_UNFOLDED or size - key != word["stop"] - word["start"]:
                start = text.bounds[row] + text.offsets[word["start"]]
                stop = text.bounds[row] + text.offsets[word["stop"]]
                if not _are_equal(text.data, start, stop, found.keys, key, size):
                    written = copy_bytes(text.data, start, stop, found.written, written)
            found.hashes[np.uint64(terms)] = word["hash"]
            terms += 1
            found.key_ends[np.uint64(terms)] = size
            found.written_ends[np.uint64(terms)] = written
            if terms - first == MOST_TERMS:
                break
        found.offsets[row + 1] = terms


@inline
def _read_words(
    text: Characters, row: int, stops: WordTable, endings: WordTable, words: Records, keys: Bytes, size: int
) -> tuple[int, int]:
    """Fill `words` from one text, with their keys from `keys[size]` on. Returns how many, and all their flags."""
    classes = text.classes
    position = text.firsts[row]
    count = listed = 0
    name_end = -2  # where the last word ends, if a version may follow it
    while classes[np.uint64(position)] != END and count < MOST_WORDS:
        found, start, stop, position = next_word(classes, position)
        if found == VERSION and (start == name_end or (start == name_end + 1 and classes[name_end] == SPACE)):
            start = words[count - 1]["start"]
        elif found in (NOTHING, VERSION):
            continue
        end = write_key(text, row, start, stop, keys, size)
        if end - size > LONGEST_TERM:
            continue
        if found == INITIALS:
            end = _without_dots(keys, size, end)
        key = hash_bytes(keys, size, end)
        flags = flags_of(stops, key)
        while classes[np.uint64(stop - 1)] == HANGUL and found == WORD and not flags:
            particle = particle_length(classes, start, stop, keys, end, endings)
            if not particle:
                break
            stop -= particle
            end -= SYLLABLE * particle
            key = hash_bytes(keys, size, end)
            flags = flags_of(stops, key)
        if found == VERBATIM:
            flags &= BANNED
        elif found == DOTTED:
            flags |= flags_of(stops, hash_bytes(keys, size + 1, end))
        elif found == VERSION:  # dropped where its word is, but no second sign of that word's language
            flags |= words[count - 1]["flags"] | LOOKALIKE
        elif _is_one_letter(found, classes[np.uint64(start)], stop - start, end - size):
            continue
        word = words[np.uint64(count)]
        word["start"], word["stop"] = start, stop
        word["key_start"], word["key_stop"] = size, end
        word["hash"] = key
        word["flags"] = flags
        name_end = stop if found in (WORD, DOTTED) and not is_digit(classes[np.uint64(stop - 1)]) else -2
        size = end
        listed |= flags
        count += 1
    return count, listed


@inline
def _is_one_letter(found: int, first: int, characters: int, size: int) -> bool:
    """A syllable or an ideograph, which takes three bytes, is a word by itself. So is a ticker such as `$f`."""
    sign = found == TAG and first != DOLLAR
    return characters - sign == 1 and size - sign < 3


@inline
def _without_dots(keys: Bytes, start: int, stop: int) -> int:
    end = start
    for position in range(start, stop):
        keys[end] = keys[position]
        end += keys[position] != DOT
    return end


@inline
def _are_equal(data: Bytes, start: int, stop: int, other: Bytes, other_start: int, other_stop: int) -> bool:
    if stop - start != other_stop - other_start:
        return False
    while start < stop and data[np.uint64(start)] == other[np.uint64(other_stop - stop + start)]:
        start += 1
    return start == stop


@inline
def _is_repeat(latest: Ints, hashes: Hashes, first: int, terms: int, key: np.uint64) -> bool:
    """Whether `key` is among `hashes[first:terms]`. If not, it is about to be added.

    `latest` holds, by a hash's last bits, one past the place of the latest such term.
    """
    place = key % np.uint64(_PLACES)
    if latest[place] > first:
        for earlier in range(latest[place] - 1, first - 1, -1):
            if hashes[earlier] == key:
                return True
    latest[place] = terms + 1
    return False
