"""Korean words without their particles, so that 태풍이, 태풍을 and 태풍으로 are all 태풍."""

from functools import cache

from streamhawkes._numba.compiling import lean_kernel
from streamhawkes._numba.hashing import hash_bytes
from streamhawkes.text.languages.scripts import CONSONANT, KOREAN_NOUN_ENDINGS, KOREAN_PARTICLES, L_SOUND, VOWEL
from streamhawkes.text.scanning.buffers import Bytes
from streamhawkes.text.scanning.characters import HANGUL, decode
from streamhawkes.text.scanning.word_table import WordTable, flags_of, word_table

SYLLABLE = 3  # bytes
_NOUN = 8  # a flag beside the sounds that a particle follows
_LONGEST_ENDING = max(map(len, [*KOREAN_PARTICLES, *KOREAN_NOUN_ENDINGS.split()]))


@cache
def korean_endings() -> WordTable:
    return word_table(KOREAN_PARTICLES | dict.fromkeys(KOREAN_NOUN_ENDINGS.split(), _NOUN))


@lean_kernel
def particle_length(classes: Bytes, start: int, stop: int, key: Bytes, end: int, endings: WordTable) -> int:
    """The syllables of the longest particle that ends the word from `start` to `stop`, whose key ends at `key[end]`.

    A particle must suit the sound before it. One of a single syllable must leave two, as 나이 and 국가 are nouns.
    """
    syllables = 0
    while syllables < min(stop - start, _LONGEST_ENDING) and classes[stop - syllables - 1] == HANGUL:
        syllables += 1
    for length in range(syllables, 0, -1):
        cut = end - SYLLABLE * length
        flags = flags_of(endings, hash_bytes(key, cut, end))
        if flags == _NOUN:
            return 0
        if flags and stop - start > max(length, 2):
            if classes[stop - length - 1] != HANGUL:
                return length
            final = (decode(key, cut - SYLLABLE)[0] - ord("가")) % 28  # Unicode orders syllables by their 28 finals
            if flags & (VOWEL if final == 0 else L_SOUND if final == 8 else CONSONANT):
                return length
    return 0
