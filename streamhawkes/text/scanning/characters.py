"""Texts as one byte a character, its class, so that the rules for words need not decode UTF-8.

A character that folds to one ASCII character has that as its class: `Ａ` and `A` are both `a`. The table of all others
is filled from `fold_character` as they are first met, so kernels fold exactly as `fold` does.
"""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Ints, inline, lean_kernel
from streamhawkes.text.folding import fold, fold_character
from streamhawkes.text.languages import scripts
from streamhawkes.text.limits import LONGEST_TERM
from streamhawkes.text.scanning.buffers import Bytes, allocate, bytes_of

END = 0  # stands before and after each text, so that looking ahead or behind needs no bounds
SPACE = ord(" ")  # also emoji, and punctuation outside ASCII
OTHER_LETTER, CYRILLIC_OR_HEBREW, HANGUL, MARK = range(0x80, 0x84)
HAN_OR_KANA, CHINESE_PARTICLE, SOUTHEAST_ASIAN, WORD_JOINER, HASHTAG_JOINER, IGNORED = range(0x84, 0x8A)
OPEN, CLOSE = 0xFE, 0xFF  # bytes that UTF-8 never uses; what stands between them is one term

# What part a class plays in a word, as bits. Spaces and punctuation have none.
DIGIT, UNDERSCORE, LETTER, UNSPACED = 1, 2, 4, 8
IN_WORD = DIGIT | UNDERSCORE | LETTER
KIND = np.zeros(256, np.uint8)  # of each class
KIND[list(b"0123456789")] = DIGIT
KIND[ord("_")] = UNDERSCORE
KIND[[*b"abcdefghijklmnopqrstuvwxyz", OTHER_LETTER, CYRILLIC_OR_HEBREW, HANGUL, MARK]] = LETTER
KIND[[HAN_OR_KANA, CHINESE_PARTICLE, SOUTHEAST_ASIAN]] = UNSPACED

# What a text holds, as bits.
HAS_BRACKET, HAS_AMPERSAND, HAS_SEMICOLON, HAS_MARK, HAS_KANA, HAS_HAN, HAS_CHINESE, HAS_UNFOLDED = (
    1 << bit for bit in range(8)
)

LONGEST_FOLDING = 13  # bytes
_CLASS, _CONTENT, _LENGTH, _FOLDED = range(4)  # the columns of the table; a class of 0 is not known yet
_TABLE = np.zeros((0x110000, _FOLDED + LONGEST_FOLDING), np.uint8)  # only pages that are written take memory
_ASCII_CLASS = np.array([max(byte, SPACE) for byte in bytes(range(0x80)).lower()], np.uint8)
_ASCII_CONTENT = np.where(np.arange(0x80) == _ASCII_CLASS, 0, HAS_UNFOLDED).astype(np.uint8)
_ASCII_CONTENT[list(b"<[&;")] = HAS_BRACKET, HAS_BRACKET, HAS_AMPERSAND, HAS_SEMICOLON

_LETTER_CLASSES = [
    (re.compile(f"[{scripts.CHINESE_PARTICLES}]"), CHINESE_PARTICLE),
    (re.compile(f"[{scripts.HAN}{scripts.KANA}]"), HAN_OR_KANA),
    (re.compile(f"[{scripts.SOUTHEAST_ASIAN}]"), SOUTHEAST_ASIAN),
    (re.compile(f"[{scripts.HANGUL}]"), HANGUL),
    (re.compile("[\u0400-\u052f\u05d0-\u05ea]"), CYRILLIC_OR_HEBREW),
]


class Characters(NamedTuple):
    data: Bytes  # the texts in UTF-8
    bounds: Ints  # (texts + 1): where each starts in `data`
    classes: Bytes
    firsts: Ints  # (texts + 1): where each starts in `classes`
    offsets: NDArray[np.uint16]  # beside `classes`: each character's first byte within its text, once that is cut short
    contents: Bytes  # (texts): the `HAS_` bits
    table: Bytes


def classify(texts: pa.Array) -> Characters:
    """The characters of an array of large strings, which may hold `OPEN` and `CLOSE`."""
    data, bounds = bytes_of(texts)
    size = len(data) + len(bounds)
    firsts = allocate(len(bounds), np.int64)
    contents = allocate(len(texts), np.uint8)
    found = Characters(data, bounds, allocate(size, np.uint8), firsts, allocate(size, np.uint16), contents, _TABLE)
    unknown = allocate(len(data) // 2, np.int32)
    while count := _classify(found, unknown):
        for code in np.unique(unknown[:count]).tolist():
            _add_to_table(code)
    return found


def key_of(phrase: str) -> str:
    """The key that `write_key` gives to these words in a text."""
    spaced = "".join(" " if _class_of(each) == SPACE else each for each in unicodedata.normalize("NFC", phrase))
    return " ".join(fold(spaced).split())


def _add_to_table(code: int) -> None:
    character = chr(code)
    folded = fold_character(character).encode()
    found = _class_of(character) if len(folded) <= LONGEST_FOLDING else SPACE
    folded = folded[:LONGEST_FOLDING]
    _TABLE[code, _CONTENT : _FOLDED + len(folded)] = _content_of(character), len(folded), *folded
    _TABLE[code, _CLASS] = found  # last, as another thread may be reading


def _class_of(character: str) -> int:
    folded = fold_character(character)
    if character in scripts.WORD_JOINERS + scripts.HASHTAG_JOINERS:
        return WORD_JOINER if character in scripts.WORD_JOINERS else HASHTAG_JOINER
    if not folded:
        return IGNORED
    if len(folded) == 1 and folded.isascii():
        return ord(folded)
    if not all(part.isalnum() or unicodedata.category(part) in ("Mn", "Mc") for part in folded):
        return SPACE
    if not any(part.isalnum() for part in folded):
        return MARK
    return next((found for letters, found in _LETTER_CLASSES if letters.match(character)), OTHER_LETTER)


def _content_of(character: str) -> int:
    if re.match(f"[{scripts.HAN}]", character):
        is_chinese = character in scripts.CHINESE_ONLY or not character.encode("cp932", "ignore")
        return HAS_UNFOLDED | HAS_HAN | HAS_CHINESE * is_chinese
    # What NFC may move, or compose with the letter before it: marks, and the parts of a Hangul syllable.
    composes = unicodedata.combining(character) or _class_of(character) == MARK or "\u1161" <= character <= "\u11c2"
    return HAS_UNFOLDED | HAS_MARK * bool(composes) | HAS_KANA * bool(re.match(f"[{scripts.KANA}]", character))


@lean_kernel
def _classify(found: Characters, unknown: NDArray[np.int32]) -> int:
    """Fill `found`. Returns how many characters the table lacked, and lists them in `unknown`."""
    data, classes, offsets = found.data, found.classes, found.offsets
    classes[0] = END
    size = 1
    missing = 0
    for row in range(len(found.bounds) - 1):
        found.firsts[row] = size
        position = begin = found.bounds[row]
        end = found.bounds[row + 1]
        content = han_run = 0
        while position < end:
            byte = data[np.uint64(position)]
            offsets[np.uint64(size)] = position - begin
            if byte < 0x80:
                classes[np.uint64(size)] = _ASCII_CLASS[byte]
                content |= _ASCII_CONTENT[byte]
                position += 1
                size += 1
                han_run = 0
            elif byte >= OPEN:
                classes[size] = byte
                content |= HAS_UNFOLDED
                position += 1
                size += 1
            else:
                code, position = decode(data, position)
                classes[size] = found.table[code, _CLASS]
                if classes[size] == 0:
                    unknown[missing] = code
                    missing += 1
                size += classes[size] != IGNORED
                han_run = han_run + 1 if found.table[code, _CONTENT] & HAS_HAN else 0
                content |= found.table[code, _CONTENT] | HAS_CHINESE * (han_run > scripts.LONGEST_JAPANESE_NAME)
        classes[size] = END
        offsets[size] = end - begin
        found.contents[row] = content
        size += 1
    found.firsts[-1] = size
    return missing


@inline
def decode(data: Bytes, position: int) -> tuple[int, int]:
    """The code point of two to four bytes at `position`, and where the next starts."""
    lead = np.int64(data[position])
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for following in range(position + 1, position + length):
        code = code << 6 | np.int64(data[following] & 0x3F)
    return int(code), int(position + length)


@inline
def write_key(text: Characters, row: int, start: int, stop: int, out: Bytes, size: int) -> int:
    """Write the folding of characters `start` to `stop` at `out[size]`, with single spaces, and return where it ends.

    It stops once it is longer than `LONGEST_TERM`.
    """
    limit = size + LONGEST_TERM
    for position in range(start, stop):
        found = text.classes[np.uint64(position)]
        if found < 0x80:
            out[np.uint64(size)] = found
            size += found != SPACE or text.classes[position - 1] != SPACE
        else:
            size = write_character(text, row, position, out, size)
        if size > limit:
            break
    return size


@inline
def write_character(text: Characters, row: int, position: int, out: Bytes, size: int) -> int:
    """Write the folding of one character beyond ASCII at `out[size]`, and return where it ends."""
    code, _ = decode(text.data, text.bounds[row] + text.offsets[position])
    for byte in range(text.table[code, _LENGTH]):
        out[size] = text.table[code, _FOLDED + byte]
        size += 1
    return size
