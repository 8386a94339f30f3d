"""Making texts fit for the scanner: remove markup, compose accents, mark phrases, and analyse Japanese.

Each step runs only on the texts that need it, which one pass over all of them tells.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamhawkes._numba.compiling import Bools
from streamhawkes.text.folding import term_keys
from streamhawkes.text.languages.stop_words import stop_words
from streamhawkes.text.limits import LONGEST_TEXT
from streamhawkes.text.markup import decode_entities, strip_tags
from streamhawkes.text.phrases import mark_phrases, phrase_table
from streamhawkes.text.privacy import replace_matching
from streamhawkes.text.scanning.characters import (
    DIGIT,
    HAS_AMPERSAND,
    HAS_BRACKET,
    HAS_CHINESE,
    HAS_HAN,
    HAS_KANA,
    HAS_MARK,
    HAS_SEMICOLON,
    IN_WORD,
    KIND,
    Characters,
    classify,
    key_of,
)


class Preparer:
    """Turns a column of texts into what the scanner reads, and holds the stop words that it drops."""

    def __init__(self, own_stop_words: Sequence[str], own_phrases: Sequence[str]) -> None:
        own = set(map(key_of, own_stop_words))
        self.stop_words = stop_words(key for word in own for key in term_keys(word))
        # A stop word that the scanner would cut up, such as "show hn", is first kept whole.
        compounds = {word for word in own if re.search(r"[^#\w\x80-\U0010ffff]", word)}
        phrases = {*map(key_of, own_phrases), *compounds} - {""}
        self._phrases = phrase_table(phrases) if phrases else None

    def __call__(self, texts: pa.Array) -> Characters:
        """`texts` are large strings without nulls."""
        texts, found = cleaned(texts)
        if self._phrases:
            texts = mark_phrases(found, self._phrases)
            found = classify(texts)
        if (japanese := _are_japanese(found)).any():
            from streamhawkes.text.languages.japanese import mark_terms

            found = classify(_replace_where(texts.cast(pa.large_binary()), pa.array(japanese), mark_terms))
        return found


def cleaned(texts: pa.Array) -> tuple[pa.Array, Characters]:
    """Large strings without nulls as a reader sees them, cut to length; and their characters."""
    found = classify(texts)
    if (unclean := _need_cleaning(found)).any():
        texts = _replace_where(texts, pa.array(unclean), _clean)
        found = classify(texts)
    return texts, found


def _need_cleaning(found: Characters) -> Bools:
    entity = HAS_AMPERSAND | HAS_SEMICOLON
    unclean: Bools = (found.contents & (HAS_BRACKET | HAS_MARK) != 0) | (found.contents & entity == entity)
    unclean |= np.diff(found.bounds) > LONGEST_TEXT
    # An emoji's code has a colon before a word, and unlike a time of day not after a digit.
    colons = np.flatnonzero(found.classes[: found.firsts[-1]] == ord(":"))
    opens_code = (KIND[found.classes[colons + 1]] & IN_WORD != 0) & (KIND[found.classes[colons - 1]] != DIGIT)
    unclean[found.firsts.searchsorted(colons[opens_code], "right") - 1] = True
    return unclean


def _are_japanese(found: Characters) -> Bools:
    """Many Japanese queries are in Han alone: short, and in the letters that Japan's own encoding has."""
    in_han: Bools = found.contents & (HAS_HAN | HAS_CHINESE) == HAS_HAN
    with_kana: Bools = found.contents & HAS_KANA != 0
    return in_han | with_kana


def _clean(texts: pa.Array) -> pa.Array:
    texts = _replace_where(texts, pc.match_substring_regex(texts, r"[<\[]|:\w"), strip_tags)
    texts = replace_matching(texts, "&", decode_entities)
    texts = pc.utf8_slice_codeunits(texts, 0, LONGEST_TEXT)
    return _replace_where(texts, pc.invert(pc.string_is_ascii(texts)), lambda rows: pc.utf8_normalize(rows, "NFC"))


def _replace_where(texts: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(texts, chosen, change(texts.filter(chosen))) if chosen.true_count else texts
